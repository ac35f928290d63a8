#include "backend/simt/maps.hpp"

#include "layout/cyclic.hpp"

namespace sheaf::simt {
namespace {

ListRules rules_of(const Side &side, Descriptors &descriptors) {
    const IndexList &list = side.indices;
    const std::span before(list.message - list.appended, static_cast<size_t>(list.appended));
    return {side.count(),
            side.strip.stride,
            list.bound,
            list.first,
            descriptors.upload(before),
            list.appended,
            static_cast<int32_t>(list.values.width)};
}

Strip one_copy(const Side &side) {
    return {side.strip.node, 1, 0};
}

// Adds levels from the inside out.
class IndexMapBuilder {
public:
    IndexMapBuilder(int width, Descriptors &descriptors, IndexMap &map)
        : width_(width), descriptors_(descriptors), map_(map) {}

    bool add(const Nest &nest) {
        if (!add_core(nest))
            return false;
        for (int level = nest.rank; level-- > 0;)
            if (const Axis &axis = nest.axes[static_cast<size_t>(level)];
                !add_level(axis.count, axis.stride))
                return false;
        return true;
    }

    bool add_table(int64_t count, const Lookup &table) {
        if (lookups_ == IndexMap::max_lookups || !add_level(count, 0))
            return false;
        map_.levels[map_.rank - 1].lookup = lookups_;
        map_.lookups[lookups_++] = table;
        return true;
    }

    bool add_level(int64_t count, int64_t stride) {
        if (map_.rank == free_levels_ || count > most_mapped_words)
            return false;
        map_.levels[map_.rank++] = {Divider<uint32_t>::by(static_cast<uint32_t>(count)),
                                    IndexMapLevel::no_lookup,
                                    static_cast<uint64_t>(stride) - turn_};
        turn_ = static_cast<uint64_t>(count) * static_cast<uint64_t>(stride);
        return true;
    }

private:
    bool add_core(const Nest &nest) {
        const int64_t words = nest.core_size / width_;
        const Node *core = nest.core;
        if (core == nullptr)
            return words == 1 || add_level(words, width_);
        if (core->shape == Shape::list)
            return add(Nest(core->block(0))) &&
                   add_table(core->count, direct_table(*core, core->offsets.view().width, 1));
        if (const std::optional<Cyclic> cyclic = as_cyclic(*core)) {
            descriptors_.prepare(*core);
            return add_cyclic(*cyclic);
        }
        return has_byte_map(*core) &&
               add_table(words, direct_table(*core, sizeof(int32_t), width_));
    }

    bool add_cyclic(const Cyclic &cyclic) {
        const int64_t unit = cyclic.in_bytes ? width_ : 1;
        const int64_t block = cyclic.block / unit, stride = cyclic.stride * unit;
        if ((!cyclic.in_bytes && !add(cyclic.item)) || !add_level(cyclic.count / unit, stride))
            return false;
        const uint64_t gap = static_cast<uint64_t>(cyclic.period) -
                             static_cast<uint64_t>(block) * static_cast<uint64_t>(stride);
        if (gap == 0) // one process has the whole dimension
            return true;
        if (std::max(map_.rank, IndexMap::max_lookups) >= free_levels_)
            return false;
        map_.levels[map_.rank - 1].lookup = --free_levels_;
        map_.levels[free_levels_] = {Divider<uint32_t>::by(static_cast<uint32_t>(block)),
                                     IndexMapLevel::no_lookup, gap};
        return true;
    }

    Lookup direct_table(const Node &node, int64_t width, int64_t step) {
        return {{descriptors_.of(node) + direct_table_at, width}, step};
    }

    int width_;
    Descriptors &descriptors_;
    IndexMap &map_;
    int lookups_ = 0, free_levels_ = IndexMap::max_levels;
    uint64_t turn_ = 0;
};

} // namespace

int64_t PageableNumbers::place(std::span<const double> numbers) {
    const auto [known, added] = places_.try_emplace({numbers.data(), numbers.size()}, size_);
    size_ += added ? std::ssize(numbers) : 0;
    return known->second;
}

void PageableNumbers::read(double *into, Displacements displacements) const {
    std::ranges::copy(std::as_bytes(displacements.first(static_cast<size_t>(displacements_))),
                      reinterpret_cast<std::byte *>(into));
    for (const auto &[numbers, at] : places_)
        std::copy_n(numbers.first, numbers.second, into + at);
}

bool make_index_map(const Side &side, int64_t bytes, int width, Descriptors &descriptors,
                    IndexMap &map) {
    if ((side.offset + bytes) / width > most_mapped_words)
        return false;
    map.first = static_cast<uint32_t>(side.offset / width);
    IndexMapBuilder builder(width, descriptors, map);
    if (side.indexed()) {
        map.list = rules_of(side, descriptors);
        return builder.add(Nest(one_copy(side))) &&
               builder.add_table(side.strip.count, {side.indices.values, 1});
    }
    return builder.add(Nest(side.strip)) && (map.rank > 0 || builder.add_level(1, 0));
}

int64_t make_segments(const Side &side, int64_t bytes, int width, Descriptors &descriptors,
                      IndexMap &map, Segments &segments) {
    const Node &node = *side.strip.node;
    if (side.strip.count == 1 && node.shape == Shape::sequence && node.ragged()) {
        if ((side.offset + bytes) / width > most_mapped_words || node.count > most_mapped_words)
            return 0;
        map.first = static_cast<uint32_t>(side.offset / width);
        segments.of = Segments::Of::ragged_list;
        segments.descriptor = descriptors.of(node);
        return node.size / node.count;
    }
    if (!make_index_map(side, bytes, width, descriptors, map))
        return 0;
    const IndexMapLevel &inner = map.levels[0];
    const bool in_runs =
        inner.weight == static_cast<uint64_t>(width) &&
        (inner.lookup == IndexMapLevel::no_lookup || inner.lookup >= IndexMap::max_lookups);
    segments.of = side.contiguous() ? Segments::Of::dense : Segments::Of::index_map;
    segments.row = in_runs ? inner.count : Divider<uint32_t>::by(1);
    segments.block = in_runs && inner.lookup != IndexMapLevel::no_lookup
                         ? map.levels[inner.lookup].count
                         : segments.row;
    segments.blocks_of_row =
        Divider<uint32_t>::by((segments.row.divisor - 1) / segments.block.divisor + 1);
    return int64_t{segments.row.divisor} * width / segments.blocks_of_row.divisor;
}

void make_view(const Side &side, Descriptors &descriptors, View &view) {
    const Nest nest(side.indexed() ? one_copy(side) : side.strip);
    view.first = side.offset;
    view.indexed = side.indexed() ? 1 : 0;
    view.rank = nest.rank + view.indexed;
    view.core_size = nest.core_size;
    view.core = nest.core != nullptr ? descriptors.of(*nest.core) : nullptr;
    auto size = static_cast<uint64_t>(nest.core_size);
    for (int level = nest.rank; level-- > 0;) {
        const Axis &axis = nest.axes[static_cast<size_t>(level)];
        view.levels[level + view.indexed] = {Divider<uint64_t>::by(size), axis.stride};
        size *= static_cast<uint64_t>(axis.count);
    }
    if (side.indexed()) {
        view.levels[0] = {Divider<uint64_t>::by(size), side.strip.stride};
        view.indices = side.indices.values;
        view.list = rules_of(side, descriptors);
    }
}

} // namespace sheaf::simt
