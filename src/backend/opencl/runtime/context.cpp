#include "backend/opencl/runtime/context.hpp"

#include "support/floating_point.hpp"
#include "support/settings.hpp"

#include <atomic>
#include <chrono>

namespace sheaf::opencl {
namespace {

std::atomic<uint64_t> contexts_made = 0;

Owned<cl_context> retained(cl_context handle) {
    check(cl().clRetainContext(handle), "clRetainContext");
    return Owned<cl_context>(handle);
}

} // namespace

Owned<cl_event> mark(cl_command_queue queue) {
    cl_event event = nullptr;
    check(cl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event),
          "clEnqueueMarkerWithWaitList");
    Owned<cl_event> held(event);
    check(cl().clFlush(queue), "clFlush");
    return held;
}

void wait_in(cl_command_queue queue, cl_event event) {
    check(cl().clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr),
          "clEnqueueBarrierWithWaitList");
}

Context::Context(Device &owner, cl_context handle)
    : handle_(retained(handle)),
      devices_(ask_list<cl_device_id>(cl().clGetContextInfo, "clGetContextInfo", handle,
                                      cl_context_info{CL_CONTEXT_DEVICES})),
      device(owner), id(++contexts_made), limits(devices_) {
    if (limits.why_unusable != nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "a device of this OpenCL context is unusable, since ",
             limits.why_unusable);
    default_queue_ = create_queue();
    copy_queue_ = create_queue();
}

Owned<cl_command_queue> Context::create_queue() const {
    return create(cl().clCreateCommandQueue, "clCreateCommandQueue", handle(), first_device(),
                  cl_command_queue_properties{0});
}

void Context::add_leader(cl_command_queue queue) {
    const std::scoped_lock lock(mutex_);
    leaders_.push_back(queue);
}

void Context::remove_leader(cl_command_queue queue) {
    const std::scoped_lock lock(mutex_);
    std::erase(leaders_, queue);
    follow(queue); // its work goes on
}

void Context::follow_leaders() {
    const std::scoped_lock lock(mutex_);
    for (cl_command_queue leader : leaders_)
        follow(leader);
}

void Context::follow(cl_command_queue leader) const {
    wait_in(default_queue(), mark(leader).get());
    check(cl().clFlush(default_queue()), "clFlush");
}

Owned<cl_mem> Context::allocate(size_t bytes, cl_mem_flags flags, const void *contents) const {
    if (bytes > limits.allocation_bytes)
        fail(SHEAF_ERR_NO_MEMORY, "a buffer of ", bytes, " bytes is more than the ",
             limits.allocation_bytes, " that GPU ", device.number(),
             " allows (CL_DEVICE_MAX_MEM_ALLOC_SIZE)");
    return create(cl().clCreateBuffer, "clCreateBuffer", handle(), flags, bytes,
                  const_cast<void *>(contents));
}

Owned<cl_mem> Context::upload(std::span<const std::byte> contents) const {
    return allocate(contents.size(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, contents.data());
}

std::span<Kernel> Context::kernels(const Key &key, const std::function<Source()> &source) {
    std::unique_lock all(mutex_);
    Program &program = programs_[key];
    all.unlock(); // a build is slow, and other threads may need other programs
    const std::scoped_lock one(program.building);
    if (program.kernels.empty())
        program.kernels = build(source());
    return program.kernels;
}

std::vector<Kernel> Context::build(const Source &source) const {
    const DefaultFloatEnvironment modes; // the compiler runs on this thread, and folds constants
    const auto start = std::chrono::steady_clock::now();
    const char *text = source.text.c_str();
    const Owned<cl_program> program = create(
        cl().clCreateProgramWithSource, "clCreateProgramWithSource", handle(), 1U, &text, nullptr);
    // Some drivers print the count of their warnings.
    const cl_int error =
        cl().clBuildProgram(program.get(), 0, nullptr, "-cl-std=CL1.2 -w", nullptr, nullptr);
    if (error == CL_BUILD_PROGRAM_FAILURE) {
        std::string log;
        for (cl_device_id each : devices_)
            log += ask_text(cl().clGetProgramBuildInfo, "clGetProgramBuildInfo", program.get(),
                            each, cl_program_build_info{CL_PROGRAM_BUILD_LOG});
        if (settings().log)
            log_line("the OpenCL compiler's log:\n", log);
        fail(SHEAF_ERR_DEVICE, "the OpenCL compiler refused kernel ", source.kernels[0],
             " (SHEAF_LOG=info prints its whole log): ", log);
    }
    check(error, "clBuildProgram");
    std::vector<Kernel> built(source.kernels.size());
    for (size_t index = 0; index < built.size(); ++index)
        built[index].handle =
            create(cl().clCreateKernel, "clCreateKernel", program.get(), source.kernels[index]);
    if (settings().log)
        log_line("built OpenCL kernel ", source.kernels[0], " in ",
                 (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1), " ms");
    return built;
}

Owned<cl_mem> Context::take_report() {
    const IndexReport none{};
    const std::scoped_lock lock(mutex_);
    if (reports_.empty())
        return allocate(sizeof none, CL_MEM_COPY_HOST_PTR, &none);
    Owned<cl_mem> report = std::move(reports_.back());
    reports_.pop_back();
    return report;
}

void Context::give_back_report(Owned<cl_mem> report) {
    const std::scoped_lock lock(mutex_);
    reports_.push_back(std::move(report));
}

} // namespace sheaf::opencl
