// Copies between two strided nests.
#pragma once

#include "backend/host/move/isa.hpp"
#include "layout/nest.hpp"

#include <cstddef>

namespace sheaf::host {

// `whole_bytes` is the size of the move that these are part of.
void copy_rows(Isa isa, std::byte *dst, const std::byte *src, int64_t run, const JointAxis &rows,
               int64_t whole_bytes);

// May reorder the loop nest's axes.
void copy_loop_nest(Isa isa, std::byte *dst, const std::byte *src, LoopNest &loops,
                    int64_t whole_bytes);

} // namespace sheaf::host
