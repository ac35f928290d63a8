// A GEMM's bad arguments are named, and C stays as it was.
#include "support/place.hpp"

#include <cstring>

namespace sheaf::test {
namespace {

constexpr float one_float = 1;

class GemmRefusal : public testing::Test {
protected:
    void TearDown() override { EXPECT_EQ(c_, std::vector<double>(64, 7)); }

    sheaf_status blas(char transa, char transb, int64_t m, int64_t n, int64_t k, int64_t lda,
                      int64_t ldb, int64_t ldc) {
        return sheaf_dgemm(transa, transb, m, n, k, 1, a_.data(), lda, a_.data(), ldb, 0, c_.data(),
                           ldc, nullptr);
    }

    sheaf_status general(const std::function<void(sheaf_gemm &)> &change) {
        sheaf_gemm gemm = make_gemm(2, 3, 4, one_, a_.data(), {1, 2, 0}, a_.data(), {1, 4, 0}, one_,
                                    c_.data(), {1, 2, 0});
        change(gemm);
        return sheaf_gemm_run(&gemm, nullptr);
    }

    const double one_ = 1;
    std::vector<double> a_ = std::vector<double>(64, 1), c_ = std::vector<double>(64, 7);
};

TEST_F(GemmRefusal, NamesTheFirstBadArgumentOfTheBlas) {
    const auto bad = [](sheaf_status status, const char *words) {
        EXPECT_TRUE(refused(status, SHEAF_ERR_ARGUMENT, words));
    };
    bad(blas('X', '?', -1, 2, 2, 2, 2, 2), "sheaf_dgemm: transa is 'X', and must be N, T or C");
    bad(blas('n', '\0', -1, 2, 2, 2, 2, 2), "transb is 0,");
    bad(blas('N', 'N', -1, -1, 2, 2, 2, 2), ": m is -1");
    bad(blas('N', 'N', 2, -1, -1, 2, 2, 2), ": n is -1");
    bad(blas('N', 'N', 2, 2, -1, 0, 2, 2), ": k is -1");
    bad(blas('N', 'N', 3, 2, 2, 2, 0, 0), "lda is 2, and must be at least 3");
    bad(blas('T', 'N', 2, 2, 4, 3, 4, 2), "lda is 3, and must be at least 4");
    bad(blas('N', 'N', 0, 0, 0, 0, 1, 1), "lda is 0, and must be at least 1");
    bad(blas('N', 'N', 2, 2, 4, 2, 3, 0), "ldb is 3, and must be at least 4");
    bad(blas('N', 'c', 2, 5, 2, 2, 4, 2), "ldb is 4, and must be at least 5");
    bad(blas('N', 'N', 3, 0, 2, 3, 2, 2), "ldc is 2, and must be at least 3");
    bad(sheaf_zgemm('N', 'N', 1, 1, 1, nullptr, a_.data(), 1, a_.data(), 1, a_.data(), c_.data(), 1,
                    nullptr),
        "sheaf_zgemm: alpha is null");
    EXPECT_TRUE(refused(blas('N', 'N', 2, 2, 3, INT64_MAX, 3, 2), SHEAF_ERR_OVERFLOW, "span of a"));
}

TEST_F(GemmRefusal, NamesTheBadMemberOfTheStruct) {
    const auto bad = [&](const char *words, const std::function<void(sheaf_gemm &)> &change) {
        EXPECT_TRUE(refused(general(change), SHEAF_ERR_ARGUMENT, words));
    };
    bad("struct_size is 8", [](auto &gemm) { gemm.struct_size = 8; });
    bad("type must be SHEAF_FLOAT", [](auto &gemm) { gemm.type = SHEAF_INT32; });
    bad("batch_count is -1", [](auto &gemm) { gemm.batch_count = -1; });
    bad("beta is null", [](auto &gemm) { gemm.beta = nullptr; });
    bad(": a is null", [](auto &gemm) { gemm.a = nullptr; });
    bad(": b is null", [](auto &gemm) { gemm.b = nullptr; });
    bad(": c is null", [](auto &gemm) { gemm.c = nullptr; });
    bad("must be a multiple of 8", [](auto &gemm) { gemm.c = static_cast<char *>(gemm.c) + 4; });
    bad("conjugate_b is 2", [](auto &gemm) { gemm.conjugate_b = 2; });
    bad("workspace_bytes is 100", [](auto &gemm) { gemm.workspace_bytes = 100; });
    bad("workspace_bytes is -1", [](auto &gemm) { gemm.workspace_bytes = -1; });
    bad("input_type must be", [](auto &gemm) { gemm.input_type = SHEAF_FLOAT16; });
    bad("input_type must be", [](auto &gemm) {
        gemm.type = SHEAF_FLOAT;
        gemm.input_type = SHEAF_INT16;
    });
    bad("must be a multiple of 2", [](auto &gemm) {
        gemm.type = SHEAF_FLOAT;
        gemm.input_type = SHEAF_BFLOAT16;
        gemm.alpha = &one_float;
        gemm.b = static_cast<const char *>(gemm.b) + 1;
    });
    bad("math is 16843009", [](auto &gemm) { std::memset(&gemm.math, 1, sizeof gemm.math); });
    bad("reserved is 1", [](auto &gemm) { gemm.reserved = 1; });
    bad("struct_size is 184", [](auto &gemm) { gemm.struct_size = 184; });
    bad("c_strides are {1, 1, 0}", [](auto &gemm) { gemm.c_strides = {1, 1, 0}; });
    bad("c_strides are {0, 2, 0}", [](auto &gemm) { gemm.c_strides = {0, 2, 0}; });
    bad("c_strides are {1, 2, 0}", [](auto &gemm) { gemm.batch_count = 2; });
    EXPECT_TRUE(refused(sheaf_gemm_run(nullptr, nullptr), SHEAF_ERR_ARGUMENT, "gemm is null"));
    EXPECT_TRUE(refused(general([](auto &gemm) { gemm.b_strides.row = INT64_MIN; }),
                        SHEAF_ERR_OVERFLOW, "span of b"));
}

TEST_F(GemmRefusal, SparesElementsThatInterleaveWithoutMeeting) {
    std::vector<double> c(8);
    EXPECT_EQ(general([&](auto &gemm) {
                  gemm.c = c.data();
                  gemm.c_strides = {3, 2, 0};
              }),
              SHEAF_SUCCESS);
    EXPECT_EQ(c, (std::vector<double>{4, 0, 4, 4, 4, 4, 0, 4}));
}

} // namespace
} // namespace sheaf::test
