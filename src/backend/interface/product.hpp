// A GEMM that has been checked, as it is handed to a backend.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace sheaf {

// BLAS's letters: float and double, then their complex forms. Then half and bfloat16, which only
// the input operands of a float product may have.
enum class Precision : uint8_t { s, d, c, z, h, b };

// What may multiply the input operands in place of plain arithmetic. `emulated` is for D and Z, and
// the others for S and C.
enum class Math : uint8_t { plain, split, tf32, emulated };

constexpr bool is_complex(Precision precision) {
    return precision == Precision::c || precision == Precision::z;
}

constexpr int real_bytes(Precision precision) {
    if (precision == Precision::h || precision == Precision::b)
        return 2;
    return precision == Precision::s || precision == Precision::c ? 4 : 8;
}

constexpr int element_bytes(Precision precision) {
    return real_bytes(precision) * (is_complex(precision) ? 2 : 1);
}

constexpr char letter(Precision precision) {
    return "sdczhb"[static_cast<int>(precision)];
}

struct Extent {
    int64_t count;
    int64_t stride; // in bytes

    // How far apart neighbours lie. Without neighbours it is no direction to travel in.
    [[nodiscard]] int64_t spacing() const { return count > 1 ? std::abs(stride) : INT64_MAX; }

    bool operator==(const Extent &) const = default;
};

// Part of an extent.
struct Range {
    int64_t first;
    int64_t count;
};

// Calls visit(Range) for consecutive parts of at most `most`. An empty extent has one empty part.
template <class Visit>
void for_each_range(int64_t count, int64_t most, const Visit &visit) {
    int64_t first = 0;
    do {
        const Range range{first, count - first < most ? count - first : most};
        visit(range);
        first += range.count;
    } while (first < count);
}

// A batch of matrices.
struct Matrix {
    std::byte *data;
    Extent rows, columns, batch;
    bool conjugate = false;

    [[nodiscard]] Matrix transposed() const { return {data, columns, rows, batch, conjugate}; }

    [[nodiscard]] Matrix part(Range in_rows, Range in_columns, Range in_batch) const {
        return {data + in_rows.first * rows.stride + in_columns.first * columns.stride +
                    in_batch.first * batch.stride,
                {in_rows.count, rows.stride},
                {in_columns.count, columns.stride},
                {in_batch.count, batch.stride},
                conjugate};
    }

    [[nodiscard]] bool row_major() const { return columns.spacing() < rows.spacing(); }

    bool operator==(const Matrix &) const = default;
};

// C = alpha A B + beta C. C is not empty. If k is 0, so is alpha, and the converse.
struct Product {
    Precision precision;
    Matrix a, b, c;
    std::complex<double> alpha, beta;
    Precision input_precision = precision; // of A and B
    Math math = Math::plain;

    [[nodiscard]] int64_t m() const { return c.rows.count; }
    [[nodiscard]] int64_t n() const { return c.columns.count; }
    [[nodiscard]] int64_t k() const { return a.columns.count; }
    [[nodiscard]] int64_t batch() const { return c.batch.count; }

    // The same arithmetic, seen with rows and columns exchanged.
    [[nodiscard]] Product transposed() const {
        return {precision, b.transposed(), a.transposed(),  c.transposed(),
                alpha,     beta,           input_precision, math};
    }

    // Parts of one block of C must run in the order of k: only the first applies beta.
    [[nodiscard]] Product part(Range rows, Range columns, Range k_range, Range matrices) const {
        return {precision,
                a.part(rows, k_range, matrices),
                b.part(k_range, columns, matrices),
                c.part(rows, columns, matrices),
                alpha,
                k_range.first == 0 ? beta : 1,
                input_precision,
                math};
    }

    // Calls visit(Product) for parts of at most these sizes, in an order in which they may run.
    template <class Visit>
    void for_each_part(int64_t most_rows, int64_t most_columns, int64_t most_k,
                       int64_t most_matrices, const Visit &visit) const {
        for_each_range(batch(), most_matrices, [&](Range matrices) {
            for_each_range(n(), most_columns, [&](Range columns) {
                for_each_range(m(), most_rows, [&](Range rows) {
                    for_each_range(k(), most_k, [&](Range k_range) {
                        visit(part(rows, columns, k_range, matrices));
                    });
                });
            });
        });
    }
};

} // namespace sheaf
