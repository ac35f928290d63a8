/* OpenCL's queues and buffers. This header needs none of OpenCL's: a handle is passed as it is.
 *
 * Without the OpenCL backend in the build, the functions that take a handle are
 * SHEAF_ERR_UNSUPPORTED. To sheaf, one OpenCL context is one GPU. A call with a queue refuses the
 * buffers of any other context. With a null queue, a call runs on a queue of the library's in the
 * buffer's context, and blocks. Your earlier work on the buffer must then be over, unless it
 * is on a queue from sheaf_queue_create. */
#ifndef SHEAF_OPENCL_H
#define SHEAF_OPENCL_H

#include <sheaf/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Retains `command_queue`, the cl_command_queue itself. If it runs out of order, sheaf's work still
 * follows all earlier commands and precedes all later ones. Unless sheaf made the queue's context,
 * sheaf_queue_device gives a number beyond sheaf_device_count, on which sheaf_alloc allocates in
 * that context. */
sheaf_status sheaf_queue_from_opencl_queue(void *command_queue, sheaf_queue *out);

/* The cl_command_queue of an OpenCL queue, for your own kernels. It is not retained for you. */
sheaf_status sheaf_queue_opencl_queue(sheaf_queue queue, void **command_queue);

/* Retains `buffer`, the cl_mem itself, and gives a pointer to its first byte. The processor cannot
 * touch that memory, but the pointer works, with offsets, wherever a device pointer does. A buffer
 * gets the same pointer each time, and each needs its own sheaf_free. A sub-buffer lies within its
 * parent's range, and sheaf's kernels take the parent. A buffer made with CL_MEM_USE_HOST_PTR must
 * be aligned to 16 bytes. */
sheaf_status sheaf_memory_from_opencl_buffer(void *buffer, void **pointer);

/* The cl_mem in which a pointer lies, and its offset there. That is never a sub-buffer, and is not
 * retained for you. For any pointer that is not to OpenCL's device memory, *buffer is null. */
sheaf_status sheaf_memory_opencl_buffer(const void *pointer, void **buffer, int64_t *offset);

/* Loads the OpenCL drivers. The text has a line for each platform, and an indented one for each of
 * its devices. If no device is usable, the last line says why. */
sheaf_status sheaf_opencl_platforms(const char **text);

#ifdef __cplusplus
}
#endif
#endif
