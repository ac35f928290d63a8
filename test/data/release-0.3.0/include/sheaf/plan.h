/* A plan runs any number of moves in one launch, with no allocation or upload in a run.
 *
 * No move may read a byte that another writes. Where arithmetic meets one target in several moves,
 * it applies in their listed order, which takes a launch for each layer of overlap. Moves that
 * block (see sheaf/queue.h) are allowed, and make the run block. */
#ifndef SHEAF_PLAN_H
#define SHEAF_PLAN_H

#include <sheaf/move.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_plan_s *sheaf_plan;

/* Copies the moves and their sheaf_indices structs, keeps their types, asks where the buffers live,
 * uploads tables and loads kernels. `queue` only names the device: null takes it from the buffers.
 */
sheaf_status sheaf_plan_create(int64_t count, const sheaf_move *moves, sheaf_queue queue,
                               sheaf_plan *out);

/* Takes a null queue or any queue of the plan's device. Even the first run may be captured in a
 * CUDA graph, which the plan must outlive. The graph keeps the buffers that were bound at capture.
 */
sheaf_status sheaf_plan_run(sheaf_plan plan, sheaf_queue queue);

/* Gives move i the buffers src[i] and dst[i] for later runs; a null array keeps that side. `count`
 * is the plan's. Queued runs are unaffected. A plan remembers its last four bindings, so that going
 * back to one, as in double buffering, uploads nothing. Also call this after a bound buffer was
 * freed and allocated again. On failure the old binding stays. */
sheaf_status sheaf_plan_rebind(sheaf_plan plan, int64_t count, const void *const *src,
                               void *const *dst);

/* Safe while runs are queued. Sets *plan to null; a null *plan is accepted. */
sheaf_status sheaf_plan_free(sheaf_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
