// An MPI handle as either twin gives it. Nothing of it is read until MPI is known to be ours.
#pragma once

#include "api/handles.hpp"
#include "mpi/runtime.hpp"

#include <optional>

namespace sheaf::mpi {

// MPI 5's standard ABI has no f2c functions.
#if SHEAF_MPI_ABI == 3 && MPI_VERSION >= 5
#define SHEAF_FROM_FORTRAN(Kind, number) PMPI_##Kind##_fromint(number)
#else
#define SHEAF_FROM_FORTRAN(Kind, number) PMPI_##Kind##_f2c(number)
#endif

class Handle {
public:
    Handle(int abi, const void *address) : abi_(abi), address_(address) {}
    Handle(sheaf_fint number) : number_(number) {}

    [[nodiscard]] MPI_Comm comm() const {
        admit("comm");
        MPI_Comm comm =
            number_ ? SHEAF_FROM_FORTRAN(Comm, *number_) : *static_cast<const MPI_Comm *>(address_);
        if (comm == MPI_COMM_NULL || comm == MPI_Comm{})
            fail(SHEAF_ERR_ARGUMENT, "comm is MPI_COMM_NULL, or no communicator");
        return comm;
    }

    [[nodiscard]] MPI_Datatype datatype() const {
        admit("datatype");
        return number_ ? SHEAF_FROM_FORTRAN(Type, *number_)
                       : *static_cast<const MPI_Datatype *>(address_);
    }

private:
    void admit(const char *name) const {
        require_abi(abi_);
        require_running();
        if (!number_ && address_ == nullptr)
            fail(SHEAF_ERR_ARGUMENT, name, " is null");
    }

    int abi_ = SHEAF_MPI_ABI;
    const void *address_ = nullptr;
    std::optional<sheaf_fint> number_;
};

// After a timeout no later try could succeed, so the handle goes all the same.
template <class Object>
void close_and_destroy(Object **handle, const char *name) {
    try {
        if (api::required(handle, name) != nullptr)
            (*handle)->close();
    } catch (const Failure &failure) {
        if (failure.status() == SHEAF_ERR_TIMEOUT)
            api::destroy(handle, name);
        throw;
    }
    api::destroy(handle, name);
}

} // namespace sheaf::mpi
