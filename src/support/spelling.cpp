#include "support/spelling.hpp"

#include "support/portable.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace sheaf {
namespace {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view around = " \t\r\n\"'";
    text.remove_prefix(std::min(text.find_first_not_of(around), text.size()));
    return text.substr(0, text.find_last_not_of(around) + 1);
}

bool among(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, text) != words.end();
}

std::optional<uint64_t> bytes_in(std::string_view unit) {
    if (among(unit, {"", "b", "byte", "bytes"}))
        return 1;
    const size_t prefix = std::string_view("kmgt").find(unit[0]);
    if (prefix == std::string_view::npos || !among(unit.substr(1), {"", "b", "i", "ib"}))
        return std::nullopt;
    return uint64_t{1} << 10 * (prefix + 1);
}

std::optional<uint64_t> nanoseconds_in(std::string_view unit) {
    constexpr uint64_t second = 1'000'000'000;
    if (among(unit, {"ms", "msec", "millisecond", "milliseconds"}))
        return second / 1000;
    if (among(unit, {"", "s", "sec", "secs", "second", "seconds"}))
        return second;
    if (among(unit, {"m", "min", "mins", "minute", "minutes"}))
        return 60 * second;
    if (among(unit, {"h", "hr", "hrs", "hour", "hours"}))
        return 3600 * second;
    return std::nullopt;
}

// A decimal number, times its unit.
std::optional<int64_t> quantity(std::string_view text,
                                std::optional<uint64_t> (*value_of)(std::string_view)) {
    constexpr size_t most_digits = 25; // with a unit, these fit 128 bits
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
    const std::optional<uint64_t> unit = value_of(trimmed(text.substr(number.size())));
    const auto points = static_cast<size_t>(std::ranges::count(number, '.'));
    if (!unit || points > 1 || number.size() == points || number.size() > most_digits)
        return std::nullopt;
    Uint128 digits = 0, divisor = 1;
    for (bool fraction = false; const char letter : number)
        if (letter == '.') {
            fraction = true;
        } else {
            digits = 10 * digits + static_cast<unsigned>(letter - '0');
            divisor *= fraction ? 10 : 1;
        }
    const Uint128 whole = digits * *unit / divisor;
    return whole <= INT64_MAX ? std::optional(static_cast<int64_t>(whole)) : std::nullopt;
}

} // namespace

std::string normalized(std::string_view text) {
    std::string plain(trimmed(text));
    for (char &letter : plain)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    std::ranges::replace(plain, '_', '-');
    return plain;
}

std::optional<bool> yes_or_no(std::string_view text) {
    if (among(text, {"1", "on", "true", "yes", "y", "enable", "enabled"}))
        return true;
    if (among(text, {"0", "off", "false", "no", "n", "disable", "disabled", "none"}))
        return false;
    return std::nullopt;
}

std::optional<int64_t> size_in_bytes(std::string_view text) {
    return quantity(text, bytes_in);
}

std::optional<int64_t> time_in_nanoseconds(std::string_view text) {
    return quantity(text, nanoseconds_in);
}

size_t edit_distance(std::string_view one, std::string_view other) {
    std::vector<size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), size_t{0});
    for (const char letter : one) {
        size_t diagonal = row[0]++;
        for (size_t at = 1; at < row.size(); ++at) {
            const size_t changed = diagonal + (letter == other[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({changed, row[at] + 1, row[at - 1] + 1}));
        }
    }
    return row.back();
}

} // namespace sheaf
