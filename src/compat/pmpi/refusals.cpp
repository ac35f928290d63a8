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

void create_window(Call &call, const void *base, int64_t bytes, int64_t, MPI_Info, MPI_Comm comm,
                   MPI_Win *) {
    call.on(comm);
    refuse({base, bytes, MPI_BYTE});
}

#if defined(I_MPI_NUMVERSION) && I_MPI_NUMVERSION >= 20211800000
#define SHEAF_HAVE_NOTIFICATIONS
void notify(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype, int target,
            MPI_Aint, int64_t, MPI_Datatype, int, MPI_Win window) {
    call.culprit.window = window;
    if (target != MPI_PROC_NULL)
        refuse({buffer, count, datatype});
}
#endif

void attach(Call &call, MPI_Win window, const void *base, int64_t bytes) {
    call.culprit.window = window;
    refuse({base, bytes, MPI_BYTE});
}

void attach_buffer(Call & /*call*/, const void *base, int64_t bytes) {
    refuse({base, bytes, MPI_BYTE});
}

#if 10 * MPI_VERSION + MPI_SUBVERSION >= 41
void attach_buffer_to(Call &call, auto /*owner*/, const void *base, int64_t bytes) {
    if (base != MPI_BUFFER_AUTOMATIC)
        attach_buffer(call, base, bytes);
}
#endif

#ifdef MPIX_STREAM_NULL
void on_stream(Call &call, const void *buffer, int64_t count, MPI_Datatype datatype, int peer, int,
               MPI_Comm comm, auto...) {
    call.on(comm);
    if (peer != MPI_PROC_NULL)
        refuse({buffer, count, datatype});
}

void reduce_on_stream(Call &call, const void *out, const void *in, int64_t count,
                      MPI_Datatype datatype, MPI_Op, MPI_Comm comm) {
    call.on(comm);
    refuse({out, count, datatype});
    refuse({in, count, datatype});
}
#endif

void partitioned(Call &call, const void *buffer, int partitions, int64_t count,
                 MPI_Datatype datatype, int peer, int, MPI_Comm comm, auto...) {
    call.on(comm);
    if (peer != MPI_PROC_NULL)
        refuse({buffer, times(partitions, count), datatype});
}

} // namespace

// Nothing of these is staged, so each is over for the interposer when it returns.
#define SHEAF_REFUSE(name, arity, shape) SHEAF_WRAP_BOTH(name, arity, local, shape)

SHEAF_REFUSE(Win_create, 6, create_window)
SHEAF_WRAP(Win_attach, 3, local, attach)
SHEAF_REFUSE(Buffer_attach, 2, attach_buffer)
#if 10 * MPI_VERSION + MPI_SUBVERSION >= 41
SHEAF_REFUSE(Comm_attach_buffer, 3, attach_buffer_to)
SHEAF_REFUSE(Session_attach_buffer, 3, attach_buffer_to)
#endif
SHEAF_WITH_MPI_4(SHEAF_WRAP(Psend_init, 9, local, partitioned))
SHEAF_WITH_MPI_4(SHEAF_WRAP(Precv_init, 9, local, partitioned))

#define SHEAF_REFUSE_EXTENSION(name, arity, shape)                                                 \
    SHEAF_WRAP_SYMBOL(MPIX_##name, arity, local, shape)                                            \
    SHEAF_WRAP_SYMBOL(MPIX_##name##_c, arity, local, shape)

// Intel MPI's one-sided calls that notify their target.
#ifdef SHEAF_HAVE_NOTIFICATIONS
SHEAF_REFUSE_EXTENSION(Put_notify, 9, notify)
SHEAF_REFUSE_EXTENSION(Get_notify, 9, notify)
#endif

// MPICH's streams.
#ifdef MPIX_STREAM_NULL
SHEAF_REFUSE_EXTENSION(Stream_send, 8, on_stream)
SHEAF_REFUSE_EXTENSION(Stream_isend, 9, on_stream)
SHEAF_REFUSE_EXTENSION(Stream_recv, 9, on_stream)
SHEAF_REFUSE_EXTENSION(Stream_irecv, 9, on_stream)
SHEAF_REFUSE_EXTENSION(Send_enqueue, 6, on_stream)
SHEAF_REFUSE_EXTENSION(Isend_enqueue, 7, on_stream)
SHEAF_REFUSE_EXTENSION(Recv_enqueue, 7, on_stream)
SHEAF_REFUSE_EXTENSION(Irecv_enqueue, 7, on_stream)
SHEAF_REFUSE_EXTENSION(Allreduce_enqueue, 6, reduce_on_stream)
#endif

} // namespace sheaf::pmpi
