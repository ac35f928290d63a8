// Packed bytes that MPI sends, in pieces. MPI is handed the message buffer itself, unless that is
// on a GPU which it cannot reach: then the pieces pass through a ring of pinned memory, while
// others travel.
#include "engine/staging/ring.hpp"
#include "mpi/transport/link.hpp"
#include "support/checked.hpp"

#include <algorithm>
#include <atomic>

namespace sheaf::mpi {
namespace {

constexpr int64_t ring_slots = 8, slots_without_ring = 64;
constexpr int64_t largest_piece = int64_t{1} << 30; // MPI counts in int
// Kernels reach so much in pinned memory sooner than a copy would start.
constexpr int64_t most_without_ring = 256 << 10;

// One direction.
class MessagePipeline {
public:
    [[nodiscard]] const MessageBuffer &buffer() const { return buffer_; }

    void shorten(int64_t bytes) {
        layout_.fixed_bytes = bytes;
        cut();
    }

protected:
    struct Piece {
        int64_t begin, bytes;
    };

    MessagePipeline(const LinkSetup &setup, const PackedLayout &layout, bool aware)
        : comm_(setup.comm), peer_(setup.peer), layout_(layout),
          piece_bytes_(aware ? largest_piece : setup.piece_bytes), counts_(layout.varying.size()) {
        const bool on_device = aware || layout.bytes > std::min(piece_bytes_, most_without_ring);
        buffer_ = MessageBuffer(on_device ? Pool::Use::device : Pool::Use::pinned, layout.bytes,
                                setup.device);
        const bool ringed = on_device && !aware && setup.device != nullptr;
        const int64_t slots =
            std::min(ringed ? ring_slots : slots_without_ring,
                     divide_up(layout.bytes, piece_bytes_) + std::ssize(layout.varying));
        if (ringed) {
            piece_bytes_ = std::min(piece_bytes_, layout.bytes);
            pinned_ = MessageBuffer(Pool::Use::pinned, slots * piece_bytes_, setup.device);
            buffer_.stream();
        }
        ring_ = {pinned_.data(), slots, ringed ? piece_bytes_ : 0};
        for (auto &slot : ring_.slots())
            slot.contents = MPI_REQUEST_NULL;
        cut();
    }

    void rewind() {
        ring_.rewind();
        second_ = 0;
        cut_ = layout_.varying.empty();
    }

    // Of a varying message only the copies in use travel, and none if its count is bad.
    void cut() {
        pieces_.clear();
        const auto add = [&](int64_t begin, int64_t bytes) {
            for (int64_t done = 0; done < bytes; done += piece_bytes_)
                pieces_.push_back({begin + done, std::min(piece_bytes_, bytes - done)});
        };
        add(0, layout_.fixed_bytes);
        for (size_t index = 0; const PackedLayout::Varying &message : layout_.varying)
            if (const int64_t count = counts_[index++]; count > 0 && count <= message.capacity)
                add(message.begin, count * message.item_bytes);
        cut_ = true;
    }

    [[nodiscard]] bool ringed() const { return pinned_.data() != nullptr; }
    [[nodiscard]] bool slot_free() const { return ring_.head() < pieces_.size() && !ring_.full(); }

    [[nodiscard]] std::byte *in_buffer(size_t piece) const {
        return buffer_.data() + pieces_[piece].begin;
    }
    [[nodiscard]] std::byte *for_mpi(size_t piece) const {
        return ringed() ? ring_[piece].memory : in_buffer(piece);
    }
    [[nodiscard]] int bytes_of(size_t piece) const {
        return static_cast<int>(pieces_[piece].bytes);
    }

    // Between message buffer and ring. Pieces that are neighbours in both go together, since a call
    // costs as much as several hundred kilobytes on the bus.
    void copy(size_t begin, size_t end, bool into_buffer) {
        while (ringed() && begin < end) {
            size_t last = begin;
            while (last + 1 < end && in_buffer(last + 1) == in_buffer(last) + piece_bytes_ &&
                   for_mpi(last + 1) == for_mpi(last) + bytes_of(last))
                ++last;
            buffer_.stream().copy(
                into_buffer ? in_buffer(begin) : for_mpi(begin),
                into_buffer ? for_mpi(begin) : in_buffer(begin),
                static_cast<size_t>(in_buffer(last) - in_buffer(begin) + bytes_of(last)));
            for (const std::shared_ptr<Event> copied = buffer_.stream().record(); begin <= last;
                 ++begin)
                ring_[begin].last_use = copied;
        }
    }

    MPI_Comm comm_;
    int peer_;
    PackedLayout layout_;
    int64_t piece_bytes_;
    MessageBuffer buffer_, pinned_;
    std::vector<int64_t> counts_;
    MPI_Request counts_request_ = MPI_REQUEST_NULL;
    bool cut_ = false; // this step's pieces are known
    std::vector<Piece> pieces_;
    Ring<MPI_Request> ring_; // of the pieces that are in their first or second stage
    size_t second_ = 0;      // pieces that have begun the second
};

// Copies, then sends.
class SendPipeline : public MessagePipeline {
public:
    SendPipeline(const LinkSetup &setup, bool aware) : MessagePipeline(setup, setup.out, aware) {
        clear_counts(buffer_, 0, layout_);
    }

    void begin_step() {
        rewind();
        waits_for_pack_ = false;
    }

    // Varying messages cannot be cut before their counts are packed.
    void wait_for_pack(Event &packing) {
        waits_for_pack_ = ringed() && cut_;
        if (waits_for_pack_)
            buffer_.stream().wait_event(packing);
    }

    bool advance(int64_t packed) {
        if (waits_for_pack_)
            packed = INT64_MAX;
        if (!cut_) {
            if (packed < std::ssize(counts_) * int64_t{sizeof(int64_t)})
                return false;
            buffer_.read(0, std::as_writable_bytes(std::span(counts_)));
            check(PMPI_Isend(counts_.data(), static_cast<int>(counts_.size()), MPI_INT64_T, peer_,
                             counts_tag, comm_, &counts_request_),
                  "MPI_Isend");
            cut();
        }
        while (ring_.tail() < second_ && completed(ring_[ring_.tail()].contents))
            ring_.pop();
        for (; slot_free() && pieces_[ring_.head()].begin + pieces_[ring_.head()].bytes <= packed;
             ring_.push())
            copy(ring_.head(), ring_.head() + 1, false);
        for (; second_ < ring_.head() && ring_[second_].idle(); ++second_)
            check(PMPI_Isend(for_mpi(second_), bytes_of(second_), MPI_BYTE, peer_, piece_tag, comm_,
                             &ring_[second_].contents),
                  "MPI_Isend");
        return ring_.tail() == pieces_.size() && completed(counts_request_);
    }

private:
    bool waits_for_pack_ = false;
};

// Receives, then copies.
class ReceivePipeline : public MessagePipeline {
public:
    ReceivePipeline(const LinkSetup &setup, bool aware) : MessagePipeline(setup, setup.in, aware) {}

    void begin_step() {
        rewind();
        arrived_ = 0;
        if (!cut_)
            check(PMPI_Irecv(counts_.data(), static_cast<int>(counts_.size()), MPI_INT64_T, peer_,
                             counts_tag, comm_, &counts_request_),
                  "MPI_Irecv");
    }

    bool advance(bool buffer_free) {
        if (!cut_) {
            if (!completed(counts_request_))
                return false;
            cut();
        }
        for (; buffer_free && slot_free(); ring_.push())
            check(PMPI_Irecv(for_mpi(ring_.head()), bytes_of(ring_.head()), MPI_BYTE, peer_,
                             piece_tag, comm_, &ring_[ring_.head()].contents),
                  "MPI_Irecv");
        const size_t landed = second_;
        while (second_ < ring_.head() && completed(ring_[second_].contents))
            ++second_;
        copy(landed, second_, true);
        const bool full = second_ == pieces_.size();
        while (!full && ring_.tail() < second_ && ring_[ring_.tail()].idle())
            ring_.pop();
        arrived_.store(full ? layout_.bytes : pieces_[ring_.tail()].begin,
                       std::memory_order_release);
        return full;
    }

    [[nodiscard]] Event *filling() const {
        return ringed() && !pieces_.empty() ? ring_[pieces_.size() - 1].last_use.get() : nullptr;
    }

    [[nodiscard]] int64_t arrived() const { return arrived_.load(std::memory_order_acquire); }

private:
    std::atomic<int64_t> arrived_ = 0;
};

class MpiLink final : public Link {
public:
    MpiLink(const LinkSetup &setup, sheaf_transport transport)
        : transport_(transport), out_(setup, transport == SHEAF_TRANSPORT_CUDA_AWARE),
          in_(setup, transport == SHEAF_TRANSPORT_CUDA_AWARE) {}

    [[nodiscard]] sheaf_transport transport() const override { return transport_; }
    [[nodiscard]] std::byte *send_buffer(size_t /*phase*/) const override {
        return out_.buffer().data();
    }
    [[nodiscard]] std::byte *receive_buffer(size_t /*phase*/) const override {
        return in_.buffer().data();
    }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {out_.buffer().allocation(), in_.buffer().allocation()};
    }

    void shorten(int64_t out, int64_t in) override {
        out_.shorten(out);
        in_.shorten(in);
    }

    void begin_step() override {
        out_.begin_step();
        in_.begin_step();
    }

    void wait_for_pack(Event &packing) override { out_.wait_for_pack(packing); }

    bool advance(int64_t packed, bool unpacked) override {
        const bool sent = out_.advance(packed);
        return in_.advance(unpacked) && sent;
    }

    [[nodiscard]] Event *filling() const override { return in_.filling(); }
    [[nodiscard]] int64_t arrived() const override { return in_.arrived(); }

private:
    sheaf_transport transport_;
    SendPipeline out_;
    ReceivePipeline in_;
};

} // namespace

std::unique_ptr<Link> mpi_link(const LinkSetup &setup, sheaf_transport transport) {
    return std::make_unique<MpiLink>(setup, transport);
}

} // namespace sheaf::mpi
