// A family of devices with one driver, and the registry of those in the process.
#pragma once

#include "backend/interface/device.hpp"

#include <atomic>
#include <string_view>
#include <vector>

namespace sheaf {

class Backend : public Interface {
public:
    // The devices of the first backend are numbered from 0, those of the next from this, and so on.
    static constexpr int max_devices = 64;

    [[nodiscard]] virtual std::string_view name() const = 0;

    // Whether programs see its devices. If not, they have only those that they imported.
    [[nodiscard]] virtual bool counted() const { return true; }
    // Whether the ordinal is that of an imported queue or buffer, and so beyond the count.
    [[nodiscard]] virtual bool imported(int /*ordinal*/) const { return false; }
    // Lines about the drivers that it finds. It starts them.
    [[nodiscard]] virtual const char *describe_drivers() const { return ""; }

    // It starts the driver. If the result is 0, `why_none` says why.
    virtual int device_count(const char *&why_none) = 0;
    [[nodiscard]] Device &device(int ordinal) const {
        return *devices_.at(static_cast<size_t>(ordinal));
    }

    // The calling thread's, or null. It starts nothing.
    [[nodiscard]] virtual Device *current_device() const = 0;

    // False while the process cannot hold any memory of this backend. It starts nothing.
    [[nodiscard]] virtual bool active() const = 0;
    // A dormant backend is not active. Asking this first saves every pointer query a virtual call.
    [[nodiscard]] bool dormant() const { return dormant_.load(std::memory_order_relaxed); }
    void wake() { dormant_ = false; }
    // Pageable if the address is none of this backend's.
    [[nodiscard]] virtual Allocation locate(uintptr_t address) const = 0;

    // The queue of the driver's own API, such as a cudaStream_t.
    [[nodiscard]] virtual std::unique_ptr<Stream> import_stream(void *native) = 0;

    // For a driver whose buffers have no addresses: gives one a range of them, which Device::free
    // takes back. The second finds the buffer of an address, if there is one.
    [[nodiscard]] virtual void *import_memory(void *native) { return native; }
    [[nodiscard]] virtual void *native_memory(uintptr_t /*address*/) const { return nullptr; }

    // Frees the idle memory of its devices' pools, and any more that the backend keeps.
    virtual void trim() noexcept;

    // Named ranges for a profiler.
    virtual void enter_range(const char * /*name*/) const {}
    virtual void leave_range() const {}

protected:
    // All that there might be, since counting them starts the driver.
    std::vector<std::unique_ptr<Device>> devices_;
    mutable std::atomic<bool> dormant_ = false;
};

// None is ever destroyed.
std::span<Backend *const> backends();

// The one whose devices the public API counts: the first, or none.
Backend *counted_backend();

// Makes it the first. Only before any other use of the library.
void register_backend(Backend &backend);

// Those that this library was built with.
std::vector<Backend *> builtin_backends();

// Another process's memory. The driver names the GPU that holds it, but only the one that opened it
// has a mapping. So while this lives, the memory counts as that one's.
class OpenedRange {
public:
    OpenedRange(std::span<std::byte> bytes, Device &device);
    OpenedRange(const OpenedRange &) = delete;
    OpenedRange &operator=(const OpenedRange &) = delete;
    ~OpenedRange();

private:
    std::multimap<uintptr_t, Allocation>::iterator entry_;
};

// Asks the backends that may hold memory now where an address lives.
class Locator {
public:
    Locator() = default; // asks none
    // The backend of `in_use`, if that is given, is known to be active.
    static Locator of_active_backends(const Device *in_use = nullptr);

    explicit operator bool() const { return asked_ != 0; }
    [[nodiscard]] Allocation locate(uintptr_t address) const;

    bool operator==(const Locator &) const = default;

private:
    unsigned asked_ = 0; // a bit for each backend
};

} // namespace sheaf
