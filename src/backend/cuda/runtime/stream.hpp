// A CUDA stream behind the engine's interface.
#pragma once

#include "backend/cuda/backend.hpp"
#include "backend/cuda/runtime/context.hpp"

namespace sheaf::cuda {

class CudaStream final : public Stream {
public:
    // A default stream has no context: it stands for the current one's, and so outlives a reset.
    CudaStream(cudaStream_t handle, int ordinal, const Context *context)
        : handle_(handle), device_(device_at(ordinal)), context_(context) {}
    // Creates a stream and owns it.
    CudaStream(int ordinal, unsigned flags);
    ~CudaStream() override;

    [[nodiscard]] Device &device() const override { return device_; }
    [[nodiscard]] void *native() const override { return handle_; }
    bool capturing() override;
    void wait() override;
    bool idle() override;
    IndexReport drain() override;
    std::unique_ptr<Event> record() override;
    void wait_event(Event &event) override;
    void copy(void *dst, const void *src, size_t bytes) override;
    void copy_rows(const RowCopy &rows) override;
    [[nodiscard]] std::unique_ptr<PoolBuffer> borrow(size_t bytes) override;
    void signal(std::span<const Signal> signals, Cancellation cancellation) override;
    void write_flag(uint32_t *flag, uint32_t value) override;
    void wait_for_flags(std::span<const FlagWait> waits) override;
    void keep_with_graph(std::shared_ptr<void> object) override;

    [[nodiscard]] cudaStream_t handle() const { return handle_; }
    [[nodiscard]] Scope enter() const;

    // Where the next kernel on this stream reports bad indices. Within enter().
    IndexReport *report();

private:
    cudaStream_t handle_ = nullptr;
    Device &device_;
    const Context *context_ = nullptr;
    bool owned_ = false;

    std::mutex mutex_;
    Context *report_context_ = nullptr;
    IndexReport *report_ = nullptr;
    bool report_pending_ = false;  // a queued kernel may write it
    bool report_captured_ = false; // a graph may, at any time
};

// CUDA calls gone(object) once the graph, its copies and their launches are all gone.
void call_when_gone(cudaGraph_t graph, void *object, cudaHostFn_t gone);

} // namespace sheaf::cuda
