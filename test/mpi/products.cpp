// GEMM on host operands, where the mock GPU shows a missing wait.
#include "mpi/rig.hpp"

#include "support/products.hpp"

namespace sheaf::test {
namespace {

TEST(Products, PassThroughTheWorkspaceInOrder) {
    const Queue queue = Queue::create(0);
    const std::array kinds{SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE};
    const auto copy = [](void *dst, const void *src, size_t bytes, sheaf_memory) {
        raw_copy(dst, src, bytes);
    };
    for (size_t mix = 0; mix < 27; ++mix)
        for (const sheaf_queue in : {sheaf_queue{queue}, sheaf_queue{}})
            check_random_gemms(
                {kinds[mix % 3], kinds[mix / 3 % 3], kinds[mix / 9], gemm_in(in), copy}, 740 + mix,
                in != nullptr ? 16 : 2, random_tiled_gemm);

    // Several strips to a block, and several threads to a tile.
    Random random(74);
    for (const sheaf_memory kind : {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED}) {
        GemmCase gemm = random_gemm(random, SHEAF_COMPLEX_DOUBLE, 700, 1300, 9, 1, true);
        gemm.data = GemmCase::Data::whole;
        gemm.alpha = 2;
        EXPECT_TRUE(multiplies(gemm, {kind, kind, kind, gemm_in(queue), copy}, random));
    }
}

TEST(Products, NameTheSettingWhenTheWorkspaceDoesNotFit) {
    const Queue queue = Queue::create(0);
    const double two = 2;
    double c = 7;
    mock().out_of_memory = true;
    EXPECT_TRUE(refused(sheaf_dgemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 1, &c, 1, queue),
                        SHEAF_ERR_NO_MEMORY, "lower SHEAF_GEMM_WORKSPACE"));
    mock().out_of_memory = false;
    gemm('N', 'N', 1, 1, 1, 1, &two, 1, &two, 1, 1, &c, 1, queue);
    EXPECT_EQ(c, 11);
}

} // namespace
} // namespace sheaf::test
