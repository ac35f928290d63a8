#include "layout/cyclic.hpp"

namespace sheaf {
namespace {

bool same_nests(const Nest &one, const Nest &other) {
    return one.core == other.core && one.core_size == other.core_size &&
           std::equal(one.axes.begin(), one.axes.begin() + one.rank, other.axes.begin(),
                      other.axes.begin() + other.rank, [](const Axis &a, const Axis &b) {
                          return a.count == b.count && a.stride == b.stride;
                      });
}

Nest without_outermost(Nest nest) {
    std::shift_left(nest.axes.begin(), nest.axes.begin() + nest.rank--, 1);
    return nest;
}

// Whether all blocks but the first are one copy of `item`, whose own blocks were spliced in.
bool ends_with_blocks_of(const Node &node, const Nest &item) {
    const Node *core = item.core;
    if (item.rank > 0 || core == nullptr || core->shape != Shape::sequence ||
        core->count != node.count - 1)
        return false;
    for (int64_t index = 0; index < core->count; ++index)
        if (Int128{node.offsets[index + 1]} - node.offsets[1] != core->offsets[index] ||
            !same_nests(Nest(node.block(index + 1)), Nest(core->block(index))))
            return false;
    return true;
}

// Whether the node is `whole` such blocks, and then the start of another.
std::optional<Cyclic> with_blocks(const Node &node, const Nest &block, int64_t whole,
                                  int64_t period) {
    const Nest rest(node.block(1));
    if (block.rank == 0) {
        if (node.count > 2 || block.core != nullptr || rest.rank > 0 || rest.core != nullptr ||
            rest.core_size >= block.core_size)
            return std::nullopt;
        return Cyclic{true, block, node.size, block.core_size, 1, period};
    }
    const auto [length, stride] = block.axes[0];
    const Nest item = without_outermost(block);
    int64_t left = 0;
    if (node.count > 2 ? ends_with_blocks_of(node, item) : same_nests(rest, item))
        left = 1;
    else if (node.count == 2 && rest.rank > 0 && rest.axes[0].stride == stride &&
             rest.axes[0].count < length && same_nests(without_outermost(rest), item))
        left = rest.axes[0].count;
    else
        return std::nullopt;
    return Cyclic{false, item, whole * length + left, length, stride, period};
}

} // namespace

std::optional<Cyclic> as_cyclic(const Node &node) {
    if (node.shape != Shape::sequence || node.count < 2 || node.count > max_axes + 2)
        return std::nullopt;
    const Nest blocks(node.block(0));
    if (const Axis &outer = blocks.axes[0];
        blocks.rank > 0 && Int128{outer.count} * outer.stride == node.offsets[1])
        if (const auto found =
                with_blocks(node, without_outermost(blocks), outer.count, outer.stride))
            return found;
    return with_blocks(node, blocks, 1, node.offsets[1]);
}

} // namespace sheaf
