/* sheaf packs, unpacks, copies and accumulates non-contiguous data in GPU and host memory, and
 * multiplies matrices there.
 *
 * These headers are the reference. They are C99 and need no CUDA or MPI header. There is nothing to
 * initialise, finalise or commit. Start with sheaf/status.h, which says what every call promises.
 */
#ifndef SHEAF_H
#define SHEAF_H

#include <sheaf/gemm.h>
#include <sheaf/info.h>
#include <sheaf/memory.h>
#include <sheaf/move.h>
#include <sheaf/opencl.h>
#include <sheaf/plan.h>
#include <sheaf/pool.h>
#include <sheaf/queue.h>
#include <sheaf/status.h>
#include <sheaf/type.h>

#endif
