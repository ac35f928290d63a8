// Hands a product to the system's BLAS, in blocks that its arguments can express.
#include "backend/host/gemm/blas.hpp"

#include "backend/host/gemm/kernels.hpp"

#include <array>
#include <vector>

namespace sheaf::host {
namespace {

// Half of what 32 bits hold, since a BLAS rounds its sizes up.
constexpr int64_t longest = int64_t{1} << 30;
// Kernels of OpenBLAS multiply a leading dimension by a few columns in 32 bits.
constexpr int64_t widest_leading = int64_t{1} << 26;
constexpr int64_t copied_side = 1024;

struct Argument {
    char transpose;
    BlasInteger leading; // 0 if the BLAS cannot take the matrix
};

BlasInteger leading_dimension(const Matrix &matrix, int element) {
    const int64_t leading =
        matrix.columns.count > 1 ? matrix.columns.stride / element : matrix.rows.count;
    const bool dense = matrix.rows.count == 1 || matrix.rows.stride == element;
    const bool safe = matrix.columns.count == 1 || leading <= widest_leading;
    return dense && safe && leading >= matrix.rows.count ? leading : 0;
}

Argument as_input(const Matrix &matrix, int element) {
    if (const BlasInteger leading = leading_dimension(matrix, element);
        leading != 0 && !matrix.conjugate)
        return {'N', leading};
    return {matrix.conjugate ? 'C' : 'T', leading_dimension(matrix.transposed(), element)};
}

template <class Real, int parts>
class Blas {
    static constexpr int element = parts * sizeof(Real);

public:
    // Allocates every copy first, so that a failure leaves C untouched.
    explicit Blas(const Product &product) {
        const Product first =
            product.part({0, std::min(product.m(), longest)}, {0, std::min(product.n(), longest)},
                         {0, std::min(product.k(), longest)}, {0, 1});
        const auto prepare = [&](std::vector<Real> &copy, const Matrix &matrix,
                                 BlasInteger leading) {
            if (leading != 0)
                return;
            side_ = copied_side;
            copy.resize(static_cast<size_t>(std::min(matrix.rows.count, side_) *
                                            std::min(matrix.columns.count, side_) * parts));
        };
        prepare(a_, first.a, as_input(first.a, element).leading);
        prepare(b_, first.b, as_input(first.b, element).leading);
        prepare(c_, first.c, leading_dimension(first.c, element));
    }

    void run(const Product &product) {
        for_each_range(product.n(), side_, [&](Range columns) {
            for_each_range(product.m(), side_, [&](Range rows) {
                Product block = product.part(rows, columns, {0, product.k()}, {0, 1});
                const Matrix home = block.c;
                block.c = usable(home, c_, block.beta != 0.0);
                for_each_range(block.k(), side_, [&](Range k_range) {
                    call(block.part({0, block.m()}, {0, block.n()}, k_range, {0, 1}));
                });
                if (!c_.empty())
                    copy(home, block.c);
            });
        });
    }

private:
    static void copy(const Matrix &to, const Matrix &from) {
        for (int64_t j = 0; j < to.columns.count; ++j)
            for (int64_t i = 0; i < to.rows.count; ++i) {
                const Real *value = element_at<Real>(from, i, j);
                element_at<Real>(to, i, j)[0] = value[0];
                if constexpr (parts == 2)
                    element_at<Real>(to, i, j)[1] = from.conjugate ? -value[1] : value[1];
            }
    }

    static Matrix usable(const Matrix &matrix, std::vector<Real> &room, bool is_read) {
        if (room.empty())
            return matrix;
        const Matrix dense{reinterpret_cast<std::byte *>(room.data()),
                           {matrix.rows.count, element},
                           {matrix.columns.count, matrix.rows.count * element},
                           matrix.batch};
        if (is_read)
            copy(dense, matrix);
        return dense;
    }

    void call(const Product &block) {
        const Matrix a = usable(block.a, a_, true), b = usable(block.b, b_, true);
        const Argument of_a = as_input(a, element), of_b = as_input(b, element);
        const BlasInteger m = block.m(), n = block.n(), k = block.k();
        const BlasInteger ldc = leading_dimension(block.c, element);
        const auto alpha = static_cast<std::complex<Real>>(block.alpha);
        const auto beta = static_cast<std::complex<Real>>(block.beta);
        constexpr std::array routines{&sgemm_, &dgemm_, &cgemm_, &zgemm_};
        routines[static_cast<size_t>(block.precision)](
            &of_a.transpose, &of_b.transpose, &m, &n, &k, &alpha, a.data, &of_a.leading, b.data,
            &of_b.leading, &beta, block.c.data, &ldc, 1, 1);
    }

    int64_t side_ = longest;
    std::vector<Real> a_, b_, c_; // empty where the BLAS takes the operand as it is
};

} // namespace

void multiply_by_blas(const Product &product) {
    with_precision(product.precision,
                   [&]<class Real, int parts>() { Blas<Real, parts>(product).run(product); });
}

} // namespace sheaf::host
