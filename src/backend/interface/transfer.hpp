// A move that has been checked, as the engine hands it to a backend.
#pragma once

#include "layout/signature.hpp"

#include <cstddef>

namespace sheaf {

// Words that are read when a transfer runs, and not when it is queued. So each replay of a graph
// can use the message buffer whose turn it is, or do nothing after a failure.
struct Selector {
    const uint32_t *cancelled = nullptr;  // if it is not 0, nothing moves
    const uint32_t *phase = nullptr;      // if it is not 0, the shifts apply
    int64_t src_shift = 0, dst_shift = 0; // multiples of 256

    [[nodiscard]] SHEAF_HOST_DEVICE bool any() const {
        return cancelled != nullptr || phase != nullptr;
    }
};

struct IndexList {
    ColumnView values{}; // of width 0 if the side has no list
    const void *count = nullptr;
    int64_t bound = 0;
    bool unique = false;
    const Selector *count_selector = nullptr; // the transfer's, if the count shifts with the source
};

struct Side {
    uintptr_t address = 0; // of the first packed byte of copy 0
    Strip strip{};
    int64_t offset = 0; // where the move begins in this side's packed bytes
    IndexList indices{};

    static Side dense(uintptr_t address, int64_t bytes) {
        return {address, {single_byte().get(), bytes, 1}};
    }
    static Side dense(const void *pointer, int64_t bytes) {
        return dense(reinterpret_cast<uintptr_t>(pointer), bytes);
    }

    [[nodiscard]] bool indexed() const { return indices.values.width != 0; }
    [[nodiscard]] bool contiguous() const { return !indexed() && strip.contiguous(); }
    [[nodiscard]] std::byte *pointer() const { return reinterpret_cast<std::byte *>(address); }

    // Every copy that the side might touch.
    [[nodiscard]] Strip footprint() const {
        return indexed() ? Strip{strip.node, indices.bound, strip.stride} : strip;
    }
};

// The nodes, the signature and the selector are borrowed.
struct Transfer {
    Side src;
    Side dst;
    int64_t bytes = 0;
    sheaf_op op = SHEAF_REPLACE;
    const Signature *signature = nullptr; // for arithmetic
    int64_t signature_offset = 0;
    const Selector *selector = nullptr; // only in a plan

    // Not an aggregate, which GCC would first clear with a slow string instruction.
    Transfer() = default;
    Transfer(const Side &from, const Side &to, int64_t length, sheaf_op how = SHEAF_REPLACE,
             const Signature *kinds = nullptr, int64_t kinds_offset = 0)
        : src(from), dst(to), bytes(length), op(how), signature(kinds),
          signature_offset(kinds_offset) {}

    [[nodiscard]] bool arithmetic() const { return op != SHEAF_REPLACE; }

    [[nodiscard]] Transfer slice(int64_t from, int64_t length) const {
        Transfer part = *this;
        part.src.offset += from;
        part.dst.offset += from;
        part.signature_offset += from;
        part.bytes = length;
        return part;
    }

    // The longest slice from `from`, of at most `most` bytes, that can run on its own.
    [[nodiscard]] Transfer chunk(int64_t from, int64_t most) const {
        if (most >= bytes - from)
            return slice(from, bytes - from);
        const int64_t whole =
            arithmetic() ? signature->whole_bytes(signature_offset + from, most) : most;
        return slice(from, whole > 0 ? whole : most);
    }

    // What it does, without a selector, while the selector's phase has this value.
    [[nodiscard]] Transfer in_phase(uint32_t phase) const {
        Transfer fixed = *this;
        fixed.selector = fixed.dst.indices.count_selector = nullptr;
        if (phase == 0)
            return fixed;
        fixed.src.address += static_cast<uint64_t>(selector->src_shift);
        fixed.dst.address += static_cast<uint64_t>(selector->dst_shift);
        if (dst.indices.count_selector != nullptr)
            fixed.dst.indices.count =
                static_cast<const std::byte *>(dst.indices.count) + selector->src_shift;
        return fixed;
    }

    // The two halves of the transfer, with its packed bytes at `buffer` in between.
    [[nodiscard]] Transfer packing_into(const void *buffer) const {
        return {src, Side::dense(buffer, bytes), bytes};
    }
    [[nodiscard]] Transfer unpacking_from(const void *buffer) const {
        return {Side::dense(buffer, bytes), dst, bytes, op, signature, signature_offset};
    }
};

// What a move found wrong in an index list. Kernels write it, so each fact is one word.
struct IndexReport {
    int64_t has_bad_index;
    int64_t bad_index;
    int64_t has_bad_count;
    int64_t bad_count;

    [[nodiscard]] bool any() const { return has_bad_index != 0 || has_bad_count != 0; }
};

} // namespace sheaf
