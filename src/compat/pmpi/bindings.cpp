// The MPIs' Fortran bindings call C by its PMPI_ names, and would bypass the interposer. So the
// shared library defines those names too. It hands a binding's calls to the MPI_ wrapper, and all
// others to the MPI. The static library cannot, since it would hide a static MPI's own definitions.
#include "compat/pmpi/lifetime.hpp"
#include "compat/pmpi/signatures.hpp"

// Libtool defines it for the shared library.
#if defined(PIC) || defined(__clang_analyzer__)

using namespace sheaf::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define SHEAF_FORWARD(symbol, arity)                                                               \
    extern "C" int P##symbol(SHEAF_PARAMETERS(symbol, arity)) {                                    \
        return (in_fortran_binding(__builtin_return_address(0))                                    \
                    ? symbol                                                                       \
                    : SHEAF_NEXT_OR(P##symbol, nullptr))(SHEAF_ARGUMENTS(arity));                  \
    }

// Under sheaf-run the start is collective, so it must happen whoever calls.
#define SHEAF_FORWARD_START(symbol, arity)                                                         \
    extern "C" int P##symbol(SHEAF_PARAMETERS(symbol, arity)) {                                    \
        const void *const caller = __builtin_return_address(0);                                    \
        return in_fortran_binding(caller)                                                          \
                   ? symbol(SHEAF_ARGUMENTS(arity))                                                \
                   : initialize(#symbol, caller, [&] {                                             \
                         return SHEAF_NEXT_OR(P##symbol, nullptr)(SHEAF_ARGUMENTS(arity));         \
                     });                                                                           \
    }
// NOLINTEND(bugprone-macro-parentheses)

SHEAF_FORWARD_START(MPI_Init, 2)
SHEAF_FORWARD_START(MPI_Init_thread, 4)
SHEAF_FORWARD(MPI_Finalize, 0)
#ifdef MPIX_GPU_SUPPORT_CUDA
SHEAF_FORWARD(MPIX_GPU_query_support, 2)
SHEAF_FORWARD(MPIX_Query_cuda_support, 0)
#endif

// A line for each wrapper, which the Makefile lists.
#include <pmpi_wrappers.inc>

#endif
