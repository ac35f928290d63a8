// Runs GoogleTest and reports in TAP, so that Automake counts each test, and each skip as a skip.
#include <gtest/gtest.h>

#include <cstdio>
#include <sstream>

namespace {

class Tap : public testing::EmptyTestEventListener {
    void OnTestPartResult(const testing::TestPartResult &part) override {
        if (part.skipped())
            reason_ = part.message();
        if (!part.failed())
            return;
        std::printf("# %s:%d\n", part.file_name() != nullptr ? part.file_name() : "?",
                    part.line_number());
        std::istringstream lines(part.message());
        for (std::string line; std::getline(lines, line);)
            std::printf("#   %s\n", line.c_str());
    }

    void OnTestEnd(const testing::TestInfo &test) override {
        const testing::TestResult &result = *test.result();
        std::printf("%s %d %s.%s", result.Failed() ? "not ok" : "ok", ++count_,
                    test.test_suite_name(), test.name());
        if (result.Skipped())
            std::printf(" # SKIP %s", reason_.c_str());
        else if (result.elapsed_time() >= 1000)
            std::printf(" (%d s)", static_cast<int>(result.elapsed_time() / 1000));
        std::printf("\n");
        std::fflush(stdout);
    }

    void OnTestProgramEnd(const testing::UnitTest & /*all*/) override {
        std::printf("1..%d\n", count_);
    }

    int count_ = 0;
    std::string reason_;
};

} // namespace

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    // A child starts afresh: it has read no setting, and has not touched CUDA.
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new Tap);
    return RUN_ALL_TESTS();
}
