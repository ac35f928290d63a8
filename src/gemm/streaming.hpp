// A product on the GPU, some of whose operands are on the host.
#pragma once

#include "engine/pointer_query.hpp"

namespace sheaf {

struct MemoryTypes {
    MemoryType a, b, c;

    [[nodiscard]] bool any_pageable() const {
        return a.kind == SHEAF_MEMORY_PAGEABLE || b.kind == SHEAF_MEMORY_PAGEABLE ||
               c.kind == SHEAF_MEMORY_PAGEABLE;
    }
};

// Ordered on `stream`. With a pageable operand it is complete on return.
void multiply_in_tiles(const Product &product, const MemoryTypes &types, int64_t workspace_bytes,
                       Stream &stream);

} // namespace sheaf
