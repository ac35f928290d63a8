#include "layout/normal.hpp"

#include "support/checked.hpp"

#include <numeric>

namespace sheaf {
namespace {

// Up to this many blocks make a record, whose nested records are spliced in.
constexpr int64_t record_blocks = 64;

// Equal blocks are found by a division and ragged ones by a search, so a long list gives up its
// equal blocks only if merging leaves far fewer.
bool worth_merging(int64_t blocks, int64_t merged_blocks) {
    return merged_blocks < blocks && (blocks <= record_blocks || merged_blocks <= blocks / 4);
}

// The largest group size for which the offsets within every group are offsets[1] apart.
int64_t even_group(const Column &offsets) {
    int64_t group = offsets.size();
    for (int64_t index = 2; index < offsets.size() && group > 1; ++index)
        if (Int128{offsets[index]} - offsets[index - 1] != offsets[1] && index % group != 0)
            group = std::gcd(group, index);
    return group;
}

// Equal for nests of equal counts and strides, even if they were built apart.
std::vector<int64_t> identity(const Node *node, int64_t stride) {
    std::vector<int64_t> key{stride};
    for (; node->shape == Shape::repeat; node = node->child.get())
        key.insert(key.end(), {node->count, node->stride});
    key.push_back(node->shape == Shape::run ? -node->size : reinterpret_cast<intptr_t>(node));
    return key;
}

} // namespace

NodeRef repeat(int64_t count, int64_t stride, const NodeRef &child) {
    if (count == 0 || !child)
        return nullptr;
    if (count == 1)
        return child;
    const int64_t size = checked_mul(count, child->size, "the size");
    if (child->shape == Shape::run && stride == child->size)
        return make_run(size);
    if (child->shape == Shape::repeat && stride == Int128{child->count} * child->stride)
        return make_repeat(count * child->count, child->stride, child->child);
    return make_repeat(count, stride, child);
}

NodeRef list(Column offsets, NodeRef child) {
    while (offsets.size() > 1) {
        const int64_t group = even_group(offsets);
        if (group == 1)
            break;
        child = repeat(group, offsets[1], child);
        Column firsts;
        for (int64_t index = 0; index < offsets.size(); index += group)
            firsts.push_back(offsets[index]);
        offsets = std::move(firsts);
    }
    const int64_t count = offsets.size();
    if (count == 1)
        return child;
    if (child->shape == Shape::run) {
        int64_t runs = 1;
        for (int64_t index = 1; index < count; ++index)
            runs += Int128{offsets[index]} - offsets[index - 1] != child->size ? 1 : 0;
        if (worth_merging(count, runs)) {
            Blocks merged(runs);
            for (int64_t first = 0, next = 1; first < count; first = next++) {
                while (next < count && Int128{offsets[next]} - offsets[next - 1] == child->size)
                    ++next;
                merged.add(offsets[first], next - first, child->size, child);
            }
            return std::move(merged).finish().node;
        }
    }
    return make_list(std::move(offsets), std::move(child));
}

Blocks::Blocks(int64_t expected) {
    offsets_.reserve(expected);
    starts_.reserve(expected + 1);
    starts_.push_back(0);
}

int64_t Blocks::part_for(const NodeRef &node, int64_t stride) {
    if (node != last_asked_.node || stride != last_asked_.stride) {
        const auto [known, added] =
            part_numbers_.try_emplace(identity(node.get(), stride), std::ssize(parts_));
        if (added)
            parts_.push_back({node, stride});
        last_part_ = known->second;
        last_asked_ = {node, stride};
    }
    return last_part_;
}

void Blocks::add(int64_t offset, int64_t count, int64_t stride, const NodeRef &child) {
    if (count == 0 || !child)
        return;
    size_ = checked_add(size_, checked_mul(count, child->size, "the size"), "the size");
    // The first test is the same for all blocks of an indexed type, so it is well predicted.
    bool plain = child->shape == Shape::run;
    if (stride != child->size) [[unlikely]]
        plain &= count == 1;
    if (plain && bytes_part_ < 0)
        bytes_part_ = part_for(single_byte(), 1);
    const int64_t number = plain ? bytes_part_ : part_for(child, stride);
    if (parts_.size() > 1) {
        while (part_of_.size() < offsets_.size())
            part_of_.push_back(0);
        part_of_.push_back(number);
    }
    if (offsets_.empty())
        origin_ = offset;
    touching_ |= plain && run_end_ == offset;
    run_end_ = plain ? Int128{offset} + count * child->size : no_run;
    offsets_.push_back(checked_sub(offset, origin_, "the span of the data"));
    starts_.push_back(size_);
}

const Part &Blocks::part(int64_t index) const {
    return parts_[static_cast<size_t>(part_number(index))];
}

void Blocks::add_from(const Blocks &other, int64_t index) {
    const Part &from = other.part(index);
    add(other.origin_ + other.offsets_[index], other.bytes(index) / from.node->size, from.stride,
        from.node);
}

bool Blocks::continues_run(int64_t index) const {
    return Int128{offsets_[index]} - offsets_[index - 1] == bytes(index - 1) &&
           part_number(index) == bytes_part_ && part_number(index - 1) == bytes_part_;
}

bool Blocks::uniform() const {
    if (parts_.size() > 1)
        return false;
    for (int64_t index = 1; index < offsets_.size(); ++index)
        if (bytes(index) != bytes(0))
            return false;
    return true;
}

Blocks Blocks::unnested() const {
    Blocks flat(offsets_.size());
    for (int64_t index = 0; index < offsets_.size(); ++index) {
        const Node &inner = *part(index).node;
        if (inner.shape != Shape::sequence || inner.count > record_blocks ||
            bytes(index) != inner.size) {
            flat.add_from(*this, index);
            continue;
        }
        for (int64_t member = 0; member < inner.count; ++member) {
            const Strip block = inner.block(member);
            flat.add(checked_add(origin_ + offsets_[index], inner.offsets[member], "an offset"),
                     block.count, block.stride, inner.part(member).node);
        }
    }
    return flat;
}

Blocks Blocks::merged() const {
    Blocks fewer(offsets_.size());
    for (int64_t first = 0, next = 1; first < offsets_.size(); first = next++) {
        while (next < offsets_.size() && continues_run(next))
            ++next;
        if (next == first + 1)
            fewer.add_from(*this, first);
        else
            fewer.add(origin_ + offsets_[first], starts_[next] - starts_[first], 1, single_byte());
    }
    return fewer;
}

Form Blocks::finish() && {
    if (offsets_.empty())
        return {};
    if (!uniform()) {
        if (offsets_.size() <= record_blocks)
            *this = unnested();
        if (touching_)
            *this = merged();
    }
    if (uniform()) {
        const Part &only = parts_[0];
        return {
            list(std::move(offsets_), repeat(bytes(0) / only.node->size, only.stride, only.node)),
            origin_};
    }
    return {make_sequence(std::move(offsets_), std::move(starts_), std::move(part_of_),
                          std::move(parts_)),
            origin_};
}

} // namespace sheaf
