// The tests of what is particular to OpenCL. They import contexts of their own, so they need no
// setting. The suites that all GPUs share run in test/opencl.sh.
#pragma once

#include "backend/opencl/runtime/loader.hpp"

#include "support/opencl.hpp"
#include "support/plans.hpp"
#include "support/products.hpp"
#include "support/scenario.hpp"

namespace sheaf::test {

using ClBuffer = opencl::Owned<cl_mem>;

inline Place place_of(const OwnContext &own, sheaf_memory src = SHEAF_MEMORY_DEVICE,
                      sheaf_memory dst = SHEAF_MEMORY_DEVICE) {
    return {"opencl", src, dst, Place::Queued::gpu, own.number(), own.number()};
}

inline ClBuffer buffer_of(const OwnContext &own, Numbers values, cl_mem_flags flags = 0) {
    return ClBuffer(CL_CREATE(clCreateBuffer, own.context(), flags | CL_MEM_COPY_HOST_PTR,
                              8 * values.size(), values.data()));
}

inline Numbers contents_of(const OwnContext &own, const ClBuffer &buffer, size_t count) {
    Numbers values(count);
    CL(clEnqueueReadBuffer, own.commands(), buffer.get(), CL_TRUE, 0, 8 * count, values.data(), 0,
       nullptr, nullptr);
    return values;
}

inline Buffer<int64_t> imported(const ClBuffer &buffer) {
    return Buffer<int64_t>::from_opencl_buffer(buffer.get(), 0);
}

// Counts the library's launches and builds. A test may replace more of its OpenCL functions.
class OpenCl : public testing::Test {
protected:
    static inline opencl::Loader real;
    static inline int launches = 0, builds = 0;

    void SetUp() override {
        SKIP_WITHOUT_OPENCL();
        real = opencl::cl();
        opencl::cl().clEnqueueNDRangeKernel = [](auto... arguments) {
            ++launches;
            return real.clEnqueueNDRangeKernel(arguments...);
        };
        opencl::cl().clBuildProgram = [](auto... arguments) {
            ++builds;
            return real.clBuildProgram(arguments...);
        };
    }

    void TearDown() override {
        if (!IsSkipped())
            opencl::cl() = real;
        trim_pool();
    }

    // Most tests share it, and so its kernels.
    static const OwnContext &shared() {
        static const auto *const once = new OwnContext;
        return *once;
    }

    static int launches_of(const std::function<void()> &work) {
        launches = 0;
        work();
        return launches;
    }
};

} // namespace sheaf::test
