// Defines MPI's functions, with one line for each.
#pragma once

#include "compat/pmpi/call.hpp"
#include "compat/pmpi/signatures.hpp"

// Open MPI 5 has MPI 4's new calls, except those of large counts, but calls itself MPI 3.1.
#if MPI_VERSION >= 4 || (defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5)
#define SHEAF_WITH_MPI_4(...) __VA_ARGS__
#else
#define SHEAF_WITH_MPI_4(...)
#endif
// Open MPI 4 has the persistent collectives as an extension.
#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define SHEAF_WITH_PCOLLREQ(...) __VA_ARGS__
#else
#define SHEAF_WITH_PCOLLREQ(...)
#endif
#if MPI_VERSION >= 4
#define SHEAF_WITH_LARGE_COUNTS(...) __VA_ARGS__
#else
#define SHEAF_WITH_LARGE_COUNTS(...)
#endif

namespace sheaf::pmpi {

// A call that makes a request ends with it.
inline MPI_Request *as_request(MPI_Request *request) {
    return request;
}
MPI_Request *as_request(const auto &.../*other*/) {
    return nullptr;
}

// `describe` may rewrite the arguments, which it takes by reference.
template <class... Arguments>
int intercept(const char *name, Mode mode, const void *caller, int (*mpi)(Arguments...),
              const auto &describe, Arguments &...arguments) {
    Call call(mode, caller);
    return guarded(name, call.culprit, [&] {
        describe(call);
        MPI_Request *request = nullptr;
        ((request = as_request(arguments)), ...);
        return call.run([&] { return mpi(arguments...); }, request);
    });
}

} // namespace sheaf::pmpi

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#ifdef SHEAF_LIST_WRAPPERS // for bindings.cpp
#define SHEAF_EXPORT(symbol, arity, result) SHEAF_FORWARD(symbol, arity)
#else
#define SHEAF_EXPORT(symbol, arity, result)                                                        \
    extern "C" int symbol(SHEAF_PARAMETERS(symbol, arity)) {                                       \
        return result;                                                                             \
    }
#endif

// MPI_name, of `arity` parameters, is `body` called with its name, the definition that it hides and
// its arguments.
#define SHEAF_DEFINE(name, arity, body)                                                            \
    SHEAF_EXPORT(MPI_##name, arity,                                                                \
                 body("MPI_" #name, SHEAF_NEXT(MPI_##name), SHEAF_ARGUMENTS(arity)))

// The function lets `shape` describe its buffers to a Call, and then calls MPI.
#define SHEAF_WRAP_SYMBOL(symbol, arity, mode, shape)                                              \
    SHEAF_EXPORT(symbol, arity,                                                                    \
                 intercept(                                                                        \
                     #symbol, Mode::mode, __builtin_return_address(0), SHEAF_NEXT(symbol),         \
                     [&](Call &call) { shape(call, SHEAF_ARGUMENTS(arity)); },                     \
                     SHEAF_ARGUMENTS(arity)))
#define SHEAF_WRAP(name, arity, mode, shape) SHEAF_WRAP_SYMBOL(MPI_##name, arity, mode, shape)

// These add the twin of large counts.
#define SHEAF_DEFINE_BOTH(name, arity, body)                                                       \
    SHEAF_DEFINE(name, arity, body) SHEAF_WITH_LARGE_COUNTS(SHEAF_DEFINE(name##_c, arity, body))
#define SHEAF_WRAP_BOTH(name, arity, mode, shape)                                                  \
    SHEAF_WRAP(name, arity, mode, shape)                                                           \
    SHEAF_WITH_LARGE_COUNTS(SHEAF_WRAP(name##_c, arity, mode, shape))

// A collective's blocking, nonblocking and persistent forms, each with its arity. They share all
// their code, so the linter, which would take seconds for each, sees one.
#ifdef __clang_analyzer__
#define SHEAF_COLLECTIVE(name, arity, nonblocking_name, nonblocking_arity, persistent_arity,       \
                         shape)                                                                    \
    SHEAF_WRAP(nonblocking_name, nonblocking_arity, nonblocking, shape)
#else
#define SHEAF_COLLECTIVE(name, arity, nonblocking_name, nonblocking_arity, persistent_arity,       \
                         shape)                                                                    \
    SHEAF_WRAP_BOTH(name, arity, blocking, shape)                                                  \
    SHEAF_WRAP_BOTH(nonblocking_name, nonblocking_arity, nonblocking, shape)                       \
    SHEAF_WITH_MPI_4(SHEAF_WRAP_BOTH(name##_init, persistent_arity, persistent, shape))            \
    SHEAF_WITH_PCOLLREQ(SHEAF_WRAP_SYMBOL(MPIX_##name##_init, persistent_arity, persistent, shape))
#endif
// NOLINTEND(bugprone-macro-parentheses)
