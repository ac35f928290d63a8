#include "support/place.hpp"

#include <config.h>
#include <gtest/gtest-spi.h>

#include <cstring>

#ifdef SHEAF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

namespace sheaf::test {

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
    if (bytes == 0)
        return;
    if (kind == SHEAF_MEMORY_PAGEABLE) {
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
