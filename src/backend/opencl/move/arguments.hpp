// The buffers of one launch. A kernel takes each as an argument, and its jobs refer to memory by
// the argument's number and an offset.
#pragma once

#include "backend/opencl/runtime/stream.hpp"
#include "backend/simt/maps.hpp"

#include <list>

namespace sheaf::opencl {

class Arguments {
public:
    // Argument 0 stands for a null pointer. The tables are a plan's.
    static constexpr int32_t report = 1, numbers = 2, tables = 3;

    // What a job holds in place of a pointer.
    template <class Pointed = std::byte>
    static const Pointed *place(int32_t argument, uint64_t offset) {
        return reinterpret_cast<const Pointed *>(static_cast<uint64_t>(argument) << 48 | offset);
    }

    // `reserved` arguments come before those that are added.
    explicit Arguments(int32_t reserved) : reserved_(reserved) {}

    // The transfer as a kernel sees it. The address of a side is an offset, and its relocation
    // names the argument. It borrows from this object.
    Transfer add(const Transfer &transfer, const Context &context);
    // Of a buffer of the library's, which must outlast the launch's call.
    int32_t add(cl_mem own);

    [[nodiscard]] int32_t count() const { return reserved_ + static_cast<int32_t>(added_.size()); }
    // Drops all after the first `count`.
    void truncate(int32_t count);
    [[nodiscard]] bool may_report() const { return may_report_; }

    // The buffers of one run. Those of the caller are looked up at each, and held until it is
    // queued.
    struct Bound {
        std::vector<cl_mem> buffers;
        std::vector<int64_t> shifts;
        std::vector<std::shared_ptr<Buffer>> held;

        void set(int32_t argument, cl_mem buffer) {
            buffers[static_cast<size_t>(argument - 1)] = buffer;
        }
        [[nodiscard]] cl_mem get(int32_t argument) const {
            return buffers[static_cast<size_t>(argument - 1)];
        }
        void pass(KernelCall &call) const;
    };
    // For a kernel that takes `capacity` buffers.
    [[nodiscard]] Bound bind(int32_t capacity, CommandQueue &queue,
                             Displacements displacements = {}) const;

private:
    struct Added {
        cl_mem own;       // or null for a caller's buffer
        uintptr_t begin;  // of that buffer
        uintptr_t anchor; // a byte of it that is used
        int32_t displacement;
    };

    std::pair<int32_t, uintptr_t> argument_for(uintptr_t address, int32_t displacement,
                                               const Context &context);
    template <class Pointed>
    void localize(const Pointed *&pointer, const Context &context);
    void localize(Side &side, int32_t &relocation, const Context &context);

    int32_t reserved_;
    std::vector<Added> added_;
    std::map<const Selector *, Selector> selectors_;
    std::list<std::vector<ListCount>> counts_;
    bool may_report_ = false;
};

// Null if there are none. A run takes its own copy, since it must not wait for the queue.
Owned<cl_mem> upload_numbers(const simt::PageableNumbers &numbers, const Context &context);

} // namespace sheaf::opencl
