#include "support/random.hpp"

#include <algorithm>
#include <cstring>

namespace sheaf::test {

using namespace model;

int share_of(int rounds) {
    const char *percent = std::getenv("SHEAF_TEST_PERCENT");
    return percent == nullptr ? rounds : rounds * std::stoi(percent) / 100 + 1;
}

Numbers Random::numbers(int64_t count, int64_t least, int64_t most) {
    Numbers drawn(static_cast<size_t>(count));
    std::ranges::generate(drawn, [&] { return between(least, most); });
    return drawn;
}

std::vector<std::byte> Random::bytes(int64_t count) {
    std::vector<std::byte> drawn(static_cast<size_t>(count));
    for (size_t at = 0; at < drawn.size(); at += 8) {
        const uint64_t bits = engine_();
        std::memcpy(&drawn[at], &bits, std::min<size_t>(8, drawn.size() - at));
    }
    return drawn;
}

Model Random::type(const std::vector<sheaf_type> &kinds) {
    std::vector<sheaf_type> pool = kinds;
    if (pool.empty())
        for (int64_t left = between(1, 3); left > 0; --left)
            pool.push_back(pick(all_kinds()).handle);
    for (;;) {
        grain_ = pick<int64_t>({1, 1, 2, 4, 8, 16, 16});
        Model made = one_in(6) ? large(nested(one_in(3) ? 1 : 0, pool))
                               : nested(static_cast<int>(between(1, 7)), pool);
        if (made.size() < 150000 &&
            made.true_bounds().extent + std::abs(made.bounds().extent) < 400000 &&
            (made.size() > 0 || one_in(8)))
            return made;
    }
}

// Several tiles' worth, in the shapes that have kernels of their own.
Model Random::large(const Model &element) {
    const int64_t extent = element.bounds().extent;
    const int64_t room =
        std::max<int64_t>(30000 / std::max<int64_t>({element.size(), std::abs(extent), 4}), 16);
    const int64_t a = between(1, std::min<int64_t>(room, pick<int64_t>({4, 40, 300, 5000})));
    const int64_t b = between(room / a / 2 + 1, room / a + 1);
    const int64_t gap = between(0, 5);
    switch (between(0, 4)) {
    case 0:
        return hvector(b, a, (a * extent + gap * grain_) * (one_in(4) ? -1 : 1), element);
    case 1: {
        const int64_t sign = one_in(4) ? -1 : 1;
        return strided({between(1, 2), a, b},
                       {(a + gap) * b * extent, sign * extent, (a + gap) * extent}, element);
    }
    case 2: {
        Numbers offsets = iota(b);
        for (int64_t &offset : offsets)
            offset = offset * (a + gap) + between(0, gap);
        if (one_in(2))
            std::rotate(offsets.begin(), offsets.begin() + b / 3, offsets.end());
        return one_in(2) ? indexed_block(a, offsets, element)
                         : indexed(numbers(b, 0, a), offsets, element);
    }
    case 3:
        return indexed_block(a, numbers(b, 0, a * b), element);
    default:
        return contiguous(a * b, element);
    }
}

Model Random::blocks(const Model &old) {
    const int64_t count = one_in(8) ? between(0, 80) : between(1, 5);
    const int64_t length = between(one_in(8) ? 0 : 1, 3);
    const Numbers lengths =
        one_in(3) ? Numbers(static_cast<size_t>(count), length) : numbers(count, 0, 3);
    Numbers offsets = numbers(count, -12, 12);
    if (const int64_t style = between(0, 2);
        style > 0) // evenly spaced in groups, or often touching
        for (size_t index = 1; index < offsets.size(); ++index)
            offsets[index] = offsets[index - 1] + (style == 1 ? (index % 2 == 0 ? 7 : 3)
                                                              : lengths[index - 1] + between(0, 1));
    if (one_in(2))
        return one_in(2) ? indexed(lengths, offsets, old) : indexed_block(length, offsets, old);
    const int64_t unit = one_in(2) ? grain_ : old.bounds().extent + grain_;
    for (int64_t &offset : offsets)
        offset *= unit;
    return one_in(2) ? hindexed(lengths, offsets, old) : hindexed_block(length, offsets, old);
}

Model Random::array(const Model &old) {
    const Numbers sizes = numbers(between(1, 3), 1, 6);
    const sheaf_order order = one_in(2) ? SHEAF_ORDER_C : SHEAF_ORDER_FORTRAN;
    Numbers subsizes, starts, block_sizes;
    std::vector<int> distributions, grid;
    int64_t processes = 1;
    for (const int64_t size : sizes) {
        subsizes.push_back(between(one_in(10) ? 0 : 1, size));
        starts.push_back(between(0, size - subsizes.back()));
        distributions.push_back(static_cast<int>(between(0, 2)));
        grid.push_back(
            distributions.back() == SHEAF_DISTRIBUTE_NONE ? 1 : static_cast<int>(between(1, 3)));
        const int64_t least = distributions.back() == SHEAF_DISTRIBUTE_BLOCK
                                  ? (size + grid.back() - 1) / grid.back()
                                  : 1;
        block_sizes.push_back(one_in(2) ? int64_t{SHEAF_DISTRIBUTE_DEFAULT}
                                        : least + between(0, 2));
        processes *= grid.back();
    }
    return one_in(2) ? subarray(sizes, subsizes, starts, order, old)
                     : darray(static_cast<int>(between(0, processes - 1)), sizes, distributions,
                              block_sizes, grid, order, old);
}

Model Random::members(int depth, const std::vector<sheaf_type> &kinds) {
    const Numbers lengths = numbers(between(one_in(10) ? 0 : 2, 4), one_in(4) ? 0 : 1, 3);
    Numbers offsets;
    std::vector<Model> types;
    int64_t next = between(-2, 2) * grain_;
    for (const int64_t length : lengths) {
        types.push_back(!types.empty() && one_in(4)
                            ? types.back()
                            : nested(static_cast<int>(between(0, std::min(depth, 2))), kinds));
        offsets.push_back(next);
        next += (one_in(8) ? 0 : length * types.back().bounds().extent) + between(0, 1) * grain_;
    }
    return structure(lengths, offsets, types);
}

Model Random::nested(int depth, const std::vector<sheaf_type> &kinds) {
    if (depth == 0)
        return basic(pick(kinds));
    if (one_in(5))
        return members(depth - 1, kinds);
    Model old = nested(depth - 1, kinds);
    const int64_t extent = old.bounds().extent;
    if (old.elements.size() > 300 || std::abs(extent) > 20000)
        return old;
    const int64_t count = between(one_in(12) ? 0 : 1, 4), length = between(one_in(12) ? 0 : 1, 3),
                  step = between(-5, 5);
    switch (between(0, 8)) {
    case 0:
        return one_in(4) ? dup(old) : contiguous(count, old);
    case 1:
        return vector(count, length, step, old);
    case 2:
        return hvector(count, length, length * extent + step * grain_, old);
    case 3:
        return resized(old, step * grain_,
                       pick<int64_t>({extent + grain_, old.size(), -extent, step * grain_}));
    case 4:
        return array(old);
    case 5: {
        const int64_t dimensions = between(0, old.elements.size() < 4 ? 8 : 3);
        Numbers strides = numbers(dimensions, -40, 40);
        for (int64_t &stride : strides)
            stride *= one_in(2) ? extent : grain_;
        return strided(numbers(dimensions, one_in(10) ? 0 : 1, 3), strides, old);
    }
    default:
        return blocks(old);
    }
}

} // namespace sheaf::test
