// Flags in host memory that the ranks of a node, their threads and their GPUs all reach. A thread
// can read and write them without a call of CUDA, which might block behind a waiting stream.
#pragma once

#include "backend/interface/device.hpp"

#include <atomic>

namespace sheaf::mpi {

// Each user needs only some of these.
struct alignas(128) Flags {
    std::array<uint8_t, flag_turns> arrived; // streams wait on the word that begins here
    uint8_t released;                        // its highest byte, which ends every wait for good
    // Streams write the word, and all else reads or writes only its first byte.
    struct alignas(4) Word {
        uint8_t first;
    } awaiting_flags, awaiting_nccl;
    uint8_t packed;
    uint8_t failed;
    std::array<uint8_t, 2> lengths; // which the step has, if they vary. Neither is 0 once it is set
    int64_t count;
};

template <class T>
T read_flag(T &flag) {
    return std::atomic_ref(flag).load(std::memory_order_acquire);
}

template <class T>
void write_flag(T &flag, std::type_identity_t<T> value) {
    std::atomic_ref(flag).store(value, std::memory_order_release);
}

class FlagSlot {
public:
    // What another process needs to open it.
    struct Address {
        uint64_t nonce = 0;
        int64_t index = 0;
        int process = 0, descriptor = 0;
    };

    // Zeroed. `device` may be null.
    explicit FlagSlot(Device *device);
    // Another process's.
    FlagSlot(const Address &address, Device *device);
    FlagSlot(const FlagSlot &) = delete;
    FlagSlot &operator=(const FlagSlot &) = delete;
    ~FlagSlot();

    [[nodiscard]] const Address &address() const { return address_; }
    Flags *operator->() const { return flags_; }
    [[nodiscard]] Flags &on_device() const { return *on_device_; }

private:
    FlagSlot() = default;
    void map(std::byte *segment, Device *device);

    Address address_;
    bool owned_ = false;
    Flags *flags_ = nullptr, *on_device_ = nullptr;
};

} // namespace sheaf::mpi
