#include "mpi/exchange/packed_moves.hpp"

#include "support/checked.hpp"

#include <numeric>

namespace sheaf::mpi {
namespace {

static_assert(std::endian::native == std::endian::little, "a 32-bit count is half of a 64-bit one");

Move copying(const void *src, const void *dst, int64_t bytes) {
    return {plain(src, bytes), plain(dst, bytes), 0, true, SHEAF_REPLACE};
}

template <class Index>
void write_ascending(MessageBuffer &buffer, int64_t offset, int64_t count) {
    std::vector<Index> indices(static_cast<size_t>(count));
    std::iota(indices.begin(), indices.end(), Index{0});
    buffer.write(offset, std::as_bytes(std::span(indices)));
}

} // namespace

Constants::Constants(std::span<const Message> receives, std::span<const Place> places,
                     Device *device) {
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
    buffer_ = MessageBuffer(
        Pool::Use::device,
        checked_add(narrow_at_, checked_mul(narrow, sizeof(int32_t), "a capacity"), "a capacity"),
        device);
    write_ascending<uint64_t>(buffer_, 0, wide);
    write_ascending<uint32_t>(buffer_, narrow_at_, narrow);
}

std::vector<PackedMove> send_moves(std::span<const Message> sends, std::span<const Place> places,
                                   const Links &links, size_t phase) {
    std::vector<PackedMove> packed_moves;
    for (size_t index = 0; index < sends.size(); ++index) {
        const Message &send = sends[index];
        const Place &place = places[index];
        if (send.peer == MPI_PROC_NULL)
            continue;
        Link *link = links.by_peer().at(send.peer).get();
        const std::byte *buffer = link->send_buffer(phase);
        if (place.count_width != 0)
            packed_moves.push_back(
                {copying(send.indices.count, buffer + place.count_at, place.count_width), link,
                 place.count_at});
        if (send.bytes() > 0)
            packed_moves.push_back({send.packing_into(buffer + place.begin), link, place.begin});
    }
    std::ranges::sort(packed_moves, {}, [](const PackedMove &packed) {
        return std::pair(reinterpret_cast<uintptr_t>(packed.link), packed.begin);
    });
    return packed_moves;
}

std::vector<PackedMove> receive_moves(std::span<const Message> receives,
                                      std::span<const Place> places, const Links &links,
                                      const Constants &constants, size_t phase) {
    std::vector<PackedMove> packed_moves;
    for (size_t index = 0; index < receives.size(); ++index) {
        const Message &receive = receives[index];
        const Place &place = places[index];
        Link *link =
            receive.peer != MPI_PROC_NULL ? links.by_peer().at(receive.peer).get() : nullptr;
        const std::byte *count =
            link != nullptr ? link->receive_buffer(phase) + place.count_at : constants.zero();
        if (receive.received != nullptr)
            packed_moves.push_back(
                {copying(count, receive.received, sizeof(int64_t)), link, place.count_at});
        if (link == nullptr || receive.bytes() == 0)
            continue;
        Move move = receive.unpacking_from(link->receive_buffer(phase) + place.begin);
        if (place.count_width != 0) {
            if (move.dst.type == nullptr)
                move.dst.type = &builtin(Kind::byte);
            if (receive.indices.values.width == 0)
                move.dst.indices = {constants.ascending(place.count_width), nullptr, receive.count,
                                    true};
            move.dst.indices.count = count;
        }
        packed_moves.push_back({move, link, place.begin});
    }
    return packed_moves;
}

} // namespace sheaf::mpi
