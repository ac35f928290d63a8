// Distributed products, against a serial reference and against ScaLAPACK.
#include "compat/scalapack/blacs.hpp"
#include "mpi/distributed.hpp"

#include <config.h>

namespace sheaf::test {
namespace {

struct Problem {
    std::array<char, 2> trans;
    int m, n, k;
    std::array<Placement, 3> places;
    std::complex<float> alpha = 2, beta = -1;

    // With the same square blocks throughout.
    static Problem aligned(const Ranks &ranks, const char *trans, int m, int n, int k, int block) {
        return make(trans[0], trans[1], m, n, k, [&](std::array<int, 2> sizes) {
            return Placement(ranks, sizes, {block, block});
        });
    }

    // Each of the three matrices is the largest as often.
    static Problem random(Random &random, const Ranks &ranks) {
        const auto size = [&] {
            return int(random.between(random.one_in(20) ? 0 : 1, random.pick<int>({6, 40, 150})));
        };
        const auto letter = [&] { return random.pick<char>({'N', 'n', 'N', 'T', 't', 'C', 'c'}); };
        const int m = size(), n = size(), k = size(), block = random.pick<int>({0, 0, 0, 4, 16});
        const char transa = letter(), transb = letter();
        Problem problem = make(transa, transb, m, n, k, [&](std::array<int, 2> sizes) {
            return Placement::random(random, ranks, sizes, random.one_in(5) ? 0 : block);
        });
        problem.alpha = random.one_in(12) ? 0 : random.pick<std::complex<float>>({1, {-2, 3}});
        problem.beta = random.pick<std::complex<float>>({0, 1, {3, -1}});
        return problem;
    }

    static Problem make(char transa, char transb, int m, int n, int k,
                        const std::function<Placement(std::array<int, 2>)> &place) {
        return {{transa, transb},
                m,
                n,
                k,
                {place(turns(transa) ? std::array{k, m} : std::array{m, k}),
                 place(turns(transb) ? std::array{n, k} : std::array{k, n}), place({m, n})}};
    }

    static bool turns(char trans) { return trans != 'N' && trans != 'n'; }

    [[nodiscard]] std::string describe() const {
        return testing::PrintToString(std::tuple(trans, m, n, k, alpha, beta, places[0].desc,
                                                 places[1].desc, places[2].desc));
    }
};

// What is not to be read is NaN.
template <class T>
class Operands {
public:
    explicit Operands(const Problem &problem,
                      std::array<sheaf_memory, 3> kinds = {world().memory(), world().memory(),
                                                           world().memory()})
        : problem_(problem), alpha_(number(problem.alpha)), beta_(number(problem.beta)),
          arrays_{Array<T>(initial(0), kinds[0]), Array<T>(initial(1), kinds[1]),
                  Array<T>(initial(2), kinds[2])} {}

    void multiply(sheaf_grid grid, sheaf_queue queue) const {
        const auto &[a, b, c] = problem_.places;
        const auto pointer = [&](size_t index) {
            return problem_.places[index].own[0].empty() ? nullptr : arrays_[index].data();
        };
        pgemm(grid, problem_.trans[0], problem_.trans[1], problem_.m, problem_.n, problem_.k,
              alpha_, pointer(0), a.firsts[0], a.firsts[1], a.desc.data(), pointer(1), b.firsts[0],
              b.firsts[1], b.desc.data(), beta_, pointer(2), c.firsts[0], c.firsts[1],
              c.desc.data(), queue);
    }

    void multiply(Pgemm *theirs, int context) const {
        auto [a, b, c] = problem_.places;
        a.desc[1] = b.desc[1] = c.desc[1] = context;
        theirs(problem_.trans.data(), &problem_.trans[1], &problem_.m, &problem_.n, &problem_.k,
               &alpha_, arrays_[0].data(), a.firsts.data(), &a.firsts[1], a.desc.data(),
               arrays_[1].data(), b.firsts.data(), &b.firsts[1], b.desc.data(), &beta_,
               arrays_[2].data(), c.firsts.data(), &c.firsts[1], c.desc.data());
    }

    [[nodiscard]] std::vector<T> result() const { return arrays_[2].read(); }

    [[nodiscard]] std::vector<T> reference() const {
        // Both with k as the fast index.
        const auto lines = [&](size_t index, int count) {
            const char trans = problem_.trans[index];
            std::vector<T> values;
            for (int row_or_column = 0; row_or_column < count; ++row_or_column)
                for (int k_index = 0; k_index < problem_.k; ++k_index) {
                    const T value = Problem::turns(trans) == (index == 0)
                                        ? entry<T>(k_index, row_or_column, int(index))
                                        : entry<T>(row_or_column, k_index, int(index));
                    values.push_back(trans == 'C' || trans == 'c' ? conjugate(value) : value);
                }
            return values;
        };
        const std::vector<T> a = lines(0, problem_.m), b = lines(1, problem_.n);
        const auto k_extent = size_t(problem_.k);
        return problem_.places[2].local(T(-77), [&](int i, int j) {
            T sum{};
            for (size_t k_index = 0; k_index < k_extent; ++k_index)
                sum += a[size_t(i) * k_extent + k_index] * b[size_t(j) * k_extent + k_index];
            return alpha_ * sum + beta_ * entry<T>(i, j, 2);
        });
    }

private:
    static T number(std::complex<float> value) {
        if constexpr (std::is_arithmetic_v<T>)
            return value.real();
        else
            return value;
    }

    [[nodiscard]] std::vector<T> initial(size_t index) const {
        const bool read = (index == 2 ? beta_ : alpha_) != T{};
        return problem_.places[index].local(index == 2 ? T(-77) : T(NAN), [&](int i, int j) {
            return read ? entry<T>(i, j, int(index)) : T(NAN);
        });
    }

    Problem problem_;
    T alpha_, beta_;
    std::array<Array<T>, 3> arrays_;
};

template <class Visit>
void for_each_precision(const Visit &visit) {
    visit(float{}, 0);
    visit(double{}, 1);
    visit(std::complex<float>{}, 2);
    visit(std::complex<double>{}, 3);
}

TEST(Grid, MultipliesRandomProblems) {
    Random random(7000 + uint64_t(world().size));
    const Queue queue = world().queue();
    for (int round = 0; round < rounds(24); ++round) {
        const Ranks ranks = Ranks::random(random);
        const Grid grid = ranks.create();
        EXPECT_EQ((std::array{grid.info().row, grid.info().column}), ranks.position());
        for_each_precision([&]<class T>(T, size_t) {
            const Problem problem = Problem::random(random, ranks);
            const bool mixed = random.one_in(4);
            const Operands<T> operands(problem,
                                       {random_memory(random, mixed), random_memory(random, mixed),
                                        random_memory(random, mixed)});
            operands.multiply(grid, random.one_in(3) ? nullptr : sheaf_queue{queue});
            EXPECT_TRUE(operands.result() == operands.reference()) << problem.describe();
            EXPECT_EQ(grid.local_size(problem.places[2].desc.data()),
                      std::pair(std::ssize(problem.places[2].own[0]),
                                std::ssize(problem.places[2].own[1])));
        });
        EXPECT_LE(grid.info().workspace_bytes, workspace_cap());
    }
}

TEST(Scalapack, AgreesOnRandomProblems) {
#ifndef SHEAF_HAVE_SCALAPACK
    GTEST_SKIP() << "configure found no ScaLAPACK";
#else
    Random random(7050 + uint64_t(world().size));
    for (int round = 0; round < (world().size > 2 ? 2 : 12); ++round) {
        const Ranks ranks = Ranks::random(random);
        const Grid grid = ranks.create();
        int context = Csys2blacs_handle(MPI_COMM_WORLD);
        Cblacs_gridinit(&context, &ranks.order, ranks.rows, ranks.columns);
        for_each_precision([&]<class T>(T, size_t letter) {
            const Problem problem = Problem::random(random, ranks);
            const Operands<T> ours(problem), theirs(problem);
            ours.multiply(grid, nullptr);
            if (context >= 0)
                theirs.multiply(std::array{psgemm_, pdgemm_, pcgemm_, pzgemm_}[letter], context);
            EXPECT_TRUE(ours.result() == theirs.result()) << problem.describe();
        });
        if (context >= 0)
            Cblacs_gridexit(context);
    }
    Cblacs_exit(1);
#endif
}

Ranks squarest() {
    const int rows = world().size % 2 == 0 && world().size > 2 ? 2 : 1;
    return {rows, world().size / rows, 'R'};
}

int64_t workspace_for(sheaf_grid grid, const Problem &problem) {
    const auto &[a, b, c] = problem.places;
    int64_t bytes = -1;
    check(sheaf_pgemm_workspace(grid, SHEAF_DOUBLE, problem.trans[0], problem.trans[1], problem.m,
                                problem.n, problem.k, 1, 1, a.desc.data(), 1, 1, b.desc.data(), 1,
                                1, c.desc.data(), world().memory(), nullptr, &bytes));
    return bytes;
}

TEST(Grid, TakesTheWorkspaceThatItForetoldAndReusesIt) {
    const Grid grid = squarest().create();
    const Problem problem = Problem::aligned(squarest(), "NT", 130, 110, 90, 8);
    const int64_t foretold = workspace_for(grid, problem);
    EXPECT_EQ(grid.info().workspace_bytes, 0);
    EXPECT_EQ(foretold > 0, world().size > 1);

    // A slow queue is still at work on the panels when another comes for them.
    const std::array queues{world().queue(), world().queue()};
    std::vector<Operands<double>> all;
    for (int call = 0; call < 3; ++call)
        all.emplace_back(problem);
    for (size_t call = 0; const auto &operands : all) {
        if (world().on_gpu && call == 0)
            stall(queues[0], 5);
        operands.multiply(grid, queues[call++ % 2]);
    }
    for (const auto &operands : all)
        EXPECT_TRUE(operands.result() == operands.reference());
    EXPECT_EQ(grid.info().workspace_bytes, foretold);
    EXPECT_EQ(grid.info().set_ups, 1);
}

TEST(Grid, StartsAfterTheQueuesEarlierWork) {
    if (!world().on_gpu)
        GTEST_SKIP() << "it needs a GPU's queue";
    const Ranks ranks{1, world().size, 'R'};
    const Grid grid = ranks.create();
    const Queue queue = world().queue();
    const Placement place(ranks, {8, 8}, {1, 1});
    const auto filled = [&](double value) {
        return place.local(0.0, [&](int, int) { return value; });
    };
    const Array<double> ones(filled(1));
    for (const sheaf_memory kind :
         {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE}) {
        const Array<double> a(filled(0), kind), c(filled(0), kind);
        stall(queue, 5);
        queue_copy(queue, a.data(), ones.data(), filled(0).size() * sizeof(double));
        const int *desc = place.desc.data();
        pgemm(grid, 'N', 'N', 8, 8, 8, 1, a.data(), 1, 1, desc, a.data(), 1, 1, desc, 0, c.data(),
              1, 1, desc, queue);
        EXPECT_EQ(c.read(), filled(8));
    }
}

TEST(Grid, SendsLittleOfATallProduct) {
    const Ranks ranks{world().size, 1, 'C'};
    const Grid grid = ranks.create();
    const Operands<double> operands(Problem::aligned(ranks, "TN", 24, 16, 20000, 4));
    operands.multiply(grid, nullptr);
    EXPECT_TRUE(operands.result() == operands.reference());
    EXPECT_LE(grid.info().bytes_sent, 24 * 16 * 8);
}

TEST(Grid, SendsWhatTheFormulaSays) {
    if (workspace_cap() < 1 << 20)
        GTEST_SKIP() << "a small workspace sends panels again";
    const Ranks ranks = squarest();
    const Grid grid = ranks.create();
    const int side = 12 * world().size;
    const Operands<double> operands(Problem::aligned(ranks, "NN", side, side, side, 4));
    operands.multiply(grid, nullptr);
    EXPECT_EQ(grid.info().bytes_sent,
              8 * side * side / world().size * (ranks.rows + ranks.columns - 2));
}

// Large enough to be cut for overlap, with each matrix in place, in small blocks and in one a rank.
TEST(Grid, MultipliesInSeveralSteps) {
    if (workspace_cap() < 1 << 20)
        GTEST_SKIP() << "random problems take many steps in this workspace";
    const Ranks ranks = squarest();
    const Grid grid = ranks.create();
    const Queue queue = world().queue();
    for (const int block : {7, 9000 / ranks.columns})
        for (const auto [m, n, k] : {std::array{70, 9, 9000}, {9000, 70, 9}, {9, 9000, 70}}) {
            const Problem problem = Problem::aligned(ranks, "NN", m, n, k, block);
            const Operands<float> operands(problem);
            operands.multiply(grid, queue);
            EXPECT_TRUE(operands.result() == operands.reference()) << problem.describe();
        }
}

} // namespace
} // namespace sheaf::test
