// The ping-pong that an application would write by hand, with streams that wait on flags.
#pragma once

#include "tools/bench/hand_kernels.hpp"

#include <thread>

namespace sheaf::bench {

// For ranks 0 and 1 of MPI_COMM_WORLD, which both make and destroy it. It packs into the peer's
// memory and raises a flag there, or if `staged` goes through pinned memory and a thread's MPI
// calls.
class HandPingPong {
public:
    HandPingPong(const Layout &layout, std::byte *src, std::byte *dst, bool staged, int rank,
                 const Queue &queue);
    HandPingPong(const HandPingPong &) = delete;
    HandPingPong &operator=(const HandPingPong &) = delete;
    ~HandPingPong();

    // There and back, on the queue.
    void enqueue() const;
    // Whatever the host must do for so many of those.
    [[nodiscard]] std::jthread serve(int round_trips) const;

private:
    void send() const;
    void receive() const;

    bool staged_, copies_;
    int rank_;
    cudaStream_t stream_;
    size_t bytes_;
    // Each holds two flags, then the data that arrives, and then the data that leaves.
    Buffer<std::byte> device_, pinned_;
    std::byte *theirs_ = nullptr;
    Launcher pack_, unpack_;
};

// Captures what `work` puts on the stream. The result launches that graph.
std::function<void()> captured(const std::function<void()> &work, cudaStream_t stream);

} // namespace sheaf::bench
