#include "mpi/exchange/legs.hpp"

#include "support/checked.hpp"

#include <numeric>

namespace sheaf::mpi {
namespace {

static_assert(std::endian::native == std::endian::little, "a 32-bit count is half of a 64-bit one");

Move copying(const void *src, const void *dst, int64_t bytes) {
    return {plain(src, bytes), plain(dst, bytes), 0, true, SHEAF_REPLACE};
}

template <class Index>
void write_ascending(Box &box, int64_t offset, int64_t count) {
    std::vector<Index> indices(static_cast<size_t>(count));
    std::iota(indices.begin(), indices.end(), Index{0});
    box.write(offset, std::as_bytes(std::span(indices)));
}

} // namespace

Constants::Constants(std::span<const Message> receives, std::span<const Place> places, int home) {
    int64_t wide = 0, narrow = 0;
    for (size_t index = 0; index < receives.size(); ++index) {
        const Message &receive = receives[index];
        if (receive.peer == MPI_PROC_NULL && receive.received != nullptr)
            wide = std::max<int64_t>(wide, 1);
        if (const int64_t width = places[index].count_width;
            width != 0 && receive.indices.values.width == 0 && receive.bytes() > 0) {
            int64_t &longest = width == sizeof(int64_t) ? wide : narrow;
            longest = std::max(longest, receive.count);
        }
    }
    narrow_at_ = checked_mul(wide, sizeof(int64_t), "a capacity");
    box_ = Box(
        Pool::Use::device,
        checked_add(narrow_at_, checked_mul(narrow, sizeof(int32_t), "a capacity"), "a capacity"),
        home);
    write_ascending<uint64_t>(box_, 0, wide);
    write_ascending<uint32_t>(box_, narrow_at_, narrow);
}

std::vector<Leg> sending_legs(std::span<const Message> sends, std::span<const Place> places,
                              const Links &links, size_t phase) {
    std::vector<Leg> legs;
    for (size_t index = 0; index < sends.size(); ++index) {
        const Message &send = sends[index];
        const Place &place = places[index];
        if (send.peer == MPI_PROC_NULL)
            continue;
        Link *link = links.by_peer().at(send.peer).get();
        const std::byte *box = link->outbox(phase);
        if (place.count_width != 0)
            legs.push_back({copying(send.indices.count, box + place.count_at, place.count_width),
                            link, place.count_at});
        if (send.bytes() > 0)
            legs.push_back({send.packing_into(box + place.begin), link, place.begin});
    }
    std::ranges::sort(legs, {}, [](const Leg &leg) {
        return std::pair(reinterpret_cast<uintptr_t>(leg.link), leg.begin);
    });
    return legs;
}

std::vector<Leg> receiving_legs(std::span<const Message> receives, std::span<const Place> places,
                                const Links &links, const Constants &constants, size_t phase) {
    std::vector<Leg> legs;
    for (size_t index = 0; index < receives.size(); ++index) {
        const Message &receive = receives[index];
        const Place &place = places[index];
        Link *link =
            receive.peer != MPI_PROC_NULL ? links.by_peer().at(receive.peer).get() : nullptr;
        const std::byte *count =
            link != nullptr ? link->inbox(phase) + place.count_at : constants.zero();
        if (receive.received != nullptr)
            legs.push_back(
                {copying(count, receive.received, sizeof(int64_t)), link, place.count_at});
        if (link == nullptr || receive.bytes() == 0)
            continue;
        Move move = receive.unpacking_from(link->inbox(phase) + place.begin);
        if (place.count_width != 0) {
            if (move.dst.type == nullptr)
                move.dst.type = &builtin(Kind::byte);
            if (receive.indices.values.width == 0)
                move.dst.indices = {constants.ascending(place.count_width), nullptr, receive.count,
                                    true};
            move.dst.indices.count = count;
        }
        legs.push_back({move, link, place.begin});
    }
    return legs;
}

} // namespace sheaf::mpi
