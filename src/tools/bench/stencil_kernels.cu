// The kernels round the exchanges of the stream suite.
#include "tools/bench/hand_kernels.hpp"

namespace sheaf::bench {
namespace {

constexpr int threads = 256;

__global__ void ghosts_kernel(double *cells, int n) {
    const int row = n + 2, at = static_cast<int>(blockIdx.x * threads + threadIdx.x) + 1;
    if (at > n)
        return;
    const int along = blockIdx.y < 2 ? at : at * row, across = blockIdx.y < 2 ? row : 1;
    const bool low = blockIdx.y % 2 == 0;
    cells[along + (low ? 0 : n + 1) * across] = cells[along + (low ? n : 1) * across];
}

__global__ void jacobi_kernel(const double *old, double *next, int n) {
    const int row = n + 2, x = static_cast<int>(blockIdx.x * threads + threadIdx.x) + 1,
              at = (static_cast<int>(blockIdx.y) + 1) * row + x;
    if (x <= n)
        next[at] = 0.25 * (old[at - row] + old[at + row] + old[at - 1] + old[at + 1]);
}

unsigned blocks_for(int n) {
    return static_cast<unsigned>((n + threads - 1) / threads);
}

} // namespace

void hand_ghosts(double *cells, int n, cudaStream_t stream) {
    ghosts_kernel<<<dim3(blocks_for(n), 4), threads, 0, stream>>>(cells, n);
    check_cuda(cudaGetLastError());
}

void hand_jacobi(const double *old, double *next, int n, cudaStream_t stream) {
    jacobi_kernel<<<dim3(blocks_for(n), static_cast<unsigned>(n)), threads, 0, stream>>>(old, next,
                                                                                         n);
    check_cuda(cudaGetLastError());
}

} // namespace sheaf::bench
