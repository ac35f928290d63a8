// A warp's share of a tile, on the tensor cores, for 16-bit operands, TF32 and bytes. The epilogue
// sees the same interface as FmaMath's.
#pragma once

#include "backend/cuda/gemm/common/halves.cuh"
#include "backend/cuda/gemm/common/panel.cuh"

namespace sheaf::cuda::gemm {

// A matrix has 8 rows of 16 bytes, whose addresses come from 8 consecutive lanes. Lane 4 g + t gets
// word t of row g, of the matrix or of its transpose.
template <bool transposed>
SHEAF_DEVICE void load_matrices(uint32_t (&to)[4], uint32_t row) {
    if constexpr (transposed) // NOLINT(bugprone-branch-clone): the text differs
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(row)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(row)
                     : "memory");
}

// Floats that a conversion pass has rounded to TF32, or split into two halves.
struct Tf32 {
    uint32_t bits;
};
struct SplitFloat {
    uint32_t bits;
};
// Signed bytes, which count as one value of k.
struct FourBytes {
    uint32_t bits;
};

// The tensor cores drop the last 13 bits. Before Hopper, adding half of the last bit that they keep
// is cheaper than cvt. It is added as a float, which cannot turn a NaN into a number.
template <class Shape>
SHEAF_DEVICE void round_to_tf32(uint32_t &bits) {
    constexpr uint32_t sign_and_exponent = 0xFF800000;
    if constexpr (Shape::producers > 0)
        asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    else
        bits = __float_as_uint(
            fmaf(__uint_as_float(bits & sign_and_exponent), 0x1p-11F, __uint_as_float(bits)));
}

// A warp's sums[16 x 8] += left[16 x k] right[k x 8], where k spans 32 bytes. The sums lie as those
// of doubles do.
template <class Stored>
SHEAF_DEVICE void multiply_add(float (&sums)[4], const uint32_t (&left)[4], const uint32_t *right) {
#define SHEAF_MMA(shape, type)                                                                     \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "          \
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                            \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                               \
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]))
    if constexpr (std::is_same_v<Stored, Float16>) // NOLINTNEXTLINE(bugprone-branch-clone)
        SHEAF_MMA("m16n8k16", "f16");
    else if constexpr (std::is_same_v<Stored, Bfloat16>)
        SHEAF_MMA("m16n8k16", "bf16");
    else
        SHEAF_MMA("m16n8k8", "tf32");
#undef SHEAF_MMA
}

template <class Stored>
SHEAF_DEVICE void multiply_add(int32_t (&sums)[4], const uint32_t (&left)[4],
                               const uint32_t *right) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
}

// The cores compute the transposed product, so that a thread's sums are neighbours in a column.
template <class Shape>
class MmaMath {
    using Stored = typename Shape::Stored;
    using Sum = std::conditional_t<std::is_same_v<Stored, FourBytes>, int32_t, float>;
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;
    static constexpr bool of_words = sizeof(Stored) == 4;

public:
    static constexpr int mma_k = 32 / sizeof(Stored), fragment_k = mma_k;
    static constexpr int blocks = Shape::warp_columns / 16;
    static constexpr int vectors = Shape::warp_rows / 16, columns = 2 * blocks;
    static constexpr int row_lanes = 4, column_spacing = 1;

    SHEAF_DEVICE MmaMath(const OperandView &a, const OperandView &b, int thread)
        : start_{first_place<A, true>(a.k_major, warp_row<Shape>(thread), thread % warp_threads),
                 A::bytes + first_place<B, false>(b.k_major, warp_column<Shape>(thread),
                                                  thread % warp_threads)},
          row_(warp_row<Shape>(thread) + (thread & 1) * 8 + (thread & 2) * 2),
          column_(warp_column<Shape>(thread) + thread % warp_threads / 4) {}

    SHEAF_DEVICE void clear() {
#pragma unroll
        for (auto &block : sums_)
#pragma unroll
            for (auto &four : block)
                four[0] = four[1] = four[2] = four[3] = 0;
    }

    [[nodiscard]] SHEAF_DEVICE SmemCursor start(uint32_t stage) const {
        return {stage + start_.a, stage + start_.b};
    }

    struct Fragment {
        uint32_t a[vectors][4], b[blocks][4];
    };

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void load(Fragment &fragment, SmemCursor cursor, int k_index) const {
        load_a<a_k_major>(fragment, cursor, k_index);
        load_b<b_k_major>(fragment, cursor, k_index);
    }

    SHEAF_DEVICE void multiply(Fragment &fragment) {
        if constexpr (std::is_same_v<Stored, float>) {
            round_all(fragment.a);
            round_all(fragment.b);
        }
#pragma unroll
        for (int j = 0; j < blocks; ++j)
#pragma unroll
            for (int i = 0; i < 2 * vectors; ++i)
                multiply_add<Stored>(sums_[j][i], fragment.b[j], fragment.a[i / 2] + i % 2 * 2);
    }

    template <bool a_k_major, bool b_k_major>
    SHEAF_DEVICE void multiply(SmemCursor cursor, int k_index) {
        Fragment fragment;
        load<a_k_major, b_k_major>(fragment, cursor, k_index);
        multiply(fragment);
    }

    [[nodiscard]] SHEAF_DEVICE int first_row() const { return row_; }
    [[nodiscard]] SHEAF_DEVICE int first_column() const { return column_; }
    static SHEAF_DEVICE constexpr int row_offset(int i) { return 16 * i; }
    static SHEAF_DEVICE constexpr int column_offset(int j) { return 8 * j; }

    // The thread's own i-th sum in its j-th column.
    [[nodiscard]] SHEAF_DEVICE Sum own_sum(int i, int j) const {
        return sums_[j / 2][i / 2][j % 2 * 2 + i % 2];
    }

    // The whole warp calls it. A thread holds two rows in each half of the 16, and trades one pair
    // with its neighbour.
    [[nodiscard]] SHEAF_DEVICE Vec<float> sum(int i, int j) const {
        const bool odd = (row_ & 8) != 0;
        Vec<float> result;
#pragma unroll
        for (int at = 0; at < 2; ++at) {
            const float upper = sums_[j / 2][2 * i][j % 2 * 2 + at],
                        lower = sums_[j / 2][2 * i + 1][j % 2 * 2 + at];
            const float traded = __shfl_xor_sync(~0U, odd ? upper : lower, 1);
            result.at[at] = odd ? traded : upper;
            result.at[2 + at] = odd ? lower : traded;
        }
        return result;
    }

protected:
    template <bool k_major>
    static SHEAF_DEVICE void load_a(Fragment &fragment, SmemCursor cursor, int k_index) {
#pragma unroll
        for (int i = 0; i < vectors; ++i)
            load_four<A, true, k_major>(fragment.a[i], cursor.a, 16 * i, k_index);
    }

    template <bool k_major>
    static SHEAF_DEVICE void load_b(Fragment &fragment, SmemCursor cursor, int k_index) {
#pragma unroll
        for (int j = 0; j < blocks; ++j)
            load_block<k_major>(fragment, j, cursor, k_index);
    }

    template <bool k_major>
    static SHEAF_DEVICE void load_block(Fragment &fragment, int j, SmemCursor cursor, int k_index) {
        load_four<B, false, k_major>(fragment.b[j], cursor.b, 16 * j, k_index);
    }

    Sum sums_[blocks][2 * vectors][4];

private:
    template <int count>
    static SHEAF_DEVICE void round_all(uint32_t (&words)[count][4]) {
#pragma unroll
        for (int i = 0; i < 4 * count; ++i)
            round_to_tf32<Shape>(words[i / 4][i % 4]);
    }

    // A fragment has 16 mn by mma_k elements, in four quarters. Those of A go along k first.
    template <bool of_a>
    static SHEAF_DEVICE constexpr int mn_of(int quarter) {
        return (of_a ? quarter / 2 : quarter % 2) * 8;
    }
    template <bool of_a>
    static SHEAF_DEVICE constexpr int k_of(int quarter) {
        return (of_a ? quarter % 2 : quarter / 2) * mma_k / 2;
    }

    // Only 16-bit matrices can be transposed as they are loaded.
    template <class Of, bool of_a>
    static SHEAF_DEVICE uint32_t first_place(bool k_major, int mn, int lane) {
        if (of_words && !k_major)
            return Of::place(false, mn + lane / 4, lane % 4);
        return Of::place(k_major, mn + mn_of<of_a>(lane / 8) + (k_major ? lane % 8 : 0),
                         k_of<of_a>(lane / 8) + (k_major ? 0 : lane % 8));
    }

    template <class Of, bool of_a, bool k_major>
    static SHEAF_DEVICE void load_four(uint32_t (&to)[4], uint32_t first, int mn, int k_index) {
        if constexpr (of_words && !k_major) {
#pragma unroll
            for (int quarter = 0; quarter < 4; ++quarter)
                load_shared(to[quarter], Of::moved(first, false, mn + mn_of<of_a>(quarter),
                                                   k_index + k_of<of_a>(quarter)));
        } else {
            load_matrices<!k_major>(to, Of::moved(first, k_major, mn, k_index));
        }
    }

    SmemCursor start_;
    int row_, column_;
};

} // namespace sheaf::cuda::gemm
