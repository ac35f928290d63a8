#include "mpi/transport/pipeline.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf::mpi {
namespace {

constexpr int64_t ring_slots = 8;
constexpr int64_t largest_piece = int64_t{1} << 30; // MPI counts in int
// Without a ring all pieces are posted at once, and MPIs have room for only so many requests.
constexpr int64_t most_pieces = 4096;
// Kernels reach so much in pinned memory sooner than a copy would start.
constexpr int64_t most_without_ring = 256 << 10;

} // namespace

// A copy cannot follow a count that the GPU holds. So kernels pack varying messages straight into
// pinned memory, and only what is in use crosses the bus. Where kernels do not reach pinned memory,
// the whole capacity is copied, into a slot of its own.
MessagePipeline::MessagePipeline(const LinkSetup &setup, const PackedLayout &layout, bool aware)
    : comm_(setup.comm), peer_(setup.peer), tag_(setup.tag), layout_(layout),
      piece_bytes_(aware ? largest_piece
                         : std::clamp(divide_up(layout.fixed_bytes, most_pieces * 256) * 256,
                                      setup.piece_bytes, largest_piece)) {
    copies_ =
        !aware && setup.device != nullptr && layout.bytes > 0 &&
        (!setup.device->capabilities.reaches_pinned ||
         (layout.varying.empty() && layout.bytes > std::min(piece_bytes_, most_without_ring)));
    buffer_ = aware || copies_ ? setup.buffer(Pool::Use::device, layout.bytes)
                               : setup.pinned_buffer(layout.bytes);
    cut();
    int64_t slots = std::ssize(pieces_);
    if (copies_) {
        slots = layout.varying.empty() ? std::min(slots, ring_slots) : slots;
        piece_bytes_ = std::min(piece_bytes_, layout.bytes);
        pinned_ = setup.pinned_buffer(layout.varying.empty() ? slots * piece_bytes_ : layout.bytes);
        stream_ = setup.device->create_stream(StreamOrder::independent);
    }
    make_ring(slots);
}

void MessagePipeline::make_ring(int64_t slots) {
    ring_ = {staging(), slots, pinned_ ? piece_bytes_ : 0};
    for (auto &slot : ring_.slots())
        slot.contents = MPI_REQUEST_NULL;
    for (size_t piece = 0; pinned_ && !layout_.varying.empty() && piece < pieces_.size(); ++piece)
        ring_[piece].memory = staging() + pieces_[piece].begin;
}

void MessagePipeline::shorten(int64_t bytes) {
    layout_.fixed_bytes = bytes;
    cut();
}

void MessagePipeline::stage_whole(const LinkSetup &setup) {
    if (!pinned_ || ring_.slots().size() == pieces_.size())
        return;
    first_pinned_ = std::exchange(pinned_, setup.pinned_buffer(layout_.bytes));
    make_ring(std::ssize(pieces_));
}

// A varying message is one piece, so that its receive can be posted before its count is known.
void MessagePipeline::cut() {
    pieces_.clear();
    const auto add = [&](int64_t begin, int64_t bytes, int64_t most) {
        for (int64_t done = 0; done < bytes; done += most)
            pieces_.push_back({begin + done, std::min(most, bytes - done)});
    };
    add(0, layout_.fixed_bytes, piece_bytes_);
    for (const PackedLayout::Varying &message : layout_.varying)
        add(message.begin, message.capacity * message.item_bytes, largest_piece);
}

// Between message buffer and ring. Pieces that are neighbours in both go together, since a call
// costs as much as several hundred kilobytes on the bus.
void MessagePipeline::copy(size_t begin, size_t end, bool into_buffer) {
    while (copies_ && begin < end) {
        size_t last = begin;
        while (last + 1 < end && for_mpi(last + 1) == for_mpi(last) + bytes_of(last))
            ++last;
        stream_->copy(into_buffer ? in_buffer(begin) : for_mpi(begin),
                      into_buffer ? for_mpi(begin) : in_buffer(begin),
                      static_cast<size_t>(in_buffer(last) - in_buffer(begin) + bytes_of(last)));
        for (const std::shared_ptr<Event> copied = stream_->record(); begin <= last; ++begin)
            ring_[begin].last_use = copied;
    }
}

void SendPipeline::begin_step() {
    ring_.rewind();
    second_ = 0;
    waits_for_pack_ = false;
    counts_.clear();
}

void SendPipeline::wait_for_pack(Event &packing) {
    waits_for_pack_ = copies_;
    if (waits_for_pack_)
        stream_->wait_event(packing);
}

// Of a varying message only the copies in use travel, and none if its count is bad.
int SendPipeline::bytes_in_use(size_t piece) {
    const auto [begin, bytes] = pieces_[piece];
    if (begin < layout_.fixed_bytes)
        return bytes_of(piece);
    if (counts_.empty()) {
        counts_.resize(layout_.varying.size());
        buffer_->read(0, std::as_writable_bytes(std::span(counts_)));
    }
    const auto message = std::prev(
        std::ranges::upper_bound(layout_.varying, begin, {}, &PackedLayout::Varying::begin));
    const int64_t count = counts_[static_cast<size_t>(message - layout_.varying.begin())];
    const int64_t used = count > 0 && count <= message->capacity ? count * message->item_bytes : 0;
    return static_cast<int>(std::clamp<int64_t>(message->begin + used - begin, 0, bytes));
}

bool SendPipeline::advance(int64_t packed) {
    if (waits_for_pack_)
        packed = all_packed;
    while (ring_.tail() < second_ && completed(ring_[ring_.tail()].contents))
        ring_.pop();
    for (; slot_free() && pieces_[ring_.head()].begin + pieces_[ring_.head()].bytes <= packed;
         ring_.push())
        copy(ring_.head(), ring_.head() + 1, false);
    for (; second_ < ring_.head() && (!copies_ || ring_[second_].idle()); ++second_)
        check(PMPI_Isend(for_mpi(second_), bytes_in_use(second_), MPI_BYTE, peer_, tag_, comm_,
                         &ring_[second_].contents),
              "MPI_Isend");
    return ring_.tail() == pieces_.size();
}

void ReceivePipeline::begin_step() {
    ring_.rewind();
    second_ = 0;
    arrived_ = 0;
}

bool ReceivePipeline::advance(bool buffer_free) {
    for (; buffer_free && slot_free(); ring_.push())
        check(PMPI_Irecv(for_mpi(ring_.head()), bytes_of(ring_.head()), MPI_BYTE, peer_, tag_,
                         comm_, &ring_[ring_.head()].contents),
              "MPI_Irecv");
    const size_t landed = second_;
    while (second_ < ring_.head() && completed(ring_[second_].contents))
        ++second_;
    copy(landed, second_, true);
    const bool full = second_ == pieces_.size();
    while (!full && ring_.tail() < second_ && (!copies_ || ring_[ring_.tail()].idle()))
        ring_.pop();
    arrived_.store(full ? layout_.bytes : pieces_[ring_.tail()].begin, std::memory_order_release);
    return full;
}

} // namespace sheaf::mpi
