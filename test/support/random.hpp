// Seeded random types.
#pragma once

#include "support/model.hpp"

#include <random>

namespace sheaf::test {

// The rounds of a random test, or SHEAF_TEST_PERCENT of them.
int share_of(int rounds);

class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    // Both ends included. Not a standard distribution, whose results differ between libraries.
    int64_t between(int64_t least, int64_t most) {
        return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
    }
    bool one_in(int64_t n) { return between(1, n) == 1; }

    template <class T>
    T pick(const std::vector<T> &choices) {
        return choices[static_cast<size_t>(between(0, std::ssize(choices) - 1))];
    }

    Numbers numbers(int64_t count, int64_t least, int64_t most);
    std::vector<std::byte> bytes(int64_t count);

    // Any constructors, over some of `kinds` (all if there are none), small enough to list.
    Model type(const std::vector<sheaf_type> &kinds = {});

private:
    Model nested(int depth, const std::vector<sheaf_type> &kinds);
    Model large(const Model &element);
    Model blocks(const Model &old);
    Model array(const Model &old);
    Model members(int depth, const std::vector<sheaf_type> &kinds);

    std::mt19937_64 engine_;
    int64_t grain_ = 1; // of byte offsets, so that many types are aligned
};

} // namespace sheaf::test
