// Builds nodes in normal form, so that a layout runs the same kernel however it was spelled.
#pragma once

#include "layout/node.hpp"

#include <map>

namespace sheaf {

// A node and the offset of its first byte. An empty layout has no node.
struct Form {
    NodeRef node;
    int64_t origin = 0;
};

// Drops a level of count 1, merges runs that touch, and folds a repeat of a repeat.
NodeRef repeat(int64_t count, int64_t stride, const NodeRef &child);

// Turns evenly spaced offsets, at any number of levels, into repeats. offsets[0] is 0.
NodeRef list(Column offsets, NodeRef child);

// Collects blocks in packed order.
class Blocks {
public:
    explicit Blocks(int64_t expected);

    // `count` copies of `child`, `stride` bytes apart, from `offset`.
    void add(int64_t offset, int64_t count, int64_t stride, const NodeRef &child);

    Form finish() &&;

private:
    int64_t part_for(const NodeRef &node, int64_t stride);
    void add_from(const Blocks &other, int64_t index);
    [[nodiscard]] int64_t part_number(int64_t index) const {
        return part_of_.empty() ? 0 : part_of_[index];
    }
    [[nodiscard]] const Part &part(int64_t index) const;
    [[nodiscard]] int64_t bytes(int64_t index) const { return starts_[index + 1] - starts_[index]; }
    [[nodiscard]] bool continues_run(int64_t index) const;
    [[nodiscard]] bool uniform() const;
    [[nodiscard]] Blocks unnested() const;
    [[nodiscard]] Blocks merged() const;

    int64_t origin_ = 0;
    int64_t size_ = 0;
    static constexpr Int128 no_run = Int128{1} << 100;
    Int128 run_end_ = no_run; // of the last block
    bool touching_ = false;   // some run continues the one before
    Column offsets_, starts_, part_of_;
    std::vector<Part> parts_;
    std::map<std::vector<int64_t>, int64_t> part_numbers_;
    int64_t bytes_part_ = -1;
    int64_t last_part_ = -1;
    Part last_asked_{};
};

} // namespace sheaf
