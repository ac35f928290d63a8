// Puts the suite on the mock GPU, where MPI faults if it touches device memory. With
// SHEAF_TEST_AWARE set, MPI reaches that memory, and says so. With SHEAF_TEST_NODES, each two ranks
// are a node, and with SHEAF_TEST_HIDDEN no rank can open another's memory.
#include "mpi/rig.hpp"
#include "pmpi/suite.hpp"

#include <cstdlib>

namespace {

[[maybe_unused]] const bool chosen = [] {
    using namespace sheaf::test;
    rig_mock(std::getenv("SHEAF_TEST_AWARE") != nullptr);
    rig().ranks_on_a_node = std::getenv("SHEAF_TEST_NODES") != nullptr ? 2 : 0;
    mock().peers_hidden = std::getenv("SHEAF_TEST_HIDDEN") != nullptr;
    suite::stall = stall;
    return true;
}();

} // namespace
