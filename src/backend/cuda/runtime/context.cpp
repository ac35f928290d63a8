#include "backend/cuda/runtime/context.hpp"

#include "support/error.hpp"

#include <map>

namespace sheaf::cuda {
namespace {

bool identify(CUcontext handle, unsigned long long &id) noexcept {
    unsigned version = 0;
    return handle != nullptr && find_driver()->context_version(handle, &version) == CUDA_SUCCESS &&
           find_driver()->context_id(handle, &id) == CUDA_SUCCESS;
}

struct Known {
    std::mutex mutex;
    std::map<unsigned long long, Context> contexts;
};

Known &known() {
    static auto *const once = new Known;
    return *once;
}

CUcontext current_handle() {
    CUcontext handle = nullptr;
    if (const CUresult result = driver().current_context(&handle);
        result != CUDA_ERROR_NOT_INITIALIZED)
        check(result, "cuCtxGetCurrent");
    return handle;
}

} // namespace

bool Context::alive() const noexcept {
    unsigned long long now = 0;
    return identify(handle_, now) && now == id_;
}

void Context::require_alive(const char *what) const {
    if (!alive())
        fail(SHEAF_ERR_DEVICE, what, " was made before its device was reset");
}

const Context::Services &Context::services() {
    const std::scoped_lock lock(mutex_);
    if (services_.release != nullptr)
        return services_;
    if (!services_.tables)
        services_.tables = make_stream_pool(uint64_t{64} << 20);
    if (!services_.workspaces)
        services_.workspaces = make_stream_pool(kept_workspace_bytes);
    for (cudaStream_t *stream : {&services_.upload, &services_.release})
        if (*stream == nullptr)
            check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking),
                  "cudaStreamCreateWithFlags");
    return services_;
}

void Context::trim_services() noexcept {
    const Scope scope(*this);
    if (const std::scoped_lock lock(mutex_); !scope.entered() || services_.release == nullptr)
        return;
    services_.tables->trim();
    services_.workspaces->trim();
}

Scope::Scope(int device) : previous_(current_handle()) {
    CUdevice current = -1;
    if (previous_ != nullptr && driver().context_device(&current) == CUDA_SUCCESS &&
        current == device)
        return;
    check(cudaSetDevice(device), "cudaSetDevice");
    switched_ = true;
}

Scope::Scope(const Context &context) noexcept
    : entered_(context.alive() && find_driver()->current_context(&previous_) == CUDA_SUCCESS) {
    if (entered_ && previous_ != context.handle())
        entered_ = switched_ = find_driver()->set_context(context.handle()) == CUDA_SUCCESS;
}

Scope::~Scope() {
    if (switched_)
        (void)find_driver()->set_context(previous_);
}

Context &context_of(CUcontext handle) {
    unsigned long long id = 0;
    check(driver().context_id(handle, &id), "cuCtxGetId");
    const std::scoped_lock lock(known().mutex);
    return known().contexts.try_emplace(id, handle, id).first->second;
}

Context &context_with_id(uint64_t id) {
    const std::scoped_lock lock(known().mutex);
    return known().contexts.at(id);
}

// Trimming may ask for a context, so the lock is held only to find the next one.
void trim_stream_pools() noexcept {
    std::unique_lock lock(known().mutex);
    for (auto &[id, context] : known().contexts) {
        lock.unlock();
        context.trim_services();
        lock.lock();
    }
}

Context &current_context() {
    // A reset leaves the thread a context that only the runtime's next call revives.
    if (unsigned long long id = 0; !identify(current_handle(), id))
        check(cudaFree(nullptr), "reviving the context");
    return context_of(current_handle());
}

} // namespace sheaf::cuda
