// An ordinary ScaLAPACK program for 4 or more ranks, which knows nothing of sheaf. Its argument is
// the matrices' size. It fails unless each residual is within LAPACK's usual bound.
#include "compat/scalapack/blacs.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstdio>
#include <string>
#include <vector>

extern "C" {
void pdgetrf_(const int *m, const int *n, double *a, const int *ia, const int *ja, const int *desca,
              int *pivots, int *info);
void pdgetrs_(const char *trans, const int *n, const int *sides, const double *a, const int *ia,
              const int *ja, const int *desca, const int *pivots, double *b, const int *ib,
              const int *jb, const int *descb, int *info, size_t);
}

namespace {

using Complex = std::complex<double>;
constexpr int one = 1, block = 16;
constexpr double epsilon = 0x1p-53;

double entry(int row, int column, int seed) {
    uint64_t bits = (uint64_t(row) << 32 | uint64_t(column) << 4 | uint64_t(seed)) + 1;
    for (int round = 0; round < 3; ++round)
        bits = (bits ^ bits >> 31) * 0x9E3779B97F4A7C15;
    return double(bits >> 11) * 0x1p-52 - 1;
}

Complex complex_entry(int row, int column, int seed) {
    return {entry(row, column, seed), entry(row, column, seed + 1)};
}

template <class T>
struct Matrix {
    // A source of -1 gives every rank all of it.
    template <class Make>
    Matrix(int context, int m, int n, int source, const Make &make) {
        std::array<int, 2> processes{}, own{};
        Cblacs_gridinfo(context, processes.data(), &processes[1], own.data(), &own[1]);
        for (size_t side = 0; side < 2; ++side)
            for (int index = 0; index < (side == 0 ? m : n); ++index)
                if (source < 0 || index / block % processes[side] == own[side])
                    indices[side].push_back(index);
        desc = {
            1, context, m, n, block, block, source, source, std::max(1, int(indices[0].size()))};
        values.resize(indices[0].size() * indices[1].size() + 1);
        for_each([&](T &value, int row, int column) { value = make(row, column); });
    }

    template <class Visit>
    void for_each(const Visit &visit) {
        T *next = values.data();
        for (const int column : indices[1])
            for (const int row : indices[0])
                visit(*next++, row, column);
    }

    std::array<std::vector<int>, 2> indices;
    std::array<int, 9> desc{};
    std::vector<T> values;
};

// C = A^H B - C, of which every 37th element is checked.
double product_residual(int context, int n, int source_of_b) {
    const auto of = [](int seed) {
        return [=](int row, int column) { return complex_entry(row, column, seed); };
    };
    Matrix<Complex> a(context, n, n, 0, of(0)), b(context, n, n, source_of_b, of(2)),
        c(context, n, n, 0, of(4));
    const Complex alpha = 1, beta = -1;
    pzgemm_("Conjugate", "No", &n, &n, &n, &alpha, a.values.data(), &one, &one, a.desc.data(),
            b.values.data(), &one, &one, b.desc.data(), &beta, c.values.data(), &one, &one,
            c.desc.data());
    double worst = 0;
    c.for_each([&](Complex found, int row, int column) {
        if ((row + 5 * column) % 37 != 0)
            return;
        Complex wanted = -complex_entry(row, column, 4);
        for (int deep = 0; deep < n; ++deep)
            wanted += std::conj(complex_entry(deep, row, 0)) * complex_entry(deep, column, 2);
        const double error = std::abs(found - wanted) / (n * epsilon);
        worst = std::max(worst, std::isnan(error) ? HUGE_VAL : error);
    });
    return worst;
}

// Of A x = b, whose solution is all ones, by the row sums of A (x - 1).
double solve_residual(int context, int n, MPI_Comm comm) {
    Matrix<double> a(context, n, n, 0, [](int row, int column) { return entry(row, column, 6); });
    Matrix<double> x(context, n, 1, 0, [&](int row, int) {
        double sum = 0;
        for (int column = 0; column < n; ++column)
            sum += entry(row, column, 6);
        return sum;
    });
    std::vector<int> pivots(size_t(n) + block);
    int info = 0;
    pdgetrf_(&n, &n, a.values.data(), &one, &one, a.desc.data(), pivots.data(), &info);
    if (info == 0)
        pdgetrs_("N", &n, &one, a.values.data(), &one, &one, a.desc.data(), pivots.data(),
                 x.values.data(), &one, &one, x.desc.data(), &info, 1);
    std::vector<double> errors(static_cast<size_t>(n));
    x.for_each([&](double value, int row, int) { errors[size_t(row)] = value - 1; });
    MPI_Allreduce(MPI_IN_PLACE, errors.data(), n, MPI_DOUBLE, MPI_SUM, comm);
    double worst = info == 0 ? 0 : HUGE_VAL;
    for (int row = 0; row < n; ++row) {
        double sum = 0;
        for (int column = 0; column < n; ++column)
            sum += entry(row, column, 6) * errors[size_t(column)];
        worst = std::max(worst, std::isnan(sum) ? HUGE_VAL : std::abs(sum) / (n * epsilon * n / 2));
    }
    return worst;
}

} // namespace

// MPI's default handler ends the program on any error.
int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const int n = argc > 1 ? std::stoi(argv[1]) : 100;
    int rank = 0, wrong = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    // The second grid takes the first one's number, with another shape and without rank 1.
    for (std::vector<int> ranks : {std::vector{2, 0, 1, 3}, std::vector{3, 0, 2}}) {
        const int rows = ranks.size() == 4 ? 2 : 3;
        const bool member = std::ranges::count(ranks, rank) > 0;
        int context = 0;
        MPI_Comm members = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, member ? 0 : 1, rank, &members);
        Cblacs_get(0, 0, &context);
        Cblacs_gridmap(&context, ranks.data(), rows, rows, int(ranks.size()) / rows);
        std::array<double, 3> residuals{};
        if (member) {
            residuals = {product_residual(context, n, 0), product_residual(context, 40, -1),
                         solve_residual(context, n, members)};
            Cblacs_gridexit(context);
        }
        MPI_Comm_free(&members);
        MPI_Allreduce(MPI_IN_PLACE, residuals.data(), 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        wrong += int(std::ranges::count_if(residuals, [](double each) { return each > 16; }));
        if (rank == 0)
            std::printf("On %zu ranks: pzgemm %.3f, with a replicated B %.3f, pdgetrf %.3f\n",
                        ranks.size(), residuals[0], residuals[1], residuals[2]);
    }
    if (rank == 0)
        std::printf("%d wrong\n", wrong);
    Cblacs_exit(0);
    return wrong;
}
