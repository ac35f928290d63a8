#include "mpi/transport/flag_slot.hpp"

#include "mpi/transport/segment.hpp"

#include <unistd.h>

#include <vector>

namespace sheaf::mpi {
namespace {

static_assert(std::endian::native == std::endian::little && offsetof(Flags, released) == 3);

constexpr size_t slots_in_segment = 512, flag_segment_bytes = slots_in_segment * sizeof(Flags);

// They are never unmapped, since unregistering waits for the device.
struct FlagSegments {
    std::mutex mutex;
    std::map<uint64_t, Segment> by_nonce; // of this process and of others
    std::vector<FlagSlot::Address> free;
};

FlagSegments &flag_segments() {
    static auto *const once = new FlagSegments;
    return *once;
}

} // namespace

// It delegates, so that the destructor runs if mapping fails.
FlagSlot::FlagSlot(Device *device) : FlagSlot() {
    auto &[mutex, by_nonce, free] = flag_segments();
    std::unique_lock lock(mutex);
    if (free.empty()) {
        free.reserve((by_nonce.size() + 1) * slots_in_segment); // so that giving back cannot fail
        const uint64_t nonce = random_nonce();
        const Segment &made = by_nonce.try_emplace(nonce, flag_segment_bytes, nonce).first->second;
        for (int64_t index = slots_in_segment; index-- > 0;)
            free.push_back({nonce, index, getpid(), made.descriptor()});
    }
    address_ = free.back();
    free.pop_back();
    owned_ = true;
    std::byte *const segment = by_nonce.at(address_.nonce).data();
    lock.unlock();
    map(segment, device);
    *flags_ = {};
}

FlagSlot::FlagSlot(const Address &address, Device *device) : address_(address) {
    std::unique_lock lock(flag_segments().mutex);
    const auto opened = flag_segments().by_nonce.try_emplace(
        address.nonce, flag_segment_bytes, address.nonce, address.process, address.descriptor);
    lock.unlock();
    map(opened.first->second.data(), device);
}

FlagSlot::~FlagSlot() {
    if (const std::scoped_lock lock(flag_segments().mutex); owned_)
        flag_segments().free.push_back(address_);
}

void FlagSlot::map(std::byte *segment, Device *device) {
    flags_ = reinterpret_cast<Flags *>(segment) + address_.index;
    if (device != nullptr)
        on_device_ = reinterpret_cast<Flags *>(device->map_flags({segment, flag_segment_bytes})) +
                     address_.index;
}

} // namespace sheaf::mpi
