/* Queues order work.
 *
 * With a GPU queue, the work is ordered on the queue's stream, and the call returns at once.
 *
 * With a null queue, a call behaves like cudaMemcpy. It starts after earlier work on the default
 * stream of the GPU that owns the memory, and blocks until its result is complete. For pinned and
 * managed memory it also waits for the default stream of the thread's current GPU.
 *
 * A move that touches only pageable memory runs at once and ignores streams, unless the queue has
 * SHEAF_QUEUE_ORDER_PAGEABLE. So when you register memory, register whole arrays. A layout that
 * begins and ends in pageable memory may be taken as wholly pageable. With a null queue, a
 * contiguous range within one page may be judged by its first byte alone.
 *
 * These block even with a queue, and are SHEAF_ERR_UNSUPPORTED during graph capture:
 *  - a move between a GPU and pageable memory, or host memory that the GPU may not touch;
 *  - a move between two GPUs, which also waits for the other GPU's default stream. But see
 *    SHEAF_QUEUE_ASYNC_PEER;
 *  - arithmetic on long double or 128-bit floats, which the GPU lacks;
 *  - the first use on a GPU of a type that is more than nested strides, because it uploads the
 *    type's tables. Creating a plan does that beforehand. */
#ifndef SHEAF_QUEUE_H
#define SHEAF_QUEUE_H

#include <sheaf/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_queue_s *sheaf_queue;
typedef struct sheaf_event_s *sheaf_event;

#define SHEAF_DEVICE_HOST (-1)

/* Borrows `stream`, the cudaStream_t itself. Null is the current device's legacy default stream. */
sheaf_status sheaf_queue_from_cuda_stream(void *stream, sheaf_queue *out);

/* Owns a new stream on `device`, which like cudaStreamCreate's is ordered with the legacy default
 * stream. SHEAF_DEVICE_HOST promises host memory: work runs in the call, and CUDA is never asked.
 */
sheaf_status sheaf_queue_create(int device, sheaf_queue *out);

typedef enum sheaf_stream_kind {
    SHEAF_STREAM_BLOCKING = 0,     /* a new stream, as sheaf_queue_create makes */
    SHEAF_STREAM_NON_BLOCKING = 1, /* a new stream that is not ordered with the default stream */
    SHEAF_STREAM_DEFAULT = 2       /* the device's legacy default stream itself */
} sheaf_stream_kind;

/* sheaf_queue_create, with a choice of stream. SHEAF_DEVICE_HOST ignores the choice. */
sheaf_status sheaf_queue_create_with(int device, sheaf_stream_kind kind, sheaf_queue *out);

sheaf_status sheaf_queue_device(sheaf_queue queue, int *device);

typedef enum sheaf_queue_option {
    /* 0 or 1; the default is 0. With 1, a move or a plan's move that is wholly on pageable memory
     * waits for the queue's earlier work, and so blocks. Set it if queued work touches such memory:
     * a host function does, and so may a kernel on Grace Hopper or with HMM. */
    SHEAF_QUEUE_ORDER_PAGEABLE = 0,
    /* 0 or 1; the default is 0. A move between two GPUs is one launch if you have given the queue's
     * GPU access to the other's memory, with cudaDeviceEnablePeerAccess for example. With 1, such a
     * launch is only ordered on the queue: it does not block, and may be captured. You must then
     * order the other GPU's work yourself, and rebind a plan after you take the access back. The
     * move still blocks without peer access, or if it has an index list on the other GPU. */
    SHEAF_QUEUE_ASYNC_PEER = 1
} sheaf_queue_option;

/* An option holds for the calls that begin later. */
sheaf_status sheaf_queue_set_option(sheaf_queue queue, sheaf_queue_option option, int value);
sheaf_status sheaf_queue_get_option(sheaf_queue queue, sheaf_queue_option option, int *value);

/* The cudaStream_t of a GPU queue, for your own kernels. */
sheaf_status sheaf_queue_cuda_stream(sheaf_queue queue, void **stream);

/* Blocks until the queue is idle. Returns, and clears, the first deferred error. */
sheaf_status sheaf_queue_wait(sheaf_queue queue);

/* *done is 1 if the queue is idle. A bad index stays recorded for sheaf_queue_wait. */
sheaf_status sheaf_queue_test(sheaf_queue queue, int *done);

/* Does not wait: queued work still completes. Sets *queue to null; a null *queue is accepted. */
sheaf_status sheaf_queue_free(sheaf_queue *queue);

/* An event marks the work that its queue holds now. It may outlive the queue. */
sheaf_status sheaf_event_record(sheaf_queue queue, sheaf_event *out);
sheaf_status sheaf_event_wait(sheaf_event event);
sheaf_status sheaf_event_test(sheaf_event event, int *done);
sheaf_status sheaf_event_free(sheaf_event *event);

/* Later work in `queue` starts after `event`. Only a host queue blocks here. */
sheaf_status sheaf_queue_wait_event(sheaf_queue queue, sheaf_event event);

#ifdef __cplusplus
}
#endif
#endif
