// Builds the two kinds of address map from one side of a transfer.
#pragma once

#include "backend/simt/job.hpp"

#include <span>

namespace sheaf::simt {

// Leaves room for the last tile's threads to count past the end.
constexpr int64_t most_mapped_words = INT32_MAX - (1 << 16);

// A run's displacements, and then the scales and shifts in pageable memory. A launch takes them
// along as one array.
class PageableNumbers {
public:
    // Before any are placed.
    void reserve_displacements(int64_t count) { size_ = displacements_ = count; }

    // Where these begin in that array.
    int64_t place(std::span<const double> numbers);

    [[nodiscard]] int64_t size() const { return size_; }
    void read(double *into, Displacements displacements = {}) const;

private:
    std::map<std::pair<const double *, size_t>, int64_t> places_;
    int64_t displacements_ = 0, size_ = 0;
};

// Puts what a job refers to where the kernel can read it.
class Descriptors {
public:
    // The device descriptor of a node.
    virtual const std::byte *of(const Node &node) = 0;
    // This job does without the descriptor, but another move of the same type may need it.
    virtual void prepare(const Node & /*node*/) {}

    // Null for an empty table.
    template <class Entry>
    const Entry *upload(std::span<const Entry> table) {
        return table.empty() ? nullptr
                             : reinterpret_cast<const Entry *>(upload_bytes(std::as_bytes(table)));
    }

    PageableNumbers pageable;

protected:
    ~Descriptors() = default;
    virtual const std::byte *upload_bytes(std::span<const std::byte> bytes) = 0;
};

// These fill a map that is all zero. False if the side is beyond an index map.
bool make_index_map(const Side &side, int64_t bytes, int width, Descriptors &descriptors,
                    IndexMap &map);
void make_view(const Side &side, Descriptors &descriptors, View &view);

// Likewise, for a side with no index list. It returns the mean bytes of a run, or 0.
int64_t make_segments(const Side &side, int64_t bytes, int width, Descriptors &descriptors,
                      IndexMap &map, Segments &segments);

inline bool reads_tables(const IndexMap &map) {
    return map.lookups[0].values.width != 0;
}

inline bool has_lookups(const IndexMap &map) {
    for (int depth = 0; depth < map.rank; ++depth)
        if (map.levels[depth].lookup != IndexMapLevel::no_lookup)
            return true;
    return false;
}

} // namespace sheaf::simt
