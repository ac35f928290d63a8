#include "support/tap.hpp"

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    // A child starts afresh: it has read no setting, and has not touched CUDA.
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    return sheaf::test::Tap::run_all(new sheaf::test::Tap);
}
