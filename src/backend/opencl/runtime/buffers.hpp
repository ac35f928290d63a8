// Gives each OpenCL buffer a range of addresses. That of device memory is reserved, and the
// processor cannot touch it. That of pinned memory is where the buffer is mapped.
#pragma once

#include "backend/opencl/runtime/context.hpp"

namespace sheaf::opencl {

class Buffer : public Interface {
public:
    Buffer(std::shared_ptr<Context> owner, Owned<cl_mem> memory, sheaf_memory kind);
    ~Buffer() override;

    [[nodiscard]] cl_mem handle() const { return memory_.get(); }
    [[nodiscard]] Context &context() const { return *context_; }
    [[nodiscard]] const Allocation &where() const { return where_; }
    // If not, the host reaches it only through another buffer.
    [[nodiscard]] bool host_may_copy() const { return host_may_copy_; }

    // For pinned memory, which OpenCL does not keep for the copies that use its address.
    void keep_until(Owned<cl_event> copied);

private:
    std::shared_ptr<Context> context_;
    Owned<cl_mem> memory_;
    Allocation where_;
    bool host_may_copy_ = true;
    std::mutex mutex_;
    std::vector<Owned<cl_event>> copies_;
};

// Each of these is undone by one release_buffer. A sub-buffer lies in its parent's range.
void *import_buffer(std::shared_ptr<Context> context, cl_mem memory);
void *allocate_buffer(std::shared_ptr<Context> context, size_t bytes, sheaf_memory kind);
void release_buffer(void *pointer);

bool any_buffers();

// Null if the address lies in none.
std::shared_ptr<Buffer> buffer_at(uintptr_t address);

// Refuses an address that is not in device memory of this context.
std::shared_ptr<Buffer> device_buffer_at(uintptr_t address, const Context &context);

} // namespace sheaf::opencl
