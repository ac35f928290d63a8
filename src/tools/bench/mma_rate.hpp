// The tensor cores' own rate, with no loads and no stores.
#pragma once

#include "tools/bench/gemm_data.hpp"

namespace sheaf::bench {

// Issues about so many multiply-adds, in the shape of mma.sync that Ampere has for `real`, and
// returns their exact number. Floats stand for TF32. The operands are the first 32 KiB of `from`,
// since the power that the cores draw depends on the data. `to` gets 1 KiB for each SM.
double multiply_in_registers(Real real, double multiply_adds, const void *from, void *to,
                             cudaStream_t stream);

} // namespace sheaf::bench
