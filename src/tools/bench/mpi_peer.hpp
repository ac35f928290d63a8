// MPI_Pack and MPI_Unpack, of the MPI that configure found.
#pragma once

#include "tools/bench/layouts.hpp"

namespace sheaf::bench {

// Before MPI starts, for work between GPUs. Returns whether it did.
bool start_cuda_if_mpi_needs_it();

class MpiPeer {
public:
    // Starts MPI, and asks for MPI_THREAD_MULTIPLE if there are `threads`.
    explicit MpiPeer(bool threads = false);
    MpiPeer(const MpiPeer &) = delete;
    MpiPeer &operator=(const MpiPeer &) = delete;
    ~MpiPeer();

    [[nodiscard]] static std::string version();
    [[nodiscard]] static std::function<void()>
    mover(const Layout &layout, bool packing, std::byte *array, std::byte *packed, int64_t bytes);
};

} // namespace sheaf::bench
