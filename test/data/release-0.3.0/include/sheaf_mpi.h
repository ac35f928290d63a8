/* sheaf between MPI ranks: types from MPI, exchanges, halos, one-off messages, and GPU binding.
 * It brings in sheaf/mpi/grid.h, for distributed matrices.
 *
 * Buffers may be of any kind of memory, and the MPI need know nothing of CUDA.
 *
 * - Progress. Data travels while some thread is in a call of this header: each test or finish
 *   advances every exchange and request of the process, so ranks may finish them in any order.
 *   Between a start and its finish, do not block elsewhere (in MPI_Barrier, say) on a rank that
 *   must first finish its side.
 * - Threads. These calls use MPI on the calling thread alone. MPI_THREAD_SINGLE or _FUNNELED is
 *   enough for calls from the main thread, _SERIALIZED for one call at a time, and _MULTIPLE for
 *   any. One exchange or request serves one thread at a time.
 * - Errors. MPI's own come back as SHEAF_ERR_MPI. For that, a call sets MPI_ERRORS_RETURN on the
 *   communicator that it was given, MPI_COMM_WORLD and _SELF around its own use of them, and never
 *   while it waits. Other threads must not change those handlers meanwhile.
 * - Another MPI. A program that was compiled for, or runs on, an MPI whose handles differ from
 *   those of the MPI that built sheaf gets SHEAF_ERR_MPI.
 * - Each call that takes an MPI handle has a twin, ending in _f, that takes its MPI_Fint. */
#ifndef SHEAF_MPI_H
#define SHEAF_MPI_H

#include <sheaf.h>

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The family of mpi.h. Calls ending in _abi take it, and the address of their handle. Use them
 * through the inline functions. */
#if defined(MPI_ABI_VERSION)
#define SHEAF_MPI_ABI 3
#elif defined(OPEN_MPI)
#define SHEAF_MPI_ABI 2
#elif defined(MPICH_VERSION)
#define SHEAF_MPI_ABI 1
#else
#define SHEAF_MPI_ABI 0
#endif

/* *aware says whether the MPI takes device pointers in this run. sheaf works either way. */
sheaf_status sheaf_mpi_is_cuda_aware(int *aware);

/* ---- Types ------------------------------------------------------------------------------------
 *
 * Any datatype, committed or not, with the bounds that this MPI reports at each level. The import
 * is cached on the datatype, so a second call costs a lookup. Each call gives a reference, to be
 * released by sheaf_type_free, that stays valid after MPI_Type_free. */
sheaf_status sheaf_type_from_mpi_abi(int abi, const void *datatype, sheaf_type *out);
sheaf_status sheaf_type_from_mpi_f(MPI_Fint datatype, sheaf_type *out);
static inline sheaf_status sheaf_type_from_mpi(MPI_Datatype datatype, sheaf_type *out) {
    return sheaf_type_from_mpi_abi(SHEAF_MPI_ABI, &datatype, out);
}

/* ---- Exchanges --------------------------------------------------------------------------------
 *
 * An exchange is a rank's sends and receives, described once and run at every step. A send matches
 * the peer's receive of the same tag and size; several of one peer and tag match in listed order.
 * Where receives meet one target with arithmetic, they apply in listed order, whatever arrives
 * first; their sends must hold the same kinds in the same order, or be SHEAF_PACKED. A buffer may
 * be both sent and received into. */
typedef struct sheaf_exchange_s *sheaf_exchange;

/* A send whose index list has a count *varies*: at each step it carries as many copies as that
 * count says, and `count` here is the capacity. Its receive has the same capacity and a type of the
 * same size, and fills that many copies: consecutive ones, or those that its own list picks, which
 * must then have the sender's index type. A bad index is reported as in sheaf/move.h; if it was the
 * sender's, the copy that arrives for it is unspecified. A count beyond the capacity fills nothing,
 * is reported on both ranks, and leaves *received unspecified. */
typedef struct sheaf_message {
    size_t struct_size;
    void *buffer; /* a send only reads it */
    int64_t count;
    sheaf_type type;              /* or SHEAF_PACKED */
    const sheaf_indices *indices; /* null: the copies are consecutive. A receive's has no count */
    int64_t *received; /* null, or where the receive of a varying send stores its count, with the
                          data and in any kind of memory */
    int32_t peer;      /* a rank, this one included, or MPI_PROC_NULL */
    int32_t tag;       /* not negative */
    sheaf_op op;       /* SHEAF_REPLACE for a send */
    int32_t reserved;  /* 0 */
} sheaf_message;

/* Collective over `comm`, an intracommunicator, of which it keeps a private duplicate. It copies
 * the messages and keeps their types. `queue` only names the device: null takes it from the
 * buffers. Pinned buffers need a GPU's queue here, or each start and finish waits for its queue. A
 * bad argument, a missing partner or sizes that differ on one rank fail it on all, with the same
 * status and message. */
sheaf_status sheaf_exchange_create_abi(int abi, const void *comm, int64_t send_count,
                                       const sheaf_message *sends, int64_t receive_count,
                                       const sheaf_message *receives, sheaf_queue queue,
                                       sheaf_exchange *out);
sheaf_status sheaf_exchange_create_f(MPI_Fint comm, int64_t send_count, const sheaf_message *sends,
                                     int64_t receive_count, const sheaf_message *receives,
                                     sheaf_queue queue, sheaf_exchange *out);
static inline sheaf_status sheaf_exchange_create(MPI_Comm comm, int64_t send_count,
                                                 const sheaf_message *sends, int64_t receive_count,
                                                 const sheaf_message *receives, sheaf_queue queue,
                                                 sheaf_exchange *out) {
    return sheaf_exchange_create_abi(SHEAF_MPI_ABI, &comm, send_count, sends, receive_count,
                                     receives, queue, out);
}

/* Packs all sends, in one launch and in the queue's order, so later work may overwrite them. It
 * waits for no other rank. It takes the queues that sheaf_plan_run takes, but no graph capture. */
sheaf_status sheaf_exchange_start(sheaf_exchange exchange, sheaf_queue queue);

/* Blocks until the messages have left and arrived, then unpacks in the queue's order: work queued
 * earlier sees the old values, and later work the new. Only this call and the next write to the
 * receive buffers. Both accept an exchange that is not started. */
sheaf_status sheaf_exchange_finish(sheaf_exchange exchange, sheaf_queue queue);

/* Finishes if that takes no waiting for other ranks, and then sets *done to 1. */
sheaf_status sheaf_exchange_test(sheaf_exchange exchange, sheaf_queue queue, int *done);

/* Gives send i and receive i new buffers, between steps. It is local, and otherwise like
 * sheaf_plan_rebind: a null array keeps that side. The count of an array is the exchange's; for a
 * halo, it is the number of fields. */
sheaf_status sheaf_exchange_rebind(sheaf_exchange exchange, int64_t send_count,
                                   const void *const *sends, int64_t receive_count,
                                   void *const *receives);

/* The first of these that both ranks can use, unless SHEAF_TRANSPORT forces one. */
typedef enum sheaf_transport {
    SHEAF_TRANSPORT_IPC = 0,        /* packed straight into the peer's GPU or host memory */
    SHEAF_TRANSPORT_CUDA_AWARE = 1, /* device buffers, handed to the MPI */
    SHEAF_TRANSPORT_STAGED = 2,     /* host buffers, handed to the MPI in a pipeline of pieces */
    SHEAF_TRANSPORT_SELF = 3        /* the peer is this rank */
} sheaf_transport;

sheaf_status sheaf_exchange_transport(sheaf_exchange exchange, int peer, sheaf_transport *out);

/* Collective, except after MPI_Finalize. It is refused on all ranks while one has not finished. It
 * waits for the last unpack. The library keeps the exchange's own buffers for reuse, up to a limit;
 * the others go back through cudaFree, which may wait for the device. Sets *exchange to null; a
 * null *exchange is accepted. */
sheaf_status sheaf_exchange_free(sheaf_exchange *exchange);

/* ---- Halos ------------------------------------------------------------------------------------
 *
 * A rank's part of a distributed array. Axis d lies along dimension d of the communicator, and
 * each array here has an entry for each dimension. For several components in a cell, use a
 * contiguous type. */
typedef struct sheaf_field {
    size_t struct_size;
    void *buffer;
    sheaf_type type;            /* of a cell */
    const int64_t *sizes;       /* of the local array, ghosts included */
    const int64_t *ghosts;      /* layers before the interior; at most as many as the interior */
    const int64_t *ghosts_high; /* layers after it; null for as many as before */
} sheaf_field;

enum {
    SHEAF_HALO_FACES = 0,
    SHEAF_HALO_CORNERS = 1, /* also edges and corners, in up to 8 dimensions */
    SHEAF_HALO_REVERSE = 2  /* adds the ghosts to the cells that they mirror, with SHEAF_SUM */
};

/* The exchange that fills the ghosts of all fields from the neighbours in `comm`, a Cartesian
 * communicator. Ghosts beyond an end that is not periodic are left alone. Collective. */
sheaf_status sheaf_halo_create_abi(int abi, const void *comm, int64_t count,
                                   const sheaf_field *fields, sheaf_order order, int flags,
                                   sheaf_queue queue, sheaf_exchange *out);
sheaf_status sheaf_halo_create_f(MPI_Fint comm, int64_t count, const sheaf_field *fields,
                                 sheaf_order order, int flags, sheaf_queue queue,
                                 sheaf_exchange *out);
static inline sheaf_status sheaf_halo_create(MPI_Comm comm, int64_t count,
                                             const sheaf_field *fields, sheaf_order order,
                                             int flags, sheaf_queue queue, sheaf_exchange *out) {
    return sheaf_halo_create_abi(SHEAF_MPI_ABI, &comm, count, fields, order, flags, queue, out);
}

/* ---- One-off messages -------------------------------------------------------------------------
 *
 * Each is one message of MPI_PACKED on `comm` itself, so the other side may be plain MPI. A send
 * packs in the queue's order and reaches MPI once that is done: sheaf's sends keep their order, but
 * a later MPI_Send may overtake an unfinished one. `comm` and `queue` must outlive the request.
 *
 * A receive takes MPI_ANY_SOURCE and MPI_ANY_TAG, and unpacks in the queue's order as it finishes.
 * A shorter message leaves the rest untouched. A longer one is SHEAF_ERR_TRUNCATED, and writes
 * nothing. */
typedef struct sheaf_request_s *sheaf_request;

typedef struct sheaf_envelope {
    int32_t peer;
    int32_t tag;
    int64_t bytes;
} sheaf_envelope;

sheaf_status sheaf_isend_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out);
sheaf_status sheaf_isend_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           MPI_Fint comm, sheaf_queue queue, sheaf_request *out);
static inline sheaf_status sheaf_isend(const void *buffer, int64_t count, sheaf_type type, int peer,
                                       int tag, MPI_Comm comm, sheaf_queue queue,
                                       sheaf_request *out) {
    return sheaf_isend_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, out);
}

sheaf_status sheaf_irecv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out);
sheaf_status sheaf_irecv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           MPI_Fint comm, sheaf_queue queue, sheaf_request *out);
static inline sheaf_status sheaf_irecv(void *buffer, int64_t count, sheaf_type type, int peer,
                                       int tag, MPI_Comm comm, sheaf_queue queue,
                                       sheaf_request *out) {
    return sheaf_irecv_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, out);
}

/* A request that ends, well or not, is freed and set to null. A null *request is done at once.
 * `envelope` may be null. */
sheaf_status sheaf_request_finish(sheaf_request *request, sheaf_envelope *envelope);
sheaf_status sheaf_request_test(sheaf_request *request, int *done, sheaf_envelope *envelope);

/* The blocking forms. */
sheaf_status sheaf_send_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue);
sheaf_status sheaf_send_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          MPI_Fint comm, sheaf_queue queue);
static inline sheaf_status sheaf_send(const void *buffer, int64_t count, sheaf_type type, int peer,
                                      int tag, MPI_Comm comm, sheaf_queue queue) {
    return sheaf_send_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue);
}

sheaf_status sheaf_recv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue, sheaf_envelope *envelope);
sheaf_status sheaf_recv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          MPI_Fint comm, sheaf_queue queue, sheaf_envelope *envelope);
static inline sheaf_status sheaf_recv(void *buffer, int64_t count, sheaf_type type, int peer,
                                      int tag, MPI_Comm comm, sheaf_queue queue,
                                      sheaf_envelope *envelope) {
    return sheaf_recv_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, envelope);
}

/* ---- Binding ----------------------------------------------------------------------------------
 *
 * Collective. Spreads the ranks of each node evenly over the GPUs that they see, each as near to
 * its CPU mask as that allows, and makes *device the calling thread's current one. It changes no
 * CPU mask. A rank that sees no GPU gets SHEAF_DEVICE_HOST. Without hwloc all GPUs are equally
 * near. */
sheaf_status sheaf_bind_device_abi(int abi, const void *comm, int *device);
sheaf_status sheaf_bind_device_f(MPI_Fint comm, int *device);
static inline sheaf_status sheaf_bind_device(MPI_Comm comm, int *device) {
    return sheaf_bind_device_abi(SHEAF_MPI_ABI, &comm, device);
}

#ifdef __cplusplus
}
#endif

#include <sheaf/mpi/grid.h>

#endif
