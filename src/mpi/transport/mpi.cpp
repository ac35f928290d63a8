// Packed bytes that MPI sends, in pieces. MPI is handed the message buffer itself, unless that is
// on a GPU which it cannot reach: then the pieces pass through a ring of pinned memory, while
// others travel.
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
    struct Slot {
        MPI_Request request = MPI_REQUEST_NULL;
        std::shared_ptr<Event> copied; // neighbours may share a copy

        [[nodiscard]] bool in_place() const { return !copied || copied->done(); }
    };

    MessagePipeline(const LinkSetup &setup, const PackedLayout &layout, bool aware)
        : comm_(setup.comm), peer_(setup.peer), layout_(layout),
          piece_bytes_(aware ? largest_piece : setup.piece_bytes), counts_(layout.varying.size()) {
        const bool on_device = aware || layout.bytes > std::min(piece_bytes_, most_without_ring);
        buffer_ = MessageBuffer(on_device ? Pool::Use::device : Pool::Use::pinned, layout.bytes,
                                setup.device);
        const bool ringed = on_device && !aware && setup.device != SHEAF_DEVICE_HOST;
        slots_.resize(static_cast<size_t>(
            std::min(ringed ? ring_slots : slots_without_ring,
                     divide_up(layout.bytes, piece_bytes_) + std::ssize(layout.varying))));
        if (ringed) {
            piece_bytes_ = std::min(piece_bytes_, layout.bytes);
            ring_ =
                MessageBuffer(Pool::Use::pinned, std::ssize(slots_) * piece_bytes_, setup.device);
            buffer_.stream();
        }
        cut();
    }

    void rewind() {
        first_ = second_ = over_ = 0;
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

    [[nodiscard]] bool ringed() const { return ring_.data() != nullptr; }
    [[nodiscard]] bool slot_free() const {
        return first_ < pieces_.size() && first_ - over_ < slots_.size();
    }
    Slot &slot(size_t piece) { return slots_[piece % slots_.size()]; }
    [[nodiscard]] std::byte *in_buffer(size_t piece) const {
        return buffer_.data() + pieces_[piece].begin;
    }
    [[nodiscard]] std::byte *for_mpi(size_t piece) const {
        return ringed() ? ring_.data() + static_cast<int64_t>(piece % slots_.size()) * piece_bytes_
                        : in_buffer(piece);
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
                slot(begin).copied = copied;
        }
    }

    MPI_Comm comm_;
    int peer_;
    PackedLayout layout_;
    int64_t piece_bytes_;
    MessageBuffer buffer_, ring_;
    std::vector<int64_t> counts_;
    MPI_Request counts_request_ = MPI_REQUEST_NULL;
    bool cut_ = false; // this step's pieces are known
    std::vector<Piece> pieces_;
    std::vector<Slot> slots_;
    // Pieces that have begun their first stage, begun their second, and ended both.
    size_t first_ = 0, second_ = 0, over_ = 0;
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
        while (over_ < second_ && completed(slot(over_).request))
            ++over_;
        for (; slot_free() && pieces_[first_].begin + pieces_[first_].bytes <= packed; ++first_)
            copy(first_, first_ + 1, false);
        for (; second_ < first_ && slot(second_).in_place(); ++second_)
            check(PMPI_Isend(for_mpi(second_), bytes_of(second_), MPI_BYTE, peer_, piece_tag, comm_,
                             &slot(second_).request),
                  "MPI_Isend");
        return over_ == pieces_.size() && completed(counts_request_);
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
        for (; buffer_free && slot_free(); ++first_)
            check(PMPI_Irecv(for_mpi(first_), bytes_of(first_), MPI_BYTE, peer_, piece_tag, comm_,
                             &slot(first_).request),
                  "MPI_Irecv");
        const size_t landed = second_;
        while (second_ < first_ && completed(slot(second_).request))
            ++second_;
        copy(landed, second_, true);
        const bool full = second_ == pieces_.size();
        while (!full && over_ < second_ && slot(over_).in_place())
            ++over_;
        arrived_.store(full ? layout_.bytes : pieces_[over_].begin, std::memory_order_release);
        return full;
    }

    [[nodiscard]] Event *filling() const {
        return ringed() && !pieces_.empty()
                   ? slots_[(pieces_.size() - 1) % slots_.size()].copied.get()
                   : nullptr;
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
    [[nodiscard]] std::vector<Location> locations() const override {
        return {out_.buffer().location(), in_.buffer().location()};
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
