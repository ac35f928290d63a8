/* Kinds of memory. Every move accepts any kind on either side, whoever allocated it. */
#ifndef SHEAF_MEMORY_H
#define SHEAF_MEMORY_H

#include <sheaf/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sheaf_memory {
    SHEAF_MEMORY_PAGEABLE = 0,
    SHEAF_MEMORY_PINNED = 1,
    SHEAF_MEMORY_DEVICE = 2, /* also from cudaMallocAsync and cuMemCreate */
    SHEAF_MEMORY_MANAGED = 3
} sheaf_memory;

/* *device is the GPU that owns or registered the memory, or SHEAF_DEVICE_HOST for pageable memory.
 * Host memory from cuMemCreate counts as a GPU's device memory if that GPU may write it and the CPU
 * may not. This call never initialises CUDA. */
sheaf_status sheaf_pointer_query(const void *pointer, sheaf_memory *kind, int *device);

/* The memory is aligned to 256 bytes. `device` is ignored for pageable memory. A size of 0 gives a
 * null pointer. An OpenCL device has no managed memory. */
sheaf_status sheaf_alloc(int64_t bytes, sheaf_memory kind, int device, void **out);

/* Frees memory from sheaf_alloc, or releases a pointer from sheaf_memory_from_opencl_buffer. Null
 * is accepted. For CUDA's memory it calls cudaFree or cudaFreeHost, which may wait for the
 * device. */
sheaf_status sheaf_free(void *pointer);

#ifdef __cplusplus
}
#endif
#endif
