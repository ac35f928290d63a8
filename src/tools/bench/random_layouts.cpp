#include "tools/bench/random_layouts.hpp"

#include "tools/bench/sweep.hpp"

#include <algorithm>
#include <numeric>

namespace sheaf::bench {
namespace {

using Sizes = std::vector<int64_t>;

enum class Family : uint8_t {
    vector,
    subarray,
    record,
    ragged,
    list,
    darray,
    permute,
    two_layouts,
    sum
};

std::string text_of(const Sizes &sizes) {
    std::string text;
    for (const int64_t size : sizes)
        text += (text.empty() ? "" : " x ") + std::to_string(size);
    return text;
}

std::vector<int32_t> scaled(const Sizes &values, int64_t unit) {
    std::vector<int32_t> result(values.size());
    std::ranges::transform(values, result.begin(),
                           [&](int64_t value) { return static_cast<int32_t>(value * unit); });
    return result;
}

RandomSide packed_side(int64_t bytes) {
    RandomSide side;
    side.count = side.bytes = side.span = side.grain = bytes;
    side.levels = {{bytes, 1}};
    side.description = "packed";
    return side;
}

// Draws layouts of one element type.
class LayoutMaker {
public:
    LayoutMaker(Draws &draws, sheaf_type word, int64_t word_bytes, int64_t words)
        : draws_(draws), element_(Type::contiguous(words, word)), size_(word_bytes * words) {}

    RandomSide of_family(Family family, int64_t bytes) {
        switch (family) {
            using enum Family;
        case vector:
            return rows(bytes);
        case subarray:
            return window(shape(bytes));
        case record:
            return members(bytes);
        case ragged:
            return runs(bytes);
        case list:
            return listed(bytes);
        case darray:
            return share(shape(bytes, draws_.between(2, 3), false));
        default:
            return permuted(shape(bytes));
        }
    }

    std::pair<RandomSide, RandomSide> pair(int64_t bytes) {
        const Sizes both = shape(bytes);
        const int64_t way = draws_.between(0, 3);
        RandomSide src = way == 0   ? window(both)
                         : way == 1 ? permuted(both)
                         : way == 2 ? rows(bytes)
                                    : runs(bytes);
        RandomSide dst = way < 2 ? window(both) : rows(src.bytes);
        return {std::move(src), std::move(dst)};
    }

private:
    int64_t mostly_odd(int64_t value) { return draws_.one_in(4) ? value : value | 1; }

    Sizes shape(int64_t bytes) {
        const int64_t rank = draws_.between(2, 4);
        return shape(bytes, rank, draws_.one_in(2));
    }

    Sizes shape(int64_t bytes, int64_t rank, bool thin) {
        const int64_t short_side = thin ? draws_.between(rank > 2 ? 1 : 2, 7) : 1;
        int64_t cells = bytes / size_ / short_side;
        Sizes sides;
        for (int64_t left = thin ? rank - 1 : rank; left > 1; --left) {
            const auto even = static_cast<int64_t>(std::pow(cells, 1 / static_cast<double>(left)));
            sides.push_back(
                mostly_odd(draws_.log_uniform(std::max<int64_t>(even / 3, 2), 3 * even + 2)));
            cells = std::max<int64_t>(cells / sides.back(), 1);
        }
        sides.push_back(mostly_odd(cells));
        if (thin)
            sides.insert(sides.begin() + draws_.between(0, rank - 1), short_side);
        return sides;
    }

    // The levels are those outside the element.
    RandomSide nest(Type type, std::vector<RandomSide::Level> levels, int64_t span,
                    const std::string &description) const {
        RandomSide side;
        side.type = std::move(type);
        side.levels = std::move(levels);
        side.levels.insert(side.levels.begin(), {size_, 1});
        side.bytes = 1;
        for (const RandomSide::Level &level : side.levels)
            side.bytes *= level.count;
        side.span = span;
        side.grain = size_;
        side.description = description + ", elements of " + std::to_string(size_);
        return side;
    }

    RandomSide rows(int64_t bytes) {
        const int64_t length = draws_.log_uniform(1, 600);
        const int64_t stride =
            mostly_odd(length + draws_.log_uniform(1, std::min<int64_t>(6 * length + 8, 600)));
        const int64_t count = (bytes - 1) / (length * size_) + 1;
        return nest(Type::vector(count, length, stride, element_),
                    {{length, size_}, {count, stride * size_}}, count * stride * size_,
                    "vector " + text_of({count, length}) + " with stride " +
                        std::to_string(stride));
    }

    RandomSide window(const Sizes &sides) {
        Sizes whole = sides, starts = sides;
        std::vector<RandomSide::Level> levels;
        int64_t stride = size_, first = 0;
        for (size_t axis = sides.size(); axis-- > 0; stride *= whole[axis]) {
            starts[axis] = draws_.between(0, 4);
            whole[axis] +=
                starts[axis] + (sides[axis] < 8 ? draws_.log_uniform(1, 60) : draws_.between(1, 4));
            levels.push_back({sides[axis], stride});
            first += starts[axis] * stride;
        }
        RandomSide side =
            nest(Type::subarray(whole, sides, starts, SHEAF_ORDER_C, element_), levels, stride,
                 "subarray " + text_of(sides) + " of " + text_of(whole));
        side.first = first;
        return side;
    }

    RandomSide permuted(const Sizes &sides) {
        Sizes order(sides.size()), strides(sides.size());
        std::iota(order.rbegin(), order.rend(), 0);
        while (std::ranges::is_sorted(order, std::greater()))
            draws_.shuffle(order);
        int64_t span = size_;
        for (const int64_t axis : order) {
            strides[static_cast<size_t>(axis)] = span;
            span *= sides[static_cast<size_t>(axis)];
        }
        std::vector<RandomSide::Level> levels;
        for (size_t axis = sides.size(); axis-- > 0;)
            levels.push_back({sides[axis], strides[axis]});
        return nest(Type::strided(sides, strides, element_), levels, span,
                    "array " + text_of(sides) + " with strides " + text_of(strides));
    }

    // Some members of each struct in an array.
    RandomSide members(int64_t bytes) {
        const bool narrow = draws_.one_in(3);
        Sizes lengths, offsets, taken;
        RandomSide side;
        int64_t extent = 0, alignment = 1;
        for (int64_t left = draws_.between(3, 12); left > 0 || lengths.empty(); --left) {
            const int64_t size = narrow ? draws_.among({1, 2, 4, 8, 8}) : draws_.among({4, 8, 8});
            const int64_t length = size * draws_.among({1, 1, 1, 3, 3, draws_.between(1, 9)});
            const int64_t offset = (extent + size - 1) / size * size;
            alignment = std::max(alignment, size);
            extent = offset + length;
            if (draws_.between(1, 5) > 3)
                continue;
            lengths.push_back(length);
            offsets.push_back(offset);
            side.grain |= length | offset;
            side.description += std::to_string(length) + " at " + std::to_string(offset) + ", ";
            for (int64_t byte = offset; byte < extent; ++byte)
                taken.push_back(byte);
        }
        extent = (extent + alignment - 1) / alignment * alignment;
        side.type = Type::resized(Type::hindexed(lengths, offsets, SHEAF_BYTE), 0, extent);
        side.count = bytes / std::ssize(taken);
        side.levels = {{std::ssize(taken), 0, scaled(taken, 1)}, {side.count, extent}};
        side.bytes = side.count * std::ssize(taken);
        side.span = side.count * extent;
        side.grain |= extent;
        side.description = std::to_string(side.count) + " structs of " + std::to_string(extent) +
                           ": " + side.description + "in bytes";
        return side;
    }

    RandomSide runs(int64_t bytes) {
        const int64_t mean = std::max(draws_.log_uniform(2, 2000), bytes / size_ / 1000000),
                      widest_gap = draws_.log_uniform(1, 2 * mean);
        const bool skewed = draws_.one_in(2);
        Sizes lengths, offsets, starts;
        int64_t end = 0, cells = 0;
        for (; cells * size_ < bytes; cells += lengths.back(), end += lengths.back()) {
            starts.push_back(cells);
            offsets.push_back(end += draws_.between(1, widest_gap));
            lengths.push_back(skewed ? draws_.log_uniform(1, 6 * mean)
                                     : draws_.between(1, 2 * mean));
        }
        const int64_t count = std::ssize(lengths);
        RandomSide side =
            nest(Type::indexed(lengths, offsets, element_), {{cells}}, end * size_,
                 std::to_string(count) + " ragged runs of about " + std::to_string(cells / count));
        side.levels = {{count, 0, scaled(offsets, size_)}};
        side.starts = scaled(starts, size_);
        side.table_bytes = 8 * count;
        return side;
    }

    RandomSide listed(int64_t bytes) {
        const int64_t count = std::min<int64_t>(bytes / size_, 2000000),
                      widest_step = draws_.between(2, 6);
        const bool shuffled = draws_.one_in(2), at_run_time = draws_.one_in(2);
        Sizes indices;
        int64_t bound = 0;
        for (; std::ssize(indices) < count; bound += draws_.between(1, widest_step))
            indices.push_back(bound);
        if (shuffled)
            draws_.shuffle(indices);
        RandomSide side =
            nest(at_run_time ? Type::dup(element_) : Type::indexed_block(1, indices, element_),
                 {{count, 0, scaled(indices, size_)}}, bound * size_,
                 std::string(shuffled ? "shuffled " : "sorted ") +
                     (at_run_time ? "indices, " : "indexed_block, ") + std::to_string(count) +
                     " of " + std::to_string(bound));
        side.table_bytes = 4 * count;
        if (at_run_time) {
            side.count = count;
            side.indices = scaled(indices, 1);
            side.bound = bound;
        }
        return side;
    }

    // A process's share of a block-cyclic array.
    RandomSide share(Sizes sides) {
        Sizes blocks(sides.size());
        std::vector<int> grid(sides.size());
        std::vector<RandomSide::Level> levels;
        int64_t processes = 1, rank = 0, stride = size_;
        for (size_t axis = sides.size(); axis-- > 0; stride *= sides[axis]) {
            const int64_t along = draws_.between(levels.empty() ? 2 : 1, 3),
                          own = draws_.between(0, along - 1);
            grid[axis] = static_cast<int>(along);
            blocks[axis] = std::min(sides[axis], draws_.among({1, 2, 7, 16, 32, 50, 64, 128}));
            sides[axis] = sides[axis] * along + draws_.between(0, 2);
            rank += own * processes;
            processes *= along;
            Sizes owned;
            for (int64_t index = 0; index < sides[axis]; ++index)
                if (index / blocks[axis] % along == own)
                    owned.push_back(index);
            levels.push_back({std::ssize(owned), 0, scaled(owned, stride)});
        }
        return nest(Type::darray(static_cast<int>(processes), static_cast<int>(rank), sides,
                                 std::vector<int>(sides.size(), SHEAF_DISTRIBUTE_CYCLIC), blocks,
                                 grid, SHEAF_ORDER_C, element_),
                    levels, stride,
                    "darray " + text_of(sides) + " in blocks of " + text_of(blocks) + " on " +
                        text_of({grid.begin(), grid.end()}));
    }

    Draws &draws_;
    Type element_;
    int64_t size_;
};

} // namespace

size_t RandomMove::family_of(int64_t seed) {
    using enum Family;
    // Permutations and sums have the most kinds of case.
    constexpr std::array shares{vector,      subarray, record,      ragged, list,    darray,
                                permute,     permute,  two_layouts, sum,    vector,  subarray,
                                record,      ragged,   list,        darray, permute, permute,
                                two_layouts, sum,      sum};
    return static_cast<size_t>(shares[static_cast<size_t>(seed) % shares.size()]);
}

RandomMove::RandomMove(int64_t seed) {
    using enum Family;
    constexpr std::array summed_into{vector, subarray, ragged, list, darray, permute};
    const auto family = static_cast<Family>(family_of(seed));
    Draws draws(seed);
    do {
        const int64_t bytes = draws.log_uniform(1 << 20, 1 << 26);
        int64_t size = draws.among({1,  2,  3,  4,  4,  4,  6,
                                    8,  8,  8,  8,  12, 16, 16,
                                    20, 24, 24, 32, 40, 48, draws.between(1, 48)});
        int64_t word = std::min<int64_t>(size & -size, 8);
        if (family == sum) {
            const auto kind = static_cast<size_t>(draws.between(0, 2));
            summed = std::array{SHEAF_INT32, SHEAF_FLOAT, SHEAF_DOUBLE}[kind];
            word = summed == SHEAF_DOUBLE ? 8 : 4;
            size = word * draws.among({1, 1, 2, 3, 5, 6});
        }
        LayoutMaker maker(draws,
                          family == sum ? summed
                          : word == 8   ? SHEAF_DOUBLE
                          : word == 4   ? SHEAF_FLOAT
                          : word == 2   ? SHEAF_INT16
                                        : SHEAF_BYTE,
                          word, size / word);
        if (family == two_layouts) {
            std::tie(src, dst) = maker.pair(bytes);
        } else {
            dst = maker.of_family(
                family != sum ? family : summed_into[static_cast<size_t>(draws.between(0, 5))],
                bytes);
            src = packed_side(dst.bytes);
            if (family != sum && draws.one_in(2))
                std::swap(src, dst);
        }
        for (RandomSide *side : {&src, &dst})
            if (const int64_t way = draws.between(1, 10); way > 6)
                side->shift =
                    way < 10 || family == sum ? word * draws.between(1, 7) : draws.between(1, 15);
    } while (std::max(src.span, dst.span) > most_span);
}

} // namespace sheaf::bench
