// The normal form: an immutable graph of four shapes. Offsets within a node count from its first
// packed byte, and no node is empty.
#pragma once

#include "layout/column.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace sheaf {

struct Node;
using NodeRef = std::shared_ptr<const Node>;

// The numbers are stored in serialized types.
enum class Shape : uint8_t { run, repeat, list, sequence };

// Copies of a node, `stride` bytes apart. It borrows the node.
struct Strip {
    const Node *node;
    int64_t count;
    int64_t stride;

    [[nodiscard]] int64_t size() const;
    [[nodiscard]] int64_t low() const;
    [[nodiscard]] int64_t high() const;
    [[nodiscard]] bool contiguous() const;
    [[nodiscard]] int64_t runs() const;
    [[nodiscard]] uint64_t grain() const;
    [[nodiscard]] bool separated() const;
    [[nodiscard]] bool scattered() const;
};

// What a block of a sequence holds as many copies of as its packed size allows.
struct Part {
    NodeRef node;
    int64_t stride;
};

// A gap this wide could hide a GPU allocation.
constexpr int64_t wide_gap = int64_t{1} << 20;

// What was worked out about a node on first need, and lives as long as it does.
struct Memo {
    std::mutex mutex;
    int64_t stride = 0;             // that the next two hold for
    int64_t disjoint_copies = 0;    // this many are known not to overlap
    int64_t overlapping_copies = 0; // this many are known to, unless 0
};

struct Node {
    Shape shape = Shape::run;
    int64_t size = 0;  // packed bytes
    int64_t count = 1; // copies of the child, or blocks of a sequence
    int64_t stride = 0;
    NodeRef child;  // repeat, list
    Column offsets; // list, sequence
    Column starts;  // sequence: packed offset of each block, then the size
    Column part_of; // sequence: empty if there is one part
    std::vector<Part> parts;

    int64_t low = 0; // the bytes lie within [low, high)
    int64_t high = 0;
    int64_t runs = 1;
    uint64_t grain =
        0; // every offset, stride and run length, ORed: its lowest bit divides them all
    int depth = 1;
    bool separated = true;  // no two blocks overlap, as their bounds alone show
    bool scattered = false; // may hold a wide gap

    mutable Memo memo;
    // For a cache that is keyed by the addresses of nodes.
    mutable std::atomic<void (*)(const Node *) noexcept> on_destruction = nullptr;

    ~Node() {
        if (auto *const notify = on_destruction.load())
            notify(this);
    }

    [[nodiscard]] const Part &part(int64_t index) const {
        return parts[static_cast<size_t>(part_of.empty() ? 0 : part_of[index])];
    }

    // Block `index` of a list or sequence, which lies at offsets[index].
    [[nodiscard]] Strip block(int64_t index) const {
        if (shape == Shape::list)
            return {child.get(), 1, 0};
        const Part &held = part(index);
        const int64_t bytes = starts[index + 1] - starts[index];
        return {held.node.get(), held.node->size == 1 ? bytes : bytes / held.node->size,
                held.stride};
    }
    [[nodiscard]] int64_t block_start(int64_t index) const {
        return shape == Shape::list ? index * child->size : starts[index];
    }
    [[nodiscard]] int64_t block_at(int64_t position) const {
        return shape == Shape::list ? position / child->size
                                    : last_at_most(starts.view(), 0, count - 1, position);
    }
    [[nodiscard]] Strip copies() const { return {child.get(), count, stride}; }

    // A sequence of runs alone.
    [[nodiscard]] bool ragged() const {
        return parts.size() == 1 && Strip{parts[0].node.get(), 2, parts[0].stride}.contiguous();
    }
};

inline int64_t Strip::size() const {
    return count * node->size;
}
inline int64_t Strip::low() const {
    return node->low + std::min<int64_t>(0, (count - 1) * stride);
}
inline int64_t Strip::high() const {
    return node->high + std::max<int64_t>(0, (count - 1) * stride);
}
inline bool Strip::contiguous() const {
    return node->shape == Shape::run && (stride == node->size || count == 1);
}
inline int64_t Strip::runs() const {
    return contiguous() ? 1 : count * node->runs;
}
inline uint64_t Strip::grain() const {
    return contiguous() ? static_cast<uint64_t>(size())
                        : node->grain | static_cast<uint64_t>(count > 1 ? stride : 0);
}
inline bool Strip::separated() const {
    return node->separated && (count == 1 || std::abs(stride) >= node->high - node->low);
}
inline bool Strip::scattered() const {
    return node->scattered ||
           (count > 1 && std::abs(stride) - (node->high - node->low) >= wide_gap);
}

// These take the shape as given, and refuse sizes and bounds that overflow. See normal.hpp.
NodeRef make_run(int64_t bytes);
NodeRef make_repeat(int64_t count, int64_t stride, NodeRef child);
NodeRef make_list(Column offsets, NodeRef child);
NodeRef make_sequence(Column offsets, Column starts, Column part_of, std::vector<Part> parts);

// The run of one byte. Its copies, one byte apart, stand for contiguous bytes of any length.
inline const NodeRef &single_byte() {
    static const auto *const once = new NodeRef(make_run(1)); // outlives static destructors
    return *once;
}

// Refuses a strip whose size or bounds overflow, after which its methods are safe.
void check_fits(const Strip &strip);

// The nodes that `roots` reach, each once, children first.
std::vector<const Node *> children_first(std::initializer_list<const Node *> roots);

} // namespace sheaf
