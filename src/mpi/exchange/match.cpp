#include "mpi/exchange/match.hpp"

#include "layout/digest.hpp"
#include "support/checked.hpp"

#include <cstring>

namespace sheaf::mpi {
namespace {

// A send, as its receiver hears of it. The metadata is the sender's capabilities, and then these.
struct Offer {
    int64_t bytes, count, item_bytes;
    uint64_t kinds; // their digest, or 0 for packed bytes
    int64_t tag;
    int64_t count_width;
    int32_t wire; // a Kind
    int16_t transforms, packed;
};

// The messages of each peer, by tag and then as listed.
std::map<int, std::vector<size_t>> by_peer(std::span<const Message> messages, const Group &group) {
    std::map<int, std::vector<size_t>> lists;
    for (size_t index = 0; index < messages.size(); ++index)
        if (const int peer = messages[index].peer;
            peer != MPI_PROC_NULL && group.partner().value_or(peer) == peer)
            lists[messages[index].peer].push_back(index);
    const auto order = [&](size_t index) { return std::pair{messages[index].tag, index}; };
    for (auto &[peer, list] : lists)
        if (!std::ranges::is_sorted(list, {}, order))
            std::ranges::sort(list, {}, order);
    return lists;
}

// A single kind needs no digest, which is slow, since the sizes are compared too.
uint64_t kinds_of(const Message &message) {
    if (!message.type || message.transform)
        return 0;
    const Signature &signature = message.type->signature;
    return signature.mixed() ? digest_of_kinds(signature, message.bytes()) + 1 : signature.kinds;
}

Offer offer_of(const Message &send) {
    return {send.bytes(),
            send.count,
            send.item_bytes(),
            kinds_of(send),
            send.tag,
            send.indices.count != nullptr ? send.indices.values.width : 0,
            static_cast<int32_t>(send.wire()),
            send.transform ? int16_t{1} : int16_t{0},
            send.type ? int16_t{0} : int16_t{1}};
}

// Offer i goes to places[list[i]].
PackedLayout lay_out(std::span<const Offer> offers, std::span<const size_t> list,
                     std::span<Place> places) {
    constexpr int64_t count_bytes = sizeof(int64_t);
    PackedLayout layout;
    layout.bytes = count_bytes * std::ranges::count_if(offers, [](const Offer &offer) {
                       return offer.count_width != 0;
                   });
    const auto append = [&](int64_t bytes) {
        // Kernels are fastest on whole lines, but small messages should not be mostly padding.
        const int64_t alignment = bytes >= 4096 ? 256 : bytes > 0 ? 16 : 1;
        const int64_t begin =
            checked_mul(divide_up(layout.bytes, alignment), alignment, "a peer's data");
        layout.bytes = checked_add(begin, bytes, "a peer's data");
        checked_mul(layout.bytes, 2 * phases, "the room for a peer's data");
        return begin;
    };
    for (size_t index = 0; index < offers.size(); ++index)
        if (offers[index].count_width == 0)
            places[list[index]] = {append(offers[index].bytes)};
    layout.fixed_bytes = layout.bytes;
    for (size_t index = 0; index < offers.size(); ++index)
        if (const Offer &offer = offers[index]; offer.count_width != 0) {
            const int64_t begin = append(offer.bytes);
            places[list[index]] = {begin, count_bytes * std::ssize(layout.varying),
                                   offer.count_width};
            layout.varying.push_back({begin, offer.count, offer.item_bytes});
        }
    return layout;
}

void compare(const Offer &offer, const Message &receive) {
    const auto refuse = [&](auto... why) {
        fail(SHEAF_ERR_ARGUMENT, "the receive from peer ", receive.peer, " with tag ", receive.tag,
             ' ', why...);
    };
    // Packed bytes without a transform hold whatever the other end says.
    const auto wire = static_cast<Kind>(offer.wire);
    const bool transforms = offer.transforms != 0 || receive.transform;
    const bool any_wire =
        (offer.packed != 0 && offer.transforms == 0) || (!receive.type && !receive.transform);
    const auto spelled = [](Kind kind) {
        return kind != Kind::none ? name_of(kind) : "mixed kinds";
    };
    if (transforms && !any_wire && offer.bytes > 0 && receive.bytes() > 0 && wire != receive.wire())
        refuse("has ", spelled(receive.wire()), " on the wire, but the send has ", spelled(wire));
    if (transforms && !any_wire && offer.bytes != receive.bytes())
        refuse("takes ", receive.bytes() / size_of(receive.wire()), " reals, but the send has ",
               offer.bytes / size_of(wire));
    if (offer.bytes != receive.bytes())
        refuse("takes ", receive.bytes(), " bytes, but the send has ", offer.bytes);
    if (offer.count_width == 0 && receive.received != nullptr)
        refuse("asks for a count, but the send's does not vary");
    if (offer.count_width != 0 && offer.count != receive.count)
        refuse("has a capacity of ", receive.count, ", but the varying send has ", offer.count);
    if (receive.op != SHEAF_REPLACE && offer.bytes > 0 && !transforms && offer.kinds != 0 &&
        offer.kinds != kinds_of(receive))
        refuse("applies ", name_of(receive.op),
               ", but the send has other kinds of element, or another order");
}

void compare(int peer, std::span<const Offer> offers, std::span<const size_t> list,
             std::span<const Message> receives) {
    for (size_t index = 0; index < std::max(offers.size(), list.size()); ++index) {
        const Message *receive = index < list.size() ? &receives[list[index]] : nullptr;
        if (index < offers.size() && (receive == nullptr || offers[index].tag < receive->tag))
            fail(SHEAF_ERR_ARGUMENT, "no receive matches a send from peer ", peer, " with tag ",
                 offers[index].tag);
        if (index >= offers.size() || offers[index].tag > receive->tag)
            fail(SHEAF_ERR_ARGUMENT, "no send matches a receive from peer ", peer, " with tag ",
                 receive->tag);
        compare(offers[index], *receive);
    }
}

// One move rounds once, so only one of the two may change values. A move from packed bytes to
// packed bytes would not know its kind.
bool fits_one_move(const Message &send, const Message &receive) {
    return (!send.transform && !receive.transform) ||
           (send.type && receive.type && !(send.changes_values() && receive.changes_values()));
}

// For the messages to the rank itself, which match. The result is for those that are left.
PackedLayout copy_directly(std::span<const Message> sends, std::span<const size_t> to,
                           std::span<const Message> receives, std::span<const size_t> from,
                           Matching &matching) {
    std::vector<Offer> offers;
    std::vector<size_t> left_to, left_from;
    for (size_t index = 0; index < to.size(); ++index) {
        const Message &send = sends[to[index]];
        if (fits_one_move(send, receives[from[index]])) {
            matching.receives[from[index]].direct_from = matching.sends[to[index]].direct_from =
                &send;
        } else {
            offers.push_back(offer_of(send));
            left_to.push_back(to[index]);
            left_from.push_back(from[index]);
        }
    }
    lay_out(offers, left_to, matching.sends);
    return lay_out(offers, left_from, matching.receives);
}

std::vector<std::byte> write_metadata(const RankCapabilities &capabilities,
                                      std::span<const Offer> offers) {
    if (offers.size_bytes() > INT32_MAX - sizeof capabilities)
        fail(SHEAF_ERR_LIMIT, offers.size(), " sends to one peer are too many");
    std::vector<std::byte> metadata(sizeof capabilities + offers.size_bytes());
    std::memcpy(metadata.data(), &capabilities, sizeof capabilities);
    std::ranges::copy(std::as_bytes(offers), metadata.begin() + sizeof capabilities);
    return metadata;
}

std::vector<Offer> read_metadata(std::span<const std::byte> metadata,
                                 RankCapabilities &capabilities) {
    if (metadata.empty())
        return {};
    std::memcpy(&capabilities, metadata.data(), sizeof capabilities);
    std::vector<Offer> offers((metadata.size() - sizeof capabilities) / sizeof(Offer));
    std::ranges::copy(metadata.subspan(sizeof capabilities),
                      std::as_writable_bytes(std::span(offers)).begin());
    return offers;
}

} // namespace

Matching match(const Group &group, const RankCapabilities &capabilities,
               std::span<const Message> sends, std::span<const Message> receives,
               bool direct_copy) {
    Matching matching;
    std::map<int, std::vector<size_t>> from, to;
    Group::MetadataByRank outgoing;
    group.agree_on_error([&] {
        matching.sends.resize(sends.size());
        matching.receives.resize(receives.size());
        from = by_peer(receives, group);
        to = by_peer(sends, group);
        for (const auto &[peer, list] : from)
            to.try_emplace(peer); // it needs the capabilities
        for (const auto &[peer, list] : to) {
            std::vector<Offer> offers;
            for (const size_t index : list)
                offers.push_back(offer_of(sends[index]));
            matching.peers[peer].out = lay_out(offers, list, matching.sends);
            outgoing[peer] = write_metadata(capabilities, offers);
        }
    });
    Group::MetadataByRank incoming = group.post(std::move(outgoing));
    group.agree_on_error([&] {
        for (const auto &[peer, list] : from)
            incoming.try_emplace(peer);
        for (const auto &[rank, metadata] : incoming) {
            Peer &peer = matching.peers[rank];
            const std::vector<Offer> offers = read_metadata(metadata, peer.capabilities);
            compare(rank, offers, from[rank], receives);
            peer.in = lay_out(offers, from[rank], matching.receives);
        }
        if (const int self = group.rank(); direct_copy && from.contains(self))
            matching.peers[self].out = matching.peers[self].in =
                copy_directly(sends, to[self], receives, from[self], matching);
    });
    return matching;
}

} // namespace sheaf::mpi
