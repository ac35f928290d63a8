// MPI_Pack and MPI_Unpack. They need no stage: MPI's packed bytes are the same as sheaf's.
#include "compat/pmpi/exports.hpp"
#include "compat/pmpi/settings.hpp"

namespace sheaf::pmpi {
namespace {

bool is_ours(const TypedBuffer &typed, const TypedBuffer &packed) {
    const bool stage_host = settings().stage_host;
    const Range range = typed.range();
    if (range.empty() || packed.buffer == nullptr)
        return false;
    return stage_host || typed.memory_type(range).on_gpu() || packed.memory_type({0, 1}).on_gpu();
}

// What has a bad argument goes to MPI, which refuses it.
template <class Size>
int convert(const char *name, const TypedBuffer &typed, const void *packed, Size size,
            Size *position, MPI_Comm comm, const auto &by_mpi, const auto &by_sheaf) {
    const Culprit culprit{comm};
    return guarded(name, culprit, [&]() -> int {
        if (position == nullptr || *position < 0 || size < 0 || comm == MPI_COMM_NULL ||
            !is_ours(typed, {moved(packed, *position), 1, MPI_PACKED}))
            return by_mpi();
        const auto layout = typed.layout();
        const int64_t bytes = times(typed.count, layout->size);
        if (bytes > size - *position)
            return culprit.raise(MPI_ERR_TRUNCATE);
        check(by_sheaf(layout->type.get(), bytes, moved(packed, *position)));
        *position += static_cast<Size>(bytes);
        return MPI_SUCCESS;
    });
}

int pack(const char *name, auto mpi, const void *buffer, auto count, MPI_Datatype datatype,
         void *packed, auto size, auto *position, MPI_Comm comm) {
    return convert(
        name, {buffer, count, datatype}, packed, size, position, comm,
        [&] { return mpi(buffer, count, datatype, packed, size, position, comm); },
        [&](sheaf_type type, int64_t bytes, void *packed_bytes) {
            return sheaf_pack(buffer, count, type, 0, bytes, packed_bytes, nullptr);
        });
}

int unpack(const char *name, auto mpi, const void *packed, auto size, auto *position, void *buffer,
           auto count, MPI_Datatype datatype, MPI_Comm comm) {
    return convert(
        name, {buffer, count, datatype}, packed, size, position, comm,
        [&] { return mpi(packed, size, position, buffer, count, datatype, comm); },
        [&](sheaf_type type, int64_t bytes, const void *packed_bytes) {
            return sheaf_unpack(packed_bytes, buffer, count, type, 0, bytes, SHEAF_REPLACE,
                                nullptr);
        });
}

} // namespace

SHEAF_DEFINE_BOTH(Pack, 7, pack)
SHEAF_DEFINE_BOTH(Unpack, 7, unpack)

} // namespace sheaf::pmpi
