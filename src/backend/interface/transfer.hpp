// A move that has been checked, as the engine hands it to a backend.
#pragma once

#include "backend/interface/index_list.hpp"
#include "layout/signature.hpp"

#include <cstddef>
#include <span>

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

// What one run of a plan adds to addresses, so that the plan serves other arrays of the same kind
// of memory. Each is a multiple of 16.
using Displacements = std::span<const int64_t>;

// Which of a run's displacements each side of a transfer takes. Targets that take different ones
// never meet.
struct Relocation {
    static constexpr int32_t none = -1;

    int32_t src = none, dst = none;

    void apply(Displacements all, uintptr_t &src_address, uintptr_t &dst_address) const {
        src_address += src != none ? static_cast<uint64_t>(all[static_cast<size_t>(src)]) : 0;
        dst_address += dst != none ? static_cast<uint64_t>(all[static_cast<size_t>(dst)]) : 0;
    }
    bool operator==(const Relocation &) const = default;
};

// As sheaf_transform, with the kinds of the two sides' reals.
struct Transform {
    Kind from = Kind::none, to = Kind::none; // none if there is no transform
    // A launch must take along those that are pageable.
    bool pageable_scale = false, pageable_shift = false;
    int64_t period = 1;
    int64_t first = 0; // the real of the source side at which the move begins
    const double *scale = nullptr, *shift = nullptr;
};

// Whether the targets of a transfer meet each other, or those of others in the same launch.
enum class Overlap : uint8_t {
    own_targets_may, // its own layout decides
    none,
    atomic,  // they may, and all transfers concerned commute
    in_table // they do, and a TargetTable orders them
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

    [[nodiscard]] ListCount count() const {
        return indices.message != nullptr ? *indices.message
                                          : ListCount{indices.count,
                                                      strip.count,
                                                      nullptr,
                                                      0,
                                                      static_cast<int32_t>(indices.values.width),
                                                      ListCount::Of::move,
                                                      0,
                                                      0};
    }

    // A contiguous side is just its range, whose alignment is that of its first byte.
    [[nodiscard]] Side simplified(int64_t bytes) const {
        return contiguous() ? dense(address + static_cast<uint64_t>(offset), bytes) : *this;
    }

    // Its lowest bit divides the offset and the length of every run.
    [[nodiscard]] uint64_t grain() const {
        return indexed() ? strip.node->grain | static_cast<uint64_t>(strip.stride) : strip.grain();
    }

    // The widest word, up to 16 bytes, in which so many of its bytes can move.
    [[nodiscard]] int word_width(int64_t bytes) const {
        const uint64_t runs = contiguous() ? address + static_cast<uint64_t>(offset)
                                           : address | grain() | static_cast<uint64_t>(offset);
        return 1 << std::countr_zero(16 | runs | static_cast<uint64_t>(bytes));
    }

    // Every copy that the side might touch.
    [[nodiscard]] Strip footprint() const {
        return indexed() ? Strip{strip.node, indices.bound, strip.stride} : strip;
    }
};

// The nodes, the signature, the selector and a message's count are borrowed.
struct Transfer {
    Side src;
    Side dst;
    int64_t bytes = 0; // of the source
    sheaf_op op = SHEAF_REPLACE;
    bool unordered = false;      // as SHEAF_MOVE_UNORDERED
    bool atomic_targets = false; // they lie where the GPU's atomics work
    Overlap overlap = Overlap::own_targets_may;
    const Signature *signature = nullptr; // of the targets, unless it is plain()
    int64_t signature_offset = 0;
    const Selector *selector = nullptr; // only in a plan
    Relocation relocation;              // likewise
    Transform transform;

    // Not an aggregate, which GCC would first clear with a slow string instruction.
    Transfer() = default;
    Transfer(const Side &from, const Side &to, int64_t length, sheaf_op how = SHEAF_REPLACE)
        : src(from), dst(to), bytes(length), op(how) {}

    [[nodiscard]] bool arithmetic() const { return op != SHEAF_REPLACE; }
    [[nodiscard]] bool transforms() const { return transform.from != Kind::none; }
    [[nodiscard]] bool plain() const { return !arithmetic() && !transforms(); }

    // Whether it may find a bad index or count.
    [[nodiscard]] bool may_report() const {
        return (src.indexed() && !src.indices.checked) || (dst.indexed() && !dst.indices.checked);
    }

    // What some of the source's bytes become, and the reverse.
    [[nodiscard]] int64_t in_dst(int64_t src_bytes) const {
        return transforms() ? src_bytes / size_of(transform.from) * size_of(transform.to)
                            : src_bytes;
    }
    [[nodiscard]] int64_t in_src(int64_t dst_bytes) const {
        return transforms() ? dst_bytes / size_of(transform.to) * size_of(transform.from)
                            : dst_bytes;
    }
    [[nodiscard]] int64_t dst_bytes() const { return in_dst(bytes); }

    // Whether two of its own elements may have one target.
    [[nodiscard]] bool repeats() const;
    // Whether atomic instructions can apply it, in any order.
    [[nodiscard]] bool commutes() const;

    [[nodiscard]] Transfer slice(int64_t from, int64_t length) const {
        Transfer part = *this;
        part.src.offset += from;
        part.dst.offset += in_dst(from);
        part.signature_offset += in_dst(from);
        part.transform.first += transforms() ? from / size_of(transform.from) : 0;
        part.bytes = length;
        return part;
    }

    // The longest slice from `from`, of at most `most` bytes, that can run on its own.
    [[nodiscard]] Transfer chunk(int64_t from, int64_t most) const {
        if (most >= bytes - from)
            return slice(from, bytes - from);
        const int64_t whole =
            plain() ? most
                    : in_src(signature->whole_bytes(signature_offset + in_dst(from), in_dst(most)));
        return slice(from, whole > 0 ? whole : most);
    }

    // What it does, without a selector, while the selector's phase has this value.
    [[nodiscard]] Transfer in_phase(uint32_t phase) const {
        Transfer fixed = *this;
        fixed.selector = nullptr;
        if (phase != 0) {
            fixed.src.address += static_cast<uint64_t>(selector->src_shift);
            fixed.dst.address += static_cast<uint64_t>(selector->dst_shift);
        }
        return fixed;
    }

    // What it does in a run with these displacements.
    [[nodiscard]] Transfer displaced(Displacements displacements) const {
        Transfer moved = *this;
        relocation.apply(displacements, moved.src.address, moved.dst.address);
        moved.relocation = {};
        return moved;
    }

    // The two halves of the transfer, with the source's packed bytes at `buffer` in between.
    [[nodiscard]] Transfer packing_into(const void *buffer) const {
        return {src, Side::dense(buffer, bytes), bytes};
    }
    [[nodiscard]] Transfer unpacking_from(const void *buffer) const {
        Transfer half = *this;
        half.src = Side::dense(buffer, bytes);
        half.selector = nullptr;
        return half;
    }
};

using Transfers = std::span<const Transfer *const>;

} // namespace sheaf
