#include "backend/cuda/gemm/sm80/launch.hpp"

#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/sm80/converted.hpp"

namespace sheaf::cuda::gemm::sm80 {

void load_kernels(const Architecture &architecture) {
    for (const mixed::Format format : {mixed::Format::tf32, mixed::Format::split})
        for (const GemmKernel &kernel : converted_kernels(format))
            load_kernel(kernel.plain, architecture, kernel.shared_bytes);
}

void start_main_loop(const GemmLaunch &launch, mixed::Format format,
                     const std::array<mixed::Operand, 2> &operands, const Params<float> &common,
                     const HardwareInfo &hardware, cudaStream_t stream) {
    const Precision input = launch.product.input_precision;
    const bool halves = real_bytes(input) == 2;
    const auto &[a, b] = operands;
    Params<float> params = common;
    params.a = view_of(a.matrix, halves ? input : Precision::s);
    params.b = view_of(b.matrix, halves ? input : Precision::s);
    ConvertedParams converted{a.maxima, b.maxima, is_complex(input) ? 1 : 0};
    const GemmKernel &kernel = (halves ? kernels_for(*hardware.architecture, input)
                                             .of_family[static_cast<size_t>(Family::mma)]
                                       : converted_kernels(format))[launch.config.tile];
    std::array<void *, 2> arguments{&params, &converted};
    launch_kernel(kernel.plain, params.scheduler.work_tiles, static_cast<unsigned>(kernel.threads),
                  static_cast<size_t>(kernel.shared_bytes), arguments.data(), hardware, stream);
}

} // namespace sheaf::cuda::gemm::sm80
