// One move, run on guarded buffers and compared with the oracle, byte for byte.
#pragma once

#include "support/place.hpp"
#include "support/reference.hpp"

namespace sheaf::test {

struct SideCase {
    Model model;
    int64_t count = 1;
    int64_t offset = 0;
    int64_t misalignment = 0; // of the buffer, from 16 bytes
    bool packed = false;      // passed as SHEAF_PACKED

    struct Indices {
        Numbers values; // `count` of them
        int64_t bound;
        std::optional<int64_t> used = std::nullopt;
        bool wide = false;
        bool unique = false;
    };
    std::optional<Indices> indices = std::nullopt;

    static SideCase dense(int64_t bytes, int64_t misalignment = 0) {
        return {model::basic(SHEAF_BYTE), bytes, 0, misalignment, true};
    }
};

struct Scenario {
    SideCase src, dst;
    int64_t bytes;
    sheaf_op op = SHEAF_REPLACE;
    bool drawn_elements = false; // not random bytes; no two elements may half overlap

    static Scenario pack(const Model &model, int64_t count = 1);
    static Scenario unpack(const Model &model, int64_t count = 1, sheaf_op op = SHEAF_REPLACE);
};

// Runs a move to its end, and returns the status of the call or of the wait.
using Runner = std::function<sheaf_status(const sheaf_move &)>;

// Through sheaf_pack and sheaf_unpack where they fit, else sheaf_move_run.
Runner library_runner(sheaf_queue queue);

// Through a plan, beside a second move, so that it takes the plan's kernel.
Runner plan_runner(sheaf_queue queue, const Place &place);

testing::AssertionResult holds(const Scenario &scenario, const Place &place, const Runner &run,
                               Random &random);

// A random pack, unpack or copy, of a random range. Arithmetic is on integers, which may overlap in
// any way and still give one right answer.
Scenario random_scenario(Random &random, bool arithmetic, bool with_indices);

// Checks `rounds` of those, and stops at the first that fails. SHEAF_TEST_PERCENT scales them.
void check_random_moves(const Place &place, const Runner &run, uint64_t seed, int rounds,
                        bool arithmetic, bool with_indices = false);

// Tall, wide and square, of each width of element.
void check_transposes(const Place &place, const Runner &run);

// Permutations, ragged lists, block-cyclic shares and windows of several tiles, at any alignment.
void check_large_layouts(const Place &place, const Runner &run, int rounds, bool arithmetic);

// Every op on every kind, in contiguous, strided, misaligned and repeating layouts.
void check_all_arithmetic(const Place &place, const Runner &run, bool with_host_only_kinds = true);

} // namespace sheaf::test
