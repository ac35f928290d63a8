// The multistage kernel for floats that a conversion pass has rounded to TF32, or split.
#include "backend/cuda/gemm/common/shape.cuh"
#include "backend/cuda/gemm/sm80/converted.hpp"
#include "backend/cuda/gemm/sm80/multistage.cuh"
#include "backend/cuda/gemm/sm80/split_math.cuh"

namespace sheaf::cuda::gemm::sm80 {

using mixed::Format;

template <Format format, size_t index, Precision precision>
struct ConvertedTile {
    static constexpr Tile tile = tiles_of(format, precision)[index];
};

// Only the epilogue sees complex numbers.
template <Format format, size_t index, Precision precision>
using ConvertedShape =
    ShapeOf<ConvertedTile<format, index, precision>,
            std::conditional_t<format == Format::split, SplitFloat, Tf32>, is_complex(precision)>;

namespace {

// Shows two rows of real sums as one row of complex ones.
template <class Math>
struct ComplexSums {
    static constexpr int vectors = Math::vectors, columns = Math::columns;
    static constexpr int row_lanes = Math::row_lanes, column_spacing = Math::column_spacing;

    [[nodiscard]] SHEAF_DEVICE int first_row() const { return math.first_row() / 2; }
    [[nodiscard]] SHEAF_DEVICE int first_column() const { return math.first_column(); }
    static SHEAF_DEVICE constexpr int row_offset(int i) { return Math::row_offset(i) / 2; }
    static SHEAF_DEVICE constexpr int column_offset(int j) { return Math::column_offset(j); }
    [[nodiscard]] SHEAF_DEVICE Vec<float> sum(int i, int j) const { return math.sum(i, j); }

    const Math &math;
};

template <class Shape, class Complex>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    converted([[maybe_unused]] const __grid_constant__ Params<float> params,
              [[maybe_unused]] const __grid_constant__ ConvertedParams copies) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    __trap(); // see architecture_for
#else
    constexpr bool is_split = std::is_same_v<typename Shape::Stored, SplitFloat>;
    using Math =
        std::conditional_t<is_split, SplitMath<Shape>, DoubleBuffered<Shape, MmaMath<Shape>>>;
    if (params.predicate.skips())
        return;
    const auto thread = static_cast<int>(threadIdx.x);
    const int shift = copies.complex_shift;
    const TileScheduler &scheduler = params.scheduler;
    uint32_t index = blockIdx.x;
    WorkTile work = scheduler.work_tile(index, Shape::rows >> shift, Shape::columns);
    // The copies are padded with zeros to whole stages.
    const WorkTile of_reals{work.row << shift,
                            work.column,
                            work.matrix,
                            work.first_k << shift,
                            ((work.k << shift) + Shape::k - 1) / Shape::k * Shape::k,
                            work.partial};
    const auto as_constants = [](const OperandView &copy) {
        return OperandView{
            copy.data, copy.mn_stride, Shape::panel_element, copy.batch_stride, CopyWidth::vector,
            true,      false};
    };
    const StageLoader<Shape> loader(as_constants(params.a), as_constants(params.b), of_reals,
                                    scheduler.m << shift, scheduler.n);
    const uint32_t first_stage = shared_address(stage_memory());
    fill_first_stages(loader, first_stage, thread);
    Math math(loader.a, loader.b, thread);
    math.clear();
    multiply_stages<Shape, true, true>(math, loader, first_stage, thread);
    multiply_last_step(math);
    asm volatile("" : "+r"(index)); // or the work tile is kept in registers all along
    work = scheduler.work_tile(index, Shape::rows >> shift, Shape::columns);
    if constexpr (is_split)
        math.finish(copies.a.values + work.matrix * copies.a.batch_stride + work.row,
                    copies.b.values + work.matrix * copies.b.batch_stride + work.column, shift,
                    thread);
    if (shift == 0)
        write_work_tile<Shape>(math, params, work, thread);
    else
        write_work_tile<Complex>(ComplexSums<Math>{math}, params, work, thread);
#endif
}

template <Format format, size_t index>
GemmKernel kernel_of() {
    using Shape = ConvertedShape<format, index, Precision::s>;
    const auto *only = handle(&converted<Shape, ConvertedShape<format, index, Precision::c>>);
    return {only, only, Shape::threads, multistage_bytes<Shape>};
}

template <Format format, size_t... indices>
std::span<const GemmKernel> kernels_of(std::index_sequence<indices...> /*all*/) {
    static const std::array all{kernel_of<format, indices>()...};
    return all;
}

} // namespace

std::span<const GemmKernel> converted_kernels(Format format) {
    return format == Format::split
               ? kernels_of<Format::split>(std::make_index_sequence<sm80_split.size()>{})
               : kernels_of<Format::tf32>(std::make_index_sequence<sm80_rounded.size()>{});
}

} // namespace sheaf::cuda::gemm::sm80
