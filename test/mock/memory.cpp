#include "mock/services.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

namespace sheaf::test {
namespace {

// Addresses are given out in the first half of a reserve. The second half shows their bytes.
constexpr uintptr_t half = uintptr_t{1} << 36, page = 4096;

uintptr_t reserve() {
    static const auto base = reinterpret_cast<uintptr_t>(
        mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    return base;
}

void map_at(uintptr_t address, size_t bytes, int file) {
    if (mmap(reinterpret_cast<void *>(address), bytes,
             file >= 0 ? PROT_READ | PROT_WRITE : PROT_NONE,
             MAP_FIXED | (file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE),
             file, 0) == MAP_FAILED)
        fail(SHEAF_ERR_NO_MEMORY, "the mock cannot map memory");
}

struct Described {
    uintptr_t begin;
    Allocation answer;
};

// By their end. Only tests of one thread have any.
std::map<uintptr_t, Described> &ranges() {
    static auto *const once = new std::map<uintptr_t, Described>;
    return *once;
}

struct Block {
    Allocation where;
    int file;
};

struct BlockTable {
    std::mutex mutex;
    std::map<uintptr_t, Block> by_end;
};

BlockTable &blocks() {
    static auto *const once = new BlockTable;
    return *once;
}

// At the lowest address that fits, so that addresses are reused.
void *adopt(int file, size_t bytes, sheaf_memory kind, Device &device) {
    const std::scoped_lock lock(blocks().mutex);
    uintptr_t begin = reserve() + page;
    for (const auto &[end, block] : blocks().by_end)
        if (begin + bytes + page > block.where.begin)
            begin = (end / page + 2) * page;
    map_at(begin + half, bytes, file);
    if (kind != SHEAF_MEMORY_DEVICE || mock().processor_access)
        map_at(begin, bytes, file);
    blocks().by_end[begin + bytes] = {{kind, &device, begin, begin + bytes}, file};
    return reinterpret_cast<void *>(begin);
}

// Blocks of other processes that stay open. Only one thread at a time creates exchanges.
using Opened = std::map<IpcHandle, void *>;

class PeerBuffer final : public PoolBuffer {
public:
    PeerBuffer(void *memory, size_t bytes, Opened &opened, const IpcHandle &handle)
        : bytes_(static_cast<std::byte *>(memory), bytes), opened_(opened), handle_(handle) {}
    // NOLINTNEXTLINE(bugprone-exception-escape): ends the test
    ~PeerBuffer() override {
        if (opened_.contains(handle_))
            return;
        mock_note_blocking_call();
        mock_free(bytes_.data());
    }

    [[nodiscard]] std::span<std::byte> bytes() const override { return bytes_; }
    void keep_for_good() override { opened_[handle_] = bytes_.data(); }

private:
    std::span<std::byte> bytes_;
    Opened &opened_;
    IpcHandle handle_;
};

// A handle is the path of the block's file, and in its last byte the owner's ordinal.
class MockIpc final : public Ipc {
public:
    explicit MockIpc(Device &device) : device_(device) {}

    [[nodiscard]] IpcHandle handle_of(const PoolBuffer &buffer) const override {
        const std::scoped_lock lock(blocks().mutex);
        const auto block =
            blocks().by_end.upper_bound(reinterpret_cast<uintptr_t>(buffer.bytes().data()));
        const std::string path = concat("/proc/", getpid(), "/fd/", block->second.file);
        IpcHandle handle{};
        std::memcpy(handle.data(), path.c_str(), path.size() + 1);
        handle.back() = static_cast<std::byte>(device_.ordinal());
        return handle;
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> open(const IpcHandle &handle,
                                                   size_t bytes) const override {
        const bool reached =
            !mock().peers_hidden &&
            (mock().peer_access || static_cast<int>(handle.back()) == device_.ordinal());
        if (const auto known = opened_.find(handle); reached && known != opened_.end())
            return std::make_unique<PeerBuffer>(known->second, bytes, opened_, handle);
        const int file =
            reached ? ::open(reinterpret_cast<const char *>(handle.data()), O_RDWR) : -1;
        if (file < 0)
            fail(SHEAF_ERR_DEVICE, "the mock cannot open that handle");
        auto buffer = std::make_unique<PeerBuffer>(adopt(file, bytes, SHEAF_MEMORY_DEVICE, device_),
                                                   bytes, opened_, handle);
        if (bytes <= Pool::largest_kept_shared)
            buffer->keep_for_good();
        return buffer;
    }

private:
    Device &device_;
    mutable Opened opened_;
};

} // namespace

MockRange::MockRange(const Allocation &where, const Allocation &answer) : end_(where.end) {
    ranges().emplace(end_, Described{where.begin, answer});
}

MockRange::~MockRange() {
    ranges().erase(end_);
}

uintptr_t behind(uintptr_t address) {
    return address - reserve() < half ? address + half : address;
}

Allocation mock_locate(uintptr_t address) {
    if (const auto range = ranges().upper_bound(address);
        range != ranges().end() && range->second.begin <= address)
        return range->second.answer;
    const std::scoped_lock lock(blocks().mutex);
    const auto found = blocks().by_end.upper_bound(address);
    return found != blocks().by_end.end() && found->second.where.begin <= address
               ? found->second.where
               : Allocation{};
}

void *mock_allocate(size_t bytes, sheaf_memory kind, Device &device) {
    const bool fits =
        bytes <=
        std::min<size_t>(half, static_cast<size_t>(mock().capacity - mock_allocated_bytes()));
    const int file = fits ? memfd_create("mock", 0) : -1;
    if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0)
        fail(SHEAF_ERR_NO_MEMORY, "the mock is out of memory");
    void *memory = adopt(file, bytes, kind, device);
    std::memset(behind(memory), 0xA5, std::min<size_t>(bytes, 1 << 16));
    return memory;
}

void mock_free(void *memory) {
    const std::scoped_lock lock(blocks().mutex);
    const auto [where, file] =
        blocks()
            .by_end.extract(blocks().by_end.upper_bound(reinterpret_cast<uintptr_t>(memory)))
            .mapped();
    for (const uintptr_t view : {where.begin, where.begin + half})
        map_at(view, where.end - where.begin, -1);
    close(file);
}

int64_t mock_allocated_bytes() {
    const std::scoped_lock lock(blocks().mutex);
    uintptr_t total = 0;
    for (const auto &[end, block] : blocks().by_end)
        total += end - block.where.begin;
    return static_cast<int64_t>(total);
}

std::unique_ptr<Ipc> make_mock_ipc(Device &device) {
    return std::make_unique<MockIpc>(device);
}

} // namespace sheaf::test
