#include "mpi/mock.hpp"
#include "mpi/rig.hpp"
#include "support/error.hpp"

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
    Location answer;
};

// By their end. Only tests of one thread have any.
std::map<uintptr_t, Described> &ranges() {
    static auto *const once = new std::map<uintptr_t, Described>;
    return *once;
}

class MockMemory final : public Memory {
public:
    [[nodiscard]] bool possible() const override { return true; }

    [[nodiscard]] Location locate(uintptr_t address) const override {
        if (const auto range = ranges().upper_bound(address);
            range != ranges().end() && range->second.begin <= address)
            return range->second.answer;
        const std::scoped_lock lock(mutex_);
        const auto found = blocks_.upper_bound(address);
        return found != blocks_.end() && found->second.where.begin <= address ? found->second.where
                                                                              : Location{};
    }

    [[nodiscard]] void *allocate(size_t bytes, sheaf_memory kind, int /*device*/) const override {
        const int file = memfd_create("mock", 0);
        if (file < 0 || ftruncate(file, static_cast<off_t>(bytes)) != 0)
            fail(SHEAF_ERR_NO_MEMORY, "the mock is out of memory");
        void *memory = adopt(file, bytes, kind);
        std::memset(behind(memory), 0xA5, std::min<size_t>(bytes, 1 << 16));
        return memory;
    }

    void release(void * /*pointer*/, const Location &location) const override {
        mock_backend().devices.default_stream(0)->wait(); // as cudaFree does
        drop(location);
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire_staging(int /*device*/) const override {
        return mock_pool().acquire(Pool::Use::pinned, 1 << 16, 0);
    }

    // The lowest address that fits, so that addresses are reused.
    void *adopt(int file, size_t bytes, sheaf_memory kind) const {
        const std::scoped_lock lock(mutex_);
        uintptr_t begin = reserve() + page;
        for (const auto &[end, block] : blocks_)
            if (begin + bytes + page > block.where.begin)
                begin = (end / page + 2) * page;
        map_at(begin + half, bytes, file);
        if (kind != SHEAF_MEMORY_DEVICE || rig().backend == Rig::Backend::mock_that_mpi_reaches)
            map_at(begin, bytes, file);
        blocks_[begin + bytes] = {{kind, 0, begin, begin + bytes}, file};
        return reinterpret_cast<void *>(begin);
    }

    void drop(const Location &where) const {
        const std::scoped_lock lock(mutex_);
        for (const uintptr_t view : {where.begin, where.begin + half})
            map_at(view, where.end - where.begin, -1);
        close(blocks_.extract(where.end).mapped().file);
    }

    [[nodiscard]] int file_of(uintptr_t address) const {
        const std::scoped_lock lock(mutex_);
        return blocks_.upper_bound(address)->second.file;
    }

    [[nodiscard]] int64_t bytes() const {
        const std::scoped_lock lock(mutex_);
        uintptr_t total = 0;
        for (const auto &[end, block] : blocks_)
            total += end - block.where.begin;
        return static_cast<int64_t>(total);
    }

private:
    struct Block {
        Location where;
        int file;
    };

    mutable std::mutex mutex_;
    mutable std::map<uintptr_t, Block> blocks_; // by their end
};

const MockMemory &memory() {
    static const auto *const once = new MockMemory;
    return *once;
}

// It ends without waiting, so work that still uses it faults.
class MockBuffer final : public PoolBuffer {
public:
    explicit MockBuffer(void *block)
        : where_(memory().locate(reinterpret_cast<uintptr_t>(block))) {}
    // NOLINTNEXTLINE(bugprone-exception-escape): ends the test
    ~MockBuffer() override { memory().drop(where_); }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {reinterpret_cast<std::byte *>(where_.begin), where_.end - where_.begin};
    }

private:
    Location where_;
};

class MockPool final : public Pool {
public:
    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire(Use use, size_t bytes,
                                                      int device) const override {
        return std::make_unique<MockBuffer>(memory().allocate(
            bytes, use == Use::pinned ? SHEAF_MEMORY_PINNED : SHEAF_MEMORY_DEVICE, device));
    }

    [[nodiscard]] IpcHandle ipc_handle(const PoolBuffer &buffer, int /*device*/) const override {
        const std::string path =
            concat("/proc/", getpid(), "/fd/",
                   memory().file_of(reinterpret_cast<uintptr_t>(buffer.bytes().data())));
        IpcHandle ipc_handle{};
        std::memcpy(ipc_handle.data(), path.c_str(), path.size() + 1);
        return ipc_handle;
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> open(const IpcHandle &ipc_handle, size_t bytes,
                                                   int /*device*/) const override {
        const int file = ::open(reinterpret_cast<const char *>(ipc_handle.data()), O_RDWR);
        if (file < 0)
            fail(SHEAF_ERR_DEVICE, "the mock cannot open that handle");
        return std::make_unique<MockBuffer>(memory().adopt(file, bytes, SHEAF_MEMORY_DEVICE));
    }
};

} // namespace

MockRange::MockRange(const Location &where, const Location &answer) : end_(where.end) {
    ranges().emplace(end_, Described{where.begin, answer});
}

MockRange::~MockRange() {
    ranges().erase(end_);
}

uintptr_t behind(uintptr_t address) {
    return address - reserve() < half ? address + half : address;
}

const Memory &mock_memory() {
    return memory();
}

const Pool &mock_pool() {
    static const auto *const once = new MockPool;
    return *once;
}

int64_t mock_device_bytes() {
    return memory().bytes();
}

} // namespace sheaf::test
