// Times ScaLAPACK's calls on host matrices, to compare a run with libsheaf_scalapack and one
// without. Each argument is a product, as MxNxK, or the size of an LU factorisation. It prints the
// least time of each, in microseconds.
#include "compat/scalapack/blacs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <vector>

extern "C" {
int numroc_(const int *n, const int *block, const int *own, const int *source,
            const int *processes);
void pdgetrf_(const int *m, const int *n, double *a, const int *ia, const int *ja, const int *desca,
              int *pivots, int *info);
}

namespace {

constexpr int zero = 0, one = 1, block = 64;

struct Matrix {
    Matrix(int context, int m, int n) {
        int rows = 0, columns = 0, row = 0, column = 0;
        Cblacs_gridinfo(context, &rows, &columns, &row, &column);
        const int leading = std::max(1, numroc_(&m, &block, &row, &zero, &rows));
        desc = {1, context, m, n, block, block, 0, 0, leading};
        values.resize(size_t(leading) * size_t(numroc_(&n, &block, &column, &zero, &columns)) + 1);
        std::mt19937 engine(unsigned(row * columns + column));
        std::ranges::generate(values, [&] { return std::uniform_real_distribution()(engine); });
    }

    std::array<int, 9> desc{};
    std::vector<double> values;
};

// Of at least five turns and half a second. A turn ends when its slowest rank does.
double least_time(int calls, const std::function<void()> &prepare,
                  const std::function<void()> &call) {
    double least = HUGE_VAL, total = 0;
    for (int turn = 0; turn < 5 || total < 0.5; ++turn) {
        prepare();
        MPI_Barrier(MPI_COMM_WORLD);
        double time = -MPI_Wtime();
        for (int count = 0; count < calls; ++count)
            call();
        time += MPI_Wtime();
        MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        least = std::min(least, time);
        total += time;
    }
    return 1e6 * least / calls;
}

double time_product(int context, int m, int n, int k) {
    Matrix a(context, m, k), b(context, k, n), c(context, m, n);
    const double alpha = 1, beta = 1;
    return least_time(
        double(m) * n * k < 1e7 ? 20 : 1, [] {},
        [&] {
            pdgemm_("N", "N", &m, &n, &k, &alpha, a.values.data(), &one, &one, a.desc.data(),
                    b.values.data(), &one, &one, b.desc.data(), &beta, c.values.data(), &one, &one,
                    c.desc.data());
        });
}

double time_factorisation(int context, int n) {
    const Matrix original(context, n, n);
    Matrix a = original;
    std::vector<int> pivots(size_t(n) + block);
    int info = 0;
    return least_time(
        1, [&] { a = original; },
        [&] {
            pdgetrf_(&n, &n, a.values.data(), &one, &one, a.desc.data(), pivots.data(), &info);
        });
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, size = 0, context = 0;
    std::array<int, 2> sides{};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 2, sides.data());
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "R", sides[1], sides[0]);
    for (int index = 1; index < argc; ++index) {
        int m = 0, n = 0, k = 0;
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the count is checked
        const int numbers = std::sscanf(argv[index], "%dx%dx%d", &m, &n, &k);
        if (m < 1 || (numbers != 1 && (n < 1 || k < 1))) {
            std::fprintf(stderr, "%s is neither MxNxK nor a size\n", argv[index]);
            return MPI_Abort(MPI_COMM_WORLD, 2);
        }
        const double time =
            numbers == 1 ? time_factorisation(context, m) : time_product(context, m, n, k);
        if (rank == 0)
            std::printf("%s %-20s %12.3f us\n", numbers == 1 ? "pdgetrf" : "pdgemm ", argv[index],
                        time);
    }
    Cblacs_exit(0);
}
