#include "backend/simt/descriptor.hpp"

#include "layout/walk.hpp"

#include <cstring>
#include <unordered_map>

namespace sheaf::simt {
namespace {

class Flattener {
public:
    std::vector<std::byte> run(const Node &root) && {
        descriptor_.resize(direct_table_at);
        if (has_byte_map(root)) {
            Column map;
            for_each_run({&root, 1, 0}, 0, root.size, [&](int64_t offset, int64_t bytes) {
                for (int64_t byte = 0; byte < bytes; ++byte)
                    map.push_back(offset + byte);
            });
            append(map);
        }
        const DescriptorLevel top = level_of(root);
        std::memcpy(descriptor_.data(), &top, sizeof top);
        return std::move(descriptor_);
    }

private:
    int64_t append(const void *data, size_t bytes) {
        const size_t at = (descriptor_.size() + alignof(DescriptorLevel) - 1) /
                          alignof(DescriptorLevel) * alignof(DescriptorLevel);
        descriptor_.resize(at + bytes);
        std::memcpy(&descriptor_[at], data, bytes);
        return static_cast<int64_t>(at);
    }

    int64_t append(const Column &column) {
        const ColumnView view = column.view();
        return column.empty()
                   ? 0
                   : append(view.values, static_cast<size_t>(column.size() * view.width));
    }

    static uint8_t width(const Column &column) { return static_cast<uint8_t>(column.view().width); }

    int64_t place_of(const Node &node) {
        if (node.shape == Shape::run)
            return 0;
        if (const auto known = places_.find(&node); known != places_.end())
            return known->second;
        const DescriptorLevel level = level_of(node);
        return places_[&node] = append(&level, sizeof level);
    }

    void descend_to(DescriptorLevel &level, const Node &child, int64_t stride) {
        level.child_size = Divider<uint64_t>::by(static_cast<uint64_t>(child.size));
        level.stride = stride;
        level.next = place_of(child);
    }

    DescriptorLevel level_of(const Node &node) {
        DescriptorLevel level{};
        level.shape = node.shape;
        level.offsets = append(node.offsets);
        level.offsets_width = width(node.offsets);
        if (node.shape == Shape::sequence)
            add_sequence(level, node);
        else
            descend_to(level, *node.child, node.stride);
        return level;
    }

    void add_sequence(DescriptorLevel &level, const Node &node) {
        level.starts = append(node.starts);
        level.starts_width = width(node.starts);
        level.part_of = append(node.part_of);
        level.part_of_width = width(node.part_of);

        // One or two entries a block leave the search about one step.
        while (node.size >> level.search_shift > 2 * node.count)
            ++level.search_shift;
        Column search_index;
        for (int64_t entry = 0, block = 0; entry <= (node.size - 1) >> level.search_shift;
             ++entry) {
            while (node.starts[block + 1] <= entry << level.search_shift)
                ++block;
            search_index.push_back(block);
        }
        search_index.push_back(node.count - 1);
        level.search_index = append(search_index);
        level.search_width = width(search_index);

        if (node.ragged())
            return;
        std::vector<DescriptorLevel> parts;
        for (const Part &part : node.parts) {
            parts.emplace_back().shape =
                Strip{part.node.get(), 2, part.stride}.contiguous() ? Shape::run : Shape::repeat;
            descend_to(parts.back(), *part.node, part.stride);
        }
        level.next = append(parts.data(), parts.size() * sizeof(DescriptorLevel));
    }

    std::vector<std::byte> descriptor_;
    std::unordered_map<const Node *, int64_t> places_;
};

} // namespace

std::vector<std::byte> flatten(const Node &root) {
    return Flattener().run(root);
}

} // namespace sheaf::simt
