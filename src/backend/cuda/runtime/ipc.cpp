// CUDA IPC between the processes of a node.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"

#include <bit>

namespace sheaf::cuda {
namespace {

class PeerBuffer final : public PoolBuffer {
public:
    PeerBuffer(const IpcHandle &handle, size_t bytes)
        : context_(current_context()), handle_(handle), bytes_(bytes) {
        const std::scoped_lock lock(context_.opened_mutex);
        const auto known = context_.opened.find(handle);
        stays_open_ = known != context_.opened.end() || bytes <= Pool::largest_kept_shared;
        if (known != context_.opened.end())
            memory_ = known->second;
        else
            check(cudaIpcOpenMemHandle(&memory_, std::bit_cast<cudaIpcMemHandle_t>(handle),
                                       cudaIpcMemLazyEnablePeerAccess),
                  "cudaIpcOpenMemHandle");
        if (stays_open_)
            context_.opened[handle] = memory_;
    }

    ~PeerBuffer() override {
        if (const Scope scope(context_); scope.entered() && !stays_open_)
            succeeded(cudaIpcCloseMemHandle(memory_));
    }

    void keep_for_good() override {
        const std::scoped_lock lock(context_.opened_mutex);
        stays_open_ = true;
        context_.opened[handle_] = memory_;
    }

    [[nodiscard]] std::span<std::byte> bytes() const override {
        return {static_cast<std::byte *>(memory_), bytes_};
    }

private:
    Context &context_;
    IpcHandle handle_;
    size_t bytes_;
    bool stays_open_ = false;
    void *memory_ = nullptr;
};

class CudaIpc final : public Ipc {
public:
    explicit CudaIpc(int ordinal) : ordinal_(ordinal) {}

    [[nodiscard]] IpcHandle handle_of(const PoolBuffer &buffer) const override {
        const Scope scope(ordinal_);
        cudaIpcMemHandle_t handle{};
        check(cudaIpcGetMemHandle(&handle, buffer.allocation().data()), "cudaIpcGetMemHandle");
        return std::bit_cast<IpcHandle>(handle);
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> open(const IpcHandle &handle,
                                                   size_t bytes) const override {
        const Scope scope(ordinal_);
        return std::make_unique<PeerBuffer>(handle, bytes);
    }

private:
    int ordinal_;
};

} // namespace

std::unique_ptr<Ipc> make_ipc(int ordinal) {
    return std::make_unique<CudaIpc>(ordinal);
}

} // namespace sheaf::cuda
