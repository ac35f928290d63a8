// What one rank gets wrong fails on all, by name, and leaves C alone.
#include "mpi/distributed.hpp"

namespace sheaf::test {
namespace {

struct GridArguments {
    char transa = 'N', transb = 'N';
    int64_t m = 6, n = 6, k = 6, ia = 1, jb = 1, ic = 1;
    double alpha = 1, beta = 1;
    const double *a = nullptr;
    std::array<std::array<int, 9>, 3> descs{};
    bool has_descb = true;
};

class GridRefusal : public testing::Test {
protected:
    // Only the last rank's arguments are changed.
    sheaf_status multiply(const std::function<void(GridArguments &)> &change) {
        GridArguments given;
        given.a = ones_.data();
        given.descs.fill(place_.desc);
        if (world().rank == world().size - 1)
            change(given);
        return sheaf_pdgemm(grid_, given.transa, given.transb, given.m, given.n, given.k,
                            given.alpha, given.a, given.ia, 1, given.descs[0].data(), ones_.data(),
                            1, given.jb, given.has_descb ? given.descs[1].data() : nullptr,
                            given.beta, c_.data(), given.ic, 1, given.descs[2].data(), nullptr);
    }

    void refuses(const std::string &words, const std::function<void(GridArguments &)> &change) {
        EXPECT_TRUE(refused(multiply(change), SHEAF_ERR_ARGUMENT, words));
        EXPECT_EQ(c_.read(), filled(5));
    }

    void TearDown() override {
        EXPECT_EQ(multiply([](GridArguments &) {}), SHEAF_SUCCESS);
        EXPECT_EQ(c_.read(), filled(11));
    }

    [[nodiscard]] std::vector<double> filled(double value) const {
        return place_.local(0.0, [&](int, int) { return value; });
    }

    Ranks ranks_{1, world().size, 'R'};
    Grid grid_ = ranks_.create();
    Placement place_{ranks_, {6, 6}, {2, 1}, {}, {}, 1};
    Array<double> ones_{filled(1)}, c_{filled(5)};
};

TEST_F(GridRefusal, BadArguments) {
    refuses("transa is 'X', and must be N, T or C",
            [](GridArguments &given) { given.transa = 'X'; });
    refuses("k is -1", [](GridArguments &given) { given.k = -1; });
    refuses("ia is 0, and must be at least 1", [](GridArguments &given) { given.ia = 0; });
    refuses("jb is 3, so that 6 columns do not fit descb[3] (N), which is 7",
            [](GridArguments &given) { given.jb = 3; });
    refuses("ic is 9223372036854775807, so", [](GridArguments &given) { given.ic = INT64_MAX; });
    refuses("9223372036854775807 rows do not fit desca",
            [](GridArguments &given) { given.m = INT64_MAX; });
    refuses("descb is null", [](GridArguments &given) { given.has_descb = false; });
    refuses("a is null", [](GridArguments &given) { given.a = nullptr; });
    refuses("must be a multiple of 8", [](GridArguments &given) {
        given.a = reinterpret_cast<const double *>(reinterpret_cast<uintptr_t>(given.a) + 4);
    });
}

TEST_F(GridRefusal, BadDescriptors) {
    const std::array<std::tuple<size_t, int, const char *>, 8> cases{
        {{0, 3, "[0] (DTYPE) is 3, and must be from 1 to 2"},
         {2, -1, "[2] (M) is -1"},
         {3, -1, "[3] (N) is -1"},
         {4, 0, "[4] (MB) is 0, and must be at least 1"},
         {5, -3, "[5] (NB) is -3"},
         {6, 1, "[6] (RSRC) is 1, and must be 0"},
         {7, -1, "[7] (CSRC) is -1"},
         {8, 6, "[8] (LLD) is 6, and must be at least 7"}}};
    for (size_t matrix = 0; matrix < 3; ++matrix)
        for (const auto &bad : cases)
            refuses(std::string("desc") + "abc"[matrix] + std::get<2>(bad),
                    [&](GridArguments &given) {
                        given.descs[matrix][std::get<0>(bad)] = std::get<1>(bad);
                    });
}

TEST_F(GridRefusal, ArgumentsThatDiffer) {
    if (world().size == 1)
        GTEST_SKIP() << "it needs two ranks";
    refuses("transb differs between the ranks", [](GridArguments &given) { given.transb = 'T'; });
    refuses("n differs between the ranks, from 0 to 6", [](GridArguments &given) { given.n = 0; });
    refuses("ia differs", [](GridArguments &given) { given.ia = 2; });
    refuses("alpha differs", [](GridArguments &given) { given.alpha = 0; });
    refuses("beta differs", [](GridArguments &given) { given.beta = 1 + 0x1p-52; });
    refuses("descc[4] (MB) differs", [](GridArguments &given) { given.descs[2][4] = 3; });

    const int *desc = place_.desc.data();
    EXPECT_TRUE(refused(world().rank == 0
                            ? sheaf_redistribute(SHEAF_DOUBLE, 'N', 6, 6, grid_, ones_.data(), 1, 1,
                                                 desc, grid_, c_.data(), 1, 1, desc, nullptr)
                            : multiply([](GridArguments &) {}),
                        SHEAF_ERR_ARGUMENT, "the function differs"));
    sheaf_grid made = nullptr;
    EXPECT_TRUE(
        refused(sheaf_grid_create(MPI_COMM_WORLD, 1, 2, world().rank == 0 ? 'R' : 'C', &made),
                SHEAF_ERR_ARGUMENT, "order differs"));
}

TEST_F(GridRefusal, BadGridsAndRedistributions) {
    sheaf_grid made = nullptr;
    const auto create = [&](int rows, int columns, char order, const char *words) {
        EXPECT_TRUE(refused(sheaf_grid_create(MPI_COMM_WORLD, rows, columns, order, &made),
                            SHEAF_ERR_ARGUMENT, words));
    };
    create(0, 1, 'R', "rows is 0");
    create(65536, 65536, 'R', "rows times columns is 4294967296");
    create(1, 1, 'F', "order is 'F', and must be R or C");
    EXPECT_EQ(made, nullptr);

    const auto copy = [&](sheaf_type type, char trans, sheaf_grid target, const char *words) {
        const int *desc = place_.desc.data();
        EXPECT_TRUE(refused(sheaf_redistribute(type, trans, 6, 6, grid_, ones_.data(), 1, 1, desc,
                                               target, c_.data(), 1, 1, desc, nullptr),
                            SHEAF_ERR_ARGUMENT, words));
    };
    copy(SHEAF_PACKED, 'N', grid_, "type must be a built-in type");
    copy(SHEAF_DOUBLE, 'H', grid_, "trans is 'H', and must be N, T, C or R");
    copy(SHEAF_DOUBLE, 'N', world().rank == 0 ? nullptr : sheaf_grid{grid_}, "grid_b is null");
    if (world().size > 1)
        copy(SHEAF_DOUBLE, 'N', Grid::create(MPI_COMM_SELF, 1, 1), "grid_b has other ranks");
}

TEST_F(GridRefusal, ARankRunsOutOfMemory) {
    if (!world().on_gpu || world().size == 1)
        GTEST_SKIP() << "it needs two ranks on a GPU";
    mock().out_of_memory = world().rank == 1;
    EXPECT_TRUE(
        refused(multiply([](GridArguments &) {}), SHEAF_ERR_NO_MEMORY, "SHEAF_GRID_WORKSPACE"));
    mock().out_of_memory = false;
    EXPECT_EQ(c_.read(), filled(5));

    // Now it has one, and fails while the panels travel.
    EXPECT_EQ(multiply([](GridArguments &) {}), SHEAF_SUCCESS);
    mock().out_of_memory = world().rank == 1;
    EXPECT_TRUE(refused(multiply([](GridArguments &) {}), SHEAF_ERR_NO_MEMORY, "on rank 1"));
    mock().out_of_memory = false;
    c_.write(filled(5));
}

} // namespace
} // namespace sheaf::test
