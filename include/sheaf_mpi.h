/* sheaf between MPI ranks: types from MPI, exchanges, halos, one-off messages, and GPU binding.
 * This header also includes sheaf/mpi/pattern.h, for unstructured meshes, and sheaf/mpi/grid.h, for
 * distributed matrices.
 *
 * Buffers may be in any kind of memory, and the MPI does not have to be CUDA-aware.
 *
 * - Progress. Each test or finish advances every exchange and request of the process, so ranks may
 *   finish them in any order. Once an exchange's start has returned, its peers can finish while
 *   this rank sits in any MPI call, such as MPI_Barrier. There are two exceptions, which advance
 *   only while some thread is inside a call of this header, and so can deadlock if the rank blocks
 *   elsewhere. One is a sheaf_isend from a GPU queue. The other is sheaf_exchange_start on a GPU,
 *   with a peer whose transport is staged or cuda-aware, as it is across nodes. There, use
 *   sheaf_exchange_start_and_post, the enqueued calls, or SHEAF_EXCHANGE_PROGRESS_THREAD.
 * - Timeouts. If the setting SHEAF_TIMEOUT is given, a wait for other ranks that takes longer fails
 *   with SHEAF_ERR_TIMEOUT, and says what it waited for. Nothing is unpacked, and the exchange or
 *   grid can only be freed. If that free times out too, it still releases the handle.
 * - Order. With a GPU queue, these calls read and write every kind of memory in the queue's order.
 *   For pageable memory, that means that they wait for the queue. With a null queue, pageable
 *   memory is read and written at once.
 * - Threads. These calls use MPI only on the calling thread, unless they say otherwise.
 * MPI_THREAD_SINGLE or _FUNNELED is enough for calls from the main thread, _SERIALIZED for one call
 * at a time, and _MULTIPLE for concurrent calls. Only one thread at a time may use a given exchange
 * or request.
 * - Errors. An error in MPI is returned as SHEAF_ERR_MPI. To catch it, a call temporarily sets
 *   MPI_ERRORS_RETURN on the communicator that it was given, MPI_COMM_WORLD and MPI_COMM_SELF. It
 *   does so only while it uses them, and never while it waits. Other threads must not change those
 *   error handlers meanwhile.
 * - The wrong MPI. Calls fail with SHEAF_ERR_MPI if the program was compiled for, or runs on, an
 *   MPI whose handles differ from those of the MPI that sheaf was built with.
 * - Fortran. Each call that takes an MPI handle has a variant, ending in _f, that takes the Fortran
 *   handle: the result of MPI_Comm_c2f, or of MPI_Comm_toint under the standard ABI. */
#ifndef SHEAF_MPI_H
#define SHEAF_MPI_H

#include <sheaf.h>

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* SHEAF_MPI_ABI identifies the family of mpi.h. The calls ending in _abi take this number and the
 * address of their MPI handle; use them through the inline functions. An mpi.h that does not follow
 * the standard ABI may define MPI_ABI_VERSION as -1. */
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#define SHEAF_MPI_ABI 3
#elif defined(OPEN_MPI)
#define SHEAF_MPI_ABI 2
#elif defined(MPICH_VERSION)
#define SHEAF_MPI_ABI 1
#else
#define SHEAF_MPI_ABI 0
#endif

/* MPI_Fint, which the standard ABI's header lacks. */
#if SHEAF_MPI_ABI == 3
typedef int sheaf_fint;
#else
typedef MPI_Fint sheaf_fint;
#endif

/* *aware says whether the MPI accepts device pointers in this run, as the MPI reports it or as
 * SHEAF_CUDA_AWARE overrides it. sheaf works either way. */
sheaf_status sheaf_mpi_is_cuda_aware(int *aware);

/* Lets an interpreter answer Ctrl-C. While the calling thread waits for another rank, it calls
 * `interrupted(data)` about every 20 ms. If that does not return 0, the wait ends as after a
 * timeout, but part of the data may have been unpacked. The function must not use the exchange,
 * pattern, grid or request that waits. Null removes it. */
sheaf_status sheaf_set_interrupt_check(int (*interrupted)(void *data), void *data);

/* ---- Types ------------------------------------------------------------------------------------
 *
 * Converts any MPI datatype, committed or not, with the bounds that this MPI reports at each level
 * of it. The result is cached on the datatype, so a second call costs only a lookup. Each call
 * returns a new reference, which stays valid after MPI_Type_free. Release it with
 * sheaf_type_free. */
sheaf_status sheaf_type_from_mpi_abi(int abi, const void *datatype, sheaf_type *out);
sheaf_status sheaf_type_from_mpi_f(sheaf_fint datatype, sheaf_type *out);
static inline sheaf_status sheaf_type_from_mpi(MPI_Datatype datatype, sheaf_type *out) {
    return sheaf_type_from_mpi_abi(SHEAF_MPI_ABI, &datatype, out);
}

/* ---- Exchanges --------------------------------------------------------------------------------
 *
 * An exchange is a rank's sends and receives, described once and run at every step.
 *
 * - A send matches the peer's receive with the same tag and size. With a transform, sizes and kinds
 *   are those on the wire. Several messages with the same peer and tag match in the order listed.
 * - If several receives do arithmetic on the same destination, they are applied in the order
 *   listed, not in order of arrival.
 * - The send for a receive with arithmetic must hold the same kinds in the same order, or be
 *   SHEAF_PACKED.
 * - A buffer may be both sent from and received into. */
typedef struct sheaf_exchange_s *sheaf_exchange;

enum {
    SHEAF_MESSAGE_UNORDERED = 1, /* as SHEAF_MOVE_UNORDERED, for a receive */
    /* This receive begins at the copy after the last one that the receive before it in the array
     * fills. It must have the same buffer and the same `type` handle as that one, and no list of
     * its own. The first receive of such a series has a list with null values and a `first`. That
     * `first` and the list's `bound` serve for all of them. Any of them may have a fixed length, or
     * MPI_PROC_NULL as its peer. */
    SHEAF_MESSAGE_APPEND = 2
};

/* One send or receive.
 *
 * If a send's index list has a count, the send has a variable length. At each step it sends as many
 * copies as that count says, and the member `count` below is its capacity. For consecutive copies,
 * leave the list's values null. The matching receive must have the same capacity, and a type of the
 * same size. It fills as many copies as were sent: consecutive ones, or those that its own index
 * list selects. A step costs what it carries, whatever the capacity, except over NCCL, which always
 * sends the capacity. No receive may write a count or a `first` that a receive of its exchange
 * reads.
 *
 * A bad index is reported as in sheaf/move.h. If it was in the sender's list, the receiver gets an
 * unspecified value for that copy. If the count exceeds the capacity, nothing is filled, and
 * *received is that count. Both ranks then report an error, as for a bad index, that names the
 * peer, the tag, the count and the capacity. sheaf_exchange_resize grows a capacity.
 *
 * With a transform, the message holds reals of its `wire` kind, or of its own if that is null. A
 * send and its receive must agree on that kind and on the number of reals, and either may do
 * without a transform. The send rounds to that kind, and the receive rounds again to its own. Each
 * applies its own scale and shift: a send when it packs, and a receive when it unpacks. */
typedef struct sheaf_message {
    size_t struct_size;
    void *buffer; /* a send only reads it */
    int64_t count;
    sheaf_type type;              /* or SHEAF_PACKED */
    const sheaf_indices *indices; /* null for consecutive copies. A receive's list has no count */
    int64_t *received; /* null, or where the receive of a variable-length send stores the count. It
                          is written along with the data, and may be in any kind of memory */
    int32_t peer;      /* a rank, this one included, or MPI_PROC_NULL */
    int32_t tag;       /* not negative */
    sheaf_op op;       /* SHEAF_REPLACE for a send */
    int32_t reserved;  /* 0 */
    const sheaf_transform *transform; /* may be null */
    int64_t flags;                    /* a sum of SHEAF_MESSAGE_ constants */
} sheaf_message;

/* Collective over `comm`, which must be an intracommunicator. The exchange duplicates `comm`,
 * copies the messages and keeps references to their types.
 *
 * `queue` selects the device; if it is null, the buffers decide. For pinned buffers, pass a
 * GPU queue here: otherwise each start and finish waits for the queue that it is given.
 *
 * If one rank has a bad argument, a message without a partner, or a size that differs from its
 * partner's, the call fails on all ranks, with the same status and message. */
sheaf_status sheaf_exchange_create_abi(int abi, const void *comm, int64_t send_count,
                                       const sheaf_message *sends, int64_t receive_count,
                                       const sheaf_message *receives, sheaf_queue queue,
                                       sheaf_exchange *out);
sheaf_status sheaf_exchange_create_f(sheaf_fint comm, int64_t send_count,
                                     const sheaf_message *sends, int64_t receive_count,
                                     const sheaf_message *receives, sheaf_queue queue,
                                     sheaf_exchange *out);
static inline sheaf_status sheaf_exchange_create(MPI_Comm comm, int64_t send_count,
                                                 const sheaf_message *sends, int64_t receive_count,
                                                 const sheaf_message *receives, sheaf_queue queue,
                                                 sheaf_exchange *out) {
    return sheaf_exchange_create_abi(SHEAF_MPI_ABI, &comm, send_count, sends, receive_count,
                                     receives, queue, out);
}

enum {
    /* The exchange is meant for the enqueued calls. It takes the staged transport in place of
     * cuda-aware, and does at creation what would delay its first enqueued step. */
    SHEAF_EXCHANGE_ENQUEUED = 1,
    /* The progress thread moves the staged GPU data of blocking steps too, so that peers can finish
     * whatever this rank does meanwhile. It also takes staged in place of cuda-aware. With such a
     * peer, creation fails without MPI_THREAD_MULTIPLE. SHEAF_PROGRESS_THREAD=yes sets it for all
     * exchanges. */
    SHEAF_EXCHANGE_PROGRESS_THREAD = 2,
    /* A promise: the sends, with their lists, counts, scales and shifts, stay untouched until the
     * finish, and no receive writes what a send reads. A message to the rank itself is then one
     * copy, at the finish, and needs no message buffer, unless its send and its receive both
     * convert, scale or shift it. A halo of fields that do not overlap always keeps the second half
     * of the promise. */
    SHEAF_EXCHANGE_DIRECT_COPY = 4
};

/* Ranks may give different options. */
typedef struct sheaf_exchange_options {
    size_t struct_size;
    /* Null, or an exchange whose message buffers this one uses too, where they are large enough.
     * So create the largest first. Exchanges that share, directly or through others, may be on
     * different communicators, and may be freed in any order. But they count as one exchange in
     * three ways: one must be finished before the next is started, only one thread at a time may
     * use them, and a timeout ends them all. */
    sheaf_exchange share_with;
    int32_t flags;    /* a sum of SHEAF_EXCHANGE_ constants */
    int32_t reserved; /* 0 */
} sheaf_exchange_options;

/* sheaf_exchange_create, with options. `options` may be null. */
sheaf_status sheaf_exchange_create_with_abi(int abi, const void *comm, int64_t send_count,
                                            const sheaf_message *sends, int64_t receive_count,
                                            const sheaf_message *receives,
                                            const sheaf_exchange_options *options,
                                            sheaf_queue queue, sheaf_exchange *out);
sheaf_status sheaf_exchange_create_with_f(sheaf_fint comm, int64_t send_count,
                                          const sheaf_message *sends, int64_t receive_count,
                                          const sheaf_message *receives,
                                          const sheaf_exchange_options *options, sheaf_queue queue,
                                          sheaf_exchange *out);
static inline sheaf_status sheaf_exchange_create_with(MPI_Comm comm, int64_t send_count,
                                                      const sheaf_message *sends,
                                                      int64_t receive_count,
                                                      const sheaf_message *receives,
                                                      const sheaf_exchange_options *options,
                                                      sheaf_queue queue, sheaf_exchange *out) {
    return sheaf_exchange_create_with_abi(SHEAF_MPI_ABI, &comm, send_count, sends, receive_count,
                                          receives, options, queue, out);
}

/* Packs all sends in one launch, in the queue's order, so later work on the queue may overwrite the
 * send buffers. It does not wait for other ranks. It accepts the same queues as sheaf_plan_run, but
 * cannot be captured in a CUDA graph. See "Progress" above before you block elsewhere. */
sheaf_status sheaf_exchange_start(sheaf_exchange exchange, sheaf_queue queue);

/* The same, but where MPI carries GPU data, it waits for the queue and its own pack, and posts all
 * its messages. So on every transport and at any thread level, its peers can finish while this rank
 * sits in another MPI call. It waits for no other rank. From the first such call on, the staged
 * transport holds pinned memory for all of the exchange's bytes. */
sheaf_status sheaf_exchange_start_and_post(sheaf_exchange exchange, sheaf_queue queue);

/* Blocks until all messages have been sent and received, then unpacks in the queue's order: work
 * queued earlier sees the old values, and later work the new. Only this call and
 * sheaf_exchange_test write to the receive buffers. Both accept an exchange that is not started. */
sheaf_status sheaf_exchange_finish(sheaf_exchange exchange, sheaf_queue queue);

/* If the exchange can finish without waiting for other ranks, finishes it and sets *done to 1. */
sheaf_status sheaf_exchange_test(sheaf_exchange exchange, sheaf_queue queue, int *done);

/* A start and a finish that only put work on the queue, and return at once: the stream waits for
 * the peers, and the host does not. They may be captured in a CUDA graph, which may be replayed any
 * number of times. On host memory, and with a null queue, they are the blocking pair.
 *
 * - A rank may use these calls in one step and the blocking pair in the next, whatever its peers
 *   use. A start and its finish must be of one kind.
 * - Order successive steps yourself if one of them is a replay: launching on one stream does so.
 *   A blocking start, a resize and a free come after all enqueued steps, and after the replays that
 *   were launched on the queue that captured them. So free that queue, or the exchange, before you
 *   destroy its stream.
 * - A graph keeps the buffers that were bound when it was captured. It must not be launched after
 *   the exchange is resized or freed, or after MPI_Finalize. Over NCCL, a start and its finish must
 *   be in the same graph.
 * - Messages to the rank itself, ipc and NCCL work at any thread level. The staged transport needs
 *   MPI_THREAD_MULTIPLE, since a progress thread makes its MPI calls from the first enqueued step
 *   on. That thread sleeps when it is idle, and stops inside MPI_Finalize. With SHEAF_TIMEOUT it
 *   also runs for other transports, but calls no MPI.
 * - If any rank cannot serve them, they fail on all ranks with SHEAF_ERR_UNSUPPORTED, and
 *   sheaf_exchange_query says so beforehand. After a rebind to pageable memory they fail on that
 *   rank alone.
 * - After a timeout the stream is released, and nothing more is packed or unpacked. The next
 *   sheaf_queue_wait returns the error, once. That is on the queue given here, also for a graph.
 *
 * A stream waits for the peers from an enqueued finish on. Over NCCL it does so from the start on,
 * also in a blocking step. Meanwhile some calls block until the peers have started their step. If a
 * peer first needs something of this rank, that is a deadlock. So until the step is complete, call
 * these only if the peers will start regardless:
 *  - anything that waits for that stream or for the device, such as a call with a null queue;
 *  - cudaFree, cudaFreeHost, cudaHostUnregister, cudaIpcCloseMemHandle, and sheaf_free. While one
 *    thread sits in such a call, the launches of all others block too;
 *  - the first launch of a kernel of your own, on any stream. Load it beforehand, with
 *    cudaFuncGetAttributes or CUDA_MODULE_LOADING=EAGER;
 *  - creating many streams, and creating an exchange over NCCL;
 *  - more than about 1,000 launches behind the wait.
 * sheaf loads all its own kernels beforehand, and frees no memory while a stream may wait or such a
 * graph exists. */
sheaf_status sheaf_exchange_enqueue_start(sheaf_exchange exchange, sheaf_queue queue);
sheaf_status sheaf_exchange_enqueue_finish(sheaf_exchange exchange, sheaf_queue queue);

/* Binds send i to the buffer sends[i], and receive i to receives[i]. Call it between steps; it is
 * not collective. As in sheaf_plan_rebind, whose other rules also apply, a null array leaves that
 * side unchanged. The counts must be the exchange's numbers of sends and receives; for a halo, both
 * are the number of fields. */
sheaf_status sheaf_exchange_rebind(sheaf_exchange exchange, int64_t send_count,
                                   const void *const *sends, int64_t receive_count,
                                   void *const *receives);

/* The same, but it also replaces index lists, with their bounds, as sheaf_plan_rebind_with does. A
 * send's new list must have the old one's index type, and a count if and only if that had one. A
 * receive that appends takes no list, and all receives of its series must get the same buffer. */
sheaf_status sheaf_exchange_rebind_with(sheaf_exchange exchange, int64_t send_count,
                                        const void *const *sends,
                                        const sheaf_indices *const *send_indices,
                                        int64_t receive_count, void *const *receives,
                                        const sheaf_indices *const *receive_indices,
                                        sheaf_queue queue);

/* Changes the capacities of variable-length messages: send i gets sends[i] as its `count`, and
 * receive i gets receives[i]. A null array leaves that side unchanged. Messages of a fixed length
 * must keep theirs, and those with MPI_PROC_NULL take any. Before a capacity grows, rebind to
 * buffers and lists that are large enough. Constant lists are read up to the new capacity, with no
 * wait for any queue. An exchange that was created with all capacities 0 runs where its counts are.
 *
 * Call it between steps. It is not collective, but each peer with whom a capacity changes must call
 * it too, after the same step and with the same new capacities. It blocks for those peers, and for
 * this exchange's enqueued steps. If it fails with one peer, both ranks get the error, and the
 * capacities between them stay as they were; those with other peers still change, and that
 * invalidates graphs. If no capacity changes, it does nothing. Two kinds of error differ:
 *  - An array of the wrong length, or an exchange that is started, is refused on that rank alone.
 *    Its peers wait until it calls again.
 *  - If a rank has its new message buffers but no memory for its plans, it and those peers get the
 *    error, and their exchanges can only be freed. */
sheaf_status sheaf_exchange_resize(sheaf_exchange exchange, int64_t send_count,
                                   const int64_t *sends, int64_t receive_count,
                                   const int64_t *receives);

/* Two ranks use the first of these that works for both, unless SHEAF_TRANSPORT forces one. */
typedef enum sheaf_transport {
    SHEAF_TRANSPORT_IPC = 0,        /* packed straight into the peer's GPU or host memory */
    SHEAF_TRANSPORT_CUDA_AWARE = 1, /* device buffers, handed to the MPI */
    SHEAF_TRANSPORT_STAGED = 2,     /* host buffers, handed to the MPI in a pipeline of pieces */
    SHEAF_TRANSPORT_SELF = 3,       /* the peer is this rank */
    SHEAF_TRANSPORT_NCCL = 4        /* device buffers, handed to NCCL; only if it is forced */
} sheaf_transport;

sheaf_status sheaf_exchange_transport(sheaf_exchange exchange, int peer, sheaf_transport *out);

typedef struct sheaf_exchange_info {
    size_t struct_size;
    /* This rank's message buffers. For exchanges that share them, the total of all. */
    int64_t device_bytes;
    int64_t host_bytes; /* pinned, shared or pageable */
    /* Null, or the cause and the remedy. The text lasts as long as the exchange. */
    const char *why_not_enqueued;
    int32_t can_enqueue; /* whether the enqueued calls work; the same on all ranks */
    int32_t reserved;
} sheaf_exchange_info;

/* Not collective. */
sheaf_status sheaf_exchange_query(sheaf_exchange exchange, sheaf_exchange_info *info);

/* Collective, except after MPI_Finalize. It fails on all ranks if any rank has started the exchange
 * and not finished it. It waits for the last unpack. The library keeps the exchange's message
 * buffers for reuse, up to a limit, and frees the rest with cudaFree, which may wait for the
 * device. Sets *exchange to null; a null *exchange is accepted. */
sheaf_status sheaf_exchange_free(sheaf_exchange *exchange);

/* ---- Halos ------------------------------------------------------------------------------------
 *
 * A field is a rank's part of a distributed array. `sizes`, `ghosts`, `ghosts_high`, `axes`,
 * `strides` and `staggered` have one entry for each of its axes. If a cell has several components,
 * give it a contiguous type, or make them an axis that the rank holds whole.
 *
 * Along each dimension, interiors and ghosts may differ from one coordinate to the next, and
 * interiors may be empty. Ghosts may be wider than an interior: they are filled from as many ranks
 * away as it takes, and a periodic axis wraps round, by up to 1,024 ranks beyond its first turn.
 *
 * Along a staggered axis the field lies on the cells' faces. Its interior has one plane more than
 * there are cells, and that last plane is the next rank's first. The next rank owns it, so every
 * halo overwrites the last plane with that rank's first, and the reverse adds it there. At a
 * boundary that is not periodic, the last rank owns its last plane. */
typedef struct sheaf_field {
    size_t struct_size;
    void *buffer;               /* the cell whose indices are all 0, which may be a ghost */
    sheaf_type type;            /* of a cell */
    const int64_t *sizes;       /* of the local array, ghosts included */
    const int64_t *ghosts;      /* layers before the interior */
    const int64_t *ghosts_high; /* layers after it; null for the same as `ghosts` */
    /* Null, or the floating kind to which cells are rounded on their way, as in sheaf_transform. */
    sheaf_type wire;
    int32_t ndims;    /* its axes; 0 for as many as the communicator has dimensions */
    int32_t reserved; /* 0 */
    /* The dimension of the communicator that each axis lies along, or -1 if the rank holds it
     * whole. Of such an axis the interior travels, and its ghosts are left alone. If this is null,
     * axis d lies along dimension d, and any further axes are whole. */
    const int32_t *axes;
    /* The bytes from a cell to the next along each axis, for a padded array or a view of a larger
     * one. Null for a dense array, in the halo's order. */
    const int64_t *strides;
    const int32_t *staggered; /* 1 for a staggered axis, or else 0; null for none */
    /* The ghosts to fill, in place of those that the halo's flags name. A direction has one entry
     * for each axis: -1 for the ghosts before the interior, 0 for the interior, and 1 for those
     * after it. So in two dimensions {1, 0} is a face, and {1, -1} a corner. All ranks list the
     * same ones. */
    int64_t direction_count;
    const int32_t *directions; /* null for the flags' */
} sheaf_field;

enum {
    SHEAF_HALO_FACES = 0,
    SHEAF_HALO_CORNERS = 1, /* also edges and corners, in up to 8 dimensions */
    SHEAF_HALO_REVERSE = 2  /* adds the ghosts to the cells that they mirror, with SHEAF_SUM */
};

/* Creates the exchange that fills the ghost cells of all fields from the neighbours in `comm`, a
 * Cartesian communicator. Ghost cells at a boundary that is not periodic are left alone.
 * Collective. */
sheaf_status sheaf_halo_create_abi(int abi, const void *comm, int64_t count,
                                   const sheaf_field *fields, sheaf_order order, int flags,
                                   sheaf_queue queue, sheaf_exchange *out);
sheaf_status sheaf_halo_create_f(sheaf_fint comm, int64_t count, const sheaf_field *fields,
                                 sheaf_order order, int flags, sheaf_queue queue,
                                 sheaf_exchange *out);
static inline sheaf_status sheaf_halo_create(MPI_Comm comm, int64_t count,
                                             const sheaf_field *fields, sheaf_order order,
                                             int flags, sheaf_queue queue, sheaf_exchange *out) {
    return sheaf_halo_create_abi(SHEAF_MPI_ABI, &comm, count, fields, order, flags, queue, out);
}

/* The same, with options. `options` may be null. */
sheaf_status sheaf_halo_create_with_abi(int abi, const void *comm, int64_t count,
                                        const sheaf_field *fields, sheaf_order order, int flags,
                                        const sheaf_exchange_options *options, sheaf_queue queue,
                                        sheaf_exchange *out);
sheaf_status sheaf_halo_create_with_f(sheaf_fint comm, int64_t count, const sheaf_field *fields,
                                      sheaf_order order, int flags,
                                      const sheaf_exchange_options *options, sheaf_queue queue,
                                      sheaf_exchange *out);
static inline sheaf_status sheaf_halo_create_with(MPI_Comm comm, int64_t count,
                                                  const sheaf_field *fields, sheaf_order order,
                                                  int flags, const sheaf_exchange_options *options,
                                                  sheaf_queue queue, sheaf_exchange *out) {
    return sheaf_halo_create_with_abi(SHEAF_MPI_ABI, &comm, count, fields, order, flags, options,
                                      queue, out);
}

/* ---- One-off messages -------------------------------------------------------------------------
 *
 * Each is a single MPI_PACKED message on `comm` itself, so the other rank may use plain MPI. A send
 * packs in the queue's order, and is passed to MPI once the pack is complete. sheaf's sends stay in
 * order among themselves, but a later MPI_Send may overtake one that has not finished. `comm` and
 * `queue` must outlive the request.
 *
 * A receive accepts MPI_ANY_SOURCE and MPI_ANY_TAG. It unpacks, in the queue's order, when it
 * finishes. A shorter message leaves the rest of the buffer untouched. A longer one gives
 * SHEAF_ERR_TRUNCATED, and writes nothing. */
typedef struct sheaf_request_s *sheaf_request;

typedef struct sheaf_envelope {
    int32_t peer;
    int32_t tag;
    int64_t bytes;
} sheaf_envelope;

sheaf_status sheaf_isend_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out);
sheaf_status sheaf_isend_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           sheaf_fint comm, sheaf_queue queue, sheaf_request *out);
static inline sheaf_status sheaf_isend(const void *buffer, int64_t count, sheaf_type type, int peer,
                                       int tag, MPI_Comm comm, sheaf_queue queue,
                                       sheaf_request *out) {
    return sheaf_isend_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, out);
}

sheaf_status sheaf_irecv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out);
sheaf_status sheaf_irecv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           sheaf_fint comm, sheaf_queue queue, sheaf_request *out);
static inline sheaf_status sheaf_irecv(void *buffer, int64_t count, sheaf_type type, int peer,
                                       int tag, MPI_Comm comm, sheaf_queue queue,
                                       sheaf_request *out) {
    return sheaf_irecv_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, out);
}

/* When a request completes or fails, it is freed and *request is set to null. A null *request
 * counts as complete. `envelope` may be null. */
sheaf_status sheaf_request_finish(sheaf_request *request, sheaf_envelope *envelope);
sheaf_status sheaf_request_test(sheaf_request *request, int *done, sheaf_envelope *envelope);

/* The blocking forms. */
sheaf_status sheaf_send_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue);
sheaf_status sheaf_send_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          sheaf_fint comm, sheaf_queue queue);
static inline sheaf_status sheaf_send(const void *buffer, int64_t count, sheaf_type type, int peer,
                                      int tag, MPI_Comm comm, sheaf_queue queue) {
    return sheaf_send_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue);
}

sheaf_status sheaf_recv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue, sheaf_envelope *envelope);
sheaf_status sheaf_recv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          sheaf_fint comm, sheaf_queue queue, sheaf_envelope *envelope);
static inline sheaf_status sheaf_recv(void *buffer, int64_t count, sheaf_type type, int peer,
                                      int tag, MPI_Comm comm, sheaf_queue queue,
                                      sheaf_envelope *envelope) {
    return sheaf_recv_abi(SHEAF_MPI_ABI, buffer, count, type, peer, tag, &comm, queue, envelope);
}

/* ---- Binding ----------------------------------------------------------------------------------
 *
 * Collective. Spreads the ranks of each node evenly over the GPUs that they see. Subject to that,
 * each rank gets the GPU nearest to the CPUs in its affinity mask, which is not changed. *device
 * becomes the calling thread's current GPU. A rank that sees no GPU gets SHEAF_DEVICE_HOST. Without
 * hwloc, all GPUs count as equally near. */
sheaf_status sheaf_bind_device_abi(int abi, const void *comm, int *device);
sheaf_status sheaf_bind_device_f(sheaf_fint comm, int *device);
static inline sheaf_status sheaf_bind_device(MPI_Comm comm, int *device) {
    return sheaf_bind_device_abi(SHEAF_MPI_ABI, &comm, device);
}

#ifdef __cplusplus
}
#endif

#include <sheaf/mpi/grid.h>
#include <sheaf/mpi/pattern.h>

#endif
