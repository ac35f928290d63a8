// Cuts a product whose operands must travel to the GPU into tiles that fit a workspace.
#pragma once

#include "backend/interface/product.hpp"

namespace sheaf {

// A block of C stays on the GPU while panels of A and B pass. The block is a row of strips, so that
// one can leave while the next is finished.
struct Tiling {
    // The room of one operand's tiles. An operand that does not travel has no slots.
    struct Slots {
        int64_t slots, slot_bytes;

        [[nodiscard]] int64_t bytes() const { return slots * slot_bytes; }
    };

    int64_t rows, columns, matrices; // of a block
    int64_t strip_columns, panel_k;
    Slots a, b, c;
    int64_t scratch_bytes = 0; // for the kernels, after the rings

    [[nodiscard]] int64_t bytes() const {
        return a.bytes() + b.bytes() + c.bytes() + scratch_bytes;
    }
};

struct Streamed {
    bool a, b, c;
};

// One panel is multiplied, one arrives, and one absorbs differences in their speed.
constexpr int64_t panels_in_flight = 3;

Tiling tile(const Product &product, Streamed streamed, int64_t workspace_bytes);

} // namespace sheaf
