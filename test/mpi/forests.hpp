// Seeded star forests and arrays, with what a serial walk over all ranks' leaves makes of them.
// Every rank draws the whole world.
#pragma once

#include "mpi/world.hpp"

namespace sheaf::test {

struct RankGraph {
    int64_t root_count = 0;
    std::vector<int32_t> owners;
    Numbers roots, leaves; // the latter is empty for "entry i"

    [[nodiscard]] int64_t leaf(size_t i) const {
        return leaves.empty() ? static_cast<int64_t>(i) : leaves[i];
    }
    [[nodiscard]] int64_t leaf_bound() const {
        return leaves.empty() ? std::ssize(owners) : std::ranges::max(leaves) + 1;
    }
    [[nodiscard]] sheaf_graph graph() const {
        return make_graph(root_count, owners, roots, leaves);
    }
};

using WholeForest = std::vector<RankGraph>;

// With empty ranks, self edges, repeated roots, and lists both consecutive and scattered.
WholeForest random_forest(Random &random);

// This rank's part, from its graph or from global ids.
Pattern pattern_of(const WholeForest &forest, Random &random, sheaf_queue queue);

// A type, an op and perhaps a transform, which all ranks share.
struct ArrayRecipe {
    Model root, leaf;
    sheaf_op op = SHEAF_REPLACE;
    sheaf_type wire = nullptr;
    int64_t period = 0; // 0 for no transform

    static ArrayRecipe draw(Random &random);
};

// New memory with new contents for one array of a call.
class CheckedArray {
public:
    // Both are seeded alike on all ranks. With `any_memory`, not every array is on the GPU.
    CheckedArray(const WholeForest &forest, const ArrayRecipe &recipe, sheaf_direction direction,
                 Random &random, bool any_memory);

    [[nodiscard]] const sheaf_array &get() const { return array_; }

    // In the queue's order.
    void spoil_sources(sheaf_queue queue);
    [[nodiscard]] bool untouched() const { return target_->read() == before_; }
    [[nodiscard]] testing::AssertionResult right() const;

private:
    const ArrayRecipe &recipe_;
    const Model &target_type_;
    int64_t target_start_ = 0, targets_ = 0;
    Bytes before_, wanted_;
    std::vector<double> scale_;
    std::unique_ptr<Array<std::byte>> source_, target_;
    std::unique_ptr<Array<double>> shift_in_memory_;
    int64_t source_bytes_ = 0;
    sheaf_transform transform_{};
    sheaf_array array_{};
};

} // namespace sheaf::test
