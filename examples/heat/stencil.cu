#include "stencil.hpp"

#include <memory>
#include <stdexcept>

namespace {

constexpr int threads = 256;

void check(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(error));
}

__global__ void diffuse(const double *old, double *next, Window window) {
    const int64_t width = window.end[2] - window.begin[2];
    const int64_t cell = int64_t{blockIdx.x} * threads + threadIdx.x,
                  y = window.begin[1] + cell / width;
    if (y < window.end[1])
        diffuse_cell(old, next, window, window.begin[0] + blockIdx.y, y,
                     window.begin[2] + cell % width);
}

} // namespace

void diffuse_on_gpu(const double *old, double *next, const Window &window, void *stream) {
    const int64_t plane = (window.end[1] - window.begin[1]) * (window.end[2] - window.begin[2]);
    const dim3 blocks(static_cast<unsigned>((plane + threads - 1) / threads),
                      static_cast<unsigned>(window.end[0] - window.begin[0]));
    diffuse<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(old, next, window);
    check(cudaGetLastError());
}

std::function<void()> as_graph(const std::function<void()> &work, void *stream) {
    auto *const on = static_cast<cudaStream_t>(stream);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t made = nullptr;
    check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal));
    work();
    check(cudaStreamEndCapture(on, &graph));
    check(cudaGraphInstantiate(&made, graph, 0));
    check(cudaGraphDestroy(graph));
    return [on, executable = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
        check(cudaGraphLaunch(executable.get(), on));
    };
}
