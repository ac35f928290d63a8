#include "api/mpi/types/import.hpp"

#include "api/handles.hpp"
#include "api/mpi/types/contents.hpp"
#include "api/mpi/types/named.hpp"

#include <deque>

namespace sheaf::mpi {
namespace {

struct Release {
    void operator()(sheaf_type type) const { sheaf_type_free(&type); }
};
using Owned = std::unique_ptr<sheaf_type_s, Release>;

template <class Constructor, class... Arguments>
Owned make(Constructor constructor, Arguments... arguments) {
    sheaf_type made = nullptr;
    if (const sheaf_status status = constructor(arguments..., &made); status != SHEAF_SUCCESS)
        fail(status, sheaf_last_error());
    return Owned(made);
}

Owned make(Elements elements) {
    auto *const one = reinterpret_cast<sheaf_type>(static_cast<uintptr_t>(elements.kind));
    return elements.count == 1 ? Owned(one) : make(sheaf_type_contiguous, elements.count, one);
}

sheaf_order order_of(int64_t order) {
    return order == MPI_ORDER_C ? SHEAF_ORDER_C : SHEAF_ORDER_FORTRAN;
}

Owned make_subarray(Contents &from, sheaf_type old) {
    const auto ndims = static_cast<int>(*from.integers());
    const int64_t *sizes = from.counts(ndims), *subsizes = from.counts(ndims),
                  *starts = from.counts(ndims);
    return make(sheaf_type_subarray, ndims, sizes, subsizes, starts, order_of(*from.integers()),
                old);
}

Owned make_darray(Contents &from, sheaf_type old) {
    const auto size = static_cast<int>(*from.integers()), rank = static_cast<int>(*from.integers()),
               ndims = static_cast<int>(*from.integers());
    const int64_t *sizes = from.counts(ndims), *given = from.integers(ndims);
    int64_t *blocks = from.integers(ndims);
    const int64_t *processes = from.integers(ndims);
    const std::vector<int> grid(processes, processes + ndims);
    std::vector<int> distributions;
    for (int d = 0; d < ndims; ++d) {
        distributions.push_back(given[d] == MPI_DISTRIBUTE_BLOCK ? SHEAF_DISTRIBUTE_BLOCK
                                                                 : SHEAF_DISTRIBUTE_CYCLIC);
        if (given[d] == MPI_DISTRIBUTE_NONE) // as the standard defines it, for any grid
            blocks[d] = std::max<int64_t>(sizes[d], 1);
        else if (blocks[d] == MPI_DISTRIBUTE_DFLT_DARG)
            blocks[d] = SHEAF_DISTRIBUTE_DEFAULT;
    }
    return make(sheaf_type_darray, size, rank, ndims, sizes, distributions.data(), blocks,
                grid.data(), order_of(*from.integers()), old);
}

Owned make_blocks(Contents &from, std::span<const sheaf_type> types) {
    const int combiner = from.combiner();
    const int64_t count = *from.counts();
    const bool listed = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_HINDEXED ||
                        combiner == MPI_COMBINER_STRUCT;
    const int64_t *lengths = from.counts(listed ? count : 1);
    switch (combiner) {
    case MPI_COMBINER_VECTOR:
        return make(sheaf_type_vector, count, *lengths, *from.counts(), types[0]);
    case MPI_COMBINER_HVECTOR:
        return make(sheaf_type_hvector, count, *lengths, *from.addresses(), types[0]);
    case MPI_COMBINER_INDEXED:
        return make(sheaf_type_indexed, count, lengths, from.counts(count), types[0]);
    case MPI_COMBINER_HINDEXED:
        return make(sheaf_type_hindexed, count, lengths, from.addresses(count), types[0]);
    case MPI_COMBINER_INDEXED_BLOCK:
        return make(sheaf_type_indexed_block, count, *lengths, from.counts(count), types[0]);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return make(sheaf_type_hindexed_block, count, *lengths, from.addresses(count), types[0]);
    default:
        return make(sheaf_type_struct, count, lengths, from.addresses(count), types.data());
    }
}

Owned make_level(MPI_Datatype datatype, int64_t size, Contents &from,
                 std::span<const sheaf_type> types) {
    switch (from.combiner()) {
    case MPI_COMBINER_NAMED:
        return make(named_elements(datatype, size));
    case MPI_COMBINER_F90_INTEGER:
    case MPI_COMBINER_F90_REAL:
    case MPI_COMBINER_F90_COMPLEX:
        return make(f90_elements(from.combiner(), *from.integers(), size));
    case MPI_COMBINER_DUP:
        return make(sheaf_type_dup, types[0]);
    case MPI_COMBINER_CONTIGUOUS:
        return make(sheaf_type_contiguous, *from.counts(), types[0]);
    case MPI_COMBINER_RESIZED: {
        const int64_t *bounds = from.addresses(2);
        return make(sheaf_type_resized, types[0], bounds[0], bounds[1]);
    }
    case MPI_COMBINER_SUBARRAY:
        return make_subarray(from, types[0]);
    case MPI_COMBINER_DARRAY:
        return make_darray(from, types[0]);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return make_blocks(from, types);
#if 10 * MPI_VERSION + MPI_SUBVERSION >= 41
    case MPI_COMBINER_VALUE_INDEX: { // laid out as a C struct
        const Type &value = api::type_of(types[0], "value"),
                   &index = api::type_of(types[1], "index");
        const std::array<int64_t, 2> lengths{1, 1},
            offsets{0, std::max<int64_t>(value.size(), index.alignment)};
        return make(sheaf_type_struct, 2, lengths.data(), offsets.data(), types.data());
    }
#endif
    default:
        fail(SHEAF_ERR_UNSUPPORTED, "datatype has combiner ", from.combiner(),
             ", which this release does not know");
    }
}

// One import. A child that MPI hands out twice is made once.
class Importer {
public:
    Owned level(MPI_Datatype datatype, int depth) {
        if (depth > SHEAF_MAX_DEPTH)
            fail(SHEAF_ERR_LIMIT, "datatype is nested more than ", SHEAF_MAX_DEPTH, " deep");
        Contents &contents = held_.emplace_back(datatype);
        std::vector<sheaf_type> types;
        for (MPI_Datatype child : contents.types()) {
            if (!made_.contains(child))
                made_.emplace(child, level(child, depth + 1));
            types.push_back(made_.at(child).get());
        }
        MPI_Count size = 0, lb = 0, extent = 0;
        check(PMPI_Type_size_x(datatype, &size), "MPI_Type_size_x");
        check(PMPI_Type_get_extent_x(datatype, &lb, &extent), "MPI_Type_get_extent_x");
        Owned handle = make_level(datatype, size, contents, types);
        const Type &type = api::type_of(handle.get(), "datatype");
        if (type.size() != size)
            fail(SHEAF_ERR_MPI, "MPI gives datatype a size of ", size,
                 ", but its constructor's arguments give ", type.size());
        if (type.lb == lb && type.extent == extent)
            return handle;
        return Owned(new sheaf_type_s{resized(type, lb, extent)});
    }

private:
    std::deque<Contents> held_; // so that no handle is reused meanwhile
    std::map<MPI_Datatype, Owned> made_;
};

int cache_key() {
    static const int key = [] {
        int created = MPI_KEYVAL_INVALID;
        const auto drop = [](MPI_Datatype, int, void *cached, void *) -> int {
            Release()(static_cast<sheaf_type>(cached));
            return MPI_SUCCESS;
        };
        check(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop, &created, nullptr),
              "MPI_Type_create_keyval");
        return created;
    }();
    return key;
}

} // namespace

sheaf_type import(MPI_Datatype datatype) {
    if (datatype == MPI_DATATYPE_NULL || datatype == MPI_Datatype{})
        fail(SHEAF_ERR_ARGUMENT, "datatype is MPI_DATATYPE_NULL, or a type that this MPI lacks");
    static auto *const mutex = new std::mutex;
    const std::scoped_lock lock(*mutex);
    // An error on a datatype goes to one of these, by the version of MPI.
    const ErrorsReturn errors;
    sheaf_type cached = nullptr;
    int found = 0;
    check(PMPI_Type_get_attr(datatype, cache_key(), static_cast<void *>(&cached), &found),
          "MPI_Type_get_attr");
    if (found == 0) {
        Owned made = Importer().level(datatype, 0);
        if (reinterpret_cast<uintptr_t>(made.get()) < api::first_created_type)
            return made.release();
        check(PMPI_Type_set_attr(datatype, cache_key(), made.get()), "MPI_Type_set_attr");
        cached = made.release();
    }
    ++cached->owners;
    return cached;
}

} // namespace sheaf::mpi
