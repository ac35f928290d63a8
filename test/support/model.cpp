#include "support/model.hpp"

#include <algorithm>
#include <functional>
#include <gtest/gtest.h>
#include <numeric>

namespace sheaf::test {
namespace {

template <class... Arguments>
Model start(Type type, const std::string &name, const std::string &inner,
            const Arguments &...arguments) {
    return {std::make_shared<Type>(std::move(type)),
            name + '(' + ((testing::PrintToString(arguments) + ", ") + ... + inner) + ')'};
}

// Adds `length` copies of `old`, one extent apart.
void place(Model &into, int64_t offset, int64_t length, const Model &old) {
    const int64_t extent = old.bounds().extent;
    for (int64_t copy = 0; copy < length; ++copy, offset += extent) {
        for (const Element &element : old.elements)
            into.elements.push_back({element.at + offset, element.kind});
        if (old.markers) {
            const std::pair own(old.markers->first + offset, old.markers->second + offset);
            const auto known = into.markers.value_or(own);
            into.markers = {std::min(own.first, known.first), std::max(own.second, known.second)};
        }
    }
}

Model placed(Model into, const Numbers &lengths, const Numbers &offsets, int64_t unit,
             const Model &old) {
    for (size_t block = 0; block < offsets.size(); ++block)
        place(into, offsets[block] * unit, lengths[lengths.size() == 1 ? 0 : block], old);
    return into;
}

// The cells of an array, in memory order, whose every coordinate is kept.
Model cells(Model into, const Numbers &sizes, sheaf_order order, const Model &old,
            const std::function<bool(size_t, int64_t)> &kept) {
    const int64_t total =
        std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies{});
    const int64_t extent = old.bounds().extent;
    for (int64_t cell = 0; cell < total; ++cell) {
        bool inside = true;
        int64_t rest = cell;
        for (size_t step = 0; step < sizes.size(); ++step) {
            const size_t dimension = order == SHEAF_ORDER_C ? sizes.size() - 1 - step : step;
            inside = inside && kept(dimension, rest % sizes[dimension]);
            rest /= sizes[dimension];
        }
        if (inside)
            place(into, cell * extent, 1, old);
    }
    into.markers = {0, total * extent};
    return into;
}

} // namespace

const std::vector<KindFacts> &all_kinds() {
    using enum KindFacts::Family;
#define KIND(handle, family, size, alignment)                                                      \
    {                                                                                              \
        handle, #handle, family, size, alignment                                                   \
    }
    static const std::vector<KindFacts> kinds{KIND(SHEAF_BYTE, byte, 1, 1),
                                              KIND(SHEAF_BOOL, boolean, 1, 1),
                                              KIND(SHEAF_INT8, signed_integer, 1, 1),
                                              KIND(SHEAF_INT16, signed_integer, 2, 2),
                                              KIND(SHEAF_INT32, signed_integer, 4, 4),
                                              KIND(SHEAF_INT64, signed_integer, 8, 8),
                                              KIND(SHEAF_INT128, signed_integer, 16, 16),
                                              KIND(SHEAF_UINT8, unsigned_integer, 1, 1),
                                              KIND(SHEAF_UINT16, unsigned_integer, 2, 2),
                                              KIND(SHEAF_UINT32, unsigned_integer, 4, 4),
                                              KIND(SHEAF_UINT64, unsigned_integer, 8, 8),
                                              KIND(SHEAF_FLOAT16, real, 2, 2),
                                              KIND(SHEAF_BFLOAT16, real, 2, 2),
                                              KIND(SHEAF_FLOAT, real, 4, 4),
                                              KIND(SHEAF_DOUBLE, real, 8, 8),
                                              KIND(SHEAF_LONG_DOUBLE, real, 16, 16),
                                              KIND(SHEAF_FLOAT128, real, 16, 16),
                                              KIND(SHEAF_COMPLEX_FLOAT, complex, 8, 4),
                                              KIND(SHEAF_COMPLEX_DOUBLE, complex, 16, 8),
                                              KIND(SHEAF_COMPLEX_LONG_DOUBLE, complex, 32, 16),
                                              KIND(SHEAF_COMPLEX_FLOAT128, complex, 32, 16),
                                              KIND(SHEAF_FLOAT_INT, pair, 8, 4),
                                              KIND(SHEAF_DOUBLE_INT, pair, 12, 8),
                                              KIND(SHEAF_LONG_INT, pair, 12, 8),
                                              KIND(SHEAF_2INT, pair, 8, 4),
                                              KIND(SHEAF_SHORT_INT, pair, 6, 4),
                                              KIND(SHEAF_LONG_DOUBLE_INT, pair, 20, 16),
                                              KIND(SHEAF_2FLOAT, pair, 8, 4),
                                              KIND(SHEAF_2DOUBLE, pair, 16, 8)};
#undef KIND
    return kinds;
}

const KindFacts &facts_of(sheaf_type kind) {
    return *std::ranges::find(all_kinds(), kind, &KindFacts::handle);
}

Numbers iota(int64_t count) {
    Numbers numbers(static_cast<size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

int64_t Model::size() const {
    int64_t bytes = 0;
    for (const Element &element : elements)
        bytes += element.kind->size;
    return bytes;
}

Bounds Model::true_bounds() const {
    if (elements.empty())
        return {0, 0};
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (const Element &element : elements) {
        low = std::min(low, element.at);
        high = std::max(high, element.address(element.kind->size - 1) + 1);
    }
    return {low, high - low};
}

Bounds Model::bounds() const {
    if (markers)
        return {markers->first, markers->second - markers->first};
    int alignment = 1;
    for (const Element &element : elements)
        alignment = std::max(alignment, element.kind->alignment);
    const Bounds data = true_bounds();
    return {data.lb, (data.extent + alignment - 1) / alignment * alignment};
}

Numbers Model::addresses(const Numbers &copies) const {
    const int64_t extent = bounds().extent;
    Numbers all;
    for (const int64_t copy : copies)
        for (const Element &element : elements)
            for (int byte = 0; byte < element.kind->size; ++byte)
                all.push_back(copy * extent + element.address(byte));
    return all;
}

Numbers Model::addresses(int64_t count) const {
    return addresses(iota(count));
}

namespace model {

Model basic(sheaf_type kind) {
    return {std::make_shared<Type>(kind), facts_of(kind).name, {{0, &facts_of(kind)}}};
}

Model contiguous(int64_t count, const Model &old) {
    return placed(start(Type::contiguous(count, old), "contiguous", old.text, count), {count}, {0},
                  0, old);
}

Model vector(int64_t count, int64_t length, int64_t stride, const Model &old) {
    return placed(
        start(Type::vector(count, length, stride, old), "vector", old.text, count, length, stride),
        {length}, iota(count), stride * old.bounds().extent, old);
}

Model hvector(int64_t count, int64_t length, int64_t stride, const Model &old) {
    return placed(start(Type::hvector(count, length, stride, old), "hvector", old.text, count,
                        length, stride),
                  {length}, iota(count), stride, old);
}

Model indexed(const Numbers &lengths, const Numbers &offsets, const Model &old) {
    return placed(
        start(Type::indexed(lengths, offsets, old), "indexed", old.text, lengths, offsets), lengths,
        offsets, old.bounds().extent, old);
}

Model hindexed(const Numbers &lengths, const Numbers &offsets, const Model &old) {
    return placed(
        start(Type::hindexed(lengths, offsets, old), "hindexed", old.text, lengths, offsets),
        lengths, offsets, 1, old);
}

Model indexed_block(int64_t length, const Numbers &offsets, const Model &old) {
    return placed(start(Type::indexed_block(length, offsets, old), "indexed_block", old.text,
                        length, offsets),
                  {length}, offsets, old.bounds().extent, old);
}

Model hindexed_block(int64_t length, const Numbers &offsets, const Model &old) {
    return placed(start(Type::hindexed_block(length, offsets, old), "hindexed_block", old.text,
                        length, offsets),
                  {length}, offsets, 1, old);
}

Model structure(const Numbers &lengths, const Numbers &offsets, const std::vector<Model> &members) {
    std::string texts;
    for (const Model &member : members)
        texts += member.text + "; ";
    Model made = start(
        Type::structure(lengths, offsets, std::vector<sheaf_type>(members.begin(), members.end())),
        "structure", texts, lengths, offsets);
    for (size_t member = 0; member < members.size(); ++member)
        place(made, offsets[member], lengths[member], members[member]);
    return made;
}

Model subarray(const Numbers &sizes, const Numbers &subsizes, const Numbers &starts,
               sheaf_order order, const Model &old) {
    return cells(start(Type::subarray(sizes, subsizes, starts, order, old), "subarray", old.text,
                       sizes, subsizes, starts, order),
                 sizes, order, old, [&](size_t d, int64_t index) {
                     return index >= starts[d] && index < starts[d] + subsizes[d];
                 });
}

Model darray(int rank, const Numbers &sizes, const std::vector<int> &distributions,
             const Numbers &blocks, const std::vector<int> &grid, sheaf_order order,
             const Model &old) {
    std::vector<int> coordinates(grid.size());
    int size = 1;
    for (size_t d = grid.size(); d-- > 0; size *= grid[d])
        coordinates[d] = rank / size % grid[d];
    return cells(start(Type::darray(size, rank, sizes, distributions, blocks, grid, order, old),
                       "darray", old.text, rank, sizes, distributions, blocks, grid, order),
                 sizes, order, old, [&](size_t d, int64_t index) {
                     if (distributions[d] == SHEAF_DISTRIBUTE_NONE)
                         return true;
                     const int64_t usual = distributions[d] == SHEAF_DISTRIBUTE_CYCLIC
                                               ? 1
                                               : (sizes[d] + grid[d] - 1) / grid[d];
                     return index / (blocks[d] == SHEAF_DISTRIBUTE_DEFAULT ? usual : blocks[d]) %
                                grid[d] ==
                            coordinates[d];
                 });
}

Model strided(const Numbers &shape, const Numbers &strides, const Model &old) {
    Numbers offsets{0};
    for (size_t d = 0; d < shape.size(); ++d)
        for (const int64_t outer : std::exchange(offsets, {}))
            for (int64_t index = 0; index < shape[d]; ++index)
                offsets.push_back(outer + index * strides[d]);
    return placed(start(Type::strided(shape, strides, old), "strided", old.text, shape, strides),
                  {1}, offsets, 1, old);
}

Model resized(const Model &old, int64_t lb, int64_t extent) {
    Model made = placed(start(Type::resized(old, lb, extent), "resized", old.text, lb, extent), {1},
                        {0}, 0, old);
    made.markers = {lb, lb + extent};
    return made;
}

Model dup(const Model &old) {
    return placed(start(Type::dup(old), "dup", old.text), {1}, {0}, 0, old);
}

} // namespace model
} // namespace sheaf::test
