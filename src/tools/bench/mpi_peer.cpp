#include "tools/bench/mpi_peer.hpp"

#include "tools/bench/mpi_types.hpp"

namespace sheaf::bench {

MpiPeer::MpiPeer() {
    check_mpi(MPI_Init(nullptr, nullptr));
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
