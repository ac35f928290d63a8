#include "layout/node.hpp"

#include "support/checked.hpp"

#include <unordered_set>

namespace sheaf {
namespace {

constexpr const char *the_span = "the span of the data";

// Blocks in no order still leave no wide gap if every stretch of half that width holds one's start.
bool starts_leave_wide_gap(const Node &node) {
    constexpr int64_t stretch = wide_gap / 2;
    const int64_t stretches = divide_up(node.high - node.low, stretch);
    if (stretches > node.count)
        return true;
    std::vector<bool> held(static_cast<size_t>(stretches));
    for (int64_t index = 0; index < node.count; ++index)
        held[static_cast<size_t>((node.offsets[index] - node.low) / stretch)] = true;
    return std::find(held.begin(), held.end() - 1, false) != held.end() - 1;
}

struct BlockFacts {
    int64_t low, high, runs;
    uint64_t grain;
    bool separated, scattered;

    static BlockFacts of_run(int64_t bytes) {
        return {0, bytes, 1, static_cast<uint64_t>(bytes), true, false};
    }

    static BlockFacts of(const Strip &block) {
        if (block.contiguous())
            return of_run(block.size());
        check_fits(block);
        return {block.low(),   block.high(),      block.runs(),
                block.grain(), block.separated(), block.scattered()};
    }
};

template <class FactsOf>
void summarise_blocks(Node &node, FactsOf facts_of) {
    BlockFacts all{0, 0, 0, 0, true, false};
    int64_t least_rise = 0, least_fall = 0, widest = 0, last_low = 0, last_high = 0;
    const int64_t count = node.count;
    const ColumnView offsets = node.offsets.view();
    for (int64_t index = 0; index < count; ++index) {
        const BlockFacts block = facts_of(index);
        const int64_t low = checked_add(offsets[index], block.low, the_span);
        const int64_t high = checked_add(offsets[index], block.high, the_span);
        if (index > 0) {
            // These wrap only if the span overflows, which is refused below.
            const auto rise =
                static_cast<int64_t>(static_cast<uint64_t>(low) - static_cast<uint64_t>(last_high));
            const auto fall =
                static_cast<int64_t>(static_cast<uint64_t>(last_low) - static_cast<uint64_t>(high));
            least_rise = std::min(least_rise, rise);
            least_fall = std::min(least_fall, fall);
            widest = std::max({widest, rise, fall});
        }
        all = {std::min(all.low, low),
               std::max(all.high, high),
               all.runs + block.runs,
               all.grain | block.grain | static_cast<uint64_t>(offsets[index]),
               all.separated && block.separated,
               all.scattered || block.scattered};
        last_low = low;
        last_high = high;
    }
    checked_sub(all.high, all.low, the_span);
    node.low = all.low;
    node.high = all.high;
    node.runs = all.runs;
    node.grain = all.grain;
    node.separated = all.separated && (least_rise == 0 || least_fall == 0);
    node.scattered = all.scattered || (widest >= wide_gap && starts_leave_wide_gap(node));
}

void visit(const Node *node, std::unordered_set<const Node *> &seen,
           std::vector<const Node *> &order) {
    if (node == nullptr || !seen.insert(node).second)
        return;
    visit(node->child.get(), seen, order);
    for (const Part &part : node->parts)
        visit(part.node.get(), seen, order);
    order.push_back(node);
}

} // namespace

void check_fits(const Strip &strip) {
    checked_mul(strip.count, strip.node->size, "the size");
    const int64_t reach = checked_mul(strip.count - 1, strip.stride, the_span);
    checked_add(std::abs(reach), strip.node->high - strip.node->low, the_span);
}

NodeRef make_run(int64_t bytes) {
    auto node = std::make_shared<Node>();
    node->size = node->high = bytes;
    node->grain = static_cast<uint64_t>(bytes);
    return node;
}

NodeRef make_repeat(int64_t count, int64_t stride, NodeRef child) {
    const Strip copies{child.get(), count, stride};
    check_fits(copies);
    auto node = std::make_shared<Node>();
    node->shape = Shape::repeat;
    node->size = copies.size();
    node->count = count;
    node->stride = stride;
    node->low = copies.low();
    node->high = copies.high();
    node->runs = copies.runs();
    node->grain = copies.grain();
    node->separated = copies.separated();
    node->scattered = copies.scattered();
    node->depth = child->depth + 1;
    node->child = std::move(child);
    return node;
}

NodeRef make_list(Column offsets, NodeRef child) {
    auto node = std::make_shared<Node>();
    node->shape = Shape::list;
    node->count = offsets.size();
    node->size = checked_mul(node->count, child->size, "the size");
    node->depth = child->depth + 1;
    node->child = std::move(child);
    node->offsets = std::move(offsets);
    node->offsets.shrink_to_fit();
    summarise_blocks(*node, [each = BlockFacts::of(node->block(0))](int64_t) { return each; });
    return node;
}

NodeRef make_sequence(Column offsets, Column starts, Column part_of, std::vector<Part> parts) {
    auto node = std::make_shared<Node>();
    node->shape = Shape::sequence;
    node->count = offsets.size();
    node->size = starts[node->count];
    node->offsets = std::move(offsets);
    node->starts = std::move(starts);
    node->part_of = std::move(part_of);
    node->parts = std::move(parts);
    for (Column *column : {&node->offsets, &node->starts, &node->part_of})
        column->shrink_to_fit();
    for (const Part &part : node->parts)
        node->depth = std::max(node->depth, part.node->depth + 1);
    if (node->ragged())
        summarise_blocks(*node, [ends = node->starts.view()](int64_t index) {
            return BlockFacts::of_run(ends[index + 1] - ends[index]);
        });
    else
        summarise_blocks(*node, [&](int64_t index) { return BlockFacts::of(node->block(index)); });
    return node;
}

std::vector<const Node *> children_first(std::initializer_list<const Node *> roots) {
    std::unordered_set<const Node *> seen;
    std::vector<const Node *> order;
    for (const Node *root : roots)
        visit(root, seen, order);
    return order;
}

} // namespace sheaf
