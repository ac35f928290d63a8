// The receive buffers of two ranks of one node, each of which packs straight into the other's: by
// CUDA IPC on GPUs, and in segments on the host.
#pragma once

#include "mpi/transport/message_buffer.hpp"
#include "mpi/transport/segment.hpp"

#include <vector>

namespace sheaf::mpi {

// Steps alternate between two phases, each with a receive buffer of its own.
constexpr size_t phases = 2;

// A word in the memory of a rank's GPU, or of the host if it has none. It starts as 0.
using PhaseWord = std::shared_ptr<uint32_t>;

class DirectBuffers {
public:
    // What one end tells the other, so that it can open this end's receive buffers.
    struct Offer {
        uint64_t nonce = 0; // proves that what was opened is those
        int64_t pitch = 0;  // from one phase's to the other's
        MessageBuffer::Shared shared;
        int process = 0, descriptor = 0;
    };

    DirectBuffers(Device *device, int64_t in_bytes, PhaseWord phase_word);

    [[nodiscard]] Offer offer() const;
    void open(const Offer &offer);
    // The peer has opened them.
    void seal();

    // Lets go of the peer's memory, which must happen before the peer frees it. False if that would
    // wait for a stream that waits itself: then the peer must keep_for_good().
    bool close();
    void keep_for_good() { mine_.keep_for_good(); }

    // Both ends give the same answers, with `out` and `in` swapped.
    [[nodiscard]] uint64_t id() const { return id_; }
    [[nodiscard]] bool holds(int64_t out, int64_t in) const {
        return out <= out_pitch_ && in <= in_pitch_;
    }

    [[nodiscard]] std::byte *send_buffer(size_t phase) const {
        return out_ + static_cast<int64_t>(phase) * out_pitch_;
    }
    [[nodiscard]] std::byte *receive_buffer(size_t phase) const {
        return in_ + static_cast<int64_t>(phase) * in_pitch_;
    }
    [[nodiscard]] std::vector<Allocation> allocations() const {
        return {mine_.allocation(), theirs_.allocation()};
    }
    [[nodiscard]] int64_t own_bytes() const { return int64_t{phases} * in_pitch_; }
    [[nodiscard]] bool on_gpu() const { return device_ != nullptr; }

    // The phase of the next pack. It flips between a step's pack and its unpack.
    [[nodiscard]] uint32_t *phase_word() const { return phase_word_.get(); }
    // The same as the host counts it, which misses the replays of graphs.
    size_t host_phase = 0;

private:
    Device *device_;
    PhaseWord phase_word_;
    uint64_t nonce_ = random_nonce(), id_ = 0;
    MessageBuffer mine_, theirs_;
    std::optional<Segment> my_segment_, their_segment_;
    std::byte *out_ = nullptr, *in_ = nullptr;
    int64_t out_pitch_ = 0, in_pitch_ = 0;
};

} // namespace sheaf::mpi
