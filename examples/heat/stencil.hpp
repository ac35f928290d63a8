// One step of heat diffusion, for the host and the GPU.
#pragma once

#include <cstdint>
#include <functional>

#ifdef __CUDACC__
#define HEAT_ANYWHERE __host__ __device__
#else
#define HEAT_ANYWHERE
#endif

// The cells from `begin` up to `end` of an array of `sizes`, in C order.
struct Window {
    int64_t sizes[3], begin[3], end[3];
};

// A fused multiply-add would round differently from the host, which is built with
// -ffp-contract=off.
HEAT_ANYWHERE inline double times(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

HEAT_ANYWHERE inline void diffuse_cell(const double *old, double *next, const Window &window,
                                       int64_t z, int64_t y, int64_t x) {
    const int64_t row = window.sizes[2], plane = window.sizes[1] * row,
                  at = z * plane + y * row + x;
    const double around = old[at - plane] + old[at + plane] + old[at - row] + old[at + row] +
                          old[at - 1] + old[at + 1];
    next[at] = times(0.1, old[at]) + times(0.15, around);
}

void diffuse_on_gpu(const double *old, double *next, const Window &window, void *stream);

// Captures what `work` puts on the stream. The result launches that as one graph.
std::function<void()> as_graph(const std::function<void()> &work, void *stream);
