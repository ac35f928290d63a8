#include "mpi/rig.hpp"

#include "api/handles.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif
#ifdef SHEAF_HAVE_OPENCL
#include "backend/opencl/runtime/loader.hpp"
#include "support/opencl.hpp"

#include <thread>
#endif

struct CUstream_st;

namespace sheaf::test {

void fill_slowly(int64_t *values, int64_t count, int64_t first, int milliseconds,
                 CUstream_st *stream);

Rig &rig() {
    static auto *const once = new Rig;
    return *once;
}

void rig_mock(bool mpi_reaches_it) {
    rig().mocked = true;
    mock().processor_access = mpi_reaches_it;
    use_mock();
}

void rig_opencl() {
#ifdef SHEAF_HAVE_OPENCL
    rig().opencl = true;
    static const auto launch = opencl::cl().clEnqueueNDRangeKernel;
    opencl::cl().clEnqueueNDRangeKernel = [](auto... arguments) {
        if (mock().out_of_memory)
            return CL_MEM_OBJECT_ALLOCATION_FAILURE;
        ++mock().launches;
        return launch(arguments...);
    };
#endif
}

void make_context() {
    api::existing_gpu(rig().device).select();
}

void raw_copy(void *dst, const void *src, size_t bytes) {
    const auto stream = api::existing_gpu(rig().device).default_stream();
    stream->copy(dst, src, bytes);
    stream->wait();
}

void queue_copy(sheaf_queue queue, void *dst, const void *src, size_t bytes) {
    queue->stream()->copy(dst, src, bytes);
}

void stall(sheaf_queue queue, int milliseconds) {
    if (rig().mocked)
        return mock_stall(*queue->stream(), milliseconds);
#ifdef SHEAF_HAVE_OPENCL
    if (rig().opencl) {
        auto *const commands = static_cast<cl_command_queue>(queue->stream()->native());
        cl_event gate = CL_CREATE(clCreateUserEvent,
                                  opencl::ask<cl_context>(opencl::cl().clGetCommandQueueInfo,
                                                          "clGetCommandQueueInfo", commands,
                                                          cl_command_queue_info{CL_QUEUE_CONTEXT}));
        CL(clEnqueueBarrierWithWaitList, commands, 1, &gate, nullptr);
        return std::thread([=] {
                   std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
                   CL(clSetUserEventStatus, gate, CL_COMPLETE);
                   CL(clReleaseEvent, gate);
               })
            .detach();
    }
#endif
#ifdef SHEAF_HAVE_CUDA
    fill_slowly(nullptr, 0, 0, milliseconds, static_cast<cudaStream_t>(queue->stream()->native()));
#endif
}

void queue_host_function(sheaf_queue queue, std::function<void()> work) {
    if (rig().mocked)
        return mock_host_function(*queue->stream(), std::move(work));
#ifdef SHEAF_HAVE_CUDA
    using Work = std::function<void()>;
    const auto call = [](void *given) { (*std::unique_ptr<Work>(static_cast<Work *>(given)))(); };
    if (cudaLaunchHostFunc(static_cast<cudaStream_t>(queue->stream()->native()), call,
                           new Work(std::move(work))) != cudaSuccess)
        throw std::runtime_error("cudaLaunchHostFunc failed");
#endif
}

std::function<void()> capture(sheaf_queue queue, const std::function<void()> &work) {
#ifdef SHEAF_HAVE_CUDA
    if (!rig().mocked) {
        const auto require = [](cudaError_t error) {
            if (error != cudaSuccess)
                throw std::runtime_error(cudaGetErrorString(error));
        };
        auto *const stream = static_cast<cudaStream_t>(queue->stream()->native());
        cudaGraph_t graph = nullptr;
        cudaGraphExec_t made = nullptr;
        require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        require(cudaStreamEndCapture(stream, &graph));
        require(cudaGraphInstantiate(&made, graph, 0));
        require(cudaGraphDestroy(graph));
        return [=, executable = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
            require(cudaGraphLaunch(executable.get(), stream));
        };
    }
#endif
    return mock_capture(*queue->stream(), work);
}

int64_t device_bytes() {
#ifdef SHEAF_HAVE_CUDA
    if (size_t free = 0, total = 0; !rig().mocked && !rig().opencl) {
        if (cudaMemGetInfo(&free, &total) != cudaSuccess)
            throw std::runtime_error("cudaMemGetInfo failed");
        return static_cast<int64_t>(total - free);
    }
#endif
    return mock_allocated_bytes();
}

// The linker sends the library's calls of Pool::acquire here, whose idle blocks would otherwise
// hide a lack of memory.
using Acquire = std::unique_ptr<PoolBuffer>(Pool *, Pool::Use, size_t, size_t);
Acquire real_acquire __asm__("__real__ZN5sheaf4Pool7acquireENS0_3UseEmm");
Acquire wrapped_acquire __asm__("__wrap__ZN5sheaf4Pool7acquireENS0_3UseEmm");

std::unique_ptr<PoolBuffer> wrapped_acquire(Pool *pool, Pool::Use use, size_t bytes,
                                            size_t kept_bytes) {
    if (mock().out_of_memory)
        throw std::bad_alloc();
    return real_acquire(pool, use, bytes, kept_bytes);
}

} // namespace sheaf::test

#ifdef SHEAF_HAVE_CUDA
// These make a real GPU follow the mock's switches.
// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" {
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
decltype(cudaIpcOpenMemHandle) __real_cudaIpcOpenMemHandle;

cudaError_t __wrap_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
    if (sheaf::test::mock().out_of_memory)
        return cudaErrorMemoryAllocation;
    ++sheaf::test::mock().launches;
    return __real_cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __wrap_cudaIpcOpenMemHandle(void **memory, cudaIpcMemHandle_t handle, unsigned flags) {
    return __real_cudaIpcOpenMemHandle(
        memory, sheaf::test::mock().peers_hidden ? cudaIpcMemHandle_t{} : handle, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier)
#endif
