/* Patterns: who mirrors whom in an unstructured mesh. Include sheaf_mpi.h, which includes this
 * file.
 *
 * Each rank owns some entries, its roots, and holds copies of anyone's roots, its leaves. PETSc
 * calls that a star forest. A pattern holds no buffer of the caller's, so one serves every array of
 * a mesh. Entry e of an array is one copy of a type, e extents from the array's pointer. Roots and
 * leaves may lie in one array.
 *
 * What sheaf_mpi.h says of exchanges under "Progress", "Timeouts", "Order" and "Threads" holds for
 * patterns too. A pattern and its requests are for one thread at a time. */
#ifndef SHEAF_MPI_PATTERN_H
#define SHEAF_MPI_PATTERN_H

#ifndef SHEAF_MPI_H
#error "Include sheaf_mpi.h instead."
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_pattern_s *sheaf_pattern;

/* ---- Creation ---------------------------------------------------------------------------------
 *
 * Collective over `comm`, which must be an intracommunicator. The lists are host arrays, and are
 * copied. Time and memory grow with a rank's own entries and peers, and not with the communicator.
 * From ids, they grow with the most that any rank owns.
 *
 * `queue` selects where the pattern packs: on its GPU, or on the host for a host queue. If it is
 * null, the arrays of each call that makes message buffers decide for those buffers. A call takes
 * any kind of memory, but is slow on pageable arrays if the pattern packs on a GPU, and on device
 * arrays if it packs on the host. To move both often, make a pattern for each.
 *
 * If one rank has a bad argument, an owner outside `comm`, a root that its owner lacks, or a leaf
 * twice, the call fails on all ranks, with the same status and a message that names the entry. */
typedef struct sheaf_graph {
    size_t struct_size;
    int64_t root_count;    /* the entries that this rank owns */
    int64_t leaf_count;    /* its copies of anyone's entries, its own included */
    const int32_t *owners; /* leaf i mirrors root roots[i] of rank owners[i] */
    const int64_t *roots;
    const int64_t *leaves; /* leaf i is entry leaves[i] of a leaf array; null: entry i */
} sheaf_graph;

sheaf_status sheaf_pattern_create_abi(int abi, const void *comm, const sheaf_graph *graph,
                                      sheaf_queue queue, sheaf_pattern *out);
sheaf_status sheaf_pattern_create_f(sheaf_fint comm, const sheaf_graph *graph, sheaf_queue queue,
                                    sheaf_pattern *out);
static inline sheaf_status sheaf_pattern_create(MPI_Comm comm, const sheaf_graph *graph,
                                                sheaf_queue queue, sheaf_pattern *out) {
    return sheaf_pattern_create_abi(SHEAF_MPI_ABI, &comm, graph, queue, out);
}

/* For ranks that know only global ids, which may be any numbers. The call also fails on all ranks
 * if an id is owned twice, or is needed and not owned. */
typedef struct sheaf_ids {
    size_t struct_size;
    int64_t root_count;
    const int64_t *root_ids; /* the ids that this rank owns */
    const int64_t *roots;    /* root_ids[j] is entry roots[j] of a root array; null: entry j */
    int64_t leaf_count;
    const int64_t *leaf_ids; /* those that it needs; they may repeat, and may be its own */
    const int64_t *leaves;   /* as in sheaf_graph */
} sheaf_ids;

sheaf_status sheaf_pattern_create_from_ids_abi(int abi, const void *comm, const sheaf_ids *ids,
                                               sheaf_queue queue, sheaf_pattern *out);
sheaf_status sheaf_pattern_create_from_ids_f(sheaf_fint comm, const sheaf_ids *ids,
                                             sheaf_queue queue, sheaf_pattern *out);
static inline sheaf_status sheaf_pattern_create_from_ids(MPI_Comm comm, const sheaf_ids *ids,
                                                         sheaf_queue queue, sheaf_pattern *out) {
    return sheaf_pattern_create_from_ids_abi(SHEAF_MPI_ABI, &comm, ids, queue, out);
}

/* ---- Calls ------------------------------------------------------------------------------------
 *
 * A broadcast gives each leaf its root's value, through `op`. A reduce applies a root's leaves to
 * it in the order of their ranks, and within a rank by i; with SHEAF_REPLACE the last wins. So
 * every run gives the same bits.
 *
 * - Sources are read at the call, in the queue's order. Targets are written when
 *   sheaf_request_finish or sheaf_request_test ends the request, in that queue's order too. The
 * queue must outlive the request, and the types need not. The envelope holds MPI_PROC_NULL,
 * MPI_ANY_TAG and the bytes that arrived.
 * - All ranks make the same calls in the same order, with entries of the same sizes and kinds.
 * Several may be under way, and each rank may finish them in any order. A bad argument fails on its
 * rank alone and sends nothing, so the peers wait until that rank calls again.
 * - A root array holds all of its rank's roots, and a leaf array all entries up to the highest
 * leaf. An array of which nothing travels may be null.
 * - A call waits for other ranks in two cases, which sheaf_pattern_reserve avoids. If its entries
 * are larger than any before, it makes message buffers, with all ranks. And calls take turns at two
 * sets of buffers, so if the call two before it is not finished, it may wait until that one's data
 * has arrived, and copies that data aside. */
sheaf_status sheaf_pattern_broadcast(sheaf_pattern pattern, sheaf_type type, const void *roots,
                                     void *leaves, sheaf_op op, sheaf_queue queue,
                                     sheaf_request *out);
sheaf_status sheaf_pattern_reduce(sheaf_pattern pattern, sheaf_type type, const void *leaves,
                                  void *roots, sheaf_op op, sheaf_queue queue, sheaf_request *out);

typedef enum sheaf_direction { SHEAF_BROADCAST = 0, SHEAF_REDUCE = 1 } sheaf_direction;

/* One of several arrays that travel together. No two of a call may have a target in common.
 *
 * A transform's scale and shift apply to the sources, and its period must divide the reals of an
 * entry. The result is rounded to the `wire` kind, or to the source's if that is null, and then to
 * the target's. Ranks must agree on the kind that travels, and each applies its own scale and
 * shift. */
typedef struct sheaf_array {
    size_t struct_size;
    void *roots;
    void *leaves;
    sheaf_type type;      /* of an entry */
    sheaf_type leaf_type; /* null, or that of a leaf if it has another layout or precision */
    const sheaf_transform *transform; /* may be null */
    sheaf_op op;
    int32_t flags; /* 0, or SHEAF_MESSAGE_UNORDERED to let a reduce take any order */
} sheaf_array;

/* A broadcast or a reduce of several arrays, in one message for each peer. */
sheaf_status sheaf_pattern_start(sheaf_pattern pattern, sheaf_direction direction, int64_t count,
                                 const sheaf_array *arrays, sheaf_queue queue, sheaf_request *out);

/* The same on a stream: both return at once, and may be captured in a CUDA graph, under the rules
 * of sheaf_exchange_enqueue_start. These differ:
 *  - If one rank uses them for a call, all must. Some may replay a graph while others call.
 *  - One enqueued call of a pattern must be finished before the next is started. Calls with
 * requests may be under way beside it.
 *  - Before a capture, reserve buffers for its entries. A graph stays valid until the pattern is
 * freed.
 *  - If a rank's arrays need the host, as pageable ones do, they block on that rank and refuse a
 * capture.
 *  - If a transport cannot serve them, the call that would make their buffers fails on all ranks,
 * with SHEAF_ERR_UNSUPPORTED and the remedy. */
sheaf_status sheaf_pattern_enqueue_start(sheaf_pattern pattern, sheaf_direction direction,
                                         int64_t count, const sheaf_array *arrays,
                                         sheaf_queue queue);
sheaf_status sheaf_pattern_enqueue_finish(sheaf_pattern pattern, sheaf_queue queue);

/* Makes the message buffers for calls whose entries have up to `entry_bytes` on the wire, over all
 * arrays of a call. Collective, with the same numbers on all ranks.
 *
 * `flags` is 0 for calls with requests, or SHEAF_EXCHANGE_ENQUEUED for the enqueued calls, which
 * have buffers of their own. `calls`, from 1 to 64, is the number of sets at which calls with
 * requests take turns, so that so many successive ones never wait for each other; 0 keeps that
 * number, which is 2 at first. `queue` selects where to pack, if the pattern was created without
 * one; null then means the host. */
sheaf_status sheaf_pattern_reserve(sheaf_pattern pattern, int64_t entry_bytes, int calls, int flags,
                                   sheaf_queue queue);

typedef struct sheaf_pattern_info {
    size_t struct_size;
    int64_t peers;        /* the other ranks that this one mirrors, or that mirror it */
    int64_t device_bytes; /* this rank's message buffers */
    int64_t host_bytes;
} sheaf_pattern_info;

/* Not collective. */
sheaf_status sheaf_pattern_query(sheaf_pattern pattern, sheaf_pattern_info *info);

/* As sheaf_exchange_free. It fails on all ranks if any has a call that is not finished. */
sheaf_status sheaf_pattern_free(sheaf_pattern *pattern);

#ifdef __cplusplus
}
#endif

#endif
