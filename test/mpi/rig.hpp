// The GPU of the MPI tests: a real one or the mock. Both follow the switches of mock(). rig_mpi.cpp
// makes a few calls of the MPI fail or lie.
#pragma once

#include "mock/mock.hpp"

#include <sheaf.h>

namespace sheaf::test {

struct Rig {
    bool mocked = false, opencl = false;
    int device = 0; // this rank's GPU

    bool mpi_lies = false;   // about taking the mock's device pointers
    bool mpi_fails = false;  // in MPI_Comm_get_errhandler
    int ranks_on_a_node = 0; // if not 0, so many neighbours in MPI_COMM_WORLD form each node
    int tool_sessions = 0;   // calls of MPI_T_init_thread
};

Rig &rig();

// Before the first call of the library.
void rig_mock(bool mpi_reaches_it);
void rig_opencl();

// The simulated node of a rank of MPI_COMM_WORLD.
inline int node_of(int rank) {
    return rig().ranks_on_a_node != 0 ? rank / rig().ranks_on_a_node : 0;
}

// On this rank's GPU, and current from now on.
void make_context();

// Between any kinds of memory, after all work on this rank's GPU. It is complete on return.
void raw_copy(void *dst, const void *src, size_t bytes);

// The same in a GPU queue's order, without waiting.
void queue_copy(sheaf_queue queue, void *dst, const void *src, size_t bytes);

// Keeps a GPU's queue busy, without blocking the host.
void stall(sheaf_queue queue, int milliseconds);

// Runs when a GPU's queue gets there.
void queue_host_function(sheaf_queue queue, std::function<void()> work);

// Captures what `work` gives a GPU's queue. The result launches that graph there.
std::function<void()> capture(sheaf_queue queue, const std::function<void()> &work);

// In use on the GPU, by all processes for a real one. OpenCL does not say, so there it is 0.
int64_t device_bytes();

} // namespace sheaf::test
