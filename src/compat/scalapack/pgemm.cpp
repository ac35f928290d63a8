// ScaLAPACK's four p?gemm_, over sheaf's.
#include "compat/scalapack/blacs.hpp"
#include "compat/scalapack/context.hpp"
#include "compat/scalapack/host_copy.hpp"

#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace sheaf::scalapack {
namespace {

enum class GpuUse : uint8_t { when_large, always, never };

// It refuses any bad setting, which would otherwise pass for a bad argument of every call.
GpuUse read_settings() {
    std::string value;
    int count = 0;
    check(sheaf_setting_count(&count));
    for (int index = 0; index < count; ++index) {
        sheaf_setting_info setting{};
        setting.struct_size = sizeof setting;
        check(sheaf_setting_query(index, &setting));
        if (setting.problem != nullptr)
            throw Error(SHEAF_ERR_ARGUMENT, setting.problem);
        if (std::string_view(setting.name) == "SHEAF_SCALAPACK_GPU")
            value = setting.normalized;
    }
    return value == "always"  ? GpuUse::always
           : value == "never" ? GpuUse::never
                              : GpuUse::when_large;
}

// In the time that a pageable element takes to cross the bus, a core does some 30 multiplications.
// The margin is for ranks with up to eight cores, and the least work pays for the workspace.
bool gains_on_gpu(double m, double n, double k) {
    constexpr double least_per_element = 256, least_work = 1 << 30;
    return m * n * k >= std::max(least_work, least_per_element * (m * k + k * n + 2 * m * n));
}

// sheaf gains by its long panels, so it needs a long k, and enough work to pay for its checks. On
// one rank both make one call of the BLAS.
bool gains_on_host(double m, double n, double k, int ranks) {
    constexpr double least_k = 128, least_side = 32, least_work = 1 << 21;
    return ranks > 1 && k >= least_k && std::min(m, n) >= least_side &&
           m * n * k >= least_work * ranks;
}

// Then even asking the other ranks where their matrices are would take too long. A rank that has
// them on a GPU loses little by copying them.
bool is_small(double m, double n, double k) {
    constexpr double most_elements = 1 << 16;
    return m * k + k * n + m * n <= most_elements;
}

// ScaLAPACK's routines return nothing, and end the program on an error.
[[noreturn]] void give_up(const char *name, const char *cause) {
    (void)std::fprintf(stderr, "libsheaf_scalapack: %s: %s\n", name, cause);
    // MPICH's launcher drops the output that it has not read when the job aborts.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    (void)PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::abort();
}

template <class T>
void multiply(const char *name, const char *transa, const char *transb, const int *m, const int *n,
              const int *k, const void *alpha, const void *a, const int *ia, const int *ja,
              const int *desca, const void *b, const int *ib, const int *jb, const int *descb,
              const void *beta, void *c, const int *ic, const int *jc, const int *descc) noexcept
    try {
    static const GpuUse use = read_settings();
    static auto *const next = reinterpret_cast<Pgemm *>(dlsym(RTLD_NEXT, name));
    const bool must = next == nullptr || use == GpuUse::always,
               here = on_host(a) && on_host(b) && on_host(c);
    const int number = desca[context_at];
    Context *const context = (must || !is_small(*m, *n, *k)) && number == descb[context_at] &&
                                     number == descc[context_at]
                                 ? Context::of(number)
                                 : nullptr;
    if (context != nullptr)
        try {
            const bool wants_gpu =
                use == GpuUse::always ||
                (use == GpuUse::when_large &&
                 gains_on_gpu(double(*m) / context->rows(), double(*n) / context->columns(), *k));
            // Matrices on a GPU name theirs, and a null queue blocks as ScaLAPACK does.
            sheaf_queue queue = wants_gpu && here ? context->gpu_queue() : nullptr;
            if (context->on_any_rank(
                    must || !here || queue != nullptr ||
                    gains_on_host(*m, *n, *k, context->rows() * context->columns())))
                return pgemm(context->grid(), *transa, *transb, *m, *n, *k,
                             *static_cast<const T *>(alpha), static_cast<const T *>(a), *ia, *ja,
                             desca, static_cast<const T *>(b), *ib, *jb, descb,
                             *static_cast<const T *>(beta), static_cast<T *>(c), *ic, *jc, descc,
                             queue);
        } catch (const Error &error) {
            // All ranks refused and C is untouched, so ScaLAPACK may do it, or report it in its
            // way.
            if (error.status() != SHEAF_ERR_ARGUMENT || next == nullptr)
                throw;
        }
    if (next == nullptr)
        give_up(name, "the descriptors do not share a context that has this rank");
    if (here)
        return next(transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic,
                    jc, descc);
    const auto sizes = [](const char *letter, int rows, int columns) {
        return *letter == 'N' || *letter == 'n' ? std::array{rows, columns}
                                                : std::array{columns, rows};
    };
    const HostCopy host_a({a, {*ia, *ja}, sizes(transa, *m, *k), desca}, sizeof(T)),
        host_b({b, {*ib, *jb}, sizes(transb, *k, *n), descb}, sizeof(T)),
        host_c({c, {*ic, *jc}, {*m, *n}, descc}, sizeof(T));
    next(transa, transb, m, n, k, alpha, host_a.values(), ia, ja, desca, host_b.values(), ib, jb,
         descb, beta, host_c.values(), ic, jc, descc);
    host_c.copy_back();
} catch (const std::exception &error) {
    give_up(name, error.what());
}

} // namespace
} // namespace sheaf::scalapack

#define SHEAF_DEFINE_PGEMM(name, Number)                                                           \
    void name(const char *transa, const char *transb, const int *m, const int *n, const int *k,    \
              const void *alpha, const void *a, const int *ia, const int *ja, const int *desca,    \
              const void *b, const int *ib, const int *jb, const int *descb, const void *beta,     \
              void *c, const int *ic, const int *jc, const int *descc) {                           \
        sheaf::scalapack::multiply<Number>(#name, transa, transb, m, n, k, alpha, a, ia, ja,       \
                                           desca, b, ib, jb, descb, beta, c, ic, jc, descc);       \
    }

SHEAF_DEFINE_PGEMM(psgemm_, float)
SHEAF_DEFINE_PGEMM(pdgemm_, double)
SHEAF_DEFINE_PGEMM(pcgemm_, std::complex<float>)
SHEAF_DEFINE_PGEMM(pzgemm_, std::complex<double>)
