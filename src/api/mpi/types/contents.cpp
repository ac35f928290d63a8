#include "api/mpi/types/contents.hpp"

#include <utility>

namespace sheaf::mpi {
namespace {

// Once an MPI has large counts, its older calls refuse the types that use them.
#if MPI_VERSION >= 4
using Count = MPI_Count;
#else
using Count = int;
#endif

struct Envelope {
    Count integers = 0, addresses = 0, large = 0, types = 0;
    int combiner = MPI_COMBINER_NAMED;

    int read(MPI_Datatype datatype) noexcept {
#if MPI_VERSION >= 4
        return PMPI_Type_get_envelope_c(datatype, &integers, &addresses, &large, &types, &combiner);
#else
        return PMPI_Type_get_envelope(datatype, &integers, &addresses, &types, &combiner);
#endif
    }

    [[nodiscard]] bool predefined() const {
        return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
               combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
    }
};

} // namespace

Contents::Contents(MPI_Datatype datatype) {
    Envelope envelope;
    check(envelope.read(datatype), "MPI_Type_get_envelope");
    combiner_ = envelope.combiner;
    if (combiner_ == MPI_COMBINER_NAMED)
        return;
    std::vector<int> integers(static_cast<size_t>(envelope.integers));
    std::vector<MPI_Aint> addresses(static_cast<size_t>(envelope.addresses));
    std::vector<MPI_Count> large(static_cast<size_t>(envelope.large));
    // All that can fail comes first, since the handles must be freed.
    integers_.values.reserve(integers.size());
    addresses_.values.reserve(addresses.size());
    large_.values.reserve(large.size());
    types_.resize(static_cast<size_t>(envelope.types));
#if MPI_VERSION >= 4
    check(PMPI_Type_get_contents_c(datatype, envelope.integers, envelope.addresses, envelope.large,
                                   envelope.types, integers.data(), addresses.data(), large.data(),
                                   types_.data()),
          "MPI_Type_get_contents_c");
#else
    check(PMPI_Type_get_contents(datatype, envelope.integers, envelope.addresses, envelope.types,
                                 integers.data(), addresses.data(), types_.data()),
          "MPI_Type_get_contents");
#endif
    integers_.values.assign(integers.begin(), integers.end());
    addresses_.values.assign(addresses.begin(), addresses.end());
    large_.values.assign(large.begin(), large.end());
}

Contents::~Contents() {
    for (MPI_Datatype &type : types_)
        if (Envelope envelope; envelope.read(type) == MPI_SUCCESS && !envelope.predefined())
            (void)PMPI_Type_free(&type); // a failure only leaks it
}

int64_t *Contents::Column::take(int64_t count) {
    if (count < 0 || count > std::ssize(values) - taken)
        fail(SHEAF_ERR_MPI, "MPI_Type_get_contents gave fewer arguments than its combiner has");
    return values.data() + std::exchange(taken, taken + count);
}

} // namespace sheaf::mpi
