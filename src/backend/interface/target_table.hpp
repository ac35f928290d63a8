// Transfers whose arithmetic meets the same targets, listed by target. With this table one launch
// applies them all in order. An element is named by its transfer and its position there, which
// counts the destination's bytes.
#pragma once

#include "backend/interface/transfer.hpp"

#include <array>

namespace sheaf {

struct TargetTable {
    static constexpr size_t most_transfers = 1 << 22;
    static constexpr size_t max_rank = 6;
    using Point = std::array<int64_t, max_rank>;

    // Irregular layouts have one of these for each element, packed into a word. Those of a target
    // follow each other.
    struct Source {
        static constexpr uint32_t longest = 1023;

        uint32_t position, transfer;
        uint32_t length; // in a target's first source, its number of them up to `longest`; else 0

        [[nodiscard]] uint64_t word() const {
            return uint64_t{position} << 32 | transfer << 10 | length;
        }
        SHEAF_HOST_DEVICE static Source of(uint64_t word) {
            const auto low = static_cast<uint32_t>(word);
            return {static_cast<uint32_t>(word >> 32), low >> 10, low & longest};
        }
    };

    // A loop nest of targets that all have the same number of sources, for regular layouts. The
    // sources of the target with counters c lie at position + c . strides.
    struct Cell {
        struct Member {
            int64_t transfer, position;
            Point strides;
        };

        int width; // the bytes of a target: an element, or a word of several
        int rank;
        Point counts; // innermost first
        std::vector<Member> members;
    };

    std::vector<Transfer> transfers; // those that share a target are in their order
    std::vector<uint64_t> sources;
    std::vector<Cell> cells;
};

} // namespace sheaf
