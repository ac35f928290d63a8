#include "tools/bench/layouts.hpp"

#include <cmath>
#include <random>

namespace sheaf::bench {
namespace {

using Step = Recipe::Step;
using Numbers = std::vector<int64_t>;

constexpr int64_t gpu_bytes = int64_t{256} << 20;

Recipe leaf(sheaf_type element) {
    return {Step::builtin, element};
}

Recipe wrap(Step step, std::vector<Numbers> numbers, Recipe inner) {
    return {step, nullptr, std::move(numbers), {std::move(inner)}};
}

int64_t size_of(sheaf_type element) {
    return Type::dup(element).size();
}

int64_t root(int64_t value, int degree) {
    return std::llround(std::pow(static_cast<double>(value), 1.0 / degree));
}

Layout rows(int64_t count, int64_t run, int64_t stride, sheaf_type element, int64_t base = 0) {
    const int64_t size = size_of(element);
    return {.recipe = wrap(Step::vector, {{count, run / size, stride / size}}, leaf(element)),
            .base = base,
            .nests = {{0, run, {{count, stride}}}}};
}

std::function<Layout(int64_t)> every_other(int64_t run, sheaf_type element) {
    return [=](int64_t bytes) {
        return rows((bytes != 0 ? bytes : gpu_bytes) / run, run, 2 * run, element);
    };
}

Layout interior(int dimensions, int64_t n, int64_t margin, sheaf_type element) {
    const auto all = [&](int64_t value) { return Numbers(static_cast<size_t>(dimensions), value); };
    return window(all(n + 2 * margin), all(n), all(margin), element);
}

// On the host the array is thin across the face, or a 16 MiB face would need gigabytes.
Layout face(size_t axis, int64_t bytes, sheaf_type element) {
    const int64_t n = bytes != 0 ? root(bytes / 24, 2) : 256;
    Numbers sizes(3, n + 6), shape(3, n);
    sizes[axis] = bytes != 0 ? 38 : 262;
    shape[axis] = 3;
    return window(sizes, shape, {3, 3, 3}, element);
}

Layout fields(int64_t bytes) {
    std::vector<Layout> members;
    members.reserve(8);
    for (int field = 0; field < 8; ++field)
        members.push_back(face(1, bytes / 6, field % 2 == 0 ? SHEAF_DOUBLE : SHEAF_FLOAT));
    return together(members, (members[0].recipe.make().bounds().extent + 255) / 256 * 256);
}

// A weather code's halo: two rows of each of many fields, of which a third have levels.
Layout many_windows(int64_t bytes) {
    constexpr int64_t side = 68, inner = side - 4;
    const int64_t levels = bytes != 0 ? std::max<int64_t>(bytes / (40 * 2 * inner * 4), 1) : 32;
    std::vector<Layout> members;
    for (int field = 0; field < 120; ++field) {
        const int64_t own = field % 3 == 0 ? levels : 1;
        members.push_back(window({6, own, side}, {2, own, inner}, {2, 0, 2}, SHEAF_FLOAT));
    }
    return together(members, 6 * levels * side * 4);
}

Layout transpose(int64_t bytes) {
    const int64_t n = bytes != 0 ? root(bytes / 8, 2) : 6144;
    return {.recipe =
                wrap(Step::resized, {{0, 8}}, wrap(Step::vector, {{n, 1, n}}, leaf(SHEAF_DOUBLE))),
            .peer = Layout::Peer::transpose,
            .count = n,
            .n = n};
}

Layout atoms(int64_t bytes) {
    const int64_t wanted = bytes != 0 ? bytes / 24 : int64_t{1} << 22;
    Layout layout{.recipe = {}, .peer = Layout::Peer::atoms};
    std::mt19937_64 random(1);
    Numbers offsets;
    for (int64_t atom = 0, all = 4 * wanted; atom < all; ++atom)
        if (static_cast<int64_t>(random() % static_cast<uint64_t>(all - atom)) <
            wanted - std::ssize(offsets)) {
            layout.chosen.push_back(static_cast<int32_t>(atom));
            offsets.push_back(3 * atom);
        }
    layout.recipe = wrap(Step::indexed_block, {{3}, offsets}, leaf(SHEAF_DOUBLE));
    return layout;
}

Layout triangle(int64_t bytes) {
    const int64_t n = bytes != 0 ? root(bytes / 4, 2) : 8192;
    Numbers lengths, offsets;
    for (int64_t row = 0; row < n; ++row) {
        lengths.push_back(row + 1);
        offsets.push_back(row * n);
    }
    return {.recipe = wrap(Step::indexed, {lengths, offsets}, leaf(SHEAF_DOUBLE)),
            .peer = Layout::Peer::triangle,
            .n = n};
}

Layout records(int64_t bytes) {
    const int64_t n = bytes != 0 ? bytes / 29 : int64_t{1} << 22;
    const Recipe record{Step::structure,
                        nullptr,
                        {{3, 1, 1}, {0, 48, 56}},
                        {leaf(SHEAF_DOUBLE), leaf(SHEAF_INT32), leaf(SHEAF_INT8)}};
    return {.recipe = record, .peer = Layout::Peer::records, .count = n, .n = n};
}

Layout nest(int64_t bytes) {
    Layout layout = rows(8, 32, 48, SHEAF_DOUBLE);
    const int64_t third = bytes != 0 && bytes < (2 << 20) ? 2 : 16;
    const int64_t fourth = bytes != 0 ? bytes / (256 * 256 * third) : 32;
    for (const Stride axis : {Stride{16, 400}, {16, 6464}, {third, 103488}, {fourth, 1655872}}) {
        layout.recipe = wrap(Step::hvector, {{axis.count, 1, axis.bytes}}, layout.recipe);
        layout.nests[0].axes.push_back(axis);
    }
    return layout;
}

} // namespace

Type Recipe::make() const {
    std::vector<Type> made;
    made.reserve(inner.size());
    for (const Recipe &member : inner)
        made.push_back(member.make());
    switch (step) {
    case Step::vector:
        return Type::vector(numbers[0][0], numbers[0][1], numbers[0][2], made[0]);
    case Step::hvector:
        return Type::hvector(numbers[0][0], numbers[0][1], numbers[0][2], made[0]);
    case Step::indexed:
        return Type::indexed(numbers[0], numbers[1], made[0]);
    case Step::indexed_block:
        return Type::indexed_block(numbers[0][0], numbers[1], made[0]);
    case Step::structure:
        return Type::structure(numbers[0], numbers[1],
                               std::vector<sheaf_type>(made.begin(), made.end()));
    case Step::subarray:
        return Type::subarray(numbers[0], numbers[1], numbers[2], SHEAF_ORDER_C, made[0]);
    case Step::resized:
        return Type::resized(made[0], numbers[0][0], numbers[0][1]);
    default:
        return Type::dup(element);
    }
}

int64_t Strides::size() const {
    int64_t bytes = run;
    for (const Stride &axis : axes)
        bytes *= axis.count;
    return bytes;
}

Layout::Sizes Layout::sizes(const Type &type) const {
    const Bounds data = type.true_bounds();
    const int64_t end = base + data.lb + data.extent + (count - 1) * type.bounds().extent;
    return {count * type.size(), (end / 64 + 2) * 64};
}

Layout window(const Numbers &sizes, const Numbers &shape, const Numbers &starts,
              sheaf_type element) {
    int64_t pitch = size_of(element);
    Strides strides{0, shape.back() * pitch, {}};
    for (size_t axis = sizes.size(); axis-- > 0; pitch *= sizes[axis]) {
        strides.offset += starts[axis] * pitch;
        if (axis + 1 < sizes.size())
            strides.axes.push_back({shape[axis], pitch});
    }
    return {.recipe = wrap(Step::subarray, {sizes, shape, starts}, leaf(element)),
            .nests = {strides}};
}

std::vector<Layout> halo_boxes(int64_t n, int64_t width) {
    std::vector<Layout> boxes;
    for (int direction = 0; direction < 27; ++direction) {
        Numbers shape, starts;
        for (const int side : {direction / 9, direction / 3 % 3, direction % 3}) {
            shape.push_back(side == 1 ? n : width);
            starts.push_back(side == 2 ? n : width);
        }
        if (direction != 13)
            boxes.push_back(window(Numbers(3, n + 2 * width), shape, starts, SHEAF_DOUBLE));
    }
    return boxes;
}

Layout together(const std::vector<Layout> &members, int64_t spacing) {
    Layout all{.recipe = {Step::structure, nullptr, {Numbers(members.size(), 1), {}}}};
    for (const Layout &member : members) {
        const int64_t offset = spacing * std::ssize(all.nests);
        all.recipe.numbers[1].push_back(offset);
        all.recipe.inner.push_back(member.recipe);
        all.nests.push_back(member.nests[0]);
        all.nests.back().offset += offset;
    }
    return all;
}

const std::vector<Workload> &workloads() {
    static const std::vector<Workload> all{
        {"rows-4096", 1.05, 1.05, every_other(4096, SHEAF_DOUBLE)},
        {"rows-256", 1.05, 1.05, every_other(256, SHEAF_DOUBLE)},
        {"rows-32", 1.47, 1.15, every_other(32, SHEAF_DOUBLE)},
        {"rows-8", 1.47, 2.40, every_other(8, SHEAF_DOUBLE)},
        {"bytes-4096", 1.05, 1.05, every_other(4096, SHEAF_BYTE)},
        {"bytes-4093", 1.10, 1.20,
         [](int64_t bytes) {
             return rows(bytes != 0 ? bytes / 4093 : 65536, 4093, 8191, SHEAF_BYTE, 1);
         }},
        {"bytes-13", 1.75, 3.20,
         [](int64_t bytes) {
             return rows(bytes != 0 ? bytes / 13 : 1 << 24, 13, 29, SHEAF_BYTE, 1);
         }},
        {"interior-3d", 1.05, 1.25,
         [](int64_t bytes) {
             return interior(3, bytes != 0 ? root(bytes / 8, 3) : 320, 3, SHEAF_DOUBLE);
         }},
        {"box-5d", 1.12, 2.00,
         [](int64_t bytes) {
             return interior(5, bytes != 0 ? root(bytes / 4, 5) : 36, 2, SHEAF_FLOAT);
         }},
        {"transpose", 1.10, 1.10, transpose},
        {"atoms", 1.72, 2.80, atoms},
        {"triangle", 1.12, 1.15, triangle},
        {"records", 1.85, 3.70, records},
        {"nest-5", 1.25, 1.95, nest},
        {"fields-8", 1.30, 1.40, fields},
        {"windows-120", 1.25, 1.25, many_windows},
        {"face-z", 1.12, 1.15, [](int64_t bytes) { return face(0, bytes, SHEAF_DOUBLE); }},
        {"face-y", 1.12, 1.15, [](int64_t bytes) { return face(1, bytes, SHEAF_DOUBLE); }},
        {"face-x", 1.12, 1.15, [](int64_t bytes) { return face(2, bytes, SHEAF_DOUBLE); }},
        {"tiny", 1.08, 1.08,
         [](int64_t bytes) { return rows(bytes != 0 ? bytes / 8 : 128, 8, 128, SHEAF_DOUBLE); }},
    };
    return all;
}

Layout layout_named(const std::string &name, int64_t bytes) {
    for (const Workload &workload : workloads())
        if (workload.name == name)
            return workload.at(bytes);
    throw std::logic_error("no layout is named " + name);
}

} // namespace sheaf::bench
