#include "tools/bench/opencl_peer.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <stdexcept>

namespace sheaf::bench {
namespace {

void *find_in(const char *library_name, const char *name) {
    void *const library = dlopen(library_name, RTLD_LAZY);
    void *const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr)
        throw std::runtime_error(std::string("the opencl suite cannot run: ") + dlerror());
    return function;
}

void check_opencl(cl_int error, const char *call) {
    if (error != CL_SUCCESS)
        throw std::runtime_error(std::string(call) + " failed with " + std::to_string(error));
}

// Each call finds its function once, so that the search stays out of the times.
#define OPENCL(name)                                                                               \
    [] {                                                                                           \
        static const auto function =                                                               \
            reinterpret_cast<decltype(&(name))>(find_in("libOpenCL.so.1", #name));                 \
        return function;                                                                           \
    }()

cl_device_id first_opencl_device() {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    if (OPENCL(clGetPlatformIDs)(platforms.size(), platforms.data(), &count) != CL_SUCCESS)
        count = 0;
    for (const cl_device_type type :
         {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}})
        for (cl_uint index = 0; index < count && index < platforms.size(); ++index)
            if (cl_device_id found = nullptr;
                OPENCL(clGetDeviceIDs)(platforms[index], type, 1, &found, nullptr) == CL_SUCCESS)
                return found;
    throw std::runtime_error("the opencl suite cannot run: there is no device; see sheaf-info");
}

std::pair<cl_mem, size_t> buffer_and_offset(const void *pointer) {
    void *buffer = nullptr;
    int64_t offset = 0;
    check(sheaf_memory_opencl_buffer(pointer, &buffer, &offset));
    return {static_cast<cl_mem>(buffer), static_cast<size_t>(offset)};
}

} // namespace

OpenClPeer::OpenClPeer() {
    cl_device_id device = first_opencl_device();
    cl_int error = CL_SUCCESS;
    const std::shared_ptr<_cl_context> context(
        OPENCL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, &error),
        OPENCL(clReleaseContext));
    check_opencl(error, "clCreateContext");
    const std::shared_ptr<_cl_command_queue> commands(
        OPENCL(clCreateCommandQueue)(context.get(), device, 0, &error),
        OPENCL(clReleaseCommandQueue));
    check_opencl(error, "clCreateCommandQueue");
    queue_ = Queue::from_opencl_queue(commands.get());
}

void OpenClPeer::copy(void *dst, const void *src, int64_t bytes) const {
    const auto [to, to_offset] = buffer_and_offset(dst);
    const auto [from, from_offset] = buffer_and_offset(src);
    check_opencl(OPENCL(clEnqueueCopyBuffer)(static_cast<cl_command_queue>(queue_.opencl_queue()),
                                             from, to, from_offset, to_offset,
                                             static_cast<size_t>(bytes), 0, nullptr, nullptr),
                 "clEnqueueCopyBuffer");
}

bool OpenClPeer::is_rectangle(const Layout &layout) {
    return layout.nests.size() == 1 && !layout.nests[0].axes.empty() &&
           layout.nests[0].axes.size() <= 2;
}

void OpenClPeer::copy_rectangle(const Layout &layout, bool packing, std::byte *array,
                                std::byte *packed) const {
    struct End {
        cl_mem buffer;
        std::array<size_t, 3> origin;
        size_t row_pitch, slice_pitch;
    };
    const Strides &nest = layout.nests[0];
    const Stride rows = nest.axes[0], slices = nest.axes.size() > 1 ? nest.axes[1] : Stride{1, 0};
    const auto end = [](const std::byte *first, int64_t row_pitch, int64_t slice_pitch) {
        const auto [buffer, offset] = buffer_and_offset(first);
        const auto row = static_cast<size_t>(row_pitch), slice = static_cast<size_t>(slice_pitch);
        const size_t in_slice = slice != 0 ? offset % slice : offset;
        return End{buffer,
                   {row != 0 ? in_slice % row : offset, row != 0 ? in_slice / row : 0,
                    slice != 0 ? offset / slice : 0},
                   row,
                   slice};
    };
    End from = end(array + layout.base + nest.offset, rows.bytes, slices.bytes),
        to = end(packed, 0, 0);
    if (!packing)
        std::swap(from, to);
    const std::array region{static_cast<size_t>(nest.run), static_cast<size_t>(rows.count),
                            static_cast<size_t>(slices.count)};
    check_opencl(OPENCL(clEnqueueCopyBufferRect)(
                     static_cast<cl_command_queue>(queue_.opencl_queue()), from.buffer, to.buffer,
                     from.origin.data(), to.origin.data(), region.data(), from.row_pitch,
                     from.slice_pitch, to.row_pitch, to.slice_pitch, 0, nullptr, nullptr),
                 "clEnqueueCopyBufferRect");
}

template <class Real>
void OpenClPeer::multiply(int64_t m, int64_t n, int64_t k, const Real *a, const Real *b,
                          Real *c) const {
    // From clblast_c.h, so that the build does not need it.
    constexpr int column_major = 102, no_transpose = 111;
    using Gemm = int(int, int, int, size_t, size_t, size_t, Real, cl_mem, size_t, size_t, cl_mem,
                     size_t, size_t, Real, cl_mem, size_t, size_t, cl_command_queue *, cl_event *);
    static auto *const gemm = reinterpret_cast<Gemm *>(
        find_in("libclblast.so.1", sizeof(Real) == 4 ? "CLBlastSgemm" : "CLBlastDgemm"));
    const auto rows = static_cast<size_t>(m), depth = static_cast<size_t>(k);
    auto *commands = static_cast<cl_command_queue>(queue_.opencl_queue());
    check_opencl(gemm(column_major, no_transpose, no_transpose, rows, static_cast<size_t>(n), depth,
                      1, buffer_and_offset(a).first, 0, rows, buffer_and_offset(b).first, 0, depth,
                      0, buffer_and_offset(c).first, 0, rows, &commands, nullptr),
                 "CLBlast's GEMM");
}

template void OpenClPeer::multiply(int64_t, int64_t, int64_t, const float *, const float *,
                                   float *) const;
template void OpenClPeer::multiply(int64_t, int64_t, int64_t, const double *, const double *,
                                   double *) const;

} // namespace sheaf::bench
