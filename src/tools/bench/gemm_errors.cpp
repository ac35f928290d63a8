// The largest error of a product relative to |A||B|, against FP64, in units of 2^-24.
#include "tools/bench/cublas_peer.hpp"
#include "tools/bench/gemm_operands.hpp"
#include "tools/bench/report.hpp"

namespace sheaf::bench {
namespace {

// The sides are large enough to repay a split, and then too small to.
constexpr std::array<GemmSizes, 12> error_shapes{{{8192, 8192, 16},
                                                  {8192, 8192, 64},
                                                  {4096, 4096, 256},
                                                  {1024, 1024, 1024},
                                                  {4096, 4096, 4096},
                                                  {512, 512, 16384},
                                                  {1024, 1024, 65536},
                                                  {1024, 1024, 262144},
                                                  {128, 128, 16},
                                                  {128, 128, 1024},
                                                  {128, 128, 16384},
                                                  {128, 128, 262144}}};

void add_errors(const std::string &name, const Routine &routine, GemmSizes sizes, Report &report) {
    const Queue queue = Queue::create(0);
    auto *const stream = static_cast<cudaStream_t>(queue.cuda_stream());
    const Peered cublas = cublas_on(stream);
    const Operands operands(routine, sizes), moduli(routines::d, sizes),
        exact(routine.parts == 2 ? routines::z : routines::d, sizes);
    const sheaf_gemm gemm = operands.gemm("NN");
    const auto error = [&] {
        return 0x1p24 * largest_error(reinterpret_cast<const float *>(operands.c.data()),
                                      reinterpret_cast<const double *>(exact.c.data()),
                                      reinterpret_cast<const double *>(moduli.c.data()),
                                      routine.parts, sizes.m * sizes.n, stream);
    };
    const bool split = routine.math == SHEAF_MATH_SPLIT;
    for (const auto &[kind, data] : std::span(kinds_of_data).first(split ? kinds_for_split : 2)) {
        operands.fill(data, stream, &exact, &moduli);
        cublas(exact.gemm("NN"));
        cublas(moduli.gemm("NN"));
        run(gemm, queue);
        Result result{name, kind, error(), {}, {}, {}, "2^-24"};
        cublas(gemm);
        result.peers.push_back({"cuBLAS", error()});
        if (split) {
            run(in_plain_mode(gemm), queue);
            result.peers.push_back({"plain", error()});
            if (result.ours != result.peers.back().value) // it did not run as the plain mode
                result.target = 2;
        }
        report.add(result);
    }
}

} // namespace

void run_gemm_errors(Report &report) {
    const auto measure = [&](const Routine &routine, GemmSizes sizes) {
        if (const std::string name = "error-" + sizes.name(routine); report.begin(name))
            add_errors(name, routine, sizes, report);
    };
    for (const Routine *routine : {&routines::split_s, &routines::split_c})
        for (const GemmSizes &sizes : error_shapes)
            measure(*routine, sizes);
    for (const Routine *routine : {&routines::tf32, &routines::fp16, &routines::bf16})
        measure(*routine, {4096, 4096, 4096});
}

} // namespace sheaf::bench
