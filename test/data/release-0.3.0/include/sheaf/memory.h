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

/* *device is the GPU that owns or registered the memory, or SHEAF_DEVICE_HOST if it is pageable.
 * Asking never initialises CUDA. */
sheaf_status sheaf_pointer_query(const void *pointer, sheaf_memory *kind, int *device);

/* Aligned to 256 bytes. Pageable memory ignores `device`. 0 bytes give a null pointer. */
sheaf_status sheaf_alloc(int64_t bytes, sheaf_memory kind, int device, void **out);

/* Frees what sheaf_alloc gave; null is accepted. Memory other than pageable goes back through
 * cudaFree or cudaFreeHost, which may wait for the device. */
sheaf_status sheaf_free(void *pointer);

#ifdef __cplusplus
}
#endif
#endif
