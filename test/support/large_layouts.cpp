// Random layouts of the kinds that applications use, large enough for the tuned kernels.
#include "support/scenario.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::test {
namespace {

// Of about so many cells, and often with a short axis.
Numbers random_shape(Random &random, int64_t rank, int64_t cells) {
    Numbers shape;
    for (; rank > 1; --rank) {
        const auto even = static_cast<int64_t>(std::pow(cells, 1.0 / static_cast<double>(rank)));
        shape.push_back(random.between(2, random.one_in(3) ? 7 : 2 * even + 2));
        cells = cells / shape.back() + 1;
    }
    shape.insert(shape.begin() + random.between(0, std::ssize(shape)), cells);
    return shape;
}

Model random_permutation(Random &random, const Model &element, const Numbers &shape) {
    Numbers strides(shape.size()), left = iota(std::ssize(shape));
    for (int64_t stride = element.size(); !left.empty();) {
        const auto axis = left.begin() + random.between(0, std::ssize(left) - 1);
        strides[static_cast<size_t>(*axis)] = random.one_in(6) ? -stride : stride;
        stride *= shape[static_cast<size_t>(*axis)] + (random.one_in(4) ? 1 : 0);
        left.erase(axis);
    }
    return model::strided(shape, strides, element);
}

// Now and then a long stretch has only the shortest runs.
Model random_ragged_list(Random &random, const Model &element, int64_t cells) {
    const int64_t longest = 2 << random.between(0, 9), crowded_from = random.between(0, 3 * cells);
    Numbers lengths, offsets;
    for (int64_t at = 0, done = 0; done < cells; done += lengths.back(), at += lengths.back()) {
        lengths.push_back(
            done >= crowded_from && done < crowded_from + 1500 ? 1 : random.between(1, longest));
        offsets.push_back(at += random.between(1, 5));
    }
    if (random.one_in(4)) {
        std::ranges::reverse(lengths);
        std::ranges::reverse(offsets);
    }
    return model::indexed(lengths, offsets, element);
}

Model random_share(Random &random, const Model &element, Numbers sizes) {
    Numbers blocks;
    std::vector<int> grid;
    int processes = 1;
    for (int64_t &size : sizes) {
        blocks.push_back(std::min(size, random.pick<int64_t>({1, 2, 3, 7, 16, 50})));
        processes *= grid.emplace_back(random.between(1, 2));
        size = size * grid.back() + random.between(0, 2);
    }
    return model::darray(static_cast<int>(random.between(0, processes - 1)), sizes,
                         std::vector<int>(sizes.size(), SHEAF_DISTRIBUTE_CYCLIC), blocks, grid,
                         SHEAF_ORDER_C, element);
}

Model random_large_layout(Random &random, const Model &element, const Numbers &shape) {
    int64_t cells = 1;
    Numbers sizes;
    for (const int64_t size : shape) {
        cells *= size;
        sizes.push_back(size + random.between(1, 2));
    }
    switch (random.between(0, 3)) {
    case 0:
        return random_permutation(random, element, shape);
    case 1:
        return random_ragged_list(random, element, cells);
    case 2:
        return random_share(random, element, shape);
    default:
        return model::subarray(sizes, shape, Numbers(shape.size(), 1), SHEAF_ORDER_C, element);
    }
}

Scenario random_large_scenario(Random &random, bool arithmetic) {
    const Model word = model::basic(
        arithmetic ? random.pick<sheaf_type>(
                         {SHEAF_INT16, SHEAF_INT32, SHEAF_INT32, SHEAF_INT64, SHEAF_INT64})
                   : random.pick<sheaf_type>({SHEAF_BYTE, SHEAF_INT16, SHEAF_FLOAT, SHEAF_DOUBLE}));
    const Model element = model::contiguous(random.pick<int64_t>({1, 1, 2, 3, 5, 17}), word);
    const int64_t rank = random.between(2, 4);
    const Numbers shape = random_shape(
        random, rank, random.between(5000, random.one_in(2) ? 20000 : 60000) / element.size());
    const auto misalignment = [&] {
        const int64_t grain = arithmetic || !random.one_in(4) ? word.size() : 1;
        return random.one_in(3) ? 0 : random.between(0, 15) / grain * grain;
    };
    SideCase typed{random_large_layout(random, element, shape), 1, 0, misalignment()};
    int64_t bytes = typed.model.size();
    SideCase other = SideCase::dense(bytes, misalignment());
    if (random.one_in(3)) {
        other = {random_large_layout(random, element, shape), 1, 0, other.misalignment};
        bytes = std::min(bytes, other.model.size());
    }
    if (random.one_in(4)) {
        typed.offset = random.between(0, bytes / word.size() / 2) * word.size();
        bytes = random.between(0, (bytes - typed.offset) / word.size()) * word.size();
    }
    const sheaf_op op = !arithmetic ? SHEAF_REPLACE : random.one_in(2) ? SHEAF_SUM : SHEAF_BXOR;
    return !arithmetic && random.one_in(2) ? Scenario{typed, other, bytes, op}
                                           : Scenario{other, typed, bytes, op};
}

// Large enough for the permuting tiles, and mostly misaligned.
Scenario random_permuting_scenario(Random &random) {
    const Model element = model::contiguous(
        random.pick<int64_t>({1, 1, 2, 3, 3, 4, 6, 12, 16, random.between(1, 128)}),
        model::basic(SHEAF_BYTE));
    const int64_t rank = random.between(2, 4);
    const Numbers shape = random_shape(random, rank, random.between(33000, 70000) / element.size());
    const auto misalignment = [&] { return random.one_in(2) ? 0 : random.between(0, 15); };
    const SideCase typed{random_permutation(random, element, shape), 1, 0, misalignment()};
    const int64_t bytes = typed.model.size();
    const SideCase other = random.one_in(4) ? SideCase{random_permutation(random, element, shape),
                                                       1, 0, misalignment()}
                                            : SideCase::dense(bytes, misalignment());
    return random.one_in(2) ? Scenario{typed, other, bytes, SHEAF_REPLACE}
                            : Scenario{other, typed, bytes, SHEAF_REPLACE};
}

} // namespace

void check_large_layouts(const Place &place, const Runner &run, int rounds, bool arithmetic) {
    for (int round = 0; round < share_of(rounds); ++round) {
        Random random(uint64_t{8} << 32 | static_cast<uint64_t>(round));
        ASSERT_TRUE(holds(!arithmetic && round % 3 == 0 ? random_permuting_scenario(random)
                                                        : random_large_scenario(random, arithmetic),
                          place, run, random))
            << "round " << round;
    }
}

} // namespace sheaf::test
