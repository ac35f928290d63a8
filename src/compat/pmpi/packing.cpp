// MPI_Pack and MPI_Unpack, which need no stage: MPI's packed bytes are the same as sheaf's. MPI
// does the external forms itself.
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
        const int64_t bytes = typed.bytes();
        if (bytes > size - *position)
            return culprit.raise(MPI_ERR_TRUNCATE);
        const View packed_side = TypedBuffer{moved(packed, *position), 1, MPI_PACKED}.view(),
                   view = typed.view();
        GpuQueue queue = GpuQueue::for_one_move((view.where.on_gpu() ? view : packed_side).gpu());
        by_sheaf(queue, view, packed_side.buffer);
        queue.wait();
        *position += static_cast<Size>(bytes);
        return MPI_SUCCESS;
    });
}

int pack(const char *name, auto mpi, const void *buffer, auto count, MPI_Datatype datatype,
         void *packed, auto size, auto *position, MPI_Comm comm) {
    return convert(
        name, {buffer, count, datatype}, packed, size, position, comm,
        [&] { return mpi(buffer, count, datatype, packed, size, position, comm); },
        [](GpuQueue &queue, const View &from, void *to) { queue.pack(from, 0, from.bytes(), to); });
}

int unpack(const char *name, auto mpi, const void *packed, auto size, auto *position, void *buffer,
           auto count, MPI_Datatype datatype, MPI_Comm comm) {
    return convert(
        name, {buffer, count, datatype}, packed, size, position, comm,
        [&] { return mpi(packed, size, position, buffer, count, datatype, comm); },
        [](GpuQueue &queue, const View &to, const void *from) {
            queue.unpack(from, to, 0, to.bytes(), SHEAF_REPLACE);
        });
}

void pack_external(Call &call, const char * /*format*/, auto &buffer, int64_t count,
                   MPI_Datatype datatype, auto &packed, int64_t bytes, auto * /*position*/) {
    call.operand(buffer, count, datatype, Access::read);
    call.operand(packed, bytes, MPI_BYTE, Access::both);
}

void unpack_external(Call &call, const char * /*format*/, auto &packed, int64_t bytes,
                     auto * /*position*/, auto &buffer, int64_t count, MPI_Datatype datatype) {
    call.operand(packed, bytes, MPI_BYTE, Access::read);
    call.operand(buffer, count, datatype, Access::write);
}

} // namespace

SHEAF_DEFINE_BOTH(Pack, 7, pack)
SHEAF_DEFINE_BOTH(Unpack, 7, unpack)
SHEAF_WRAP_BOTH(Pack_external, 7, local, pack_external)
SHEAF_WRAP_BOTH(Unpack_external, 7, local, unpack_external)

} // namespace sheaf::pmpi
