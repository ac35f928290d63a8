/* Queues order work.
 *
 * With a null queue a call starts after earlier work on the default stream and blocks until its
 * result is complete, like cudaMemcpy. With a GPU queue the work is ordered on its stream and the
 * call returns at once. A move wholly on pageable memory runs at once and ignores streams.
 *
 * These block even with a queue, and are SHEAF_ERR_UNSUPPORTED during graph capture:
 *  - a move with pageable memory, or the memory of another GPU, on one side;
 *  - arithmetic on long double or 128-bit floats, which the GPU lacks;
 *  - the first use on a GPU of a type that is not a plain nest of strides, which uploads its
 *    tables. Creating a plan does that beforehand. */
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

sheaf_status sheaf_queue_device(sheaf_queue queue, int *device);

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
