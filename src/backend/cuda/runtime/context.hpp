// What the library keeps for each CUDA context. After cudaDeviceReset a device has a new one, and
// the old one's handles must never reach CUDA again.
#pragma once

#include "backend/cuda/runtime/driver.hpp"
#include "backend/cuda/runtime/reports.hpp"
#include "backend/cuda/runtime/stream_pool.hpp"
#include "support/floating_point.hpp"

#include <map>
#include <mutex>

namespace sheaf::cuda {

// What the pool of workspaces keeps mapped between calls: enough for the largest sort, and the most
// that a product takes for copies of its operands.
constexpr int64_t kept_workspace_bytes = int64_t{576} << 20;

// Never destroyed, so that no static destructor calls CUDA.
class Context {
public:
    Context(CUcontext handle, unsigned long long id) : handle_(handle), id_(id) {}

    [[nodiscard]] CUcontext handle() const { return handle_; }
    [[nodiscard]] uint64_t id() const { return id_; }
    [[nodiscard]] bool alive() const noexcept;
    void require_alive(const char *what) const;

    struct Services {
        std::unique_ptr<StreamPool> tables;
        std::unique_ptr<StreamPool> workspaces; // of products, and of moves outside plans
        cudaStream_t upload = nullptr;          // never waits for a caller's stream
        cudaStream_t release = nullptr;         // waits for the last users of what it frees
    };
    // The context is current.
    const Services &services();
    void trim_services() noexcept;

    ReportSlots reports;
    std::once_flag prepared_for_waits;

    std::mutex opened_mutex;
    std::map<IpcHandle, void *> opened; // blocks of other processes, which those never free

private:
    CUcontext handle_;
    unsigned long long id_;
    std::mutex mutex_;
    Services services_;
};

// Makes a context current, and restores the caller's, or the lack of one. cudaSetDevice could not
// do the latter without creating a context on the caller's device. Nothing that is called within
// a Scope disturbs the capture of another stream.
class Scope {
public:
    explicit Scope(int device);
    // For destructors: see entered().
    explicit Scope(const Context &context) noexcept;
    // Refuses a context that is gone, and blames `what`.
    Scope(const Context &context, const char *what) : Scope(context) {
        if (!entered_)
            context.require_alive(what);
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

    // False if the context is gone.
    [[nodiscard]] bool entered() const { return entered_; }

private:
    RelaxedCapture relaxed_;
    DefaultFloatModes modes_; // the driver computes with floats as it loads and allocates
    CUcontext previous_ = nullptr;
    bool switched_ = false;
    bool entered_ = true;
};

Context &context_of(CUcontext handle);
Context &context_with_id(uint64_t id);

// Frees what the stream-ordered pools of all contexts keep idle.
void trim_stream_pools() noexcept;

// Within a Scope.
Context &current_context();

} // namespace sheaf::cuda
