// Host memory that two processes share. It has no name in any file system, so it ends with them
// however they end, and only a process that may read the owner's /proc entry can open it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::mpi {

// Tells one segment, block or process from all others.
uint64_t random_nonce();

class Segment {
public:
    // Zeroed.
    Segment(int64_t bytes, uint64_t nonce);
    // That of another process.
    Segment(int64_t bytes, uint64_t nonce, int process, int descriptor);
    Segment(const Segment &) = delete;
    Segment &operator=(const Segment &) = delete;
    ~Segment();

    [[nodiscard]] std::byte *data() const { return data_; }
    [[nodiscard]] int descriptor() const { return descriptor_; }

    // From now on nobody can open it.
    void close() noexcept;

private:
    Segment() = default;
    void map(int64_t bytes);

    int descriptor_ = -1;
    std::byte *data_ = nullptr;
    size_t bytes_ = 0;
};

} // namespace sheaf::mpi
