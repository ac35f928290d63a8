// One direction of a link over MPI, which sends the packed bytes in pieces. MPI is handed the
// message buffer itself, unless that is on a GPU which it cannot reach: then the pieces pass
// through a ring of pinned memory, while others travel.
#pragma once

#include "engine/staging/ring.hpp"
#include "mpi/transport/link.hpp"

namespace sheaf::mpi {

class MessagePipeline {
public:
    [[nodiscard]] const MessageBuffer &buffer() const { return *buffer_; }
    [[nodiscard]] int64_t bytes() const { return layout_.bytes; }
    void shorten(int64_t bytes);

    // Gives the ring a slot for every piece.
    void stage_whole(const LinkSetup &setup);
    // After that: the caller makes the copies between the message buffer and staging().
    void leave_copies_to_caller() { copies_ = false; }
    [[nodiscard]] std::byte *staging() const { return pinned_ ? pinned_->data() : nullptr; }

protected:
    struct Piece {
        int64_t begin, bytes;
    };

    MessagePipeline(const LinkSetup &setup, const PackedLayout &layout, bool aware);

    void make_ring(int64_t slots);
    [[nodiscard]] bool slot_free() const { return ring_.head() < pieces_.size() && !ring_.full(); }
    [[nodiscard]] std::byte *in_buffer(size_t piece) const {
        return buffer_->data() + pieces_[piece].begin;
    }
    [[nodiscard]] std::byte *for_mpi(size_t piece) const {
        return pinned_ ? ring_[piece].memory : in_buffer(piece);
    }
    [[nodiscard]] int bytes_of(size_t piece) const {
        return static_cast<int>(pieces_[piece].bytes);
    }
    void copy(size_t begin, size_t end, bool into_buffer);

    MPI_Comm comm_;
    int peer_, tag_;
    PackedLayout layout_;
    int64_t piece_bytes_;
    std::shared_ptr<MessageBuffer> buffer_, pinned_;
    std::shared_ptr<MessageBuffer> first_pinned_; // queued copies may still read it
    std::unique_ptr<Stream> stream_;
    bool copies_ = false;
    std::vector<Piece> pieces_;
    Ring<MPI_Request> ring_; // of the pieces that are in their first or second stage
    size_t second_ = 0;      // pieces that have begun the second

private:
    void cut();
};

// Copies, then sends.
class SendPipeline : public MessagePipeline {
public:
    SendPipeline(const LinkSetup &setup, bool aware) : MessagePipeline(setup, setup.out, aware) {}

    void begin_step();
    void wait_for_pack(Event &packing);
    bool advance(int64_t packed);
    [[nodiscard]] bool posted() const { return second_ == pieces_.size(); }

private:
    [[nodiscard]] int bytes_in_use(size_t piece);

    bool waits_for_pack_ = false;
    std::vector<int64_t> counts_; // of this step, once they are read
};

// Receives, then copies.
class ReceivePipeline : public MessagePipeline {
public:
    ReceivePipeline(const LinkSetup &setup, bool aware) : MessagePipeline(setup, setup.in, aware) {}

    void begin_step();
    bool advance(bool buffer_free);
    [[nodiscard]] bool posted() const { return ring_.head() == pieces_.size(); }

    [[nodiscard]] Event *filling() const {
        return copies_ && !pieces_.empty() ? ring_[pieces_.size() - 1].last_use.get() : nullptr;
    }
    [[nodiscard]] int64_t arrived() const { return arrived_.load(std::memory_order_acquire); }

private:
    std::atomic<int64_t> arrived_ = 0;
};

} // namespace sheaf::mpi
