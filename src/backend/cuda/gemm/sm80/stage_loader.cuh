// Copies the stages of a work tile to shared memory, for a kernel in which the warps that copy also
// multiply.
#pragma once

#include "backend/cuda/gemm/common/panel.cuh"

namespace sheaf::cuda::gemm {

// Copies any stage, all at once.
template <class Shape>
struct StageLoader {
    using A = Panel<Shape, Shape::rows>;
    using B = Panel<Shape, Shape::columns>;
    static constexpr int stage_bytes = A::bytes + B::bytes;

    SHEAF_DEVICE StageLoader(const OperandView &of_a, const OperandView &of_b, const WorkTile &work,
                             int64_t m, int64_t n)
        : a(of_a), b(of_b), a_window(a, work, work.row, m), b_window(b, work, work.column, n),
          k(work.k) {}

    // The stages up to this k need no checks, and lie in aligned vectors.
    [[nodiscard]] SHEAF_DEVICE int whole_k() const {
        const bool whole = a.copy_width == CopyWidth::vector && b.copy_width == CopyWidth::vector &&
                           a_window.valid_mn == Shape::rows && b_window.valid_mn == Shape::columns;
        return whole ? k / Shape::k * Shape::k : 0;
    }

    // Beyond the last stage it does nothing.
    SHEAF_DEVICE void fill(uint32_t stage, int k_index, int thread) const {
        asm volatile("" : "+r"(k_index)); // or its products are kept in registers all along
        if (k_index >= k)
            return;
        const auto moved = [&](auto window, const OperandView &operand) {
            window.from += k_index * operand.k_stride;
            window.valid_k = min(k - k_index, Shape::k);
            return window;
        };
        A::fill(stage, a, moved(a_window, a), thread);
        B::fill(stage + A::bytes, b, moved(b_window, b), thread);
    }

    OperandView a, b;
    typename A::SourceView a_window;
    typename B::SourceView b_window;
    int k;
};

// Copies one whole panel after another, a word at a time and without a branch, so that the copies
// mix with arithmetic. Each address keeps its registers, and moves on just before its next use: a
// copy reads them late, and a write to them would wait for that. A kernel that has no registers
// to spare keeps `one_address`, and finds the others from it.
template <class Of, bool k_major, bool one_address>
class PanelCopier {
    static constexpr int word = k_major && !Of::may_be_k_major ? Of::element : vector_bytes;
    using Runs = typename Of::template Runs<k_major, word>;
    static constexpr int runs = (Runs::count + Runs::teams - 1) / Runs::teams;
    static constexpr int in_a_run = Runs::words / Runs::lanes;

public:
    static constexpr int copies = runs * in_a_run;

    // The arguments describe the panel before the first to be copied. It lies at `offset` in its
    // stage.
    SHEAF_DEVICE PanelCopier(const OperandView &operand, const char *from, uint32_t stage,
                             uint32_t offset, int thread)
        : step_(Of::k * operand.k_stride),
          between_runs_(Runs::teams * (k_major ? operand.mn_stride : operand.k_stride)),
          in_stage_(offset + Runs(thread).first_target()), to_(stage + in_stage_),
          idle_(Runs(thread).idle()) {
        const int64_t stride = k_major ? operand.mn_stride : operand.k_stride;
#pragma unroll
        for (int run = 0; run < runs; ++run)
            from_[run] = Runs(thread).source(from, stride) + run * Runs::teams * stride;
    }

    // Call it for every index in turn. The panel goes to `stage`, and the one before went to
    // `filled`.
    template <int index>
    SHEAF_DEVICE void copy(bool wanted, uint32_t stage, uint32_t filled) {
        constexpr int run = index / in_a_run, at = index % in_a_run * Runs::lanes;
        if constexpr (index == 0 && one_address)
            to_ = stage + in_stage_;
        else if constexpr (index == 0)
            asm volatile("add.u32 %0, %0, %1;" : "+r"(to_) : "r"(stage - filled));
        if constexpr (at == 0 && run > 0 && one_address)
            asm volatile("add.s64 %0, %1, %2;"
                         : "=l"(from_[run])
                         : "l"(from_[run - 1]), "l"(between_runs_));
        else if constexpr (at == 0)
            asm volatile("add.s64 %0, %0, %1;" : "+l"(from_[run]) : "l"(step_));
        copy_async_if<word>(wanted && !idle_, Runs::target(to_, run * Runs::teams, at),
                            from_[run] + at * word);
    }

private:
    const char *from_[runs];
    int64_t step_, between_runs_;
    uint32_t in_stage_, to_;
    bool idle_;
};

} // namespace sheaf::cuda::gemm
