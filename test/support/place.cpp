#include "support/place.hpp"

#include <config.h>
#include <gtest/gtest-spi.h>

#include <cstring>

#ifdef SHEAF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif
#ifdef SHEAF_HAVE_OPENCL
#include "support/opencl.hpp"
#endif

namespace sheaf::test {
namespace {

// False unless a side lies in an OpenCL buffer.
bool copy_by_opencl([[maybe_unused]] void *dst, [[maybe_unused]] const void *src,
                    [[maybe_unused]] size_t bytes) {
#ifdef SHEAF_HAVE_OPENCL
    const auto buffer_of = [](const void *pointer) {
        void *found = nullptr;
        int64_t offset = 0;
        check(sheaf_memory_opencl_buffer(pointer, &found, &offset));
        return std::pair(static_cast<cl_mem>(found), static_cast<size_t>(offset));
    };
    const auto [to, to_at] = buffer_of(dst);
    const auto [from, from_at] = buffer_of(src);
    if (to == nullptr && from == nullptr)
        return false;
    // Like cudaMemcpy, it comes after the work of the queues that sheaf created.
    std::byte first{};
    copy(to != nullptr ? dst : src, 1, SHEAF_BYTE, &first, 1, SHEAF_BYTE);
    sheaf_memory kind{};
    int device = 0;
    check(sheaf_pointer_query(to != nullptr ? dst : src, &kind, &device));
    const Queue own = Queue::create(device);
    auto *const queue = static_cast<cl_command_queue>(own.opencl_queue());
    if (from == nullptr)
        CL(clEnqueueWriteBuffer, queue, to, CL_TRUE, to_at, bytes, src, 0, nullptr, nullptr);
    else if (to == nullptr)
        CL(clEnqueueReadBuffer, queue, from, CL_TRUE, from_at, bytes, dst, 0, nullptr, nullptr);
    else
        CL(clEnqueueCopyBuffer, queue, from, to, from_at, to_at, bytes, 0, nullptr, nullptr);
    CL(clFinish, queue);
    return true;
#else
    return false;
#endif
}

} // namespace

bool on_opencl() {
    const char *const backend = std::getenv("SHEAF_BACKEND");
    return backend != nullptr && std::string_view(backend) == "opencl";
}

const char *why_no_gpu() {
    int count = 0;
    const char *why = nullptr;
    check(sheaf_device_count(&count, &why));
    if (count == 0)
        return why;
    static const bool has_code = [] {
        sheaf_device_info gpu{};
        gpu.struct_size = sizeof gpu;
        check(sheaf_device_query(0, &gpu));
        return gpu.has_code != 0;
    }();
    return has_code ? nullptr : "the library holds no code for this GPU";
}

void plain_copy(void *dst, const void *src, size_t bytes, sheaf_memory kind) {
    if (bytes == 0 || (kind == SHEAF_MEMORY_DEVICE && copy_by_opencl(dst, src, bytes)))
        return;
    if (kind == SHEAF_MEMORY_PAGEABLE || (kind == SHEAF_MEMORY_PINNED && on_opencl())) {
        std::memcpy(dst, src, bytes);
        return;
    }
    if (copy_in_place_of_cuda != nullptr)
        return copy_in_place_of_cuda(dst, src, bytes);
#ifdef SHEAF_HAVE_CUDA
    ASSERT_EQ(cudaMemcpy(dst, src, bytes, cudaMemcpyDefault), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
#endif
}

void AtPlace::SetUp() {
    if (GetParam().needs_gpu()) {
        SKIP_WITHOUT_GPU();
    }
    if (on_opencl() &&
        (GetParam().src == SHEAF_MEMORY_MANAGED || GetParam().dst == SHEAF_MEMORY_MANAGED))
        GTEST_SKIP() << "OpenCL has no managed memory";
    queue_ = GetParam().queue();
}

void AtPlace::finish() const {
    if (queue_ != nullptr)
        queue_.wait();
}

testing::AssertionResult refused(sheaf_status got, sheaf_status wanted, const std::string &words) {
    const std::string message = got == SHEAF_SUCCESS ? "" : sheaf_last_error();
    if (got == wanted && message.find(words) != std::string::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "got " << sheaf_status_name(got) << " \"" << message << "\", wanted "
           << sheaf_status_name(wanted) << " with \"" << words << '"';
}

void exit_after(const char *variable, const char *value, const std::function<void()> &body) {
    setenv(variable, value, 1);
    testing::TestPartResultArray failures;
    {
        const testing::ScopedFakeTestPartResultReporter collect(
            testing::ScopedFakeTestPartResultReporter::INTERCEPT_ALL_THREADS, &failures);
        body();
    }
    for (int index = 0; index < failures.size(); ++index)
        std::cerr << failures.GetTestPartResult(index) << '\n';
    std::exit(failures.size() == 0 ? 0 : 1);
}

} // namespace sheaf::test
