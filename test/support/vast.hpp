// Buffers past 32 bits that cost the host little memory.
#pragma once

#include "support/place.hpp"

#include <optional>
#include <sys/mman.h>
#include <unistd.h>

namespace sheaf::test {

// Address space of any size. On the host it is one small piece of memory, mapped over and over.
class Vast {
public:
    // No power of two is a multiple of it, so an offset that wraps at 32 bits finds other bytes.
    static constexpr int64_t period = 3 << 20;

    Vast(int64_t bytes, const Bytes &pattern, sheaf_memory kind)
        : size_(static_cast<size_t>((bytes / period + 1) * period)), kind_(kind) {
        if (kind != SHEAF_MEMORY_PAGEABLE) {
            data_ = buffer_.emplace(size_, kind).data();
            plain_copy(data_, pattern.data(), period, kind);
            for (size_t filled = period; filled < size_; filled *= 2)
                plain_copy(data_ + filled, data_, std::min(filled, size_ - filled), kind);
            return;
        }
        const int file = memfd_create("pattern", 0);
        EXPECT_EQ(write(file, pattern.data(), period), period);
        data_ = static_cast<std::byte *>(
            mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        for (size_t at = 0; at < size_; at += period)
            EXPECT_NE(
                mmap(data_ + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
                MAP_FAILED);
        close(file);
    }
    Vast(const Vast &) = delete;
    Vast &operator=(const Vast &) = delete;
    ~Vast() {
        if (kind_ == SHEAF_MEMORY_PAGEABLE)
            munmap(data_, size_);
    }

    [[nodiscard]] std::byte *data() const { return data_; }

private:
    size_t size_;
    sheaf_memory kind_;
    std::optional<Buffer<std::byte>> buffer_;
    std::byte *data_ = nullptr;
};

} // namespace sheaf::test
