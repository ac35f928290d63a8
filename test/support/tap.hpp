// Reports in TAP, so that Automake counts each test, and each skip as a skip.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <sstream>

namespace sheaf::test {

class Tap : public testing::EmptyTestEventListener {
public:
    // A listener that is not the speaker shows only its failures.
    explicit Tap(bool speaker = true) : speaker_(speaker) {}

    // In place of GoogleTest's own printer.
    static int run_all(Tap *listener) {
        testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
        delete listeners.Release(listeners.default_result_printer());
        listeners.Append(listener);
        return RUN_ALL_TESTS();
    }

private:
    virtual bool failed(const testing::TestResult &result) { return result.Failed(); }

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
        std::fflush(stdout);
    }

    void OnTestEnd(const testing::TestInfo &test) override {
        const testing::TestResult &result = *test.result();
        const bool bad = failed(result);
        if (!speaker_)
            return;
        std::printf("%s %d %s.%s", bad ? "not ok" : "ok", ++count_, test.test_suite_name(),
                    test.name());
        if (result.test_property_count() > 0) // the only one says that it needs a GPU
            std::printf(" [gpu]");
        if (result.Skipped() && !bad)
            std::printf(" # SKIP %s", reason_.c_str());
        else if (result.elapsed_time() >= 1000)
            std::printf(" (%d s)", static_cast<int>(result.elapsed_time() / 1000));
        std::printf("\n");
        std::fflush(stdout);
    }

    void OnTestProgramEnd(const testing::UnitTest & /*all*/) override {
        if (speaker_)
            std::printf("1..%d\n", count_);
    }

    bool speaker_;
    int count_ = 0;
    std::string reason_;
};

} // namespace sheaf::test
