// Makes the kernels of a precision from its tiles.
#pragma once

#include "backend/cuda/gemm/common/fma_math.cuh"
#include "backend/cuda/gemm/common/kernels.hpp"
#include "backend/cuda/gemm/common/mma_math.cuh"
#include "backend/cuda/gemm/common/reduce.cuh"
#include "backend/cuda/gemm/common/shape.cuh"
#include "backend/cuda/gemm/common/tensor_math.cuh"
#include "backend/cuda/gemm/direct/batched.cuh"
#include "backend/cuda/gemm/direct/kernel.cuh"
#include "backend/cuda/gemm/portable/kernel.cuh"
#include "backend/cuda/gemm/sm80/architecture.hpp"
#include "backend/cuda/gemm/sm80/multistage.cuh"
#include "backend/cuda/gemm/sm90/architecture.hpp"
#include "backend/cuda/gemm/sm90/pipeline.cuh"

#include <tuple>
#include <utility>

namespace sheaf::cuda::gemm {

// Hopper's description also lists the tiles that all chips share.
constexpr std::span<const Tile> listed_tiles(Generation generation, Family family,
                                             Precision precision) {
    return (generation == Generation::sm80 ? sm80_architecture : sm90_architecture)
        .tiles(family, precision);
}

template <Generation generation, Precision precision, Family family, size_t index>
struct ListedTile {
    static constexpr Tile tile = listed_tiles(generation, family, precision)[index];
};

template <Precision precision>
using RealOf = std::tuple_element_t<static_cast<size_t>(precision),
                                    std::tuple<float, double, float, double, Float16, Bfloat16>>;

template <Generation generation, Precision precision, Family family, size_t index>
using ListedShape = ShapeOf<ListedTile<generation, precision, family, index>, RealOf<precision>,
                            is_complex(precision)>;

template <class Shape, class Math, class ForOneConjugated = Math>
GemmKernel pipelined_kernel_of() {
    if constexpr (Shape::producers > 0)
        return {handle(&pipelined<Shape, Math>), handle(&pipelined<Shape, ForOneConjugated>),
                Shape::threads, PanelRing<Shape>::bytes};
    else
        return {handle(&multistage<Shape, Math>), handle(&multistage<Shape, ForOneConjugated>),
                Shape::threads, multistage_bytes<Shape>};
}

template <class Shape>
GemmKernel kernel_of() {
    if constexpr (Shape::family == Family::direct)
        return {handle(&direct<Shape>), handle(&direct<Shape>), 0, 0};
    else if constexpr (Shape::family == Family::batched)
        return {handle(&batched<Shape>), handle(&batched<Shape>), 0, 0};
    else if constexpr (Shape::family == Family::portable)
        return {handle(&portable<Shape>), handle(&portable<Shape>), Shape::threads, 0};
    else if constexpr (Shape::family == Family::mma)
        return pipelined_kernel_of<Shape, MmaMath<Shape>>();
    else if constexpr (!Shape::tensor_cores)
        return pipelined_kernel_of<Shape, FmaMath<Shape>, FmaMath<Shape, Shape::parts == 2>>();
    else if constexpr (Shape::parts == 1)
        return pipelined_kernel_of<Shape, RealTensorMath<Shape>>();
    else
        return pipelined_kernel_of<Shape, ComplexTensorMath<Shape>>();
}

template <Generation generation, Precision precision, Family family, size_t... indices>
std::span<const GemmKernel> kernels_of(std::index_sequence<indices...> /*all*/) {
    static const std::array<GemmKernel, sizeof...(indices)> all{
        kernel_of<ListedShape<generation, precision, family, indices>>()...};
    return all;
}

template <Generation generation, Precision precision, Family family>
std::span<const GemmKernel> kernels_of() {
    constexpr size_t count = listed_tiles(generation, family, precision).size();
    return kernels_of<generation, precision, family>(std::make_index_sequence<count>{});
}

template <Precision precision>
GemmKernels kernels() {
    constexpr Generation sm90 = Generation::sm90;
    using Shape = ListedShape<sm90, precision, Family::portable, 0>;
    return {{kernels_of<sm90, precision, Family::portable>(),
             kernels_of<sm90, precision, Family::direct>(),
             kernels_of<sm90, precision, Family::batched>(),
             kernels_of<sm90, precision, Family::pipelined>(),
             kernels_of<sm90, precision, Family::mma>()},
            handle(&reduce<typename Shape::Real, Shape::parts>)};
}

template <Precision precision>
std::span<const GemmKernel> sm80_kernels(Family family) {
    return family == Family::mma ? kernels_of<Generation::sm80, precision, Family::mma>()
                                 : kernels_of<Generation::sm80, precision, Family::pipelined>();
}

} // namespace sheaf::cuda::gemm
