// Picks the kernel for a transfer, from its shape and its real alignment alone.
#pragma once

#include "backend/simt/maps.hpp"
#include "backend/simt/ordered.hpp"

namespace sheaf::simt {

struct Launch {
    Job job; // unused bytes are zero, so equal jobs compare equal
    uintptr_t src;
    uintptr_t dst;
    Selector selector;
    Relocation relocation;
    int64_t tiles;       // or slots, for Kernel::ordered
    Ordering ordering;   // for Kernel::ordered
    TileLoop loop;       // with no count if it has none, and with a stride of 0
    int resident_blocks; // the most that a multiprocessor should hold at once; 0 for no limit

    [[nodiscard]] Kernel kernel() const { return Variant::kernel(job.variant); }
    [[nodiscard]] bool extended() const {
        return job.variant >= Variant::first_extended && kernel() != Kernel::ordered;
    }
    [[nodiscard]] int64_t blocks() const { return loop.stride != 0 ? loop.stride : tiles; }
    [[nodiscard]] int width() const { return Variant::width(job.variant); }
};

enum class Choice : uint8_t {
    alone,    // the launch has the GPU to itself
    in_plan,  // it shares a launch with others
    extended, // the same, in an extended plan
    general,  // only the untuned kernels
};

// A backend may lack the permuting and the segmented kernels, and the periodic scatter. Others then
// stand in for them.
enum class KernelSet : uint8_t { all, basic };

Launch choose(const Transfer &transfer, Descriptors &descriptors, Choice choice,
              KernelSet kernels = KernelSet::all);

// The shared memory of its tile.
uint32_t scratch_bytes_of(int variant);

const char *name_of(Kernel kernel);

} // namespace sheaf::simt
