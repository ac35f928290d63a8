// The functions that make and free types.
#include "api/handles.hpp"
#include "layout/serialize.hpp"
#include "support/checked.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

enum class Unit : uint8_t { extent, byte };

int64_t bytes_in(Unit unit, const Type &old) {
    return unit == Unit::extent ? old.extent : 1;
}

void check_depth(const Type &old, const char *name) {
    if (old.depth >= SHEAF_MAX_DEPTH)
        fail(SHEAF_ERR_LIMIT, name, " is already nested ", old.depth,
             " constructors deep, which is the limit");
}

void publish(Type type, int depth, sheaf_type &out) {
    type.depth = depth;
    out = new sheaf_type_s{std::move(type)};
}

// An overflow is found deep inside, where the arguments' names are not known.
template <class Make>
Type blaming(const char *culprits, const Make &make) {
    try {
        return make();
    } catch (const Failure &failure) {
        if (failure.status() != SHEAF_ERR_OVERFLOW)
            throw;
        fail(SHEAF_ERR_OVERFLOW, "with the given ", culprits, ", ", failure.what());
    }
}

// `make` builds the new type from the old one. `culprits` are the arguments that may overflow.
template <class Make>
sheaf_status construct(const char *function, const char *culprits, sheaf_type old, sheaf_type *out,
                       const Make &make) {
    return guarded(function, [&] {
        sheaf_type &result = required(out, "out");
        const Type &inner = type_of(old, "old");
        check_depth(inner, "old");
        publish(blaming(culprits, [&] { return make(inner); }), inner.depth + 1, result);
    });
}

Numbers sizes_array(const int64_t *values, int64_t count, const char *name) {
    const Numbers all = array(values, count, name);
    if (const auto bad = std::ranges::find_if(all, [](int64_t value) { return value < 0; });
        bad != all.end())
        fail(SHEAF_ERR_ARGUMENT, name, '[', bad - all.begin(), "] is ", *bad,
             ", and must not be negative");
    return all;
}

void check_dimensions(int ndims, int least) {
    if (ndims < least)
        fail(SHEAF_ERR_ARGUMENT, "ndims is ", ndims, ", and must be at least ", least);
    if (ndims > SHEAF_MAX_DIMS)
        fail(SHEAF_ERR_LIMIT, "ndims is ", ndims, ", and the limit is ", SHEAF_MAX_DIMS);
}

sheaf_status make_vector(const char *function, int64_t count, int64_t length, int64_t stride,
                         Unit unit, sheaf_type old, sheaf_type *out) {
    return construct(function, "count, length and stride", old, out, [&](const Type &inner) {
        not_negative(count, "count");
        return vector(count, not_negative(length, "length"), stride, bytes_in(unit, inner), inner);
    });
}

sheaf_status make_indexed(const char *function, int64_t count, const int64_t *lengths,
                          const int64_t *offsets, Unit unit, sheaf_type old, sheaf_type *out) {
    return construct(function, "lengths and offsets", old, out, [&](const Type &inner) {
        const Numbers sizes = sizes_array(lengths, not_negative(count, "count"), "lengths");
        return indexed(sizes, array(offsets, count, "offsets"), bytes_in(unit, inner), inner);
    });
}

sheaf_status make_indexed_block(const char *function, int64_t count, int64_t length,
                                const int64_t *offsets, Unit unit, sheaf_type old,
                                sheaf_type *out) {
    return construct(function, "count, length and offsets", old, out, [&](const Type &inner) {
        const Numbers places = array(offsets, not_negative(count, "count"), "offsets");
        return indexed_block(not_negative(length, "length"), places, bytes_in(unit, inner), inner);
    });
}

Type make_array(std::vector<Share> dimensions, const sheaf_order &order, const Type &old) {
    if (enumerator(order, SHEAF_ORDER_FORTRAN, "order") == SHEAF_ORDER_C)
        std::ranges::reverse(dimensions);
    return array_share(dimensions, old);
}

// What process `coordinate` of `processes` holds of one dimension.
Share distribute(size_t dimension, int64_t size, int distribution, int64_t block, int processes,
                 int coordinate) {
    if (distribution == SHEAF_DISTRIBUTE_NONE) {
        if (processes != 1)
            fail(SHEAF_ERR_ARGUMENT, "grid[", dimension, "] is ", processes,
                 ", and must be 1 for SHEAF_DISTRIBUTE_NONE");
        return {size, 0, size, size};
    }
    if (distribution != SHEAF_DISTRIBUTE_BLOCK && distribution != SHEAF_DISTRIBUTE_CYCLIC)
        fail(SHEAF_ERR_ARGUMENT, "distributions[", dimension, "] is ", distribution,
             ", which is no SHEAF_DISTRIBUTE_ constant");
    const int64_t least = distribution == SHEAF_DISTRIBUTE_BLOCK
                              ? std::max<int64_t>(divide_up(size, processes), 1)
                              : 1;
    if (block == SHEAF_DISTRIBUTE_DEFAULT)
        block = least;
    if (block < least)
        fail(SHEAF_ERR_ARGUMENT, "blocks[", dimension, "] is ", block,
             ", and must be SHEAF_DISTRIBUTE_DEFAULT or at least ", least);
    const auto blocks_or_all = [&](int count) {
        return static_cast<int64_t>(std::min<Int128>(Int128{block} * count, size));
    };
    return {size, blocks_or_all(coordinate), blocks_or_all(1), blocks_or_all(processes)};
}

} // namespace

sheaf_status sheaf_type_contiguous(int64_t count, sheaf_type old, sheaf_type *out) {
    return construct(__func__, "count", old, out, [&](const Type &inner) {
        return vector(1, not_negative(count, "count"), 0, 0, inner);
    });
}

sheaf_status sheaf_type_vector(int64_t count, int64_t length, int64_t stride, sheaf_type old,
                               sheaf_type *out) {
    return make_vector(__func__, count, length, stride, Unit::extent, old, out);
}

sheaf_status sheaf_type_hvector(int64_t count, int64_t length, int64_t stride, sheaf_type old,
                                sheaf_type *out) {
    return make_vector(__func__, count, length, stride, Unit::byte, old, out);
}

sheaf_status sheaf_type_indexed(int64_t count, const int64_t *lengths, const int64_t *offsets,
                                sheaf_type old, sheaf_type *out) {
    return make_indexed(__func__, count, lengths, offsets, Unit::extent, old, out);
}

sheaf_status sheaf_type_hindexed(int64_t count, const int64_t *lengths, const int64_t *offsets,
                                 sheaf_type old, sheaf_type *out) {
    return make_indexed(__func__, count, lengths, offsets, Unit::byte, old, out);
}

sheaf_status sheaf_type_indexed_block(int64_t count, int64_t length, const int64_t *offsets,
                                      sheaf_type old, sheaf_type *out) {
    return make_indexed_block(__func__, count, length, offsets, Unit::extent, old, out);
}

sheaf_status sheaf_type_hindexed_block(int64_t count, int64_t length, const int64_t *offsets,
                                       sheaf_type old, sheaf_type *out) {
    return make_indexed_block(__func__, count, length, offsets, Unit::byte, old, out);
}

sheaf_status sheaf_type_struct(int64_t count, const int64_t *lengths, const int64_t *offsets,
                               const sheaf_type *types, sheaf_type *out) {
    return guarded(__func__, [&] {
        sheaf_type &result = required(out, "out");
        const Numbers sizes = sizes_array(lengths, not_negative(count, "count"), "lengths");
        const Numbers places = array(offsets, count, "offsets");
        std::vector<const Type *> members;
        members.reserve(places.size());
        int depth = 0;
        for (sheaf_type handle : array(types, count, "types")) {
            if (!is_type(handle)) // the name is spelled out only when it is needed
                type_of(handle, concat("types[", members.size(), ']').c_str());
            members.push_back(&type_of(handle, "types"));
            check_depth(*members.back(), "one of types");
            depth = std::max(depth, members.back()->depth);
        }
        publish(blaming("lengths and offsets", [&] { return structure(sizes, places, members); }),
                depth + 1, result);
    });
}

sheaf_status sheaf_type_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                                 const int64_t *starts, sheaf_order order, sheaf_type old,
                                 sheaf_type *out) {
    return construct(__func__, "sizes", old, out, [&](const Type &inner) {
        check_dimensions(ndims, 1);
        const Numbers whole = sizes_array(sizes, ndims, "sizes");
        const Numbers window = sizes_array(subsizes, ndims, "subsizes");
        const Numbers first = sizes_array(starts, ndims, "starts");
        std::vector<Share> dimensions;
        for (size_t d = 0; d < whole.size(); ++d) {
            if (window[d] > whole[d] - first[d])
                fail(SHEAF_ERR_ARGUMENT, "starts[", d, "] is ", first[d], " and subsizes[", d,
                     "] is ", window[d], ", which ends past sizes[", d, "], ", whole[d]);
            dimensions.push_back({whole[d], first[d], window[d], whole[d]});
        }
        return make_array(std::move(dimensions), order, inner);
    });
}

sheaf_status sheaf_type_darray(int size, int rank, int ndims, const int64_t *sizes,
                               const int *distributions, const int64_t *blocks, const int *grid,
                               sheaf_order order, sheaf_type old, sheaf_type *out) {
    return construct(__func__, "sizes", old, out, [&](const Type &inner) {
        check_dimensions(ndims, 1);
        if (rank < 0 || rank >= size)
            fail(SHEAF_ERR_ARGUMENT, "rank is ", rank, ", and must be at least 0 and below size, ",
                 size);
        const Numbers whole = sizes_array(sizes, ndims, "sizes");
        const auto how = array(distributions, ndims, "distributions");
        const Numbers block = array(blocks, ndims, "blocks");
        const auto processes = array(grid, ndims, "grid");
        std::vector<Share> dimensions;
        int inside = size; // processes in the dimensions still to come
        for (size_t d = 0; d < whole.size(); ++d) {
            if (processes[d] < 1 || inside % processes[d] != 0 ||
                (d + 1 == whole.size() && inside != processes[d]))
                fail(SHEAF_ERR_ARGUMENT, "grid[", d, "] is ", processes[d],
                     ", and grid must be positive and multiply to size, ", size);
            inside /= processes[d];
            dimensions.push_back(distribute(d, whole[d], how[d], block[d], processes[d],
                                            rank / inside % processes[d]));
        }
        return make_array(std::move(dimensions), order, inner);
    });
}

sheaf_status sheaf_type_strided(int ndims, const int64_t *shape, const int64_t *byte_strides,
                                sheaf_type old, sheaf_type *out) {
    return construct(__func__, "shape and byte_strides", old, out, [&](const Type &inner) {
        check_dimensions(ndims, 0);
        const Numbers counts = sizes_array(shape, ndims, "shape");
        return strided(counts, array(byte_strides, ndims, "byte_strides"), inner);
    });
}

sheaf_status sheaf_type_resized(sheaf_type old, int64_t lb, int64_t extent, sheaf_type *out) {
    return construct(__func__, "lb and extent", old, out,
                     [&](const Type &inner) { return resized(inner, lb, extent); });
}

sheaf_status sheaf_type_dup(sheaf_type old, sheaf_type *out) {
    return guarded(__func__, [&] {
        const Type &same = type_of(old, "old");
        publish(same, same.depth, required(out, "out"));
    });
}

sheaf_status sheaf_type_deserialize(const void *bytes, int64_t size, sheaf_type *out) {
    return guarded(__func__, [&] {
        sheaf_type &result = required(out, "out");
        const auto stored =
            array(static_cast<const std::byte *>(bytes), not_negative(size, "size"), "bytes");
        result = new sheaf_type_s{deserialize(stored.data(), size)};
    });
}

sheaf_status sheaf_type_free(sheaf_type *type) {
    return guarded(__func__, [&] {
        if (reinterpret_cast<uintptr_t>(required(type, "type")) >= first_created_type &&
            --(*type)->owners == 0)
            delete *type;
        *type = SHEAF_TYPE_NULL;
    });
}
