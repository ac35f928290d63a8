// Borrows a product's workspace, or says how to do with less.
#pragma once

#include "backend/interface/device.hpp"
#include "support/error.hpp"

namespace sheaf {

// It never tries a smaller one, since the size decides the order of the sums.
inline std::unique_ptr<PoolBuffer> borrow_workspace(int64_t bytes, Stream &stream) {
    try {
        return stream.borrow(static_cast<size_t>(bytes));
    } catch (const Failure &failure) {
        if (failure.status() != SHEAF_ERR_NO_MEMORY)
            throw;
        fail(SHEAF_ERR_NO_MEMORY, "GPU ", stream.device().number(),
             " has no room for a workspace of ", bytes,
             " bytes: lower SHEAF_GEMM_WORKSPACE or workspace_bytes");
    }
}

} // namespace sheaf
