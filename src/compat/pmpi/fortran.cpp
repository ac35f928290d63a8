#include "compat/pmpi/fortran.hpp"

#include "compat/pmpi/errors.hpp"
#include "compat/pmpi/loader.hpp"

#include <mutex>
#include <set>
#include <string_view>

namespace sheaf::pmpi {
namespace {

// The older bindings share its library. They call C from their own exported functions, such as
// mpi_irecv_, where mpi_f08 goes through helpers.
bool lies_in_mpi_f08(const void *caller, const void *neighbour) {
    Dl_info place{}, binding{};
    if (dladdr(caller, &place) == 0 || dladdr(neighbour, &binding) == 0 ||
        place.dli_fbase != binding.dli_fbase)
        return false;
    const std::string_view function = place.dli_sname != nullptr ? place.dli_sname : "";
    return function.empty() || function.ends_with("_cdesc") || function.ends_with("_f08ts_");
}

} // namespace

void refuse_mpi_f08(const void *caller) {
    static const void *const neighbour =
        is_interposed("PMPI_Wait") ? nullptr : dlsym(RTLD_DEFAULT, "pmpir_wait_f08_");
    if (neighbour == nullptr)
        return;
    static std::mutex mutex;
    static auto *const harmless = new std::set<const void *>; // dladdr is slow
    const std::scoped_lock lock(mutex);
    if (!harmless->contains(caller) && lies_in_mpi_f08(caller, neighbour))
        fail("MPICH's mpi_f08 completes requests behind the static interposer's back, so their "
             "buffers "
             "cannot be staged. Link the shared libsheaf_pmpi");
    harmless->insert(caller);
}

} // namespace sheaf::pmpi
