#include "tools/bench/cublas_peer.hpp"

#include <cublasXt.h>
#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace sheaf::bench {
namespace {

void *find(const char *name) {
    static void *const library =
        dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_LAZY);
    void *function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw std::runtime_error(std::string("the gemm suite cannot run: ") + dlerror());
    return function;
}

// Each call finds its function once, so that the search stays out of the times.
#define CUBLAS(name, ...) CUBLAS_AS(decltype(&(name)), name, __VA_ARGS__)
#define CUBLAS_AS(Type, name, ...)                                                                 \
    [&] {                                                                                          \
        static const auto function = reinterpret_cast<Type>(find(#name));                          \
        if (const cublasStatus_t status = function(__VA_ARGS__); status != CUBLAS_STATUS_SUCCESS)  \
            throw std::runtime_error(#name " failed with status " + std::to_string(status));       \
    }()

struct Operand {
    cublasOperation_t operation;
    int leading;

    // A leading dimension of 1 makes both strides equal, so the rows must decide.
    Operand(const sheaf_strides &strides, int64_t rows, int conjugate = 0)
        : operation(conjugate != 0                               ? CUBLAS_OP_C
                    : strides.row == 1 && strides.column >= rows ? CUBLAS_OP_N
                                                                 : CUBLAS_OP_T),
          leading(static_cast<int>(operation == CUBLAS_OP_N ? strides.column : strides.row)) {}
};

template <class T>
void multiply(cublasHandle_t handle, const sheaf_gemm &gemm) {
    const Operand of_a(gemm.a_strides, gemm.m, gemm.conjugate_a),
        of_b(gemm.b_strides, gemm.k, gemm.conjugate_b), of_c(gemm.c_strides, gemm.m);
    const auto m = static_cast<int>(gemm.m), n = static_cast<int>(gemm.n),
               k = static_cast<int>(gemm.k);
    const auto *alpha = static_cast<const T *>(gemm.alpha),
               *beta = static_cast<const T *>(gemm.beta);
    const auto *a = static_cast<const T *>(gemm.a), *b = static_cast<const T *>(gemm.b);
    auto *c = static_cast<T *>(gemm.c);
#define CUBLAS_GEMM(single, batched)                                                               \
    gemm.batch_count == 1                                                                          \
        ? CUBLAS(single, handle, of_a.operation, of_b.operation, m, n, k, alpha, a, of_a.leading,  \
                 b, of_b.leading, beta, c, of_c.leading)                                           \
        : CUBLAS(batched, handle, of_a.operation, of_b.operation, m, n, k, alpha, a, of_a.leading, \
                 gemm.a_strides.batch, b, of_b.leading, gemm.b_strides.batch, beta, c,             \
                 of_c.leading, gemm.c_strides.batch, static_cast<int>(gemm.batch_count))
    if constexpr (std::is_same_v<T, float>)
        CUBLAS_GEMM(cublasSgemm_v2, cublasSgemmStridedBatched);
    else if constexpr (std::is_same_v<T, double>)
        CUBLAS_GEMM(cublasDgemm_v2, cublasDgemmStridedBatched);
    else if constexpr (std::is_same_v<T, cuComplex>)
        CUBLAS_GEMM(cublasCgemm_v2, cublasCgemmStridedBatched);
    else
        CUBLAS_GEMM(cublasZgemm_v2, cublasZgemmStridedBatched);
}

// C++ sees two functions of this name.
using MixedGemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                     int, const void *, const void *, cudaDataType, int,
                                     const void *, cudaDataType, int, const void *, void *,
                                     cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
using MixedBatch = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
                                      int, int, const void *, const void *, cudaDataType, int,
                                      long long, const void *, cudaDataType, int, long long,
                                      const void *, void *, cudaDataType, int, long long, int,
                                      cublasComputeType_t, cublasGemmAlgo_t);

// Into floats, from 16 bits or through TF32.
void multiply_mixed(cublasHandle_t handle, const sheaf_gemm &gemm) {
    const Operand of_a(gemm.a_strides, gemm.m, gemm.conjugate_a),
        of_b(gemm.b_strides, gemm.k, gemm.conjugate_b), of_c(gemm.c_strides, gemm.m);
    const auto m = static_cast<int>(gemm.m), n = static_cast<int>(gemm.n),
               k = static_cast<int>(gemm.k);
    const cudaDataType input = gemm.input_type == SHEAF_FLOAT16    ? CUDA_R_16F
                               : gemm.input_type == SHEAF_BFLOAT16 ? CUDA_R_16BF
                                                                   : CUDA_R_32F;
    const cublasComputeType_t compute =
        input == CUDA_R_32F ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    if (gemm.batch_count == 1)
        CUBLAS_AS(MixedGemm, cublasGemmEx, handle, of_a.operation, of_b.operation, m, n, k,
                  gemm.alpha, gemm.a, input, of_a.leading, gemm.b, input, of_b.leading, gemm.beta,
                  gemm.c, CUDA_R_32F, of_c.leading, compute, CUBLAS_GEMM_DEFAULT);
    else
        CUBLAS_AS(MixedBatch, cublasGemmStridedBatchedEx, handle, of_a.operation, of_b.operation, m,
                  n, k, gemm.alpha, gemm.a, input, of_a.leading, gemm.a_strides.batch, gemm.b,
                  input, of_b.leading, gemm.b_strides.batch, gemm.beta, gemm.c, CUDA_R_32F,
                  of_c.leading, gemm.c_strides.batch, static_cast<int>(gemm.batch_count), compute,
                  CUBLAS_GEMM_DEFAULT);
}

} // namespace

Peered cublas_on(cudaStream_t stream) {
    cublasHandle_t made = nullptr;
    CUBLAS(cublasCreate_v2, &made);
    const std::shared_ptr<cublasContext> handle(
        made, [](cublasHandle_t old) { CUBLAS(cublasDestroy_v2, old); });
    CUBLAS(cublasSetStream_v2, made, stream);
    return [handle](const sheaf_gemm &gemm) {
        (gemm.input_type != gemm.type || gemm.math == SHEAF_MATH_TF32 ? multiply_mixed
         : gemm.type == SHEAF_FLOAT                                   ? multiply<float>
         : gemm.type == SHEAF_DOUBLE                                  ? multiply<double>
         : gemm.type == SHEAF_COMPLEX_FLOAT ? multiply<cuComplex>
                                            : multiply<cuDoubleComplex>)(handle.get(), gemm);
    };
}

Peered cublas_xt(int block_side, bool pinning) {
    cublasXtHandle_t made = nullptr;
    int device = 0;
    CUBLAS(cublasXtCreate, &made);
    const std::shared_ptr<cublasXtContext> handle(
        made, [](cublasXtHandle_t old) { CUBLAS(cublasXtDestroy, old); });
    CUBLAS(cublasXtDeviceSelect, made, 1, &device);
    CUBLAS(cublasXtSetBlockDim, made, block_side);
    CUBLAS(cublasXtSetPinningMemMode, made,
           pinning ? CUBLASXT_PINNING_ENABLED : CUBLASXT_PINNING_DISABLED);
    return [handle](const sheaf_gemm &gemm) {
        const Operand of_a(gemm.a_strides, gemm.m, gemm.conjugate_a),
            of_b(gemm.b_strides, gemm.k, gemm.conjugate_b), of_c(gemm.c_strides, gemm.m);
        const auto size = [](int64_t value) { return static_cast<size_t>(value); };
        CUBLAS(cublasXtDgemm, handle.get(), of_a.operation, of_b.operation, size(gemm.m),
               size(gemm.n), size(gemm.k), static_cast<const double *>(gemm.alpha),
               static_cast<const double *>(gemm.a), size(of_a.leading),
               static_cast<const double *>(gemm.b), size(of_b.leading),
               static_cast<const double *>(gemm.beta), static_cast<double *>(gemm.c),
               size(of_c.leading));
    };
}

} // namespace sheaf::bench
