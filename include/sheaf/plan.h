/* A plan runs any number of moves in one launch. Running it allocates and uploads nothing.
 *
 * No move may read a byte that another writes. If several moves do arithmetic on the same
 * destination, they are applied in the order listed, and a SHEAF_REPLACE keeps its place among
 * them. Such moves take one launch if none is a SHEAF_REPLACE and their targets are known at
 * creation. Targets are unknown if a list has a `first`, or values that are not `constant`. That
 * costs nothing where the order does not matter (see SHEAF_MOVE_UNORDERED). A plan may hold moves
 * that block (see sheaf/queue.h); running it then blocks. */
#ifndef SHEAF_PLAN_H
#define SHEAF_PLAN_H

#include <sheaf/move.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_plan_s *sheaf_plan;

/* Copies the moves with their sheaf_indices and sheaf_transform structs, and keeps references to
 * their types. It also finds out where the buffers are, uploads tables and loads kernels. `queue`
 * selects the device; if it is null, the buffers decide. */
sheaf_status sheaf_plan_create(int64_t count, const sheaf_move *moves, sheaf_queue queue,
                               sheaf_plan *out);

/* Accepts a null queue, or any queue on the plan's device. Any run, even the first, may be captured
 * in a CUDA graph. The plan must outlive the graph, and the graph keeps using the buffers that were
 * bound at capture. */
sheaf_status sheaf_plan_run(sheaf_plan plan, sheaf_queue queue);

/* Binds move i to the buffers src[i] and dst[i] for later runs; a null array leaves that side
 * unchanged. `count` must be the plan's number of moves. Runs that are already queued are not
 * affected. A plan remembers its last four bindings, so returning to one, as in double buffering,
 * uploads nothing. Also call this if a bound buffer was freed and allocated again, even at the same
 * address. On failure, the old binding remains. */
sheaf_status sheaf_plan_rebind(sheaf_plan plan, int64_t count, const void *const *src,
                               void *const *dst);

/* The same, but it also replaces index lists, with their bounds: move i gets src_indices[i] and
 * dst_indices[i]. A null array, or a null entry, leaves the lists unchanged. Only a side that has a
 * list can get another. Also call this after changing the values of a constant list, which are
 * read in the order of `queue`. */
sheaf_status sheaf_plan_rebind_with(sheaf_plan plan, int64_t count, const void *const *src,
                                    void *const *dst, const sheaf_indices *const *src_indices,
                                    const sheaf_indices *const *dst_indices, sheaf_queue queue);

/* Safe while runs are queued. Sets *plan to null; a null *plan is accepted. */
sheaf_status sheaf_plan_free(sheaf_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
