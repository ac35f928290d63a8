// A send or a receive, checked, with a type of its own.
#pragma once

#include "engine/move.hpp"
#include "engine/route.hpp"

#include <optional>
#include <span>

namespace sheaf::mpi {

struct Message {
    const void *buffer = nullptr;
    int64_t count = 0;
    std::optional<Type> type; // none for packed bytes
    IndexList indices;
    int64_t *received = nullptr;
    int peer = 0;
    int tag = 0;
    sheaf_op op = SHEAF_REPLACE;
    size_t slot = 0; // of its buffer, in the array of a rebind
    GivenTransform transform{};
    bool unordered = false;
    bool appends = false; // to the receive before it, whose list it has

    [[nodiscard]] Operand operand() const;
    [[nodiscard]] bool indexed() const { return indices.values.width != 0; }

    // These are of what travels. The kind is that of its reals, or none if it has no single one.
    [[nodiscard]] int64_t bytes() const { return on_wire(packed_size_of(operand())); }
    [[nodiscard]] int64_t item_bytes() const { return type ? on_wire(type->size()) : 1; }
    [[nodiscard]] Kind wire() const;
    // Whether its transform may change a value.
    [[nodiscard]] bool changes_values() const;

    // The moves borrow the type.
    [[nodiscard]] Move packing_into(const void *packed) const;
    [[nodiscard]] Move unpacking_from(const void *packed) const;

    // Refuses what a move would.
    void validate() const;
    void check_peer(int ranks) const;

private:
    [[nodiscard]] Kind own_kind() const;
    [[nodiscard]] int64_t on_wire(int64_t own_bytes) const;
};

// Contiguous bytes, as a side of a move.
Operand plain(const void *buffer, int64_t bytes);

// Finds the GPU on which messages are packed, if any.
class DeviceFinder {
public:
    explicit DeviceFinder(const Queue *queue) : queue_(queue), router_(queue, false, &answers_) {}

    void add(const Message &message);
    [[nodiscard]] Device *device() const { return has_bytes_ ? device_ : of_counts_; }

private:
    const Queue *queue_;
    PointerQuery::Answers answers_; // so that each allocation is asked about once
    Router router_;
    Device *device_ = nullptr;
    // While all capacities are 0, only the counts tell where a resize will want to pack.
    Device *of_counts_ = nullptr;
    bool has_bytes_ = false;
};

} // namespace sheaf::mpi
