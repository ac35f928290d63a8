// Takes the place of the library's registry.
#include "mpi/rig.hpp"

#include "api/handles.hpp"
#include "mpi/mock.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include "backend/cuda/backend.hpp"

#include <cuda_runtime_api.h>
#endif

struct CUstream_st;

namespace sheaf::test {

void fill_slowly(int64_t *values, int64_t count, int64_t first, int milliseconds,
                 CUstream_st *stream);

namespace {

// A build without CUDA has the mock here too, for its lists of devices, but hides it.
const Accelerator &inner() {
#ifdef SHEAF_HAVE_CUDA
    if (!mocked())
        return cuda::backend();
#endif
    return mock_backend();
}

class WatchedPool final : public Pool {
    [[nodiscard]] std::unique_ptr<PoolBuffer> acquire(Use use, size_t bytes,
                                                      int device) const override {
        if (rig().out_of_memory)
            throw std::bad_alloc();
        return inner().pool.acquire(use, bytes, device);
    }
    [[nodiscard]] IpcHandle ipc_handle(const PoolBuffer &buffer, int device) const override {
        return inner().pool.ipc_handle(buffer, device);
    }
    [[nodiscard]] std::unique_ptr<PoolBuffer> open(const IpcHandle &ipc_handle, size_t bytes,
                                                   int device) const override {
        return inner().pool.open(rig().peers_hidden ? IpcHandle{} : ipc_handle, bytes, device);
    }
};

class ListedDevices final : public Devices {
    int count(const char *&why_none) const override {
        return listed() ? static_cast<int>(rig().pci_addresses.size())
                        : inner().devices.count(why_none);
    }
    void describe(int device, sheaf_device_info &info) const override {
        if (listed())
            rig()
                .pci_addresses.at(static_cast<size_t>(device))
                .copy(info.pci_address, sizeof info.pci_address - 1);
        else
            inner().devices.describe(device, info);
    }
    void select(int device) const override {
        if (listed())
            rig().selected = device;
        else
            inner().devices.select(device);
    }
    [[nodiscard]] std::unique_ptr<Interface> visit(int device) const override {
        return inner().devices.visit(device);
    }
    [[nodiscard]] std::unique_ptr<Stream> create_stream(int device) const override {
        return inner().devices.create_stream(device);
    }
    [[nodiscard]] std::unique_ptr<Stream> create_side_stream(int device) const override {
        return inner().devices.create_side_stream(device);
    }
    [[nodiscard]] std::unique_ptr<Stream> borrow_stream(void *native) const override {
        return inner().devices.borrow_stream(native);
    }
    [[nodiscard]] std::unique_ptr<Stream> default_stream(int device) const override {
        return inner().devices.default_stream(device);
    }

    static bool listed() { return !rig().pci_addresses.empty(); }
};

class CountedBatch final : public Batch {
public:
    explicit CountedBatch(std::unique_ptr<Batch> batch) : batch_(std::move(batch)) {}

    void run(Stream &stream) override {
        ++rig().launches;
        batch_->run(stream);
    }
    [[nodiscard]] bool usable() const override { return batch_->usable(); }

private:
    std::unique_ptr<Batch> batch_;
};

class CountedMover final : public Mover {
    void run(const Transfer &transfer, Stream &stream) const override {
        if (rig().out_of_memory) // as for a type's tables
            throw std::bad_alloc();
        ++rig().launches;
        inner().mover.run(transfer, stream);
    }
    [[nodiscard]] std::unique_ptr<Batch> prepare(std::span<const Transfer> transfers,
                                                 int device) const override {
        return std::make_unique<CountedBatch>(inner().mover.prepare(transfers, device));
    }
};

} // namespace

Rig &rig() {
    static auto *const once = new Rig;
    return *once;
}

void make_context() {
    inner().devices.select(0);
}

void raw_copy(void *dst, const void *src, size_t bytes) {
    const auto stream = inner().devices.default_stream(0);
    stream->copy(dst, src, bytes);
    stream->wait();
}

void queue_copy(sheaf_queue queue, void *dst, const void *src, size_t bytes) {
    queue->stream()->copy(dst, src, bytes);
}

void stall(sheaf_queue queue, int milliseconds) {
    if (mocked())
        return mock_stall(*queue->stream(), milliseconds);
#ifdef SHEAF_HAVE_CUDA
    fill_slowly(nullptr, 0, 0, milliseconds, static_cast<cudaStream_t>(queue->stream()->native()));
#endif
}

void queue_host_function(sheaf_queue queue, std::function<void()> work) {
    if (mocked())
        return mock_host_function(*queue->stream(), std::move(work));
#ifdef SHEAF_HAVE_CUDA
    using Work = std::function<void()>;
    const auto call = [](void *given) { (*std::unique_ptr<Work>(static_cast<Work *>(given)))(); };
    if (cudaLaunchHostFunc(static_cast<cudaStream_t>(queue->stream()->native()), call,
                           new Work(std::move(work))) != cudaSuccess)
        throw std::runtime_error("cudaLaunchHostFunc failed");
#endif
}

int64_t device_bytes() {
#ifdef SHEAF_HAVE_CUDA
    if (size_t free = 0, total = 0; !mocked()) {
        if (cudaMemGetInfo(&free, &total) != cudaSuccess)
            throw std::runtime_error("cudaMemGetInfo failed");
        return static_cast<int64_t>(total - free);
    }
#endif
    return mock_device_bytes();
}

} // namespace sheaf::test

const sheaf::Accelerator *sheaf::accelerator() {
    using namespace test;
#ifndef SHEAF_HAVE_CUDA
    if (!mocked())
        return nullptr;
#endif
    static const auto *const once = new Accelerator{
        inner().memory,     *new WatchedPool,     *new ListedDevices,  *new CountedMover,
        inner().multiplier, inner().enter_range,  inner().leave_range, inner().compiler,
        inner().version,    inner().architectures};
    return once;
}
