// One operand's part of a stage: its layout in shared memory, and the copies that fill it.
#pragma once

#include "backend/cuda/gemm/common/ptx.cuh"

namespace sheaf::cuda::gemm {

constexpr int bank_bytes = 128; // one word of each

// For FMA kernels a panel is MN-major: one padded row for each k, so that a column is spread over
// the banks. The tensor cores can load along either axis, so their panel is K-major if the operand
// is, which lets it be copied in whole vectors. Their rows are swizzled instead of padded, since a
// copy to a row that is not aligned to the banks takes twice the requests.
template <class Shape, int mn_count>
struct Panel {
    static constexpr int k = Shape::k;
    static constexpr int element = Shape::panel_element;
    static constexpr bool may_use_registers = element < 4; // cp.async moves 4 bytes or more
    static constexpr bool may_be_k_major = Shape::tensor_cores;
    static constexpr int mn_major_pitch = mn_count * element + (may_be_k_major ? 0 : vector_bytes);
    static constexpr int k_major_pitch = k * element;
    static constexpr int bytes = k * mn_major_pitch;
    static_assert(!may_be_k_major || element <= 4 ||
                  (mn_major_pitch % bank_bytes == 0 && k_major_pitch % bank_bytes == 0));

    static SHEAF_DEVICE constexpr int mn_step(bool k_major) {
        return may_be_k_major && k_major ? k_major_pitch : element;
    }
    static SHEAF_DEVICE constexpr int k_step(bool k_major) {
        return may_be_k_major && k_major ? element : mn_major_pitch;
    }

    // An XOR swizzle avoids bank conflicts: over eight rows where ldmatrix reads, and else over
    // four.
    static SHEAF_DEVICE constexpr uint32_t swizzle(bool k_major, int row) {
        if (!may_be_k_major)
            return 0;
        if (element > 4 || (element == 4 && !k_major))
            return static_cast<uint32_t>((row & 1) << 6 | (row & 2) << 4);
        const int pitch = k_major ? k_major_pitch : mn_major_pitch;
        return static_cast<uint32_t>((row & 7) * (pitch < bank_bytes ? pitch : bank_bytes) /
                                     bank_bytes * vector_bytes);
    }

    static SHEAF_DEVICE uint32_t place(bool k_major, int mn, int k_index) {
        return static_cast<uint32_t>(mn * mn_step(k_major) + k_index * k_step(k_major)) ^
               swizzle(k_major, k_major ? mn : k_index);
    }

    // The address `mn` and `k_index` further on. Both leave the swizzle as it is, and share no
    // bit with the coordinates of `from`.
    static SHEAF_DEVICE uint32_t moved(uint32_t from, bool k_major, int mn, int k_index) {
        const auto offset =
            static_cast<uint32_t>(mn * mn_step(k_major) + k_index * k_step(k_major));
        return (from ^ offset % bank_bytes) + offset / bank_bytes * bank_bytes;
    }

    // The part of the operand that a stage holds. Elements beyond valid_mn or valid_k become zero.
    struct SourceView {
        const char *from;
        int valid_mn, valid_k = 0;

        SHEAF_DEVICE SourceView(const OperandView &operand, const WorkTile &work, int64_t first_mn,
                                int64_t mn_extent)
            : from(operand.data + work.matrix * operand.batch_stride +
                   first_mn * operand.mn_stride + work.first_k * operand.k_stride),
              valid_mn(static_cast<int>(lesser<int64_t>(mn_count, mn_extent - first_mn))) {}
    };

    static SHEAF_DEVICE void fill(uint32_t to, const OperandView &operand, const SourceView &window,
                                  int thread) {
        // Without this, each way's addresses are worked out before the loop, and spilled.
        if constexpr ((may_be_k_major && element <= 4) || Shape::producers == 0)
            asm volatile("" : "+r"(thread));
        if constexpr (may_use_registers) {
            if (operand.copy_width != CopyWidth::vector && operand.k_major)
                fill_through_registers<true>(to, operand, window, thread);
            else if (operand.copy_width != CopyWidth::vector)
                fill_through_registers<false>(to, operand, window, thread);
            else if (operand.k_major)
                fill_runs<true, vector_bytes>(to, operand.mn_stride, window, thread);
            else
                fill_runs<false, vector_bytes>(to, operand.k_stride, window, thread);
        } else if (operand.copy_width == CopyWidth::real)
            fill_strided(to, operand, window, thread);
        else if (operand.k_major)
            fill_dense<true>(to, operand, window, thread);
        else
            fill_dense<false>(to, operand, window, thread);
    }

    static constexpr int threads = Shape::loaders * warp_threads;

    // A run is the part of the window that is contiguous in memory. A thread takes several words of
    // each of its runs, since those cost no arithmetic on addresses.
    template <bool k_major, int word>
    struct Runs {
        static constexpr int count = k_major ? mn_count : k;
        static constexpr int bytes = (k_major ? k : mn_count) * element, words = bytes / word;
        static constexpr int run_step = k_major ? mn_step(true) : k_step(false);
        static constexpr int word_step = word / element * (k_major ? k_step(true) : mn_step(false));
        // A warp that transposes as it copies has no bank conflicts with at most 8 lanes to a run.
        static constexpr int most_lanes = k_major && !may_be_k_major ? 8 : warp_threads;
        static constexpr int lanes = words < most_lanes ? words : most_lanes;
        static constexpr int teams = threads / lanes;
        static_assert((count % teams == 0 || count < teams) && bytes % (lanes * word) == 0);

        SHEAF_DEVICE explicit Runs(int thread)
            : lane(static_cast<int>(static_cast<unsigned>(thread) % lanes)),
              team(static_cast<int>(static_cast<unsigned>(thread) / lanes)) {}

        [[nodiscard]] SHEAF_DEVICE bool idle() const { return count < teams && team >= count; }

        // Where the thread's first word comes from and goes to, from the corners.
        [[nodiscard]] SHEAF_DEVICE const char *source(const char *from, int64_t stride) const {
            return from + team * stride + lane * word;
        }
        [[nodiscard]] SHEAF_DEVICE uint32_t first_target() const {
            return static_cast<uint32_t>(team * run_step + lane * word_step) ^
                   swizzle(k_major, team);
        }
        static SHEAF_DEVICE uint32_t target(uint32_t first, int run, int at) {
            return (first ^ swizzle(k_major, run)) + run * run_step + at * word_step;
        }

        int lane, team;
    };

private:
    template <bool k_major>
    static SHEAF_DEVICE void fill_dense(uint32_t to, const OperandView &operand,
                                        const SourceView &window, int thread) {
        const int64_t stride = k_major ? operand.mn_stride : operand.k_stride;
        if constexpr (element < vector_bytes && (may_be_k_major || !k_major))
            if (operand.copy_width == CopyWidth::vector)
                return fill_runs<k_major, vector_bytes>(to, stride, window, thread);
        fill_runs<k_major, element>(to, stride, window, thread);
    }

    template <bool k_major, int word>
    static SHEAF_DEVICE void fill_runs(uint32_t to, int64_t stride, const SourceView &window,
                                       int thread) {
        using Mine = Runs<k_major, word>;
        constexpr int runs = Mine::count, teams = Mine::teams, lanes = Mine::lanes;
        const Mine mine(thread);
        if (mine.idle())
            return;
        const char *from = mine.source(window.from, stride);
        to += mine.first_target();
        if (window.valid_mn == mn_count && window.valid_k == k) {
#pragma unroll
            for (int run = 0; run < runs; run += teams, from += teams * stride)
#pragma unroll
                for (int at = 0; at < Mine::words; at += lanes)
                    copy_async<word>(Mine::target(to, run, at), from + at * word);
            return;
        }
        const int valid_runs = (k_major ? window.valid_mn : window.valid_k) - mine.team;
        const int valid_bytes =
            (k_major ? window.valid_k : window.valid_mn) * element - mine.lane * word;
#pragma unroll 2
        for (int run = 0; run < runs; run += teams, from += teams * stride) {
            const int left = run < valid_runs ? valid_bytes : 0;
#pragma unroll
            for (int at = 0; at < Mine::words; at += lanes)
                copy_async<word>(Mine::target(to, run, at), from + at * word,
                                 word == element ? (left > at * word ? word : 0)
                                                 : max(0, min(word, left - at * word)));
        }
    }

    // Any strides. A thread keeps its place within the runs, and has many loads in flight.
    template <bool k_major>
    static SHEAF_DEVICE void fill_through_registers(uint32_t to, const OperandView &operand,
                                                    const SourceView &window, int thread) {
        constexpr int length = k_major ? k : mn_count, runs = k_major ? mn_count : k;
        constexpr int teams = threads / length, together = runs / teams < 16 ? runs / teams : 16;
        constexpr int run_step = k_major ? k_major_pitch : mn_major_pitch;
        static_assert(threads % length == 0 && runs % (teams * together) == 0);
        const int at = static_cast<int>(static_cast<unsigned>(thread) % length);
        const int team = static_cast<int>(static_cast<unsigned>(thread) / length);
        const int64_t stride = k_major ? operand.mn_stride : operand.k_stride;
        const char *from =
            window.from + team * stride + at * (k_major ? operand.k_stride : operand.mn_stride);
        int left = at >= (k_major ? window.valid_k : window.valid_mn)
                       ? 0
                       : (k_major ? window.valid_mn : window.valid_k) - team;
        to += static_cast<uint32_t>(team * run_step + at * element) ^ swizzle(k_major, team);
#pragma unroll 1
        for (int first = 0; first < runs; first += teams * together) {
            uint16_t held[together];
#pragma unroll
            for (int i = 0; i < together; ++i, from += teams * stride)
                held[i] = load_or_zero(from, i * teams < left);
#pragma unroll
            for (int i = 0; i < together; ++i)
                store_shared((to ^ swizzle(k_major, i * teams)) + i * teams * run_step, held[i]);
            to += teams * together * run_step;
            left -= teams * together;
        }
    }

    // Any strides, and complex numbers that are aligned only as their parts are.
    static SHEAF_DEVICE void fill_strided(uint32_t to, const OperandView &operand,
                                          const SourceView &window, int thread) {
        constexpr int real = sizeof(typename Shape::Real);
#pragma unroll 1
        for (auto index = static_cast<unsigned>(thread); index < mn_count * k; index += threads) {
            const auto mn = static_cast<int>(operand.k_major ? index / k : index % mn_count);
            const auto k_index = static_cast<int>(operand.k_major ? index % k : index / mn_count);
            const char *from = window.from + mn * operand.mn_stride + k_index * operand.k_stride;
            const bool valid = mn < window.valid_mn && k_index < window.valid_k;
#pragma unroll
            for (int part = 0; part < element; part += real)
                copy_async<real>(to + place(operand.k_major, mn, k_index) + part, from + part,
                                 valid ? real : 0);
        }
    }
};

SHEAF_DEVICE unsigned char *stage_memory() {
    alignas(bank_bytes) extern __shared__ unsigned char stages[];
    return stages;
}

// A lane's place in the two panels of a stage.
struct SmemCursor {
    uint32_t a, b;
};

// The corner of a consumer thread's warp within the tile.
template <class Shape>
SHEAF_DEVICE int warp_row(int thread) {
    return thread / warp_threads % (Shape::rows / Shape::warp_rows) * Shape::warp_rows;
}

template <class Shape>
SHEAF_DEVICE int warp_column(int thread) {
    return thread / warp_threads / (Shape::rows / Shape::warp_rows) * Shape::warp_columns;
}

} // namespace sheaf::cuda::gemm
