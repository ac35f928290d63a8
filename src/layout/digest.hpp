// Compares the kinds of two sequences of packed bytes that lie in different processes.
#pragma once

#include "layout/signature.hpp"

namespace sheaf {

// A hash of the sequence of kinds in `bytes`, a whole number of periods. It does not depend on how
// the type was nested, and costs what the kind map's description does, whatever the length.
uint64_t digest_of_kinds(const Signature &signature, int64_t bytes);

} // namespace sheaf
