// A send or a receive, checked, with a type of its own.
#pragma once

#include "engine/move.hpp"
#include "engine/queue.hpp"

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

    [[nodiscard]] Operand operand() const;
    [[nodiscard]] int64_t bytes() const { return packed_size_of(operand()); }
    [[nodiscard]] int64_t item_bytes() const { return type ? type->size() : 1; }

    // The moves borrow the type.
    [[nodiscard]] Move packing_into(const void *packed) const;
    [[nodiscard]] Move unpacking_from(const void *packed) const;

    // Refuses what a move would.
    void validate() const;
    void check_peer(int ranks) const;
};

// Contiguous bytes, as a side of a move.
Operand plain(const void *buffer, int64_t bytes);

// Finds the GPU on which messages are packed, if any.
class DeviceFinder {
public:
    explicit DeviceFinder(const Queue *queue) : queue_(queue) {}

    void add(const Message &message);
    [[nodiscard]] Device *device() const { return device_; }

private:
    const Queue *queue_;
    Device *device_ = nullptr;
};

} // namespace sheaf::mpi
