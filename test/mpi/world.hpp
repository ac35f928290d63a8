// What the MPI tests share. All ranks run every test, so none may return early from a failure.
#pragma once

#include "mpi/rig.hpp"
#include "support/place.hpp"
#include "support/random.hpp"

#include <sheaf_mpi.hpp>

#include <malloc.h>

#include <cstring>

#if SHEAF_MPI_ABI == 3 && MPI_VERSION >= 5
#define FORTRAN_HANDLE(Kind, handle) MPI_##Kind##_toint(handle)
#else
#define FORTRAN_HANDLE(Kind, handle) MPI_##Kind##_c2f(handle)
#endif

namespace sheaf::test {

struct World {
    int rank = 0, size = 1;
    bool on_gpu = false;   // real or mock
    std::string transport; // that is forced, if any

    [[nodiscard]] int ahead(int steps = 1) const { return ((rank + steps) % size + size) % size; }
    [[nodiscard]] sheaf_memory memory() const {
        return on_gpu ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE;
    }
    [[nodiscard]] Queue queue() const {
        return Queue::create(on_gpu ? rig().device : SHEAF_DEVICE_HOST);
    }
};

World &world();

// It yields the core, since ranks may outnumber cores.
void wait_for(MPI_Request request, MPI_Status *status = MPI_STATUS_IGNORE);
int largest_of_all(int value);
inline void barrier() {
    largest_of_all(0);
}

inline int64_t heap_bytes() {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

// A blocking collective of MPI's own, during which no code of sheaf's or of the test's runs.
inline void sit_in_mpi() {
    MPI_Barrier(MPI_COMM_WORLD);
}

// Fewer on more ranks, which take turns on the cores and the GPU.
inline int rounds(int on_two_ranks) {
    return std::max(2, on_two_ranks * 2 / std::max(world().size, 2) / (world().on_gpu ? 2 : 1));
}

template <class T>
class Array {
public:
    explicit Array(const std::vector<T> &contents, sheaf_memory kind = world().memory())
        : buffer_(std::max<size_t>(contents.size(), 1), kind, rig().device),
          size_(contents.size()) {
        write(contents);
    }

    [[nodiscard]] T *data() const { return buffer_.data(); }

    // Fewer values than the array holds go to its start.
    void write(const std::vector<T> &contents) const {
        copy(data(), contents.data(), std::min(contents.size(), size_));
    }

    [[nodiscard]] std::vector<T> read() const {
        std::vector<T> contents(size_);
        copy(contents.data(), data(), size_);
        return contents;
    }

private:
    static void copy(T *dst, const T *src, size_t count) {
        if (count > 0 && world().on_gpu)
            raw_copy(dst, src, count * sizeof(T));
        else
            std::copy_n(src, count, dst);
    }

    Buffer<T> buffer_;
    size_t size_;
};

// Numbers that tell where and when they were made.
inline Numbers stamped(int64_t count, int64_t rank, int64_t step = 0) {
    Numbers numbers = iota(count);
    for (int64_t &number : numbers)
        number += rank << 56 | step << 32;
    return numbers;
}

// Runs a step to its end, and returns what the queue then reports.
inline sheaf_status step_and_wait(const Exchange &exchange, sheaf_queue queue,
                                  bool enqueued = false) {
    enqueued &&exchange.info().can_enqueue != 0 ? exchange.enqueue(queue) : exchange.run(queue);
    return sheaf_queue_wait(queue);
}

// Each rank sends `count` numbers to the next.
struct Ring {
    explicit Ring(int64_t length, sheaf_queue queue = nullptr, int flags = 0,
                  sheaf_exchange share_with = nullptr)
        : count(length), out(stamped(count, world().rank)),
          in(Numbers(static_cast<size_t>(count), -1)),
          exchange(between(out.data(), in.data(), count, queue, flags, share_with)) {}

    static Exchange between(const int64_t *from, int64_t *into, int64_t count,
                            sheaf_queue queue = nullptr, int flags = 0,
                            sheaf_exchange share_with = nullptr) {
        return Exchange::create(MPI_COMM_WORLD,
                                {make_message(world().ahead(), 0, from, count, SHEAF_INT64)},
                                {make_message(world().ahead(-1), 0, into, count, SHEAF_INT64)},
                                queue, make_exchange_options(flags, share_with));
    }

    [[nodiscard]] bool delivered(int64_t step = 0) const {
        return in.read() == stamped(count, world().ahead(-1), step);
    }

    int64_t count;
    Array<int64_t> out, in;
    Exchange exchange;
};

} // namespace sheaf::test
