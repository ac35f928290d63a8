// Turns matched messages into moves to and from their links' message buffers.
#pragma once

#include "mpi/exchange/match.hpp"
#include "mpi/exchange/pack_plan.hpp"

namespace sheaf::mpi {

// What moves read beside the messages: a zero, for the count from MPI_PROC_NULL and for the high
// half of a 32-bit count, and the indices 0, 1, 2 and so on, which give a varying receive without
// a list its length.
class Constants {
public:
    Constants() = default;
    Constants(std::span<const Place> sends, std::span<const Message> receives,
              std::span<const Place> places, Device *device);

    [[nodiscard]] const std::byte *zero() const { return buffer_.data(); }
    [[nodiscard]] ColumnView ascending(int64_t width) const {
        return {buffer_.data() + (width == sizeof(int64_t) ? 0 : narrow_at_), width};
    }
    [[nodiscard]] const Allocation &allocation() const { return buffer_.allocation(); }

private:
    MessageBuffer buffer_;
    int64_t narrow_at_ = 0;
};

// The moves borrow the messages' types, and the links' selectors.
std::vector<PackedMove> send_moves(std::span<const Message> sends, std::span<const Place> places,
                                   const Links &links, const Constants &constants);
std::vector<PackedMove> receive_moves(std::span<const Message> receives,
                                      std::span<const Place> places, const Links &links,
                                      const Constants &constants);

} // namespace sheaf::mpi
