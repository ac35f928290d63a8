#include "backend/opencl/backend.hpp"

#include "backend/opencl/device.hpp"
#include "backend/opencl/runtime/platforms.hpp"

namespace sheaf::opencl {
namespace {

class OpenClBackend final : public Backend {
public:
    explicit OpenClBackend(bool counted) : counted_(counted) {
        dormant_ = true; // until its first buffer
        for (int ordinal = 0; ordinal < max_devices; ++ordinal)
            devices_.push_back(std::make_unique<OpenClDevice>(*this, ordinal));
    }

    [[nodiscard]] std::string_view name() const override { return "opencl"; }
    [[nodiscard]] bool counted() const override { return counted_; }
    [[nodiscard]] bool imported(int ordinal) const override { return at(ordinal).imported(); }
    [[nodiscard]] const char *describe_drivers() const override {
        return platforms().description.c_str();
    }

    // Half of the ordinals are left for imported contexts.
    int device_count(const char *&why_none) override {
        const Platforms &found = platforms();
        const int count = std::min(static_cast<int>(found.devices.size()), max_devices / 2);
        std::call_once(numbered_, [&] {
            for (int ordinal = 0; ordinal < count; ++ordinal)
                at(ordinal).stand_for(found.devices[static_cast<size_t>(ordinal)]);
        });
        if (count == 0)
            why_none = found.why_none.c_str();
        return count;
    }

    [[nodiscard]] Device *current_device() const override { return nullptr; }
    [[nodiscard]] bool active() const override { return any_buffers(); }

    [[nodiscard]] Allocation locate(uintptr_t address) const override {
        const std::shared_ptr<Buffer> buffer = buffer_at(address);
        return buffer ? buffer->where() : Allocation{};
    }

    [[nodiscard]] std::unique_ptr<Stream> import_stream(void *native) override {
        auto *const queue = static_cast<cl_command_queue>(native);
        return std::make_unique<CommandQueue>(
            context_for(ask<cl_context>(cl().clGetCommandQueueInfo, "clGetCommandQueueInfo", queue,
                                        cl_command_queue_info{CL_QUEUE_CONTEXT})),
            queue);
    }

    [[nodiscard]] void *import_memory(void *native) override {
        auto *const memory = static_cast<cl_mem>(native);
        return import_buffer(
            context_for(ask<cl_context>(cl().clGetMemObjectInfo, "clGetMemObjectInfo", memory,
                                        cl_mem_info{CL_MEM_CONTEXT})),
            memory);
    }

    [[nodiscard]] void *native_memory(uintptr_t address) const override {
        const std::shared_ptr<Buffer> buffer = buffer_at(address);
        return buffer && buffer->where().kind == SHEAF_MEMORY_DEVICE ? buffer->handle() : nullptr;
    }

    void trim() noexcept override {
        Backend::trim();
        for (int ordinal = 0; ordinal < max_devices; ++ordinal)
            at(ordinal).detach_if_unused();
    }

private:
    [[nodiscard]] OpenClDevice &at(int ordinal) const {
        return static_cast<OpenClDevice &>(device(ordinal));
    }

    // A context stays after its last queue and buffer, since its kernels are slow to build again.
    std::shared_ptr<Context> context_for(cl_context handle) {
        if (const char *why_none = ""; counted_)
            device_count(why_none);
        const std::scoped_lock lock(importing_);
        for (int ordinal = 0; ordinal < max_devices; ++ordinal)
            if (std::shared_ptr<Context> known = at(ordinal).if_attached_to(handle))
                return known;
        for (int attempt = 0; attempt < 2; ++attempt) {
            for (int ordinal = 0; ordinal < max_devices; ++ordinal)
                if (std::shared_ptr<Context> attached = at(ordinal).attach(handle))
                    return attached;
            trim();
        }
        fail(SHEAF_ERR_LIMIT, "sheaf holds queues or buffers of ", max_devices,
             " OpenCL devices and contexts, and can take no more");
    }

    bool counted_;
    std::once_flag numbered_;
    std::mutex importing_;
};

} // namespace

// Never destroyed, so that no static destructor calls OpenCL.
Backend &make_backend(bool counted) {
    static auto *const once = new OpenClBackend(counted);
    return *once;
}

} // namespace sheaf::opencl
