// A command queue as a stream. On an out-of-order queue, barriers give each command its place.
#pragma once

#include "backend/opencl/runtime/buffers.hpp"

namespace sheaf::opencl {

// The arguments of one launch. It holds the kernel until it is destroyed.
class KernelCall {
public:
    explicit KernelCall(Kernel &kernel) : lock_(kernel.mutex), kernel_(kernel.handle.get()) {}

    KernelCall &add_bytes(const void *value, size_t bytes) {
        check(cl().clSetKernelArg(kernel_, next_++, bytes, value), "clSetKernelArg");
        return *this;
    }

    template <class... Values>
    KernelCall &add(const Values &...values) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed by its handle
        (add_bytes(static_cast<const void *>(&values), sizeof values), ...);
        return *this;
    }

    [[nodiscard]] cl_kernel kernel() const { return kernel_; }

private:
    std::unique_lock<std::mutex> lock_;
    cl_kernel kernel_;
    cl_uint next_ = 0;
};

class CommandQueue final : public Stream {
public:
    // Retains the queue.
    CommandQueue(std::shared_ptr<Context> context, cl_command_queue queue,
                 StreamOrder order = StreamOrder::independent);
    ~CommandQueue() override;

    [[nodiscard]] Context &context() const { return *context_; }
    void launch(const KernelCall &call, int64_t work_groups, size_t work_group_size);

    // The buffer in which kernels report bad indices. Call reported() after their launch.
    [[nodiscard]] cl_mem report();
    void reported() { may_have_reported_ = true; }

    [[nodiscard]] Device &device() const override { return context_->device; }
    [[nodiscard]] void *native() const override { return queue_.get(); }
    bool capturing() override { return false; }
    void wait() override;
    bool idle() override;
    IndexReport drain() override;
    std::unique_ptr<Event> record() override;
    void wait_event(Event &event) override;
    void copy(void *dst, const void *src, size_t bytes) override;
    [[nodiscard]] std::unique_ptr<PoolBuffer> borrow(size_t bytes) override;

private:
    // The queue, once it follows all that it must.
    cl_command_queue ready();

    // Calls enqueue(queue), so that its command follows all earlier ones and precedes all later.
    template <class Enqueue>
    void in_order(const char *call, const Enqueue &enqueue);

    std::shared_ptr<Context> context_;
    Owned<cl_command_queue> queue_;
    bool out_of_order_, leads_;
    std::mutex mutex_;
    Owned<cl_mem> report_;
    std::atomic<bool> may_have_reported_ = false;
    std::unique_ptr<Event> last_test_; // of idle(), if that found work
};

} // namespace sheaf::opencl
