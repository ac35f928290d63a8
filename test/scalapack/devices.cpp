// pdgemm with its matrices on a GPU, on the odd ranks of a 2 x 2 grid, beside the same call on the
// host. The shapes are seeded, and some are what only ScaLAPACK can multiply.
#include "compat/scalapack/blacs.hpp"

#include <sheaf.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <random>
#include <vector>

namespace {

// All ranks draw the same numbers.
int draw(int least, int most) {
    static std::mt19937 engine(1);
    return least + int(engine() % unsigned(most - least + 1));
}

// Every rank has room for the whole of it. Its elements are small integers, so products are exact.
struct Matrix {
    Matrix(int context, int rows, int columns, bool may_replicate, sheaf_memory kind)
        : firsts{draw(1, 9), draw(1, 9)},
          desc{2,           context,    rows + 9,
               columns + 9, draw(1, 6), draw(1, 6),
               draw(3, 7),  draw(3, 7), draw(may_replicate ? -1 : 0, 1),
               draw(0, 1),  rows + 9},
          host(size_t(desc[2]) * size_t(desc[3])), placed(host.size(), kind, 0) {
        std::ranges::generate(host, [] { return draw(-4, 4); });
        copy(host.data(), placed.data());
    }

    void copy(const double *from, double *to) const {
        const auto count = int64_t(host.size());
        sheaf::check(
            sheaf_copy(from, count, SHEAF_DOUBLE, to, count, SHEAF_DOUBLE, SHEAF_REPLACE, nullptr));
    }

    std::array<int, 2> firsts;
    std::array<int, 11> desc;
    std::vector<double> host;
    sheaf::Buffer<double> placed;
};

bool agrees(int context, int longest, sheaf_memory kind) {
    const int m = draw(longest / 2, longest), n = draw(longest / 2, longest), k = draw(1, longest);
    const bool turns_a = draw(0, 1) != 0, turns_b = draw(0, 1) != 0;
    Matrix a(context, turns_a ? k : m, turns_a ? m : k, true, kind),
        b(context, turns_b ? n : k, turns_b ? k : n, false, kind), c(context, m, n, false, kind);
    const auto multiply = [&](const double *of_a, const double *of_b, double *of_c) {
        const double alpha = 2, beta = -1;
        pdgemm_(turns_a ? "T" : "n", turns_b ? "t" : "N", &m, &n, &k, &alpha, of_a, &a.firsts[0],
                &a.firsts[1], a.desc.data(), of_b, &b.firsts[0], &b.firsts[1], b.desc.data(), &beta,
                of_c, &c.firsts[0], &c.firsts[1], c.desc.data());
    };
    multiply(a.placed.data(), b.placed.data(), c.placed.data());
    multiply(a.host.data(), b.host.data(), c.host.data());
    std::vector<double> found(c.host.size());
    c.copy(c.placed.data(), found.data());
    return found == c.host;
}

} // namespace

int main(int argc, char **argv) try {
    MPI_Init(&argc, &argv);
    int rank = 0, context = 0, wrong = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "R", 2, 2);
    for (int round = 0; round < 40; ++round)
        wrong += agrees(context, round % 2 == 0 ? 20 : 260,
                        rank % 2 == 1 ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE)
                     ? 0
                     : 1;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("%d wrong\n", wrong);
    Cblacs_exit(0);
    return wrong != 0 ? 1 : 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);
}
