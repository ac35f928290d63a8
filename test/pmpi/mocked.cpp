// Puts the suite on the mock GPU, where MPI faults if it touches device memory. With
// SHEAF_TEST_AWARE set, MPI reaches that memory, and says so.
#include "mpi/rig.hpp"

#include <cstdlib>

namespace {

[[maybe_unused]] const bool chosen =
    (sheaf::test::rig_mock(std::getenv("SHEAF_TEST_AWARE") != nullptr), true);

} // namespace
