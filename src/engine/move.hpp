// A caller's move, checked and turned into a transfer.
#pragma once

#include "backend/transfer.hpp"
#include "layout/type.hpp"

namespace sheaf {

// What the caller's function calls the arguments of a side.
struct SideNames {
    const char *buffer, *count, *type, *offset;
};

struct Operand {
    const void *buffer;
    int64_t count;
    const Type *type; // null for packed bytes
    int64_t offset;
    IndexList indices;
    const SideNames *names;
};

struct Move {
    Operand src, dst;
    int64_t bytes;
    bool all_bytes; // in place of `bytes`: the rest of the source
    sheaf_op op;
};

// Refuses a move that breaks a contract. The transfer borrows from the move's types.
Transfer check(const Move &move);

// The bytes in `count` copies, once they and their bounds are known to fit.
int64_t stream_size(const Type &type, int64_t count, const char *count_name);

void check_range(int64_t size, int64_t offset, int64_t bytes, const char *offset_name);

} // namespace sheaf
