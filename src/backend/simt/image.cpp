#include "backend/simt/image.hpp"

#include "layout/walk.hpp"

#include <cstring>
#include <unordered_map>

namespace sheaf::simt {
namespace {

class Flattener {
public:
    std::vector<std::byte> run(const Node &root) && {
        image_.resize(direct_table_at);
        if (has_byte_map(root)) {
            Column map;
            for_each_run({&root, 1, 0}, 0, root.size, [&](int64_t offset, int64_t bytes) {
                for (int64_t byte = 0; byte < bytes; ++byte)
                    map.push_back(offset + byte);
            });
            append(map);
        }
        const ImageLevel top = level_of(root);
        std::memcpy(image_.data(), &top, sizeof top);
        return std::move(image_);
    }

private:
    int64_t append(const void *data, size_t bytes) {
        const size_t at =
            (image_.size() + alignof(ImageLevel) - 1) / alignof(ImageLevel) * alignof(ImageLevel);
        image_.resize(at + bytes);
        std::memcpy(&image_[at], data, bytes);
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
        const ImageLevel level = level_of(node);
        return places_[&node] = append(&level, sizeof level);
    }

    void descend_to(ImageLevel &level, const Node &child, int64_t stride) {
        level.child_size = Divider<uint64_t>::by(static_cast<uint64_t>(child.size));
        level.stride = stride;
        level.next = place_of(child);
    }

    ImageLevel level_of(const Node &node) {
        ImageLevel level{};
        level.shape = node.shape;
        level.offsets = append(node.offsets);
        level.offsets_width = width(node.offsets);
        if (node.shape == Shape::sequence)
            add_sequence(level, node);
        else
            descend_to(level, *node.child, node.stride);
        return level;
    }

    void add_sequence(ImageLevel &level, const Node &node) {
        level.starts = append(node.starts);
        level.starts_width = width(node.starts);
        level.part_of = append(node.part_of);
        level.part_of_width = width(node.part_of);

        // One or two entries a block leave the search about one step.
        while (node.size >> level.guide_shift > 2 * node.count)
            ++level.guide_shift;
        Column guide;
        for (int64_t entry = 0, block = 0; entry <= (node.size - 1) >> level.guide_shift; ++entry) {
            while (node.starts[block + 1] <= entry << level.guide_shift)
                ++block;
            guide.push_back(block);
        }
        guide.push_back(node.count - 1);
        level.guide = append(guide);
        level.guide_width = width(guide);

        if (node.ragged())
            return;
        std::vector<ImageLevel> parts;
        for (const Part &part : node.parts) {
            parts.emplace_back().shape =
                Strip{part.node.get(), 2, part.stride}.contiguous() ? Shape::run : Shape::repeat;
            descend_to(parts.back(), *part.node, part.stride);
        }
        level.next = append(parts.data(), parts.size() * sizeof(ImageLevel));
    }

    std::vector<std::byte> image_;
    std::unordered_map<const Node *, int64_t> places_;
};

} // namespace

std::vector<std::byte> flatten(const Node &root) {
    return Flattener().run(root);
}

} // namespace sheaf::simt
