// The solver's own arithmetic, on the host or the GPU. None of it packs or unpacks.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CG_ANYWHERE __host__ __device__
#else
#define CG_ANYWHERE
#endif

// A fused multiply-add would round differently from the host, which is built with
// -ffp-contract=off.
CG_ANYWHERE inline double times(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

// y = A x, for a matrix in compressed rows.
struct Multiply {
    const int64_t *row_starts, *columns;
    const double *values, *x;
    double *y;

    CG_ANYWHERE void operator()(int64_t row) const {
        double sum = 0;
        for (int64_t at = row_starts[row]; at < row_starts[row + 1]; ++at)
            sum += times(values[at], x[columns[at]]);
        y[row] = sum;
    }
};

// z = x + factor y
struct Combine {
    const double *x, *y;
    double factor, *z;

    CG_ANYWHERE void operator()(int64_t i) const { z[i] = x[i] + times(factor, y[i]); }
};

// Part i of a dot product. Its order is fixed, so its bits are too.
struct PartialDot {
    static constexpr int64_t parts = 256;

    const double *x, *y;
    int64_t count;
    double *sums;

    CG_ANYWHERE void operator()(int64_t part) const {
        double sum = 0;
        for (int64_t i = part; i < count; i += parts)
            sum += times(x[i], y[i]);
        sums[part] = sum;
    }
};

// Calls work(i) for each i below `count`.
template <class Work>
void for_each_on_gpu(int64_t count, const Work &work, void *stream);
