// The kernel for thin, shallow and small products, which use each element only a few times. A
// thread reads its operands straight from memory, through the cache. Several threads may share the
// k of an element of C, and a block may take several matrices of a batch.
#pragma once

#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/direct/number.cuh"

namespace sheaf::cuda::gemm {

template <class Shape>
class DirectBlock {
    using Real = typename Shape::Real;
    using Sum = Number<Real, Shape::parts>;
    using Operand = Number<typename Shape::Stored, Shape::parts>;
    static constexpr int rows = Shape::rows, columns = Shape::columns, count = rows * columns;
    static constexpr int together = count < 4 ? count : 4; // elements of C in flight

    struct Place {
        char *address;
        bool inside; // C
    };

public:
    SHEAF_DEVICE DirectBlock(const Params<Real> &params, const DirectParams &direct)
        : params_(params), direct_(direct), target_(gridDim.y > 1 ? params.partials : params.c) {
        // As the scheduler does, for one band in which either all tiles are split or none.
        uint32_t tile = blockIdx.x;
        work_.row = int64_t{take(params.scheduler.band_rows, tile)} * direct.tile_rows;
        work_.column = int64_t{take(direct.tiles_across, tile)} * direct.tile_columns;
        work_.matrix = int64_t{tile} * direct.matrices;
        work_.partial =
            gridDim.y > 1 ? static_cast<int32_t>(blockIdx.y * gridDim.x + blockIdx.x) : -1;
        work_.first_k = static_cast<int32_t>(blockIdx.y) * direct.split_k_size;
        work_.k = lesser(direct.split_k_size, params.scheduler.k - work_.first_k);
        corner_ = work_.partial < 0 ? corner(target_, work_)
                                    : target_.data + work_.partial * target_.batch_stride;
        rows_ = static_cast<uint32_t>(
            lesser<int64_t>(direct.m.divisor * rows, params.scheduler.m - work_.row));
        columns_ = static_cast<uint32_t>(
            lesser<int64_t>(direct.n.divisor * columns, params.scheduler.n - work_.column));
        matrices_ =
            static_cast<uint32_t>(lesser<int64_t>(direct.matrices, direct.batch - work_.matrix));

        matrix_ = threadIdx.x;
        if (direct.k_first)
            slice_ = take(direct.k, matrix_);
        row_ = take(direct.m, matrix_);
        column_ = take(direct.n, matrix_);
        if (!direct.k_first)
            slice_ = take(direct.k, matrix_);
    }

    // The update of C would otherwise wait for the memory again.
    SHEAF_DEVICE void prefetch() const {
        if (const Place own = element(row_, column_, matrix_);
            count == 1 && !target_.beta.is_zero && slice_ == 0 && own.inside)
            prefetch_to_l2(own.address);
    }

    // A thread's rows and columns lie as far apart as there are threads. Past the edge it repeats
    // the last one.
    SHEAF_DEVICE void multiply(Sum (&sums)[count]) const {
        if (matrix_ >= matrices_ || row_ >= rows_ || column_ >= columns_)
            return;
        const char *a[rows], *b[columns];
        locate(a, params_.a, work_.row, row_, direct_.m.divisor, rows_);
        locate(b, params_.b, work_.column, column_, direct_.n.divisor, columns_);
        const auto a_step = static_cast<int32_t>(params_.a.k_stride),
                   b_step = static_cast<int32_t>(params_.b.k_stride);
        const auto slices = static_cast<int32_t>(direct_.k.divisor);
        // All loads of a round are in flight together. Past the end of k they repeat the first.
        const auto round = [&]<int steps>(int32_t first) SHEAF_INLINED {
            Operand of_a[steps][rows], of_b[steps][columns];
#pragma unroll
            for (int step = 0; step < steps; ++step) {
                const int32_t k_index =
                    first + step * slices < work_.k ? first + step * slices : first;
                fetch(of_a[step], a, int64_t{k_index} * a_step);
                fetch(of_b[step], b, int64_t{k_index} * b_step);
            }
#pragma unroll
            for (int step = 0; step < steps; ++step)
#pragma unroll
                for (int at = 0; at < count; ++at) {
                    Sum sum = sums[at];
                    add_product(sum, widened<Real>(of_a[step][at % rows], sign_of_a(params_)),
                                widened<Real>(of_b[step][at / rows], 0));
                    if (step == 0 || first + step * slices < work_.k)
                        sums[at] = sum;
                }
        };
        auto first = static_cast<int32_t>(slice_);
#pragma unroll 1
        for (; first + slices < work_.k; first += Shape::unroll_k * slices)
            round.template operator()<Shape::unroll_k>(first);
        if (first < work_.k)
            round.template operator()<1>(first);
#pragma unroll
        for (Sum &sum : sums)
            sum = widened<Real>(sum, sign_of_sums(params_));
    }

    SHEAF_DEVICE void write_own(const Sum (&sums)[count]) const {
        constexpr int group = count < 8 ? count : 8;
        const Place own = element(row_, column_, matrix_);
        if (!own.inside)
            return;
        const int64_t row_step = direct_.m.divisor * target_.row_stride,
                      column_step = direct_.n.divisor * target_.column_stride;
#pragma unroll
        for (int first = 0; first < count; first += group) {
            Place places[group];
#pragma unroll
            for (int at = 0; at < group; ++at) {
                const uint32_t i = (first + at) % rows, j = (first + at) / rows;
                places[at] = {own.address + j * column_step + i * row_step,
                              row_ + i * direct_.m.divisor < rows_ &&
                                  column_ + j * direct_.n.divisor < columns_};
            }
            update<group>(places, sums + first);
        }
    }

    // Shared memory holds the block's elements in the order of C, once for each slice of k.
    SHEAF_DEVICE void stage(const Sum (&sums)[count], Sum *shared) const {
        if (matrix_ >= direct_.matrices)
            return;
        const uint32_t line = direct_.line.divisor;
        const uint32_t row_step = direct_.row_major ? line : 1,
                       column_step = direct_.row_major ? 1 : line;
        shared += slice_ * (elements() | 1) + matrix_ * line * direct_.lines.divisor +
                  row_ * row_step + column_ * column_step;
#pragma unroll
        for (int at = 0; at < count; ++at)
            shared[at % rows * direct_.m.divisor * row_step +
                   at / rows * direct_.n.divisor * column_step] = sums[at];
    }

    SHEAF_DEVICE void write_staged(const Sum *shared) const {
        const uint32_t sharers = 1U << direct_.sharer_bits, share = threadIdx.x & (sharers - 1);
        const uint32_t step = blockDim.x >> direct_.sharer_bits, all = elements();
#pragma unroll 1
        for (uint32_t done = 0; done < all; done += together * step) {
            Sum sums[together] = {};
            Place places[together];
            const uint32_t first = done + (threadIdx.x >> direct_.sharer_bits);
#pragma unroll 1
            for (uint32_t slice = share; slice < direct_.k.divisor; slice += sharers)
#pragma unroll
                for (int at = 0; at < together; ++at)
                    if (first + at * step < all) {
                        const Sum term = shared[slice * (all | 1) + first + at * step];
#pragma unroll
                        for (int part = 0; part < Shape::parts; ++part)
                            sums[at].at[part] += term.at[part];
                    }
#pragma unroll 1
            for (uint32_t apart = sharers / 2; apart > 0; apart /= 2)
#pragma unroll
                for (Sum &sum : sums)
#pragma unroll
                    for (Real &part : sum.at)
                        part += __shfl_xor_sync(~0U, part, static_cast<int>(apart));
#pragma unroll
            for (int at = 0; at < together; ++at) {
                uint32_t matrix = first + at * step;
                const uint32_t along = take(direct_.line, matrix),
                               across = take(direct_.lines, matrix);
                places[at] = element(direct_.row_major ? across : along,
                                     direct_.row_major ? along : across, matrix);
                places[at].inside &= share == 0;
            }
            update<together>(places, sums);
        }
    }

private:
    [[nodiscard]] SHEAF_DEVICE uint32_t elements() const {
        return direct_.line.divisor * direct_.lines.divisor * direct_.matrices;
    }

    [[nodiscard]] SHEAF_DEVICE Place element(uint32_t row, uint32_t column, uint32_t matrix) const {
        return {corner_ + row * target_.row_stride + column * target_.column_stride +
                    matrix * target_.batch_stride,
                row < rows_ && column < columns_ && matrix < matrices_};
    }

    template <int n>
    SHEAF_DEVICE void locate(const char *(&lines)[n], const OperandView &operand, int64_t corner,
                             uint32_t first, uint32_t step, uint32_t end) const {
        const char *const from = operand.data + (work_.matrix + matrix_) * operand.batch_stride +
                                 corner * operand.mn_stride + work_.first_k * operand.k_stride;
#pragma unroll
        for (int i = 0; i < n; ++i)
            lines[i] = from + lesser(first + i * step, end - 1) * operand.mn_stride;
    }

    template <int n>
    SHEAF_DEVICE static void fetch(Operand (&to)[n], const char *const (&lines)[n],
                                   int64_t offset) {
#pragma unroll
        for (int i = 0; i < n; ++i)
            to[i] = load_bits<Operand>(lines[i] + offset);
    }

    // All are read first, so that their latencies overlap.
    template <int n>
    SHEAF_DEVICE void update(const Place (&places)[n], const Sum *sums) const {
        Sum results[n] = {};
#pragma unroll
        for (int at = 0; at < n; ++at)
            add_scaled(results[at], target_.alpha, sums[at]);
        if (!target_.beta.is_zero) {
            Sum old[n] = {};
#pragma unroll
            for (int at = 0; at < n; ++at)
                if (places[at].inside)
                    old[at] = load_bits<Sum>(places[at].address);
#pragma unroll
            for (int at = 0; at < n; ++at)
                add_scaled(results[at], target_.beta, old[at]);
        }
#pragma unroll
        for (int at = 0; at < n; ++at)
            store_bits(places[at].address, results[at], places[at].inside);
    }

    const Params<Real> &params_;
    const DirectParams &direct_;
    WorkTile work_;
    const OutputView<Real> &target_;
    char *corner_;
    uint32_t rows_, columns_, matrices_;         // of the block, within C
    uint32_t row_, column_, slice_ = 0, matrix_; // of the thread
};

template <class Shape>
__global__ void __launch_bounds__(Shape::most_direct_threads, Shape::blocks)
    direct(const __grid_constant__ Params<typename Shape::Real> params,
           const __grid_constant__ DirectParams arranged) {
    using Sum = Number<typename Shape::Real, Shape::parts>;
    alignas(vector_bytes) extern __shared__ unsigned char staged_sums[];
    const DirectBlock<Shape> block(params, arranged);
    await_earlier_kernel();
    if (params.predicate.skips())
        return;
    block.prefetch();
    Sum sums[Shape::rows * Shape::columns] = {};
    block.multiply(sums);
    if (arranged.k.divisor == 1)
        return block.write_own(sums);
    block.stage(sums, reinterpret_cast<Sum *>(staged_sums));
    __syncthreads(); // an element is written by another thread than those that summed it
    block.write_staged(reinterpret_cast<const Sum *>(staged_sums));
}

} // namespace sheaf::cuda::gemm
