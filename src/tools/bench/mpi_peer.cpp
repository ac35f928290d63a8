#include "tools/bench/mpi_peer.hpp"

#include "tools/bench/mpi_types.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include "tools/bench/hand_kernels.hpp"
#endif

#include <cstdlib>

namespace sheaf::bench {

// Open MPI 5 drops its transport between GPUs unless there is a context by MPI_Init.
bool start_cuda_if_mpi_needs_it() {
#ifdef SHEAF_HAVE_CUDA
    const char *local_rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    int gpus = 0;
    if (local_rank != nullptr && !MpiPeer::version().starts_with("Open MPI v4."))
        check(sheaf_device_count(&gpus, nullptr));
    if (gpus > 0) {
        check_cuda(cudaSetDevice(std::stoi(local_rank) % gpus));
        check_cuda(cudaFree(nullptr));
        return true;
    }
#endif
    return false;
}

MpiPeer::MpiPeer(bool threads) {
    int provided = 0;
    check_mpi(threads ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided)
                      : MPI_Init(nullptr, nullptr));
}

// After a failure the other ranks may never come: the launcher ends them once this one exits.
MpiPeer::~MpiPeer() {
    if (std::uncaught_exceptions() == 0)
        MPI_Finalize();
}

std::string MpiPeer::version() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    check_mpi(MPI_Get_library_version(text.data(), &length));
    const std::string all = text.data();
    return all.substr(0, all.find_first_of(",\n"));
}

std::function<void()> MpiPeer::mover(const Layout &layout, bool packing, std::byte *array,
                                     std::byte *packed, int64_t bytes) {
    return [=, type = datatype_of(layout.recipe), count = static_cast<int>(layout.count),
            size = static_cast<int>(bytes)] {
        int position = 0;
        check_mpi(packing
                      ? MPI_Pack(array, count, *type, packed, size, &position, MPI_COMM_SELF)
                      : MPI_Unpack(packed, size, &position, array, count, *type, MPI_COMM_SELF));
    };
}

} // namespace sheaf::bench
