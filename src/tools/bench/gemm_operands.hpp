// The routines of the gemm suite, and their operands.
#pragma once

#include "tools/bench/gemm_data.hpp"

#include <complex>
#include <string>

namespace sheaf::bench {

struct Routine {
    const char *name;
    Real real; // of A and B
    int parts;
    sheaf_math math = SHEAF_MATH_PLAIN;

    [[nodiscard]] bool single() const { return real != Real::float64; }
    [[nodiscard]] int64_t result_bytes() const { return (single() ? 4 : 8) * parts; }
    [[nodiscard]] int64_t input_bytes() const { return real < Real::float32 ? 2 : result_bytes(); }

    [[nodiscard]] sheaf_type type() const {
        return parts == 2 ? (single() ? SHEAF_COMPLEX_FLOAT : SHEAF_COMPLEX_DOUBLE)
                          : (single() ? SHEAF_FLOAT : SHEAF_DOUBLE);
    }
    [[nodiscard]] sheaf_type input_type() const {
        return real == Real::float16    ? SHEAF_FLOAT16
               : real == Real::bfloat16 ? SHEAF_BFLOAT16
                                        : type();
    }
};

namespace routines {
constexpr Routine d{"d", Real::float64, 1}, z{"z", Real::float64, 2};
constexpr Routine s{"s", Real::float32, 1}, c{"c", Real::float32, 2};
constexpr Routine split_s{"split-s", Real::float32, 1, SHEAF_MATH_SPLIT};
constexpr Routine split_c{"split-c", Real::float32, 2, SHEAF_MATH_SPLIT};
constexpr Routine emulated_d{"emulated-d", Real::float64, 1, SHEAF_MATH_EMULATED};
constexpr Routine emulated_z{"emulated-z", Real::float64, 2, SHEAF_MATH_EMULATED};
constexpr Routine tf32{"tf32", Real::float32, 1, SHEAF_MATH_TF32};
constexpr Routine fp16{"fp16", Real::float16, 1}, bf16{"bf16", Real::bfloat16, 1};
} // namespace routines

struct GemmSizes {
    int64_t m, n, k, batch = 1;

    [[nodiscard]] std::string name(const Routine &routine) const {
        return routine.name + ('-' + std::to_string(m)) + 'x' + std::to_string(n) + 'x' +
               std::to_string(k) + (batch > 1 ? "-of-" + std::to_string(batch) : "");
    }
};

// Dense operands in one kind of memory.
class Operands {
public:
    Operands(const Routine &routine, GemmSizes sizes, sheaf_memory kind = SHEAF_MEMORY_DEVICE)
        : routine_(routine), sizes_(sizes),
          a(bytes(sizes.m * sizes.k, routine.input_bytes()), kind),
          b(bytes(sizes.k * sizes.n, routine.input_bytes()), kind),
          c(bytes(sizes.m * sizes.n, routine.result_bytes()), kind) {}

    // Operands of doubles may get the same numbers, and real ones their moduli.
    void fill(Data data, cudaStream_t stream, const Operands *exact = nullptr,
              const Operands *moduli = nullptr) const {
        for (const auto operand : {&Operands::a, &Operands::b}) {
            const auto doubles = [&](const Operands *of) {
                return of != nullptr ? reinterpret_cast<double *>((of->*operand).data()) : nullptr;
            };
            const bool is_b = operand == &Operands::b;
            fill_operand({(this->*operand).data(), routine_.real, routine_.parts,
                          (is_b ? sizes_.n : sizes_.m) * sizes_.batch, sizes_.k, is_b,
                          doubles(exact), doubles(moduli)},
                         data, stream);
        }
        fill_random(c.data(), std::ssize(c), 3, Fill::bytes, stream);
    }

    [[nodiscard]] sheaf_gemm gemm(std::string_view transpose) const {
        static constexpr std::complex<float> single_one = 1;
        static constexpr std::complex<double> one = 1, zero = 0;
        const auto strides = [](char trans, int64_t rows, int64_t columns) {
            return trans == 'N' ? sheaf_strides{1, rows, rows * columns}
                                : sheaf_strides{columns, 1, rows * columns};
        };
        const auto [m, n, k, batch] = sizes_;
        return {sizeof(sheaf_gemm),
                routine_.type(),
                m,
                n,
                k,
                batch,
                routine_.single() ? static_cast<const void *>(&single_one) : &one,
                &zero,
                a.data(),
                strides(transpose[0], m, k),
                b.data(),
                strides(transpose[1], k, n),
                c.data(),
                strides('N', m, n),
                0,
                0,
                0,
                routine_.input_type(),
                routine_.math,
                0};
    }

    [[nodiscard]] double teraflops(double microseconds) const {
        return (routine_.parts == 2 ? 8e-6 : 2e-6) *
               static_cast<double>(sizes_.m * sizes_.n * sizes_.k * sizes_.batch) / microseconds;
    }

private:
    [[nodiscard]] size_t bytes(int64_t elements, int64_t each) const {
        return static_cast<size_t>(elements * sizes_.batch * each);
    }

    const Routine &routine_;
    GemmSizes sizes_;

public:
    Buffer<std::byte> a, b, c;
};

inline sheaf_gemm in_plain_mode(sheaf_gemm gemm) {
    gemm.math = SHEAF_MATH_PLAIN;
    return gemm;
}

} // namespace sheaf::bench
