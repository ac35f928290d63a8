#include "backend/cuda/gemm/sm90/wgmma/launch.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/launch.hpp"

namespace sheaf::cuda::gemm::wgmma {
namespace {

// `runs` has dense columns. TMA rounds floats that are declared as TF32, whereas the tensor cores
// would truncate them.
CUtensorMap tensor_map_of(const Matrix &runs, Format format) {
    const auto number = [](int64_t value) { return static_cast<cuuint64_t>(value); };
    const auto stride = [&](const Extent &extent) {
        return number(extent.count > 1 && extent.stride != 0 ? extent.stride : swizzle_bytes);
    };
    const std::array counts{number(runs.rows.count), number(runs.columns.count),
                            number(runs.batch.stride == 0 ? 1 : runs.batch.count)};
    const std::array strides{stride(runs.columns), stride(runs.batch)};
    const std::array<cuuint32_t, 3> tma_box{
        static_cast<cuuint32_t>(swizzle_bytes / number_bytes(format)), tma_box_mn, 1},
        every{1, 1, 1};
    CUtensorMap map;
    check(driver().encode_tensor_map(&map,
                                     format == Format::tf32      ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                     : number_bytes(format) == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                                 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                     counts.size(), runs.data, counts.data(), strides.data(),
                                     tma_box.data(), every.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                     CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                     CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "cuTensorMapEncodeTiled");
    return map;
}

} // namespace

TmaOperand for_tma(const mixed::Operand &operand, Format format) {
    const Matrix &matrix = operand.matrix;
    return {tensor_map_of(operand.k_major ? matrix.transposed() : matrix, format), operand.maxima,
            operand.k_major, matrix.batch.stride != 0};
}

void launch_clusters(const void *kernel, const GemmLaunch &launch, void **arguments,
                     const HardwareInfo &hardware, cudaStream_t stream) {
    const auto cluster = static_cast<unsigned>(launch.tile().cluster);
    const unsigned resident = std::max(static_cast<unsigned>(hardware.sm_count) / cluster, 1U);
    cudaLaunchAttribute clustered{};
    clustered.id = cudaLaunchAttributeClusterDimension;
    clustered.val.clusterDim = {cluster, 1, 1};
    const cudaLaunchConfig_t grid{std::min(scheduler_of(launch).work_tiles, resident) * cluster,
                                  main_threads,
                                  main_shared_bytes,
                                  stream,
                                  &clustered,
                                  1};
    check(cudaLaunchKernelExC(&grid, kernel, arguments), "cudaLaunchKernelExC");
}

void load_kernels(const Architecture &architecture) {
    for (const Format format : {Format::float16, Format::bfloat16, Format::tf32, Format::split})
        for (size_t tile = 0; tile < tiles_of(format, Precision::s).size(); ++tile)
            load_kernel(main_kernel(format, tile), architecture, main_shared_bytes);
}

void start_main_loop(const GemmLaunch &launch, mixed::Format format,
                     const std::array<mixed::Operand, 2> &operands, const Params<float> &common,
                     const HardwareInfo &hardware, cudaStream_t stream) {
    MainLoopParams params{for_tma(operands[0], format), for_tma(operands[1], format), common,
                          is_complex(launch.product.precision) ? 1 : 0};
    std::array<void *, 1> arguments{&params};
    launch_clusters(main_kernel(format, launch.config.tile), launch, arguments.data(), hardware,
                    stream);
}

} // namespace sheaf::cuda::gemm::wgmma
