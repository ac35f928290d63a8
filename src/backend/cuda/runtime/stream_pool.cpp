#include "backend/cuda/runtime/stream_pool.hpp"

#include "backend/cuda/runtime/stream.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

namespace sheaf::cuda {
namespace {

// It lives as long as its context, so the handle is never destroyed.
class DriverPool final : public StreamPool {
public:
    DriverPool(int device, uint64_t kept_bytes) {
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location = {cudaMemLocationTypeDevice, device};
        check(cudaMemPoolCreate(&pool_, &properties), "cudaMemPoolCreate");
        int waits_for_frees = 0;
        keep(kept_bytes);
        check(cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies,
                                      &waits_for_frees),
              "cudaMemPoolSetAttribute");
    }

    void *allocate(size_t bytes, cudaStream_t stream) override {
        void *memory = nullptr;
        with_idle_memory_freed([&] {
            check(cudaMallocFromPoolAsync(&memory, bytes, pool_, stream),
                  "cudaMallocFromPoolAsync");
        });
        return memory;
    }

    void free(void *memory, cudaStream_t stream) noexcept override {
        succeeded(cudaFreeAsync(memory, stream));
    }

    void trim() noexcept override { succeeded(cudaMemPoolTrimTo(pool_, 0)); }

    void keep(uint64_t bytes) override {
        const std::scoped_lock lock(mutex_);
        if (bytes <= kept_bytes_)
            return;
        check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &bytes),
              "cudaMemPoolSetAttribute");
        kept_bytes_ = bytes;
    }

private:
    cudaMemPool_t pool_ = nullptr;
    std::mutex mutex_;
    uint64_t kept_bytes_ = 0;
};

// A freed block serves its stream again at once, and goes back to the pool once that stream has
// passed the free. One that a capture took stays with the graph.
class CachingPool final : public StreamPool {
public:
    explicit CachingPool(int device) : device_(device) {}

    void *allocate(size_t bytes, cudaStream_t stream) override {
        cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
        cudaGraph_t graph = nullptr;
        check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph),
              "cudaStreamGetCaptureInfo");
        const bool captured = status != cudaStreamCaptureStatusNone;
        unsigned long long id = 0;
        if (!captured)
            check(cudaStreamGetId(stream, &id), "cudaStreamGetId");

        Blocks taken = take(bytes, captured ? std::nullopt : std::optional(id));
        if (taken.empty())
            taken.emplace_back(device_at(device_).pool().acquire(Pool::Use::device, bytes));
        Block &block = taken.front();
        if (captured)
            give_to(graph, block);
        const std::scoped_lock lock(mutex_);
        Blocks &owner = captured ? freed_ : in_use_;
        owner.splice(owner.begin(), taken);
        return block.buffer->bytes().data();
    }

    void free(void *memory, cudaStream_t stream) noexcept override {
        const std::scoped_lock lock(mutex_);
        const auto block = std::ranges::find_if(
            in_use_, [&](const Block &each) { return each.buffer->bytes().data() == memory; });
        if (block != in_use_.end() && succeeded(cudaStreamGetId(stream, &block->stream)) &&
            succeeded(cudaEventRecord(block->last_use, stream)))
            freed_.splice(freed_.begin(), in_use_, block);
    }

    void trim() noexcept override {
        try {
            take(SIZE_MAX, std::nullopt);
        } catch (...) { // NOLINT(bugprone-empty-catch): the device has failed
        }
    }

private:
    struct Block {
        explicit Block(std::unique_ptr<PoolBuffer> memory) : buffer(std::move(memory)) {
            check(cudaEventCreateWithFlags(&last_use, cudaEventDisableTiming),
                  "cudaEventCreateWithFlags");
        }
        Block(const Block &) = delete;
        Block &operator=(const Block &) = delete;
        ~Block() { succeeded(cudaEventDestroy(last_use)); }

        [[nodiscard]] bool idle() const {
            return !in_graph && finished(cudaEventQuery(last_use), "cudaEventQuery");
        }

        std::unique_ptr<PoolBuffer> buffer;
        cudaEvent_t last_use = nullptr;
        unsigned long long stream = 0; // that freed it
        std::atomic<bool> in_graph = false;
    };
    using Blocks = std::list<Block>;

    // A freed block that suits, if there is one. The other idle ones go back to the pool.
    Blocks take(size_t bytes, std::optional<unsigned long long> stream) {
        Blocks taken, returned;
        const std::scoped_lock lock(mutex_);
        for (auto next = freed_.begin(); next != freed_.end();) {
            const auto block = next++;
            const size_t size = block->buffer->bytes().size();
            const bool idle = block->idle();
            if (taken.empty() && size >= bytes && size / 2 <= bytes &&
                (idle || (!block->in_graph && block->stream == stream)))
                taken.splice(taken.end(), freed_, block);
            else if (idle)
                returned.splice(returned.end(), freed_, block);
        }
        return taken;
    }

    static void give_to(cudaGraph_t graph, Block &block) {
        block.in_graph = true;
        call_when_gone(graph, &block,
                       [](void *given) { static_cast<Block *>(given)->in_graph = false; });
    }

    int device_;
    std::mutex mutex_;
    Blocks in_use_, freed_;
};

} // namespace

std::unique_ptr<StreamPool> make_stream_pool(uint64_t kept_bytes) {
    int device = 0, has_pools = 0;
    check(cudaGetDevice(&device), "cudaGetDevice");
    check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device),
          "cudaDeviceGetAttribute");
    if (has_pools == 0)
        return std::make_unique<CachingPool>(device);
    return std::make_unique<DriverPool>(device, kept_bytes);
}

} // namespace sheaf::cuda
