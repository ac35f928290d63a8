// Turns matched messages into moves to and from their links' message buffers.
#pragma once

#include "mpi/exchange/match.hpp"
#include "mpi/exchange/pack_plan.hpp"

namespace sheaf::mpi {

// What receives read beside their packed bytes: the count from MPI_PROC_NULL, and the indices 0, 1,
// 2 and so on, which give a varying receive without a list its length.
class Constants {
public:
    Constants() = default;
    Constants(std::span<const Message> receives, std::span<const Place> places, Device *device);

    [[nodiscard]] const std::byte *zero() const { return buffer_.data(); }
    [[nodiscard]] ColumnView ascending(int64_t width) const {
        return {buffer_.data() + (width == sizeof(int64_t) ? 0 : narrow_at_), width};
    }
    [[nodiscard]] const Allocation &allocation() const { return buffer_.allocation(); }

private:
    MessageBuffer buffer_;
    int64_t narrow_at_ = 0;
};

// The moves borrow the messages' types.
std::vector<PackedMove> send_moves(std::span<const Message> sends, std::span<const Place> places,
                                   const Links &links, size_t phase);
std::vector<PackedMove> receive_moves(std::span<const Message> receives,
                                      std::span<const Place> places, const Links &links,
                                      const Constants &constants, size_t phase);

} // namespace sheaf::mpi
