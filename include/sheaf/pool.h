/* Temporary buffers from the pool that sheaf's own staging uses.
 *
 * Pinning memory is slow, and freeing it may wait for the GPU, so the pool keeps released blocks
 * for reuse. Before an allocation of GPU or pinned memory fails, sheaf frees the idle ones and
 * tries again. */
#ifndef SHEAF_POOL_H
#define SHEAF_POOL_H

#include <sheaf/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sheaf_block_s *sheaf_block;

/* At least `bytes`, aligned to 256. `kind` is pinned, device or pageable. Pageable memory ignores
 * `device`, and is freed when it is released. With a null queue, a move on a pinned block does not
 * wait for the thread's current GPU, as it would on other pinned memory. */
sheaf_status sheaf_pool_acquire(int64_t bytes, sheaf_memory kind, int device, sheaf_block *out);

/* What another process of this node needs to open a block. Send it as bytes. */
typedef struct sheaf_ipc_handle {
    unsigned char bytes[96];
} sheaf_ipc_handle;

/* Device memory that other processes of this node may open, by CUDA IPC. They must be done with it
 * before you release it. If it is larger than 64 MiB, they must also have released their own
 * blocks. SHEAF_ERR_UNSUPPORTED if the GPU has no IPC. */
sheaf_status sheaf_pool_acquire_shared(int64_t bytes, int device, sheaf_ipc_handle *handle,
                                       sheaf_block *out);

/* Opens the block of another process. Until you release it, moves take it as memory of `device`,
 * whichever GPU holds it. The call fails if `device` cannot reach that GPU. If it can, CUDA enables
 * peer access between the two. */
sheaf_status sheaf_block_open(const sheaf_ipc_handle *handle, int device, sheaf_block *out);

sheaf_status sheaf_block_data(sheaf_block block, void **pointer);

/* No queued work may still use the block. The GPU's pool then keeps up to 1 GiB of idle blocks.
 * Sets *block to null; a null *block is accepted. */
sheaf_status sheaf_pool_release(sheaf_block *block);

/* Frees the idle blocks and workspaces of all GPUs, which may wait for them. Blocks of up to 64 MiB
 * that were shared with other ranks through CUDA IPC are kept. While a stream may be waiting for
 * an enqueued exchange, all blocks are kept, since freeing one could deadlock. */
sheaf_status sheaf_pool_trim(void);

#ifdef __cplusplus
}
#endif
#endif
