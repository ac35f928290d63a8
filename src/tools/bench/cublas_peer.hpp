// cuBLAS, as the peer of GEMM. It is loaded when first needed, so the other suites run without it.
#pragma once

#include <sheaf.h>

#include <cuda_runtime_api.h>

#include <functional>

namespace sheaf::bench {

using Peered = std::function<void(const sheaf_gemm &)>;

// Each takes dense operands, column-major or transposed, and a column-major C. It has no split,
// and multiplies plainly instead.
Peered cublas_on(cudaStream_t stream);

// For a DGEMM on host memory. With `pinning` it registers pageable memory for the call.
Peered cublas_xt(int block_side, bool pinning);

} // namespace sheaf::bench
