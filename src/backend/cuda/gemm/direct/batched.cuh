// The kernel for dense batches of small matrices. A block copies several whole matrices of each
// operand to shared memory, as plain bytes, and multiplies them there.
#pragma once

#include "backend/cuda/gemm/direct/number.cuh"

namespace sheaf::cuda::gemm {

// Some matrices of one operand. Their copy is aligned as they are, so both move in whole vectors.
template <class Element>
class StagedMatrices {
public:
    SHEAF_DEVICE StagedMatrices(const char *first, uint32_t bytes, unsigned char *room)
        : first_(const_cast<char *>(first)), bytes_(bytes),
          head_(lesser(static_cast<uint32_t>(-reinterpret_cast<uintptr_t>(first) % vector_bytes),
                       bytes)),
          copy_(room + reinterpret_cast<uintptr_t>(first) % vector_bytes) {}

    [[nodiscard]] SHEAF_DEVICE unsigned char *data() const { return copy_; }

    // Ends with wait_for_copies.
    SHEAF_DEVICE void read() const {
        for_each_part([&](uint32_t at) { copy_to_shared(copy_ + at, first_ + at); },
                      [&](uint32_t at) {
                          *reinterpret_cast<Element *>(copy_ + at) =
                              load_bits<Element>(first_ + at);
                      });
    }

    SHEAF_DEVICE void write() const {
        const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(copy_));
        for_each_part(
            [&](uint32_t at) {
                Vec<float> vector;
                load_shared(vector, address + at);
                store_global(first_ + at, vector, true);
            },
            [&](uint32_t at) {
                store_bits(first_ + at, *reinterpret_cast<Element *>(copy_ + at), true);
            });
    }

private:
    // The vectors, and the elements before and after them.
    template <class OfVector, class OfElement>
    SHEAF_DEVICE void for_each_part(const OfVector &of_vector, const OfElement &of_element) const {
        const uint32_t tail_at = bytes_ - (bytes_ - head_) % vector_bytes;
#pragma unroll 2
        for (uint32_t at = head_ + threadIdx.x * vector_bytes; at < tail_at;
             at += blockDim.x * vector_bytes)
            of_vector(at);
        const uint32_t own = threadIdx.x * sizeof(Element),
                       at = own < head_ ? own : own - head_ + tail_at;
        if (sizeof(Element) < vector_bytes && at < bytes_)
            of_element(at);
    }

    char *first_;
    uint32_t bytes_, head_;
    unsigned char *copy_;
};

template <class Shape>
__global__ void __launch_bounds__(Shape::most_direct_threads, Shape::blocks)
    batched(const __grid_constant__ Params<typename Shape::Real> params,
            const __grid_constant__ DirectParams arranged) {
    using Real = typename Shape::Real;
    using Sum = Number<Real, Shape::parts>;
    using Operand = Number<typename Shape::Stored, Shape::parts>;
    constexpr int rows = Shape::rows, columns = Shape::columns;
    alignas(vector_bytes) extern __shared__ unsigned char copies[];

    const int64_t first = int64_t{blockIdx.x} * arranged.matrices;
    const auto matrices =
        static_cast<uint32_t>(lesser<int64_t>(arranged.matrices, arranged.batch - first));
    const auto m = static_cast<uint32_t>(params.scheduler.m),
               n = static_cast<uint32_t>(params.scheduler.n),
               k = static_cast<uint32_t>(params.scheduler.k);
    const auto narrow = [](int64_t stride) { return static_cast<uint32_t>(stride); };
    // A batch stride is the size of a matrix, or 0.
    const StagedMatrices<Operand> a(
        params.a.data + first * params.a.batch_stride,
        (matrices - 1) * narrow(params.a.batch_stride) + m * k * sizeof(Operand), copies),
        b(params.b.data + first * params.b.batch_stride,
          (matrices - 1) * narrow(params.b.batch_stride) + k * n * sizeof(Operand),
          copies + arranged.b_at);
    const StagedMatrices<Sum> c(params.c.data + first * params.c.batch_stride,
                                matrices * m * n * sizeof(Sum), copies + arranged.c_at);

    await_earlier_kernel();
    if (params.predicate.skips())
        return;
    a.read();
    b.read();
    if (!params.c.beta.is_zero)
        c.read();

    // A thread's rows and columns lie as far apart as there are threads. Past the edge it repeats
    // the last one.
    uint32_t matrix = threadIdx.x;
    const uint32_t row = take(arranged.m, matrix), column = take(arranged.n, matrix);
    const unsigned char *of_a[rows], *of_b[columns];
#pragma unroll
    for (uint32_t i = 0; i < rows; ++i)
        of_a[i] =
            a.data() + (matrix * narrow(params.a.batch_stride) +
                        lesser(row + i * arranged.m.divisor, m - 1) * narrow(params.a.mn_stride));
#pragma unroll
    for (uint32_t j = 0; j < columns; ++j)
        of_b[j] = b.data() +
                  (matrix * narrow(params.b.batch_stride) +
                   lesser(column + j * arranged.n.divisor, n - 1) * narrow(params.b.mn_stride));
    wait_for_copies();
    __syncthreads(); // the copies are complete

    if (matrix < matrices) {
        Sum sums[columns][rows] = {};
#pragma unroll Shape::unroll_k
        for (uint32_t k_index = 0; k_index < k; ++k_index) {
            Sum left[rows];
#pragma unroll
            for (int i = 0; i < rows; ++i)
                left[i] = widened<Real>(*reinterpret_cast<const Operand *>(
                                            of_a[i] + k_index * narrow(params.a.k_stride)),
                                        sign_of_a(params));
#pragma unroll
            for (int j = 0; j < columns; ++j) {
                const Sum right = widened<Real>(*reinterpret_cast<const Operand *>(
                                                    of_b[j] + k_index * narrow(params.b.k_stride)),
                                                0);
#pragma unroll
                for (int i = 0; i < rows; ++i)
                    add_product(sums[j][i], left[i], right);
            }
        }
        unsigned char *const own =
            c.data() + (matrix * narrow(params.c.batch_stride) + row * narrow(params.c.row_stride) +
                        column * narrow(params.c.column_stride));
#pragma unroll
        for (uint32_t j = 0; j < columns; ++j)
#pragma unroll
            for (uint32_t i = 0; i < rows; ++i)
                if (row + i * arranged.m.divisor < m && column + j * arranged.n.divisor < n) {
                    Sum &element = *reinterpret_cast<Sum *>(
                        own + (i * arranged.m.divisor * narrow(params.c.row_stride) +
                               j * arranged.n.divisor * narrow(params.c.column_stride)));
                    Sum result{};
                    add_scaled(result, params.c.alpha,
                               widened<Real>(sums[j][i], sign_of_sums(params)));
                    if (!params.c.beta.is_zero)
                        add_scaled(result, params.c.beta, element);
                    element = result;
                }
    }
    __syncthreads(); // a vector of C holds the results of several threads
    c.write();
}

} // namespace sheaf::cuda::gemm
