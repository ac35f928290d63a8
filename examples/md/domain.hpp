// A rank's part of the periodic box, and where it computes.
#pragma once

#include "atoms.hpp"

#include <sheaf_mpi.hpp>

constexpr double box = 8;
constexpr int64_t atom_count = 1000;
constexpr int64_t room = 4 * atom_count; // for a rank's atoms and ghosts

// MPI's default handler ends the program on an error.
struct Domain {
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0, grid[3] = {}, place[3] = {};
    sheaf::Queue queue;

    explicit Domain(int device) : queue(sheaf::Queue::create(device)) {
        int ranks = 0;
        const int periodic[3] = {1, 1, 1};
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        MPI_Dims_create(ranks, 3, grid);
        MPI_Cart_create(MPI_COMM_WORLD, 3, grid, periodic, 1, &comm);
        MPI_Comm_rank(comm, &rank);
        MPI_Cart_coords(comm, rank, 3, place);
    }

    [[nodiscard]] double low(int axis) const { return box * place[axis] / grid[axis]; }
    [[nodiscard]] double high(int axis) const { return box * (place[axis] + 1) / grid[axis]; }
    [[nodiscard]] bool on_gpu() const { return queue.device() != SHEAF_DEVICE_HOST; }

    template <class T>
    [[nodiscard]] sheaf::Buffer<T> allocate(int64_t count) const {
        return {static_cast<size_t>(count), on_gpu() ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE,
                queue.device()};
    }

    // Between the GPU and pageable memory, this blocks.
    template <class T>
    void copy(const T *from, T *to, int64_t count) const {
        const int64_t bytes = count * int64_t{sizeof(T)};
        sheaf::copy(from, bytes, SHEAF_BYTE, to, bytes, SHEAF_BYTE, SHEAF_REPLACE, queue);
    }

    template <class Work>
    void for_each(int64_t count, const Work &work) const {
#ifdef MD_WITH_CUDA
        if (on_gpu())
            return for_each_on_gpu(count, work, queue.cuda_stream());
#endif
        for (int64_t i = 0; i < count; ++i)
            work(i);
    }
};
