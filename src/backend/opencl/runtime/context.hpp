// An OpenCL context, and what the library keeps in it. To the rest of the library a context is one
// device, since all its devices reach all its buffers.
#pragma once

#include "backend/opencl/runtime/limits.hpp"

#include <functional>
#include <map>
#include <mutex>

namespace sheaf::opencl {

// Arguments are set on the kernel itself, so one thread at a time may launch it.
struct Kernel {
    Owned<cl_kernel> handle;
    std::mutex mutex;
};

// OpenCL C, and the kernels to take from it.
struct Source {
    std::string text;
    std::vector<const char *> kernels;
};

// An event that completes with all the commands that the queue holds now.
Owned<cl_event> mark(cl_command_queue queue);
// The queue's later commands wait for an event of its context.
void wait_in(cl_command_queue queue, cl_event event);

class Context : public Interface {
public:
    // Retains the handle.
    Context(Device &owner, cl_context handle);

    [[nodiscard]] cl_context handle() const { return handle_.get(); }
    [[nodiscard]] cl_device_id first_device() const { return devices_[0]; }

    [[nodiscard]] Owned<cl_command_queue> create_queue() const;
    // For calls without a queue, and for the library's blocking copies.
    [[nodiscard]] cl_command_queue default_queue() const { return default_queue_.get(); }
    [[nodiscard]] cl_command_queue copy_queue() const { return copy_queue_.get(); }

    // The default queue follows those that sheaf_queue_create made, as CUDA's default stream does.
    // The other way round needs nothing, since calls on the default queue block.
    void add_leader(cl_command_queue queue);
    void remove_leader(cl_command_queue queue);
    void follow_leaders();

    [[nodiscard]] Owned<cl_mem> allocate(size_t bytes, cl_mem_flags flags = 0,
                                         const void *contents = nullptr) const;
    [[nodiscard]] Owned<cl_mem> upload(std::span<const std::byte> contents) const;

    // The kernels of a program, which is built at its first use. `key` tells programs apart.
    using Key = std::array<uint64_t, 3>;
    std::span<Kernel> kernels(const Key &key, const std::function<Source()> &source);

    // Buffers for an IndexReport, which hold zeros.
    [[nodiscard]] Owned<cl_mem> take_report();
    void give_back_report(Owned<cl_mem> report);

private:
    struct Program {
        std::mutex building;
        std::vector<Kernel> kernels;
    };

    [[nodiscard]] std::vector<Kernel> build(const Source &source) const;
    void follow(cl_command_queue leader) const;

    Owned<cl_context> handle_;
    std::vector<cl_device_id> devices_;

public:
    Device &device;
    const uint64_t id; // no other context of the process ever has it
    const Limits limits;

private:
    Owned<cl_command_queue> default_queue_, copy_queue_;
    std::mutex mutex_;
    std::map<Key, Program> programs_;
    std::vector<Owned<cl_mem>> reports_;
    std::vector<cl_command_queue> leaders_;
};

} // namespace sheaf::opencl
