// Device memory that may be destroyed while queued kernels still use it.
#pragma once

#include "backend/cuda/runtime/stream.hpp"

#include <list>

namespace sheaf::cuda {

class DeviceBuffer {
    struct User {
        unsigned long long stream = 0;
        cudaEvent_t last_use = nullptr;
        int launching = 0;
    };

public:
    // In the current context. It blocks until `contents` fill its beginning, but waits for no other
    // work.
    DeviceBuffer(size_t bytes, std::span<const std::byte> contents);
    DeviceBuffer(const DeviceBuffer &) = delete;
    DeviceBuffer &operator=(const DeviceBuffer &) = delete;
    ~DeviceBuffer();

    [[nodiscard]] std::byte *data() const { return data_; }
    [[nodiscard]] const Context &context() const { return context_; }

    // Surrounds launches that use the buffer. A graph cannot be followed, so it must not outlive
    // it.
    class Use {
    public:
        Use(DeviceBuffer &buffer, CudaStream &stream);
        Use(const Use &) = delete;
        Use &operator=(const Use &) = delete;
        ~Use();

    private:
        DeviceBuffer &buffer_;
        cudaStream_t stream_;
        User *user_ = nullptr;
    };

private:
    User &user_for(unsigned long long stream);

    Context &context_;
    const Context::Services &services_;
    std::byte *data_ = nullptr;
    std::mutex mutex_;
    std::list<User> users_;
};

} // namespace sheaf::cuda
