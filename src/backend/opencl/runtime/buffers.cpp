#include "backend/opencl/runtime/buffers.hpp"

#include <sys/mman.h>

#include <atomic>
#include <shared_mutex>

namespace sheaf::opencl {
namespace {

// On each side of a reserved range. The engine looks for GPU memory only in gaps this wide.
constexpr auto margin = static_cast<size_t>(wide_gap);

// The kernels take a buffer's own address to be a multiple of this.
constexpr uintptr_t widest_word = 16;

constexpr size_t promised_alignment = 256; // by sheaf_alloc

template <class Value>
Value ask_memory(cl_mem memory, cl_mem_info name) {
    return ask<Value>(cl().clGetMemObjectInfo, "clGetMemObjectInfo", memory, name);
}

Owned<cl_mem> retained(cl_mem memory) {
    check(cl().clRetainMemObject(memory), "clRetainMemObject");
    return Owned<cl_mem>(memory);
}

class BufferTable {
public:
    std::atomic<bool> any = false;

    // `whole` is `memory`, or its parent.
    void *hold(std::shared_ptr<Context> context, cl_mem whole, cl_mem memory, size_t offset,
               sheaf_memory kind) {
        context->device.backend().wake();
        Entry made;
        Owned<cl_mem> held = retained(memory);
        const std::scoped_lock lock(mutex_);
        auto known = ends_.find(whole);
        if (known == ends_.end()) {
            made.buffer = std::make_shared<Buffer>(std::move(context), retained(whole), kind);
            const uintptr_t end = made.buffer->where().end;
            by_end_.emplace(end, std::move(made));
            known = ends_.emplace(whole, end).first;
        }
        Entry &entry = by_end_.at(known->second);
        const uintptr_t begin = entry.buffer->where().begin;
        const uintptr_t address = begin + -begin % promised_alignment + offset;
        entry.holds.emplace(address, std::move(held));
        any = true;
        return reinterpret_cast<void *>(address);
    }

    void release(void *pointer) {
        const auto address = reinterpret_cast<uintptr_t>(pointer);
        std::shared_ptr<Buffer> last; // destroyed without the lock, since that may wait
        const std::scoped_lock lock(mutex_);
        const auto found = by_end_.upper_bound(address);
        if (found == by_end_.end() || !found->second.holds.contains(address))
            fail(SHEAF_ERR_ARGUMENT, "pointer is ", pointer,
                 ", which lies in an OpenCL buffer, but was not given out for one");
        Entry &entry = found->second;
        entry.holds.erase(entry.holds.find(address));
        if (!entry.holds.empty())
            return;
        last = std::move(entry.buffer);
        ends_.erase(last->handle());
        by_end_.erase(found);
        any = !by_end_.empty();
    }

    std::shared_ptr<Buffer> find(uintptr_t address) {
        const std::shared_lock lock(mutex_);
        const auto found = by_end_.upper_bound(address);
        return found != by_end_.end() && found->second.buffer->where().begin <= address
                   ? found->second.buffer
                   : nullptr;
    }

private:
    struct Entry {
        std::shared_ptr<Buffer> buffer;
        std::multimap<uintptr_t, Owned<cl_mem>> holds; // by the address that was given out
    };

    std::shared_mutex mutex_;
    std::map<uintptr_t, Entry> by_end_;
    std::map<cl_mem, uintptr_t> ends_;
};

BufferTable &buffer_table() {
    static auto *const once = new BufferTable; // no static destructor may call OpenCL
    return *once;
}

} // namespace

Buffer::Buffer(std::shared_ptr<Context> owner, Owned<cl_mem> memory, sheaf_memory kind)
    : context_(std::move(owner)), memory_(std::move(memory)), where_{kind, &context_->device} {
    const auto bytes = ask_memory<size_t>(handle(), CL_MEM_SIZE);
    const auto flags = ask_memory<cl_mem_flags>(handle(), CL_MEM_FLAGS);
    if (kind == SHEAF_MEMORY_PINNED) {
        cl_int error = CL_SUCCESS;
        where_.begin = reinterpret_cast<uintptr_t>(cl().clEnqueueMapBuffer(
            context_->copy_queue(), handle(), CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0,
            nullptr, nullptr, &error));
        check(error, "clEnqueueMapBuffer");
    } else {
        void *const range = mmap(nullptr, bytes + 2 * margin, PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range == MAP_FAILED)
            fail(SHEAF_ERR_NO_MEMORY, "no addresses are left for an OpenCL buffer of ", bytes,
                 " bytes");
        where_.begin = reinterpret_cast<uintptr_t>(range) + margin;
    }
    where_.end = where_.begin + bytes;
    where_.protection = {(flags & CL_MEM_WRITE_ONLY) != 0 ? UINT64_MAX : 0,
                         (flags & CL_MEM_READ_ONLY) != 0 ? UINT64_MAX : 0};
    host_may_copy_ =
        (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY)) == 0;
}

Buffer::~Buffer() {
    if (where_.kind != SHEAF_MEMORY_PINNED) {
        munmap(reinterpret_cast<void *>(where_.begin - margin),
               where_.end - where_.begin + 2 * margin);
        return;
    }
    try {
        for (const Owned<cl_event> &copy : copies_) {
            cl_event event = copy.get();
            (void)cl().clWaitForEvents(1, &event);
        }
        check(cl().clEnqueueUnmapMemObject(context_->copy_queue(), handle(),
                                           reinterpret_cast<void *>(where_.begin), 0, nullptr,
                                           nullptr),
              "clEnqueueUnmapMemObject");
        check(cl().clFinish(context_->copy_queue()), "clFinish");
    } catch (...) { // NOLINT(bugprone-empty-catch): a failure only leaks it
    }
}

void Buffer::keep_until(Owned<cl_event> copied) {
    const std::scoped_lock lock(mutex_);
    copies_.erase(copies_.begin(), std::ranges::find_if(copies_, [](const auto &event) {
                      return ask<cl_int>(cl().clGetEventInfo, "clGetEventInfo", event.get(),
                                         cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS}) >
                             CL_COMPLETE;
                  }));
    copies_.push_back(std::move(copied));
}

void *import_buffer(std::shared_ptr<Context> context, cl_mem memory) {
    if (ask_memory<cl_mem_object_type>(memory, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
        fail(SHEAF_ERR_ARGUMENT, "buffer is an image or a pipe");
    auto *const parent = ask_memory<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    cl_mem whole = parent != nullptr ? parent : memory;
    // A device that shares the host's memory uses that pointer as it is.
    if (void *const host = ask_memory<void *>(whole, CL_MEM_HOST_PTR);
        reinterpret_cast<uintptr_t>(host) % widest_word != 0)
        fail(SHEAF_ERR_UNSUPPORTED, "buffer uses the host's memory at ", host,
             ", which is no multiple of ", widest_word);
    return buffer_table().hold(std::move(context), whole, memory,
                               ask_memory<size_t>(memory, CL_MEM_OFFSET), SHEAF_MEMORY_DEVICE);
}

// A driver may map a buffer at any alignment.
void *allocate_buffer(std::shared_ptr<Context> context, size_t bytes, sheaf_memory kind) {
    if (kind == SHEAF_MEMORY_MANAGED)
        fail(SHEAF_ERR_UNSUPPORTED, "GPU ", context->device.number(),
             " is an OpenCL device, and has no managed memory");
    const bool pinned = kind == SHEAF_MEMORY_PINNED;
    const Owned<cl_mem> memory = context->allocate(bytes + (pinned ? promised_alignment : 0),
                                                   pinned ? CL_MEM_ALLOC_HOST_PTR : 0);
    return buffer_table().hold(std::move(context), memory.get(), memory.get(), 0, kind);
}

void release_buffer(void *pointer) {
    buffer_table().release(pointer);
}

bool any_buffers() {
    return buffer_table().any.load(std::memory_order_relaxed);
}

std::shared_ptr<Buffer> buffer_at(uintptr_t address) {
    return buffer_table().find(address);
}

std::shared_ptr<Buffer> device_buffer_at(uintptr_t address, const Context &context) {
    std::shared_ptr<Buffer> buffer = buffer_at(address);
    if (!buffer || buffer->where().kind != SHEAF_MEMORY_DEVICE || &buffer->context() != &context)
        fail(SHEAF_ERR_ARGUMENT, "GPU ", context.device.number(), " has no buffer at ",
             reinterpret_cast<void *>(address), "; it may have been freed");
    return buffer;
}

} // namespace sheaf::opencl
