#include "compat/pmpi/direct/payload.hpp"

#include "compat/pmpi/direct/control.hpp"
#include "compat/pmpi/direct/job.hpp"
#include "compat/pmpi/summary.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

namespace sheaf::pmpi {
namespace {

using Kind = Control::Kind;

// Bytes that travel as several messages.
struct Pieces {
    Block block;
    std::vector<MPI_Request> requests;

    // How many are still on their way.
    int64_t test() {
        return std::ranges::count_if(requests, [](MPI_Request &request) {
            int done = 0;
            check_private(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
            return done == 0;
        });
    }
    void wait() {
        for (MPI_Request &request : requests)
            check_private(PMPI_Wait(&request, MPI_STATUS_IGNORE));
    }
};

struct Sent {
    Label label;
    std::shared_ptr<const Extents> extents = nullptr;
    Pieces pieces{};
};

} // namespace

struct Arrival::Record {
    Control descriptor;
    Pieces pieces{};
};

namespace {

struct Payloads {
    int device = SHEAF_DEVICE_HOST;
    uint64_t last_serial = 0;
    std::map<uint64_t, Sent> sent;
    std::map<std::pair<int, uint64_t>, Arrival::Record> arrived; // by source and serial
    std::set<std::pair<int, int>> plain_slots;                   // by source and slot
    std::set<std::tuple<int, int, int>> mixed_slots;             // and tag

    // An offer is a block that holds the job's secret, which proves that its handle opened it.
    std::optional<Block> offered_block;
    Extent offer{};
    std::set<int> offered_to, accepted_by;
    std::map<int, Extent> unanswered; // until this rank uses a GPU
};

Payloads &payloads() {
    static auto *const once = new Payloads;
    return *once;
}

bool copy_secret(const void *from, void *to, int device) {
    GpuQueue queue(device, true);
    const int64_t words = std::ssize(job->secret);
    const bool copied = sheaf_copy(from, words, SHEAF_INT64, to, words, SHEAF_INT64, SHEAF_REPLACE,
                                   queue.use()) == SHEAF_SUCCESS;
    queue.wait();
    return copied;
}

// A peer that cannot be opened gets no answer, and so goes on sending through the host.
void answer_offers() {
    Payloads &all = payloads();
    if (all.device == SHEAF_DEVICE_HOST)
        return;
    for (const auto &[peer, offer] : std::exchange(all.unanswered, {})) {
        sheaf_block opened = nullptr;
        if (sheaf_block_open(&offer.handle, all.device, &opened) != SHEAF_SUCCESS)
            continue;
        const Block block(opened);
        if (decltype(job->secret) found{};
            copy_secret(block.at(0), found.data(), all.device) && found == job->secret)
            send_control(peer, {{Kind::accept}});
    }
}

void make_offer(int peer) {
    Payloads &all = payloads();
    if (all.offered_to.empty()) {
        all.offered_block = shared_block(sizeof job->secret, all.device, all.offer.handle);
        if (all.offered_block &&
            !copy_secret(job->secret.data(), all.offered_block->at(0), all.device))
            all.offered_block.reset();
    }
    if (!all.offered_to.insert(peer).second || !all.offered_block)
        return;
    if (peer == job->rank)
        all.accepted_by.insert(peer);
    else
        send_control(peer, {{Kind::offer}, {all.offer}});
}

// Pieces are received at once, so that their sender need not wait for a matching receive.
void record_arrival(int source, Control message) {
    const Control::Fields fields = message.fields;
    Arrival::Record &record = payloads().arrived[{source, fields.serial}];
    record.descriptor = std::move(message);
    if (fields.piece_bytes == 0)
        return;
    record.pieces.block = Block(fields.bytes, pinned_for(payloads().device));
    for (int64_t offset = 0; offset < fields.bytes; offset += fields.piece_bytes)
        check_private(PMPI_Irecv(
            record.pieces.block.at(offset),
            static_cast<int>(std::min(fields.piece_bytes, fields.bytes - offset)), MPI_BYTE, source,
            job->piece_tag(fields.serial), job->comm, &record.pieces.requests.emplace_back()));
}

bool handle_control() {
    auto next = receive_control();
    if (!next)
        return false;
    Payloads &all = payloads();
    auto &[source, message] = *next;
    switch (message.fields.kind) {
    case Kind::offer:
        all.unanswered[source] = message.extents.at(0);
        break;
    case Kind::accept:
        all.accepted_by.insert(source);
        break;
    case Kind::descriptor:
        record_arrival(source, std::move(message));
        break;
    case Kind::done:
        all.sent.extract(message.fields.serial).mapped().pieces.wait();
        break;
    case Kind::mixed:
        all.mixed_slots.emplace(source, message.fields.slot, message.fields.tag);
        break;
    case Kind::plain:
        all.plain_slots.emplace(source, message.fields.slot);
        break;
    }
    return true;
}

uint64_t announce(int peer, Sent sent, int64_t bytes, int64_t piece_bytes) {
    const std::scoped_lock lock(job->mutex);
    const uint64_t serial = ++payloads().last_serial;
    const Sent &kept = payloads().sent[serial] = std::move(sent);
    send_control(peer, {{Kind::descriptor, kept.label.slot ? kept.label.slot->index : -1, serial,
                         bytes, piece_bytes, kept.label.tag},
                        kept.extents ? kept.extents->list : std::vector<Extent>{}});
    tally(kept.extents ? Way::sent_by_ipc : Way::sent_in_pieces, bytes);
    return serial;
}

int64_t pieces_left(uint64_t serial) {
    const std::scoped_lock lock(job->mutex);
    const auto found = payloads().sent.find(serial);
    return found != payloads().sent.end() ? found->second.pieces.test() : 0;
}

} // namespace

void poll_control() {
    const std::scoped_lock lock(job->mutex);
    while (handle_control()) {
    }
    answer_offers();
}

void note_gpu(MemoryType where) {
    const std::scoped_lock lock(job->mutex);
    if (where.on_gpu() && !where.opencl && payloads().device == SHEAF_DEVICE_HOST)
        payloads().device = where.device;
}

bool reaches_by_ipc(int peer, MemoryType where) {
    const std::scoped_lock lock(job->mutex);
    note_gpu(where);
    if (!where.on_gpu() || where.device != payloads().device || !job->on_node.contains(peer))
        return false;
    make_offer(peer);
    return payloads().accepted_by.contains(peer);
}

std::shared_ptr<const Extents> pack_for_ipc(const View &message, GpuQueue &queue) {
    auto extents = Extents::take(message, message.where.device);
    if (extents)
        for (int64_t offset = 0; const Extent &extent : extents->list) {
            queue.pack(message, offset, extent.bytes,
                       address_of(extent, job->rank, message.where.device));
            offset += extent.bytes;
        }
    return extents;
}

uint64_t send_by_ipc(int peer, std::shared_ptr<const Extents> packed, Label label) {
    int64_t bytes = 0;
    for (const Extent &extent : packed->list)
        bytes += extent.bytes;
    return announce(peer, {std::move(label), std::move(packed)}, bytes, 0);
}

// Each piece is packed while MPI sends those before it.
uint64_t send_in_pieces(int peer, const View &message, Label label) {
    constexpr int64_t most_pieces = 64, shortest_piece = 256, longest_piece = 1 << 30;
    const int64_t bytes = message.bytes(), piece = message.whole_elements_in(std::clamp(
                                               std::max(job->piece_bytes(), bytes / most_pieces),
                                               shortest_piece, longest_piece));
    Block block(bytes, pinned_for(message.gpu()));
    const void *const packed = block.at(0);
    GpuQueue queue(message.gpu());
    const auto length_at = [&](int64_t offset) { return std::min(piece, bytes - offset); };
    queue.pack(message, 0, length_at(0), moved(packed, 0));
    queue.wait(); // so that a bad buffer fails before the peer expects anything
    const uint64_t serial =
        announce(peer, {std::move(label), nullptr, {std::move(block), {}}}, bytes, piece);
    for (int64_t offset = 0; offset < bytes; offset += piece) {
        if (const int64_t next = offset + piece; next < bytes)
            queue.pack(message, next, length_at(next), moved(packed, next));
        {
            const std::scoped_lock lock(job->mutex);
            check_private(PMPI_Isend(moved(packed, offset), static_cast<int>(length_at(offset)),
                                     MPI_BYTE, peer, job->piece_tag(serial), job->comm,
                                     &payloads().sent[serial].pieces.requests.emplace_back()));
        }
        poll_control();
        queue.wait();
    }
    return serial;
}

void await_pieces(uint64_t serial, bool receiver_comes) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds patience(20);
    auto since = Clock::now();
    for (int64_t left = pieces_left(serial);
         left > 0 && (receiver_comes || Clock::now() - since < patience);) {
        poll_control();
        if (const int64_t before = std::exchange(left, pieces_left(serial)); left < before)
            since = Clock::now();
    }
}

std::optional<int64_t> meaning_of(int source, int slot, int tag) {
    const std::scoped_lock lock(job->mutex);
    const auto &arrived = payloads().arrived;
    for (auto next = arrived.lower_bound({source, 0});
         next != arrived.end() && next->first.first == source; ++next)
        if (const Control::Fields &fields = next->second.descriptor.fields;
            fields.slot == slot && fields.tag == tag) {
            if (payloads().mixed_slots.contains({source, slot, tag}))
                fail("a probe cannot tell a long message from one of an odd length near 9 KiB that "
                     "has "
                     "the same tag. Set SHEAF_TRANSPORT=staged");
            return fields.bytes;
        }
    return payloads().plain_slots.contains({source, slot}) ? std::optional(0) : std::nullopt;
}

bool pieces_are_coming() {
    const std::scoped_lock lock(job->mutex);
    poll_control(); // again, since a probe may show only what an earlier one has let in
    return std::ranges::any_of(payloads().arrived,
                               [](auto &each) { return each.second.pieces.test() > 0; });
}

Arrival::Arrival(int source, uint64_t serial) : source_(source), serial_(serial) {
    while (record_ == nullptr) {
        const std::scoped_lock lock(job->mutex);
        poll_control();
        if (const auto found = payloads().arrived.find({source, serial});
            found != payloads().arrived.end())
            record_ = &found->second;
    }
}

int64_t Arrival::bytes() const {
    return record_->descriptor.fields.bytes;
}

// A rank that has accepted IPC has a GPU, which never changes.
int Arrival::device_for(const View &buffer) const {
    return record_->descriptor.extents.empty() ? buffer.gpu() : payloads().device;
}

void Arrival::unpack(const View &buffer, sheaf_op op, GpuQueue &queue) const {
    int64_t offset = 0;
    const auto next_part = [&](const void *packed, int64_t length) {
        if (const int64_t end = std::min({offset + length, bytes(), buffer.bytes()}); end > offset)
            queue.unpack(packed, buffer, offset, end - offset, op);
        offset += length;
    };
    for (const Extent &extent : record_->descriptor.extents)
        next_part(address_of(extent, source_, payloads().device), extent.bytes);
    for (MPI_Request &request : record_->pieces.requests) {
        wait_polling(request);
        next_part(record_->pieces.block.at(offset), record_->descriptor.fields.piece_bytes);
    }
}

void Arrival::release() const {
    const std::scoped_lock lock(job->mutex);
    payloads().arrived.erase({source_, serial_});
    send_control(source_, {{Kind::done, -1, serial_}});
}

void wait_polling(MPI_Request &request) {
    for (int done = 0; done == 0;) {
        const std::scoped_lock lock(job->mutex); // another thread may test the same piece
        if (check_private(PMPI_Test(&request, &done, MPI_STATUS_IGNORE)); done == 0)
            poll_control();
    }
}

void close_payloads() {
    const std::scoped_lock lock(job->mutex);
    for (int64_t left = close_control(); left > 0;)
        left -= handle_control() ? 1 : 0;
    complete_controls();
    Payloads &all = payloads();
    for (auto &[key, record] : all.arrived)
        record.pieces.wait();
    for (auto &[serial, sent] : all.sent)
        sent.pieces.wait();
    if (!all.arrived.empty())
        (void)std::fprintf(stderr,
                           "libsheaf_pmpi: rank %d never got the data of %zu large messages. They "
                           "were truncated, cancelled, not received, or received by a PMPI_ call\n",
                           job->rank, all.arrived.size());
    all = {};
    close_arena();
}

} // namespace sheaf::pmpi
