// Compiled twice without inlining, once against an earlier release's headers, and linked into one
// program. If the two shared a function that returns a struct, one would get the other's size.
#include <sheaf.hpp>

#ifdef WITH_MPI
#include <mpi.h>
#if defined(MPI_ABI_VERSION) && MPI_ABI_VERSION > 0
#undef WITH_MPI // the MPI header of 0.3.0 did not compile with the standard ABI
#else
#include <sheaf_mpi.hpp>
#endif
#endif

namespace {

template <class Struct>
bool has_own_size(const Struct &made) {
    return made.struct_size == sizeof made;
}

bool makes_own_structs() {
    bool right = has_own_size(sheaf::make_move(nullptr, 0, SHEAF_BYTE, nullptr, 0, SHEAF_BYTE));
    right = right && has_own_size(sheaf::make_indices<int32_t>(nullptr, 0));
#ifdef WITH_MPI
    right = right && has_own_size(sheaf::make_message(0, 0, nullptr, 0, SHEAF_BYTE));
    right = right && has_own_size(sheaf::make_field(nullptr, SHEAF_BYTE, nullptr, nullptr));
#endif
    return right;
}

} // namespace

bool earlier_makes_own_structs();

#ifdef EARLIER
static_assert(sizeof(sheaf_move) == 104, "these are not the headers of 0.3.0");

bool earlier_makes_own_structs() {
    return makes_own_structs();
}
#else
int main() {
    return earlier_makes_own_structs() && makes_own_structs() ? 0 : 1;
}
#endif
