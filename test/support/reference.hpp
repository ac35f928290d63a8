// What each op must give, worked out apart from the library's own arithmetic.
#pragma once

#include "support/random.hpp"

#include <gtest/gtest.h>

namespace sheaf::test {

bool mpi_defines(sheaf_op op, const KindFacts &kind);

// Each pointer is to the packed bytes of one element.
void reference_combine(const KindFacts &kind, sheaf_op op, std::byte *target,
                       const std::byte *source);

// Equal bits, except that any NaN equals any other.
bool same_element(const KindFacts &kind, const std::byte *a, const std::byte *b);

// Often an extreme, a zero of either sign, a subnormal, a NaN, or a value that others tie with.
void draw_element(Random &random, const KindFacts &kind, std::byte *into);

// The kinds that a transform takes: the four real ones, then the complex ones.
const std::vector<sheaf_type> &transform_kinds();

// For a complex kind the kind of its parts, and otherwise the kind itself.
const KindFacts &part_of(sheaf_type kind);

// One real of such a kind. The store rounds once, to nearest with ties to even.
double load_real(sheaf_type kind, const std::byte *from);
void store_real(sheaf_type kind, std::byte *to, double value);
double rounded_to(sheaf_type kind, double value);

// The same for a row of reals.
std::vector<double> load_reals(sheaf_type kind, const std::vector<std::byte> &bytes);
std::vector<std::byte> stored_as(sheaf_type kind, const std::vector<double> &values);

// Equal bits, except that any NaN equals any other.
testing::AssertionResult same_reals(const std::vector<double> &got,
                                    const std::vector<double> &wanted);

// Numbers of both signs that use all their digits, so that their sum depends on its order.
std::vector<double> uneven_reals(int64_t count, uint64_t seed);

} // namespace sheaf::test
