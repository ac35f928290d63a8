// Copies between two strided nests.
#pragma once

#include "backend/host/move/isa.hpp"
#include "layout/nest.hpp"

#include <cstddef>

namespace sheaf::host {

void copy_rows(Isa isa, std::byte *dst, const std::byte *src, int64_t run, const JointAxis &rows);

// May reorder the box's axes.
void copy_box(Isa isa, std::byte *dst, const std::byte *src, Box &box);

} // namespace sheaf::host
