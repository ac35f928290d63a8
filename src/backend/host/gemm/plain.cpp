// A blocked kernel for any strides, which needs no BLAS.
#include "backend/host/gemm/kernels.hpp"

#include <array>
#include <memory>

namespace sheaf::host {
namespace {

// A block of A stays in the second-level cache, and a strip of B in the first.
constexpr int64_t block_rows = 128, block_k = 256;

template <class Real, int parts>
class Plain {
    // The sums of a patch fill eight 16-byte registers.
    static constexpr size_t height = 32 / sizeof(Real), width = 4 / parts;

    // The elements of some rows or columns at one k, with their real parts first.
    template <size_t mn_count>
    using Layer = std::array<std::array<Real, mn_count>, parts>;

public:
    static void run(const Product &product) {
        const auto k = static_cast<size_t>(std::min(product.k(), block_k));
        const size_t patches = static_cast<size_t>(std::min(product.m(), block_rows)) / height + 1;
        const auto a = std::make_unique_for_overwrite<Layer<height>[]>(patches * k);
        for_each_range(product.k(), block_k, [&](Range k_range) {
            for_each_range(product.m(), block_rows, [&](Range rows) {
                run_block(product.part(rows, {0, product.n()}, k_range, {0, 1}), a.get());
            });
        });
    }

private:
    template <size_t mn_count>
    static void gather(const Matrix &matrix, Range rows, Layer<mn_count> *layers) {
        for (int64_t k_index = 0; k_index < matrix.columns.count; ++k_index) {
            Layer<mn_count> &layer = layers[k_index] = {};
            for (int64_t row = 0; row < rows.count; ++row) {
                const Real *value = element_at<Real>(matrix, rows.first + row, k_index);
                layer[0][static_cast<size_t>(row)] = value[0];
                if constexpr (parts == 2)
                    layer[1][static_cast<size_t>(row)] = matrix.conjugate ? -value[1] : value[1];
            }
        }
    }

    static std::array<Layer<height>, width> multiply(const Layer<height> *a, const Layer<width> *b,
                                                     int64_t k) {
        std::array<Layer<height>, width> sums{};
        for (const auto *end = a + k; a != end; ++a, ++b)
#pragma GCC unroll 4
            for (size_t j = 0; j < width; ++j)
#pragma GCC unroll 8
                for (size_t i = 0; i < height; ++i)
                    if constexpr (parts == 1) {
                        sums[j][0][i] += (*a)[0][i] * (*b)[0][j];
                    } else {
                        sums[j][0][i] += (*a)[0][i] * (*b)[0][j] - (*a)[1][i] * (*b)[1][j];
                        sums[j][1][i] += (*a)[0][i] * (*b)[1][j] + (*a)[1][i] * (*b)[0][j];
                    }
        return sums;
    }

    // A real scalar skips the cross terms, where 0 times infinity would give NaN.
    static std::complex<Real> scaled(std::complex<double> scalar, Real real, Real imaginary) {
        const auto x = static_cast<Real>(scalar.real()), y = static_cast<Real>(scalar.imag());
        if (parts == 1 || y == 0)
            return {x * real, x * imaginary};
        return {x * real - y * imaginary, x * imaginary + y * real};
    }

    static void run_block(const Product &block, Layer<height> *a) {
        const auto patch_of = [&](Range rows) {
            return a + rows.first / int64_t{height} * block.k();
        };
        for_each_range(block.m(), height,
                       [&](Range rows) { gather(block.a, rows, patch_of(rows)); });
        std::array<Layer<width>, block_k> b;
        for_each_range(block.n(), width, [&](Range columns) {
            gather(block.b.transposed(), columns, b.data());
            for_each_range(block.m(), height, [&](Range rows) {
                const auto sums = multiply(patch_of(rows), b.data(), block.k());
                for (int64_t j = 0; j < columns.count; ++j)
                    for (int64_t i = 0; i < rows.count; ++i) {
                        const Layer<height> &sum = sums[static_cast<size_t>(j)];
                        Real *to = element_at<Real>(block.c, rows.first + i, columns.first + j);
                        std::complex<Real> result =
                            scaled(block.alpha, sum.front()[static_cast<size_t>(i)],
                                   sum.back()[static_cast<size_t>(i)]);
                        if (block.beta != 0.0)
                            result += scaled(block.beta, to[0], to[parts - 1]);
                        to[0] = result.real();
                        if constexpr (parts == 2)
                            to[1] = result.imag();
                    }
            });
        });
    }
};

} // namespace

void multiply_plainly(const Product &product) {
    with_precision(product.precision,
                   [&]<class Real, int parts>() { Plain<Real, parts>::run(product); });
}

} // namespace sheaf::host
