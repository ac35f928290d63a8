// Makes the kernels of a precision from its tiles. Hopper's description lists them all.
#pragma once

#include "backend/cuda/gemm/common/fma_math.cuh"
#include "backend/cuda/gemm/common/kernels.hpp"
#include "backend/cuda/gemm/common/reduce.cuh"
#include "backend/cuda/gemm/direct/batched.cuh"
#include "backend/cuda/gemm/direct/kernel.cuh"
#include "backend/cuda/gemm/portable/kernel.cuh"
#include "backend/cuda/gemm/sm90/architecture.hpp"
#include "backend/cuda/gemm/sm90/mma_math.cuh"
#include "backend/cuda/gemm/sm90/pipeline.cuh"
#include "backend/cuda/gemm/sm90/tensor_math.cuh"

#include <utility>

namespace sheaf::cuda::gemm {

// A tile as the constants that device code may name.
template <Precision precision, Family of, size_t index>
class ShapeOf {
    static constexpr Tile tile = sm90_architecture.tiles(of, precision)[index];

public:
    using Real = std::conditional_t<real_bytes(precision) == sizeof(double), double, float>;
    using Stored =
        std::conditional_t<precision == Precision::h, Float16,
                           std::conditional_t<precision == Precision::b, Bfloat16, Real>>;
    static constexpr int parts = is_complex(precision) ? 2 : 1;
    static constexpr int element = sizeof(Real) * parts;
    static constexpr int panel_element = of == Family::mma ? sizeof(Stored) : element;
    static constexpr int rows = tile.rows, columns = tile.columns, k = tile.k;
    static constexpr int warp_rows = tile.warp_rows, warp_columns = tile.warp_columns;
    static constexpr int stages = tile.stages, producers = tile.producers, blocks = tile.blocks;
    static constexpr int unroll_k = tile.unroll_k;
    static constexpr int consumers =
        is_arranged(of) ? 0 : rows / warp_rows * (columns / warp_columns);
    static constexpr int most_direct_threads = gemm::most_direct_threads(tile);
    static constexpr int threads = (consumers + producers) * warp_threads;
    static constexpr Family family = of;
    static constexpr bool tensor_cores =
        of == Family::mma || (sizeof(Real) == sizeof(double) && of == Family::pipelined);
};

template <class Shape>
GemmKernel kernel_of() {
    const auto handle = [](auto *kernel) { return reinterpret_cast<const void *>(kernel); };
    if constexpr (Shape::family == Family::direct) {
        return {handle(&direct<Shape>), handle(&direct<Shape>), 0, 0};
    } else if constexpr (Shape::family == Family::batched) {
        return {handle(&batched<Shape>), handle(&batched<Shape>), 0, 0};
    } else if constexpr (Shape::family == Family::portable) {
        return {handle(&portable<Shape>), handle(&portable<Shape>), Shape::threads, 0};
    } else if constexpr (Shape::tensor_cores) {
        using Math = std::conditional_t<
            Shape::family == Family::mma, MmaMath<Shape>,
            std::conditional_t<Shape::parts == 1, RealTensorMath<Shape>, ComplexTensorMath<Shape>>>;
        const void *only = handle(&pipelined<Shape, Math>);
        return {only, only, Shape::threads, PanelRing<Shape>::bytes};
    } else {
        return {handle(&pipelined<Shape, FmaMath<Shape>>),
                handle(&pipelined<Shape, FmaMath<Shape, Shape::parts == 2>>), Shape::threads,
                PanelRing<Shape>::bytes};
    }
}

template <Precision precision, Family family, size_t... indices>
std::span<const GemmKernel> kernels_of(std::index_sequence<indices...> /*all*/) {
    static const std::array<GemmKernel, sizeof...(indices)> all{
        kernel_of<ShapeOf<precision, family, indices>>()...};
    return all;
}

template <Precision precision, Family family>
std::span<const GemmKernel> kernels_of() {
    constexpr size_t count = sm90_architecture.tiles(family, precision).size();
    return kernels_of<precision, family>(std::make_index_sequence<count>{});
}

template <Precision precision>
GemmKernels kernels() {
    using Shape = ShapeOf<precision, Family::portable, 0>;
    return {{kernels_of<precision, Family::portable>(), kernels_of<precision, Family::direct>(),
             kernels_of<precision, Family::batched>(), kernels_of<precision, Family::pipelined>(),
             kernels_of<precision, Family::mma>()},
            reinterpret_cast<const void *>(&reduce<typename Shape::Real, Shape::parts>)};
}

} // namespace sheaf::cuda::gemm
