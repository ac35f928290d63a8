#include "mpi/exchange/packed_moves.hpp"

#include "support/checked.hpp"

#include <numeric>

namespace sheaf::mpi {
namespace {

static_assert(std::endian::native == std::endian::little, "a 32-bit count is half of a 64-bit one");

Move copying(const void *src, const void *dst, int64_t bytes) {
    return {plain(src, bytes), plain(dst, bytes), 0, true, SHEAF_REPLACE};
}

// Writes the send's count as 64 bits, at `begin` of a link's packed bytes or with no link.
void add_count(std::vector<PackedMove> &packed_moves, const Message &send, const void *dst,
               const Constants &constants, Link *link, int64_t begin) {
    const int64_t width = send.indices.values.width, rest = int64_t{sizeof(int64_t)} - width;
    packed_moves.push_back({copying(send.indices.count, dst, width), link, begin});
    if (rest > 0)
        packed_moves.push_back(
            {copying(constants.zero(), static_cast<const std::byte *>(dst) + width, rest), link,
             begin + width});
}

// The source's list has the count, and ends the move.
void add_direct_copy(std::vector<PackedMove> &packed_moves, const Message &send,
                     const Message &receive, const Constants &constants) {
    if (receive.received != nullptr)
        add_count(packed_moves, send, receive.received, constants, nullptr, 0);
    if (receive.bytes() == 0)
        return;
    Move move{send.operand(), receive.operand(), 0, true, receive.op};
    if (move.dst.indices.values.width != 0)
        move.dst.indices.count = send.indices.count;
    packed_moves.push_back({move, nullptr, 0});
}

template <class Index>
void write_ascending(MessageBuffer &buffer, int64_t offset, int64_t count) {
    std::vector<Index> indices(static_cast<size_t>(count));
    std::iota(indices.begin(), indices.end(), Index{0});
    buffer.write(offset, std::as_bytes(std::span(indices)));
}

} // namespace

Constants::Constants(std::span<const Place> sends, std::span<const Message> receives,
                     std::span<const Place> places, Device *device) {
    int64_t wide =
        std::ranges::count(sends, int64_t{sizeof(int32_t)}, &Place::count_width) > 0 ? 1 : 0;
    int64_t narrow = 0;
    for (size_t index = 0; index < receives.size(); ++index) {
        const Message &receive = receives[index];
        if (receive.peer == MPI_PROC_NULL && receive.received != nullptr)
            wide = std::max<int64_t>(wide, 1);
        if (const int64_t width = places[index].count_width;
            width != 0 && receive.indices.values.width == 0 && receive.bytes() > 0 &&
            places[index].direct_from == nullptr) {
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
                                   const Links &links, const Constants &constants) {
    std::vector<PackedMove> packed_moves;
    for (size_t index = 0; index < sends.size(); ++index) {
        const Message &send = sends[index];
        const Place &place = places[index];
        if (send.peer == MPI_PROC_NULL || place.direct_from != nullptr)
            continue;
        Link *link = links.by_peer().at(send.peer).get();
        const std::byte *buffer = link->send_buffer(0);
        if (place.count_width != 0)
            add_count(packed_moves, send, buffer + place.count_at, constants, link, place.count_at);
        if (send.bytes() > 0)
            packed_moves.push_back({send.packing_into(buffer + place.begin), link, place.begin});
    }
    for (PackedMove &packed : packed_moves)
        packed.move.selector = links.selector(packed.link, true);
    std::ranges::sort(packed_moves, {}, [](const PackedMove &packed) {
        return std::pair(reinterpret_cast<uintptr_t>(packed.link), packed.begin);
    });
    return packed_moves;
}

std::vector<PackedMove> receive_moves(std::span<const Message> receives,
                                      std::span<const Place> places, const Links &links,
                                      const Constants &constants) {
    std::vector<PackedMove> packed_moves;
    for (size_t index = 0; index < receives.size(); ++index) {
        const Message &receive = receives[index];
        const Place &place = places[index];
        if (place.direct_from != nullptr) {
            add_direct_copy(packed_moves, *place.direct_from, receive, constants);
            continue;
        }
        Link *link =
            receive.peer != MPI_PROC_NULL ? links.by_peer().at(receive.peer).get() : nullptr;
        const std::byte *count =
            link != nullptr ? link->receive_buffer(1) + place.count_at : constants.zero();
        if (receive.received != nullptr)
            packed_moves.push_back(
                {copying(count, receive.received, sizeof(int64_t)), link, place.count_at});
        if (link == nullptr || receive.bytes() == 0)
            continue;
        Move move = receive.unpacking_from(link->receive_buffer(1) + place.begin);
        if (place.count_width != 0) {
            if (move.dst.type == nullptr)
                move.dst.type = &builtin(Kind::byte);
            if (receive.indices.values.width == 0)
                move.dst.indices = {constants.ascending(place.count_width), nullptr, receive.count,
                                    true};
            move.dst.indices.count = count;
            move.dst.indices.count_selector = links.selector(link, false);
        }
        packed_moves.push_back({move, link, place.begin});
    }
    for (PackedMove &packed : packed_moves)
        packed.move.selector = links.selector(packed.link, false);
    return packed_moves;
}

} // namespace sheaf::mpi
