// Turns matched messages into moves to and from their links' boxes.
#pragma once

#include "mpi/exchange/match.hpp"
#include "mpi/exchange/schedule.hpp"

namespace sheaf::mpi {

// What receives read beside their streams: the count from MPI_PROC_NULL, and the indices 0, 1, 2
// and so on, which give a varying receive without a list its length.
class Constants {
public:
    Constants() = default;
    Constants(std::span<const Message> receives, std::span<const Place> places, int home);

    [[nodiscard]] const std::byte *zero() const { return box_.data(); }
    [[nodiscard]] ColumnView ascending(int64_t width) const {
        return {box_.data() + (width == sizeof(int64_t) ? 0 : narrow_at_), width};
    }
    [[nodiscard]] const Location &location() const { return box_.location(); }

private:
    Box box_;
    int64_t narrow_at_ = 0;
};

// The legs borrow the messages' types.
std::vector<Leg> sending_legs(std::span<const Message> sends, std::span<const Place> places,
                              const Links &links, size_t phase);
std::vector<Leg> receiving_legs(std::span<const Message> receives, std::span<const Place> places,
                                const Links &links, const Constants &constants, size_t phase);

} // namespace sheaf::mpi
