#include "backend/opencl/device.hpp"

#include "backend/opencl/runtime/platforms.hpp"

#include <cstring>

namespace sheaf::opencl {

OpenClDevice::OpenClDevice(Backend &backend, int ordinal)
    : Device(backend, ordinal, {}), mover_(make_mover(*this)) {}

void OpenClDevice::stand_for(cl_device_id device) {
    const std::scoped_lock lock(mutex_);
    capabilities = Limits({&device, 1}).capabilities();
    own_ = device;
}

std::shared_ptr<Context> OpenClDevice::attach(cl_context context) {
    const std::scoped_lock lock(mutex_);
    if (own_ != nullptr || context_)
        return nullptr;
    context_ = std::make_shared<Context>(*this, context);
    capabilities = context_->limits.capabilities();
    return context_;
}

void OpenClDevice::detach_if_unused() noexcept {
    const std::scoped_lock lock(mutex_);
    if (own_ == nullptr && context_.use_count() == 1)
        context_.reset();
}

bool OpenClDevice::imported() const {
    const std::scoped_lock lock(mutex_);
    return own_ == nullptr && context_;
}

std::shared_ptr<Context> OpenClDevice::if_attached_to(cl_context context) const {
    const std::scoped_lock lock(mutex_);
    return context_ && context_->handle() == context ? context_ : nullptr;
}

std::shared_ptr<Context> OpenClDevice::attached() {
    const std::scoped_lock lock(mutex_);
    if (context_)
        return context_;
    if (own_ == nullptr)
        fail(SHEAF_ERR_ARGUMENT, "the OpenCL context of GPU ", number(), " was released");
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM,
        reinterpret_cast<cl_context_properties>(
            ask_device<cl_platform_id>(own_, CL_DEVICE_PLATFORM)),
        0};
    const Owned<cl_context> created = create(cl().clCreateContext, "clCreateContext",
                                             properties.data(), 1U, &own_, nullptr, nullptr);
    return context_ = std::make_shared<Context>(*this, created.get());
}

void OpenClDevice::describe(sheaf_device_info &info) const {
    const std::scoped_lock lock(mutex_);
    if (own_ == nullptr && !context_)
        fail(SHEAF_ERR_ARGUMENT, "the OpenCL context of GPU ", number(), " was released");
    opencl::describe(own_ != nullptr ? own_ : context_->first_device(), info);
    // Ranks tell devices apart by these two. Without them they can only go by the order.
    if (info.pci_address[0] == '\0' &&
        std::ranges::all_of(info.uuid, [](unsigned char byte) { return byte == 0; }))
        info.uuid[0] = static_cast<unsigned char>(ordinal());
}

const Multiplier *OpenClDevice::gemm() const {
    return &multiplier();
}

void OpenClDevice::copy_now(void *dst, const void *src, size_t bytes) {
    const std::shared_ptr<Context> context = attached();
    CommandQueue queue(context, context->copy_queue());
    queue.copy(dst, src, bytes);
    queue.wait();
}

std::unique_ptr<Stream> OpenClDevice::create_stream(StreamOrder order) {
    const std::shared_ptr<Context> context = attached();
    return std::make_unique<CommandQueue>(context, context->create_queue().get(), order);
}

std::unique_ptr<Stream> OpenClDevice::default_stream() {
    const std::shared_ptr<Context> context = attached();
    return std::make_unique<CommandQueue>(context, context->default_queue());
}

void *OpenClDevice::allocate(size_t bytes, sheaf_memory kind) {
    return allocate_buffer(attached(), bytes, kind);
}

// A buffer keeps its context.
void OpenClDevice::free(void *memory, sheaf_memory /*kind*/, std::optional<uint64_t> /*context*/) {
    release_buffer(memory);
}

} // namespace sheaf::opencl
