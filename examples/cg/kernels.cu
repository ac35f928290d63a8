#include "kernels.hpp"

#include <stdexcept>

namespace {

constexpr int threads = 64;

template <class Work>
__global__ void each(int64_t count, Work work) {
    if (const int64_t i = int64_t{blockIdx.x} * threads + threadIdx.x; i < count)
        work(i);
}

} // namespace

template <class Work>
void for_each_on_gpu(int64_t count, const Work &work, void *stream) {
    const auto blocks = static_cast<unsigned>(count / threads + 1);
    each<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(count, work);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(error));
}

template void for_each_on_gpu(int64_t, const Multiply &, void *);
template void for_each_on_gpu(int64_t, const Combine &, void *);
template void for_each_on_gpu(int64_t, const PartialDot &, void *);
