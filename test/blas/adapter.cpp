// Preloaded into the reference BLAS's test programs, it gives their four GEMMs to sheaf.
// SHEAF_TEST_PLACE is host, gpu (copies in device memory) or streamed (host operands, a GPU's
// queue).
#include <sheaf.hpp>

#include <algorithm>
#include <cstdlib>
#include <string_view>

extern "C" void xerbla_(const char *routine, const int *position, size_t routine_length);

namespace {

using namespace sheaf;

// The programs' matrices are at most 66 by 65.
constexpr size_t most_bytes = 1 << 17;

struct Site {
    std::string_view place = std::getenv("SHEAF_TEST_PLACE");
    Queue queue = place == "host" ? Queue::host() : Queue::create(0);
    Buffer<std::byte> room{3 * most_bytes,
                           place == "gpu" ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE};
};

int position_named_in(std::string_view message) {
    constexpr std::array<std::string_view, 13> names{
        "transa", "transb", "m", "n", "k", "alpha", "a", "lda", "b", "ldb", "beta", "c", "ldc"};
    message.remove_prefix(message.find(": ") + 2);
    const auto *found = std::ranges::find(names, message.substr(0, message.find(' ')));
    return static_cast<int>(found - names.begin()) + 1;
}

template <class T>
void adapt(const char *routine, char transa, char transb, int m, int n, int k, T alpha, const T *a,
           int lda, const T *b, int ldb, T beta, T *c, int ldc) {
    static const Site &site = *new Site;
    const auto copy_span = [&](const T *from, T *to, int rows, int columns, int leading) {
        if (rows > 0 && columns > 0 && leading >= rows) {
            const int64_t count = int64_t{leading} * (columns - 1) + rows;
            copy(from, count, builtin<T>(), to, count, builtin<T>(), SHEAF_REPLACE, site.queue);
        }
    };
    T *on_gpu = c;
    if (site.place == "gpu") {
        const auto upload = [&](size_t slot, const T *from, char turn, int rows, int columns,
                                int leading) {
            auto *to = reinterpret_cast<T *>(site.room.data() + slot * most_bytes);
            copy_span(from, to, turn == 'N' ? rows : columns, turn == 'N' ? columns : rows,
                      leading);
            return to;
        };
        a = upload(0, a, transa, m, k, lda);
        b = upload(1, b, transb, k, n, ldb);
        on_gpu = upload(2, c, 'N', m, n, ldc);
    }
    try {
        gemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, on_gpu, ldc, site.queue);
    } catch (const Error &error) {
        if (error.status() != SHEAF_ERR_ARGUMENT)
            throw;
        const int position = position_named_in(error.what());
        return xerbla_(routine, &position, 6);
    }
    if (on_gpu != c)
        copy_span(on_gpu, c, m, n, ldc);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define ADAPT(symbol, routine, T)                                                                  \
    extern "C" void symbol(const char *transa, const char *transb, const int *m, const int *n,     \
                           const int *k, const T *alpha, const T *a, const int *lda, const T *b,   \
                           const int *ldb, const T *beta, T *c, const int *ldc) {                  \
        adapt(routine, *transa, *transb, *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);    \
    }
// NOLINTEND(bugprone-macro-parentheses)

ADAPT(sgemm_, "SGEMM ", float)
ADAPT(dgemm_, "DGEMM ", double)
ADAPT(cgemm_, "CGEMM ", std::complex<float>)
ADAPT(zgemm_, "ZGEMM ", std::complex<double>)
