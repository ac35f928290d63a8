#include "backend/cuda/runtime/stream.hpp"

#include "backend/cuda/runtime/signal.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <utility>

namespace sheaf::cuda {
namespace {

class CudaEvent final : public Event {
public:
    CudaEvent() : context_(current_context()) {
        check(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming),
              "cudaEventCreateWithFlags");
    }

    ~CudaEvent() override {
        if (const Scope scope(context_); scope.entered())
            succeeded(cudaEventDestroy(handle_));
    }

    void wait() override {
        const Scope scope(context_);
        check(cudaEventSynchronize(handle()), "cudaEventSynchronize");
    }

    bool done() override {
        const Scope scope(context_);
        return finished(cudaEventQuery(handle()), "cudaEventQuery");
    }

    [[nodiscard]] cudaEvent_t handle() const {
        context_.require_alive("the event");
        return handle_;
    }

private:
    const Context &context_;
    cudaEvent_t handle_ = nullptr;
};

class Workspace final : public PoolBuffer {
public:
    Workspace(size_t bytes, cudaStream_t stream)
        : context_(current_context()), pool_(*context_.services().workspaces), stream_(stream),
          bytes_(static_cast<std::byte *>(pool_.allocate(bytes, stream)), bytes) {}

    ~Workspace() override {
        if (const Scope scope(context_); scope.entered())
            pool_.free(bytes_.data(), stream_);
    }

    [[nodiscard]] std::span<std::byte> bytes() const override { return bytes_; }

private:
    Context &context_;
    StreamPool &pool_;
    cudaStream_t stream_;
    std::span<std::byte> bytes_;
};

void refuse_during_capture(Stream &stream) {
    if (stream.capturing())
        fail(SHEAF_ERR_UNSUPPORTED,
             "the queue cannot be waited for or tested during graph capture");
}

} // namespace

CudaStream::CudaStream(int ordinal, unsigned flags) : device_(device_at(ordinal)), owned_(true) {
    const Scope scope(ordinal);
    context_ = &current_context();
    check(cudaStreamCreateWithFlags(&handle_, flags), "cudaStreamCreateWithFlags");
}

CudaStream::~CudaStream() {
    // A report that may still be written is abandoned, or it could blame another queue.
    if (report_ != nullptr && !report_pending_ && !report_captured_)
        report_context_->reports.give_back(report_);
    if (!owned_)
        return;
    if (const Scope scope(*context_); scope.entered())
        succeeded(cudaStreamDestroy(handle_));
}

Scope CudaStream::enter() const {
    if (context_ == nullptr)
        return Scope(device_.ordinal());
    return {*context_, "the queue"};
}

bool CudaStream::capturing() {
    const Scope scope = enter();
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(handle_, &status), "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
}

void CudaStream::wait() {
    const Scope scope = enter();
    check(cudaStreamSynchronize(handle_), "cudaStreamSynchronize");
}

bool CudaStream::idle() {
    refuse_during_capture(*this);
    const Scope scope = enter();
    return finished(cudaStreamQuery(handle_), "cudaStreamQuery");
}

IndexReport CudaStream::drain() {
    refuse_during_capture(*this);
    {
        const std::scoped_lock lock(mutex_);
        report_pending_ = false;
    }
    wait();
    const std::scoped_lock lock(mutex_);
    if (report_ == nullptr || !report_context_->alive() || !report_->any())
        return {};
    return std::exchange(*report_, {});
}

IndexReport *CudaStream::report() {
    Context &context = current_context();
    const bool captured = capturing();
    const std::scoped_lock lock(mutex_);
    if (report_context_ != &context) {
        report_ = context.reports.take();
        report_context_ = &context;
    }
    report_pending_ = true;
    report_captured_ |= captured;
    return report_;
}

std::unique_ptr<Event> CudaStream::record() {
    const Scope scope = enter();
    auto event = std::make_unique<CudaEvent>();
    check(cudaEventRecord(event->handle(), handle_), "cudaEventRecord");
    return event;
}

void CudaStream::wait_event(Event &event) {
    const auto *own = dynamic_cast<CudaEvent *>(&event);
    if (own == nullptr)
        return event.wait();
    const Scope scope = enter();
    check(cudaStreamWaitEvent(handle_, own->handle(), 0), "cudaStreamWaitEvent");
}

void CudaStream::copy(void *dst, const void *src, size_t bytes) {
    const Scope scope = enter();
    check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, handle_), "cudaMemcpyAsync");
}

void CudaStream::copy_rows(const RowCopy &rows) {
    const Scope scope = enter();
    check(cudaMemcpy2DAsync(rows.dst, rows.dst_pitch, rows.src, rows.src_pitch, rows.row_bytes,
                            rows.rows, cudaMemcpyDefault, handle_),
          "cudaMemcpy2DAsync");
}

std::unique_ptr<PoolBuffer> CudaStream::borrow(size_t bytes) {
    const Scope scope = enter();
    return std::make_unique<Workspace>(bytes, handle_);
}

void CudaStream::signal(std::span<const Signal> signals, Cancellation cancellation) {
    const Scope scope = enter();
    for (size_t first = 0; first < signals.size(); first += Signals::most) {
        const auto some = signals.subspan(first, std::min(Signals::most, signals.size() - first));
        Signals parameter{cancellation, {}};
        std::ranges::copy(some, parameter.each);
        std::array<void *, 1> arguments{&parameter};
        check(cudaLaunchKernel(signal_kernel(), 1, static_cast<unsigned>(some.size()),
                               arguments.data(), 0, handle_),
              "cudaLaunchKernel");
    }
}

void CudaStream::write_flag(uint32_t *flag, uint32_t value) {
    const Scope scope = enter();
    CUstreamBatchMemOpParams write{};
    write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    write.writeValue.address = reinterpret_cast<CUdeviceptr>(flag);
    write.writeValue.value = value;
    check(driver().batch_memory_operations(handle_, 1, &write, 0), "cuStreamBatchMemOp");
}

// A kernel that spins would keep the GPU from a peer that shares it. These waits give it up.
void CudaStream::wait_for_flags(std::span<const FlagWait> waits) {
    constexpr size_t most = 255; // the driver's limit
    const Scope scope = enter();
    for (size_t first = 0; first < waits.size(); first += most) {
        std::vector<CUstreamBatchMemOpParams> batch(std::min(most, waits.size() - first));
        for (size_t index = first; CUstreamBatchMemOpParams &each : batch) {
            each.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
            each.waitValue.address = reinterpret_cast<CUdeviceptr>(waits[index].flag);
            each.waitValue.value = waits[index++].least;
            each.waitValue.flags = CU_STREAM_WAIT_VALUE_GEQ;
        }
        check(driver().batch_memory_operations(handle_, static_cast<unsigned>(batch.size()),
                                               batch.data(), 0),
              "cuStreamBatchMemOp");
    }
}

void CudaStream::keep_with_graph(std::shared_ptr<void> object) {
    const Scope scope = enter();
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(handle_, &status, nullptr, &graph), "cudaStreamGetCaptureInfo");
    call_when_gone(graph, new std::shared_ptr(std::move(object)),
                   [](void *kept) { delete static_cast<std::shared_ptr<void> *>(kept); });
}

void call_when_gone(cudaGraph_t graph, void *object, cudaHostFn_t gone) {
    cudaUserObject_t owner = nullptr;
    check(cudaUserObjectCreate(&owner, object, gone, 1, cudaUserObjectNoDestructorSync),
          "cudaUserObjectCreate");
    check(cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove),
          "cudaGraphRetainUserObject");
}

} // namespace sheaf::cuda
