// The emulated mode on the host, from the functions that its kernels call, and data to try it on.
#pragma once

#include "support/random.hpp"

#include <optional>
#include <string>

namespace sheaf::test {

// A' B, where both have `side` columns of k numbers.
struct DoubleOperands {
    static constexpr int64_t side = 12;

    std::string name;
    std::optional<bool> accepted; // by the guard, if that is certain
    int parts;
    int64_t k;
    std::vector<double> a, b;
};

// Common kinds of data, and kinds that are made to defeat the guard.
std::vector<DoubleOperands> operands_for_emulation(Random &random, int parts, int64_t k);

struct Emulated {
    int moduli = 0; // 0 if the guard refuses
    std::vector<double> c;
};

Emulated emulate(const DoubleOperands &operands);

// Against double-double sums, relative to |A||B|, in units of 2^-53.
double largest_error(const DoubleOperands &operands, const std::vector<double> &c);

} // namespace sheaf::test
