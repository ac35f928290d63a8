// A struct of a few large members moves best as a plan of them, in which each takes its own kernel
// and its own width, not the general kernel at the width of the worst.
#pragma once

#include "backend/interface/transfer.hpp"

namespace sheaf::simt {

// The struct, if the transfer packs or unpacks the whole of one such; else null.
const Node *large_struct_of(const Transfer &transfer);

void append_members(const Transfer &transfer, std::vector<Transfer> &members);

} // namespace sheaf::simt
