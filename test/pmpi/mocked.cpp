// Puts the suite on the mock GPU, where MPI faults if it touches device memory. With
// SHEAF_TEST_AWARE set, MPI reaches that memory, and says so.
#include "mpi/rig.hpp"

#include <cstdlib>

namespace {

using sheaf::test::Rig;

[[maybe_unused]] const Rig::Backend chosen = sheaf::test::rig().backend =
    std::getenv("SHEAF_TEST_AWARE") != nullptr ? Rig::Backend::mock_that_mpi_reaches
                                               : Rig::Backend::mock;

} // namespace
