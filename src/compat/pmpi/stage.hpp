// The one way to stage: a block that stands in for a buffer, and the moves between the two.
#pragma once

#include "compat/pmpi/gpu_queue.hpp"

#include <span>
#include <vector>

namespace sheaf::pmpi {

// What MPI does to a buffer. `none` only lends it scratch memory.
enum class Access : uint8_t { none, read, write, both };

constexpr int64_t all_bytes = INT64_MAX;

class Stage {
public:
    // A buffer that is not `present` takes its room in the block, but is never moved.
    struct Part {
        TypedBuffer typed;
        bool present = true;
    };

    // The parts, packed one after another.
    Stage(std::span<const Part> parts, MemoryType block, Access access);

    // A copy with the buffer's own gaps, which is what a reduction's op expects.
    Stage(const TypedBuffer &typed, MemoryType block, Access access);

    // What to give MPI in place of the buffer.
    [[nodiscard]] void *data() const { return data_; }
    [[nodiscard]] int64_t bytes() const { return bytes_; }
    [[nodiscard]] bool writes() const {
        return access_ == Access::write || access_ == Access::both;
    }
    [[nodiscard]] bool on_host() const { return block_.on_host(); }

    // From now on MPI finds the last byte one place further on. Only for a packed stage on the
    // host.
    void fence() { fenced_ = true; }

    // MPI may write nothing, so the block must hold what the buffer does.
    void start_as_copy() { access_ = writes() ? Access::both : access_; }

    // MPI writes no more than the first `bytes`.
    void limit_output(int64_t bytes) { output_bytes_ = bytes; }

    // Both block, and do nothing unless the access asks for it.
    void pack() const;
    void unpack(int64_t received = all_bytes) const;

private:
    struct Move {
        void *buffer;
        int64_t count;
        std::shared_ptr<const Layout> layout;
        int64_t offset; // in the packed bytes
    };

    void add(const TypedBuffer &typed, std::shared_ptr<const Layout> layout);
    void run(bool packing, int64_t limit) const;

    Block block_;
    int device_;
    void *data_ = nullptr;
    std::vector<Move> moves_;
    int64_t bytes_ = 0, output_bytes_ = all_bytes;
    Access access_;
    bool mirrored_ = false, fenced_ = false;
};

} // namespace sheaf::pmpi
