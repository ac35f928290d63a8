// Copies between a range of any layout and contiguous bytes.
#pragma once

#include "backend/host/move/isa.hpp"
#include "backend/interface/transfer.hpp"

namespace sheaf::host {

void pack(Isa isa, const Side &src, int64_t bytes, std::byte *packed);
void unpack(Isa isa, const std::byte *packed, const Side &dst, int64_t bytes);

} // namespace sheaf::host
