// A device of the OpenCL backend: a place for one context.
#pragma once

#include "backend/opencl/runtime/stream.hpp"

namespace sheaf::opencl {

class OpenClDevice final : public Device {
public:
    OpenClDevice(Backend &backend, int ordinal);

    // For a device of the machine, which gets a context of the library's at its first use.
    void stand_for(cl_device_id device);

    // For the contexts of callers. Null if it has one already, or stands for a device.
    std::shared_ptr<Context> attach(cl_context context);
    // Lets such a context go if nothing of the library's uses it.
    void detach_if_unused() noexcept;
    [[nodiscard]] bool imported() const;

    // Null unless it has this context.
    [[nodiscard]] std::shared_ptr<Context> if_attached_to(cl_context context) const;
    [[nodiscard]] std::shared_ptr<Context> attached();

    void describe(sheaf_device_info &info) const override;
    [[nodiscard]] bool reaches_peer(const Allocation & /*memory*/, Access /*access*/) override {
        return false;
    }

    [[nodiscard]] const Mover &mover() const override { return *mover_; }
    [[nodiscard]] const Multiplier *gemm() const override;
    [[nodiscard]] const Ipc *ipc() const override { return nullptr; }
    [[nodiscard]] const Nccl *nccl() const override { return nullptr; }

    void copy_now(void *dst, const void *src, size_t bytes) override;
    [[nodiscard]] std::unique_ptr<Stream> create_stream(StreamOrder order) override;
    [[nodiscard]] std::unique_ptr<Stream> default_stream() override;

    // OpenCL has no current device.
    void select() override {}
    [[nodiscard]] std::unique_ptr<Interface> visit() override { return nullptr; }

    [[nodiscard]] uint64_t context() override { return attached()->id; }
    [[nodiscard]] void *allocate(size_t bytes, sheaf_memory kind) override;
    void free(void *memory, sheaf_memory kind, std::optional<uint64_t> context) override;

private:
    std::unique_ptr<Mover> mover_;
    mutable std::mutex mutex_;
    cl_device_id own_ = nullptr;
    std::shared_ptr<Context> context_;
};

std::unique_ptr<Mover> make_mover(OpenClDevice &device);
const Multiplier &multiplier();

} // namespace sheaf::opencl
