// What each op must give, worked out apart from the library's own arithmetic.
#pragma once

#include "support/random.hpp"

namespace sheaf::test {

bool mpi_defines(sheaf_op op, const KindFacts &kind);

// Each pointer is to the packed bytes of one element.
void reference_combine(const KindFacts &kind, sheaf_op op, std::byte *target,
                       const std::byte *source);

// Equal bits, except that any NaN equals any other.
bool same_element(const KindFacts &kind, const std::byte *a, const std::byte *b);

// Often an extreme, a zero of either sign, a subnormal, a NaN, or a value that others tie with.
void draw_element(Random &random, const KindFacts &kind, std::byte *into);

} // namespace sheaf::test
