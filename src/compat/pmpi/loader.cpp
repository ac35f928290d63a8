#include "compat/pmpi/loader.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace sheaf::pmpi {
namespace {

const void *object_at(const void *address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

// In the object that holds the address, and then in those that it needs. The loader does not know
// the program itself by its name, and there the search is the global one.
void *symbol_for(const void *address, const char *name) {
    Dl_info found{};
    const std::unique_ptr<void, int (*)(void *)> object(
        dladdr(address, &found) != 0 ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr,
        dlclose);
    return dlsym(object ? object.get() : RTLD_DEFAULT, name);
}

// A binding is known by the profiling names that it defines, whatever its file is called.
bool defines_fortran_names(const void *address) {
    const void *const object = object_at(address);
    return object != nullptr &&
           std::ranges::any_of(
               std::array{"pmpi_wait_", "pmpi_wait", "pmpi_wait_f08_", "pmpir_wait_f08_"},
               [&](const char *name) { return object_at(symbol_for(address, name)) == object; });
}

} // namespace

bool is_interposed(const char *name) {
    return object_at(dlsym(RTLD_DEFAULT, name)) ==
           object_at(reinterpret_cast<const void *>(is_interposed));
}

// The loader is slow, so the answers stand in a hash table without a lock. An entry is twice the
// address, plus the answer.
bool in_fortran_binding(const void *address) {
    static std::array<std::atomic<uintptr_t>, 4096> known;
    const uintptr_t key = 2 * reinterpret_cast<uintptr_t>(address);
    for (size_t step = 0; step < known.size(); ++step) {
        std::atomic<uintptr_t> &place = known[(key / 2 + step) % known.size()];
        uintptr_t entry = place.load(std::memory_order_relaxed);
        if (entry == 0) {
            entry = key + (defines_fortran_names(address) ? 1 : 0);
            place.store(entry, std::memory_order_relaxed);
        }
        if (entry / 2 == key / 2)
            return entry % 2 != 0;
    }
    return defines_fortran_names(address);
}

std::string version_of_mpi_for(const void *address) {
    constexpr size_t room = 1 << 16; // another MPI's limit may be higher than this header's
    const auto ask = reinterpret_cast<decltype(&PMPI_Get_library_version)>(
        symbol_for(address, "PMPI_Get_library_version"));
    std::string version(room, '\0');
    int length = 0;
    if (ask == nullptr || ask(version.data(), &length) != MPI_SUCCESS)
        return "";
    version.resize(version.find_first_of(std::string_view(",\n\0", 3)));
    std::ranges::replace(version, '\t', ' ');
    return version;
}

} // namespace sheaf::pmpi
