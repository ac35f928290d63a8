#include "mpi/exchange/packed_moves.hpp"

namespace sheaf::mpi {
namespace {

static_assert(std::endian::native == std::endian::little, "a 32-bit count is half of a 64-bit one");

Move copying(const void *src, const void *dst, int64_t bytes) {
    return {plain(src, bytes), plain(dst, bytes), 0, true, SHEAF_REPLACE};
}

// Writes the send's count as 64 bits, at `begin` of a link's packed bytes or with no link.
void add_count(PackedMoves &packed_moves, const Message &send, const void *dst,
               const std::byte *zero, Link *link, int64_t begin) {
    const int64_t width = send.indices.values.width, rest = int64_t{sizeof(int64_t)} - width;
    packed_moves.add(copying(send.indices.count, dst, width), link, begin);
    if (rest > 0)
        packed_moves.add(copying(zero, static_cast<const std::byte *>(dst) + width, rest), link,
                         begin + width);
}

// Ends a side where a message's count says.
void give_count(Operand &side, const ListCount &count) {
    if (side.type == nullptr)
        side.type = &builtin(Kind::byte);
    if (side.indices.values.width == 0)
        side.indices = {.values = {nullptr, count.width}, .bound = side.count};
    side.indices.count = count.value;
    side.indices.message = &count;
}

// A message of capacity 0 has no move that could report its overflow. This one does, and never
// moves its byte. It stands at the count's last byte.
void add_overflow_check(PackedMoves &packed_moves, const ListCount &count, const std::byte *zero,
                        Link *link, const Place &place) {
    if (count.value == nullptr || count.capacity != 0)
        return;
    Move move = copying(zero, zero, 1);
    give_count(move.src, count);
    packed_moves.add(move, link, place.count_at + int64_t{sizeof(int64_t)} - 1);
}

Move direct_copy(const Message &send, const Message &receive, const ListCount &count) {
    Move move{send.operand(), receive.operand(), 0, true, receive.op};
    move.unordered = receive.unordered;
    move.transform =
        send.changes_values() || !receive.transform ? send.transform : receive.transform;
    if (count.value != nullptr)
        give_count(move.src, count);
    return move;
}

ListCount count_of(const Message &message, ListCount::Of of, const void *value, int64_t width) {
    return {value,
            message.peer != MPI_PROC_NULL ? message.count : 0,
            nullptr,
            0,
            static_cast<int32_t>(width),
            of,
            message.peer,
            message.tag};
}

ListCount receive_count(const Message &receive, const Place &place, const Link *link,
                        const Links &links) {
    ListCount count = count_of(receive, ListCount::Of::receive, nullptr, place.count_width);
    if (place.direct_from != nullptr) {
        count.value = place.direct_from->indices.count;
    } else if (link != nullptr && place.count_width != 0) {
        count.value = link->receive_buffer(1) + place.count_at;
        if (const Selector *selector = links.selector(link, false)) {
            count.phase = selector->phase;
            count.shift = selector->src_shift;
        }
    }
    return count;
}

void give_selectors(PackedMoves &all, const Links &links, bool sending) {
    for (size_t index = 0; links.has_peers() && index < all.moves.size(); ++index)
        all.moves[index].selector = links.selector(all.places[index].link, sending);
}

} // namespace

PackedMoves send_moves(const PlacedMessages &sends) {
    PackedMoves packed_moves;
    reserve_in_huge_pages(packed_moves.moves, sends.messages.size());
    for (size_t index = 0; index < sends.messages.size(); ++index) {
        const Message &send = sends.messages[index];
        const Place &place = sends.places[index];
        if (send.peer == MPI_PROC_NULL || place.direct_from != nullptr)
            continue;
        Link *link = sends.links.by_peer().at(send.peer).get();
        const std::byte *buffer = link->send_buffer(0);
        Move move = send.packing_into(buffer + place.begin);
        if (place.count_width != 0) {
            const ListCount &count = sends.counts[index] =
                count_of(send, ListCount::Of::send, send.indices.count, place.count_width);
            add_count(packed_moves, send, buffer + place.count_at, sends.zero, link,
                      place.count_at);
            add_overflow_check(packed_moves, count, sends.zero, link, place);
            give_count(move.src, count);
        }
        if (send.bytes() > 0)
            packed_moves.add(move, link, place.begin);
    }
    give_selectors(packed_moves, sends.links, true);
    return packed_moves;
}

PackedMoves receive_moves(const PlacedMessages &receives) {
    PackedMoves packed_moves;
    reserve_in_huge_pages(packed_moves.moves, receives.messages.size());
    int32_t appended = 0;
    for (size_t index = 0; index < receives.messages.size(); ++index) {
        const Message &receive = receives.messages[index];
        const Place &place = receives.places[index];
        const Message *const direct = place.direct_from;
        Link *link = receive.peer != MPI_PROC_NULL && direct == nullptr
                         ? receives.links.by_peer().at(receive.peer).get()
                         : nullptr;
        const ListCount &count = receives.counts[index] =
            receive_count(receive, place, link, receives.links);
        appended = receive.appends ? appended + 1 : 0;

        if (receive.received != nullptr && direct != nullptr)
            add_count(packed_moves, *direct, receive.received, receives.zero, nullptr, 0);
        else if (receive.received != nullptr)
            packed_moves.add(copying(link != nullptr ? count.value : receives.zero,
                                     receive.received, sizeof(int64_t)),
                             link, place.count_at);
        add_overflow_check(packed_moves, count, receives.zero, link, place);
        if (receive.peer == MPI_PROC_NULL || receive.bytes() == 0)
            continue;
        Move move = direct != nullptr
                        ? direct_copy(*direct, receive, count)
                        : receive.unpacking_from(link->receive_buffer(1) + place.begin);
        if (receive.indexed() || (count.value != nullptr && direct == nullptr))
            give_count(move.dst, count);
        move.dst.indices.appended = appended;
        packed_moves.add(move, link, place.begin);
    }
    give_selectors(packed_moves, receives.links, false);
    return packed_moves;
}

} // namespace sheaf::mpi
