// The values that settings stand for.
#include "support/spelling.hpp"

#include <gtest/gtest.h>

namespace sheaf::test {
namespace {

TEST(Spelling, GivesSizesTheirValues) {
    const auto bytes = [](const char *text) {
        return size_in_bytes(normalized(text)).value_or(-1);
    };
    EXPECT_EQ(bytes("4096 bytes"), 4096);
    EXPECT_EQ(bytes("1.5G"), 1610612736);
    EXPECT_EQ(bytes("1T"), 1099511627776);
    EXPECT_EQ(bytes("2GiB"), 2147483648);
    EXPECT_EQ(bytes("0.1k"), 102);
    EXPECT_EQ(bytes("64.MB"), 67108864);
    EXPECT_EQ(bytes("9223372036854775807"), INT64_MAX);
    for (const char *bad :
         {"9223372036854775808", "8388608T", "G", ".", "1 2", "1e9", "1Gx", "-1", "1,5G"})
        EXPECT_EQ(bytes(bad), -1) << bad;
}

TEST(Spelling, GivesTimesTheirValues) {
    const auto milliseconds = [](const char *text) {
        return time_in_nanoseconds(normalized(text)).value_or(-1000000) / 1000000;
    };
    EXPECT_EQ(milliseconds("30"), 30000);
    EXPECT_EQ(milliseconds("0.25"), 250);
    EXPECT_EQ(milliseconds("500ms"), 500);
    EXPECT_EQ(milliseconds("2.5 S"), 2500);
    EXPECT_EQ(milliseconds("10m"), 600000);
    EXPECT_EQ(milliseconds("10 minutes"), 600000);
    EXPECT_EQ(milliseconds("1h"), 3600000);
    for (const char *bad : {"s", "-1", "1e3", "1:30", "10 k", "9999999999h"})
        EXPECT_EQ(milliseconds(bad), -1) << bad;
}

} // namespace
} // namespace sheaf::test
