// The calls that are not covered. Where the MPI would fault on device memory, they raise an error.
#include "compat/pmpi/exports.hpp"
#include "compat/pmpi/settings.hpp"

namespace sheaf::pmpi {
namespace {

// The processor reaches managed memory, so that goes through.
void refuse(const TypedBuffer &typed) {
    const Range range = typed.range();
    const MemoryType found = !range.empty() ? typed.memory_type(range) : MemoryType{};
    if (found.opencl)
        fail("this call does not stage device memory, and no MPI takes an OpenCL buffer");
    if (found.kind == SHEAF_MEMORY_DEVICE && !mpi_is_cuda_aware())
        fail("this call does not stage device memory, and the MPI is not CUDA-aware");
}

void remote(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype, int target,
            MPI_Win window) {
    call.culprit.window = window;
    if (target != MPI_PROC_NULL)
        refuse({buffer, count, datatype});
}

void put_or_get(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype, int target,
                MPI_Aint, int64_t, MPI_Datatype, MPI_Win window, auto...) {
    remote(call, buffer, count, datatype, target, window);
}

void accumulate(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype, int target,
                MPI_Aint, int64_t, MPI_Datatype, MPI_Op, MPI_Win window, auto...) {
    remote(call, buffer, count, datatype, target, window);
}

void get_accumulate(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype,
                    const void *result, int64_t result_count, MPI_Datatype result_type, int target,
                    MPI_Aint, int64_t, MPI_Datatype, MPI_Op op, MPI_Win window, auto...) {
    remote(call, result, result_count, result_type, target, window);
    if (op != MPI_NO_OP)
        remote(call, buffer, count, datatype, target, window);
}

void fetch(Call &call, const void *buffer, const void *result, MPI_Datatype datatype, int target,
           MPI_Aint place, MPI_Op op, MPI_Win window) {
    get_accumulate(call, buffer, 1, datatype, result, 1, datatype, target, place, 1, datatype, op,
                   window);
}

void compare_and_swap(Call &call, const void *buffer, const void *compared, const void *result,
                      MPI_Datatype datatype, int target, MPI_Aint, MPI_Win window) {
    for (const void *each : {buffer, compared, result})
        remote(call, each, 1, datatype, target, window);
}

void create_window(Call &call, const void *base, int64_t bytes, int64_t, MPI_Info, MPI_Comm comm,
                   MPI_Win *) {
    call.on(comm);
    refuse({base, bytes, MPI_BYTE});
}

void attach(Call &call, MPI_Win window, const void *base, int64_t bytes) {
    call.culprit.window = window;
    refuse({base, bytes, MPI_BYTE});
}

void attach_buffer(Call & /*call*/, const void *base, int64_t bytes) {
    refuse({base, bytes, MPI_BYTE});
}

void io(Call &call, MPI_File file, const void *buffer, int64_t count, MPI_Datatype datatype,
        auto...) {
    call.culprit.file = file;
    refuse({buffer, count, datatype});
}

void io_at(Call &call, MPI_File file, MPI_Offset, const void *buffer, int64_t count,
           MPI_Datatype datatype, auto...) {
    io(call, file, buffer, count, datatype);
}

void pack_external(Call & /*call*/, const char *, const void *buffer, int64_t count,
                   MPI_Datatype datatype, const void *packed, int64_t bytes, auto *) {
    refuse({buffer, count, datatype});
    refuse({packed, bytes, MPI_BYTE});
}

void unpack_external(Call &call, const char *format, const void *packed, int64_t bytes,
                     auto *position, const void *buffer, int64_t count, MPI_Datatype datatype) {
    pack_external(call, format, buffer, count, datatype, packed, bytes, position);
}

void partitioned(Call &call, const void *buffer, int partitions, int64_t count,
                 MPI_Datatype datatype, int peer, int, MPI_Comm comm, auto...) {
    call.on(comm);
    if (peer != MPI_PROC_NULL)
        refuse({buffer, times(partitions, count), datatype});
}

} // namespace

// Nothing of these is staged, so each is over for the interposer when it returns.
#define SHEAF_REFUSE(name, arity, shape) SHEAF_WRAP_BOTH(name, arity, local, shape)

SHEAF_REFUSE(Put, 8, put_or_get)
SHEAF_REFUSE(Rput, 9, put_or_get)
SHEAF_REFUSE(Get, 8, put_or_get)
SHEAF_REFUSE(Rget, 9, put_or_get)
SHEAF_REFUSE(Accumulate, 9, accumulate)
SHEAF_REFUSE(Raccumulate, 10, accumulate)
SHEAF_REFUSE(Get_accumulate, 12, get_accumulate)
SHEAF_REFUSE(Rget_accumulate, 13, get_accumulate)
SHEAF_REFUSE(Win_create, 6, create_window)
SHEAF_WRAP(Win_attach, 3, local, attach)
SHEAF_WRAP(Fetch_and_op, 7, local, fetch)
SHEAF_WRAP(Compare_and_swap, 7, local, compare_and_swap)

SHEAF_REFUSE(File_read, 5, io)
SHEAF_REFUSE(File_read_all, 5, io)
SHEAF_REFUSE(File_read_shared, 5, io)
SHEAF_REFUSE(File_read_ordered, 5, io)
SHEAF_REFUSE(File_iread, 5, io)
SHEAF_REFUSE(File_iread_all, 5, io)
SHEAF_REFUSE(File_iread_shared, 5, io)
SHEAF_REFUSE(File_read_all_begin, 4, io)
SHEAF_REFUSE(File_read_ordered_begin, 4, io)
SHEAF_REFUSE(File_read_at, 6, io_at)
SHEAF_REFUSE(File_read_at_all, 6, io_at)
SHEAF_REFUSE(File_iread_at, 6, io_at)
SHEAF_REFUSE(File_iread_at_all, 6, io_at)
SHEAF_REFUSE(File_read_at_all_begin, 5, io_at)

SHEAF_REFUSE(File_write, 5, io)
SHEAF_REFUSE(File_write_all, 5, io)
SHEAF_REFUSE(File_write_shared, 5, io)
SHEAF_REFUSE(File_write_ordered, 5, io)
SHEAF_REFUSE(File_iwrite, 5, io)
SHEAF_REFUSE(File_iwrite_all, 5, io)
SHEAF_REFUSE(File_iwrite_shared, 5, io)
SHEAF_REFUSE(File_write_all_begin, 4, io)
SHEAF_REFUSE(File_write_ordered_begin, 4, io)
SHEAF_REFUSE(File_write_at, 6, io_at)
SHEAF_REFUSE(File_write_at_all, 6, io_at)
SHEAF_REFUSE(File_iwrite_at, 6, io_at)
SHEAF_REFUSE(File_iwrite_at_all, 6, io_at)
SHEAF_REFUSE(File_write_at_all_begin, 5, io_at)

SHEAF_REFUSE(Buffer_attach, 2, attach_buffer)
SHEAF_REFUSE(Pack_external, 7, pack_external)
SHEAF_REFUSE(Unpack_external, 7, unpack_external)
SHEAF_WITH_MPI_4(SHEAF_WRAP(Psend_init, 9, local, partitioned))
SHEAF_WITH_MPI_4(SHEAF_WRAP(Precv_init, 9, local, partitioned))

} // namespace sheaf::pmpi
