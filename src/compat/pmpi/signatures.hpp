// Spells the parameters of MPI's functions from their declarations, so that one line serves each,
// and the compiler checks it against mpi.h.
#pragma once

#include "compat/pmpi/loader.hpp"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <tuple>

namespace sheaf::pmpi {

template <size_t index, class... Parameters>
std::tuple_element_t<index, std::tuple<Parameters...>> parameter(int (*)(Parameters...));

} // namespace sheaf::pmpi

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define SHEAF_EACH_0(each, symbol)
#define SHEAF_EACH_1(each, symbol) each(symbol, 0)
#define SHEAF_EACH_2(each, symbol) SHEAF_EACH_1(each, symbol), each(symbol, 1)
#define SHEAF_EACH_3(each, symbol) SHEAF_EACH_2(each, symbol), each(symbol, 2)
#define SHEAF_EACH_4(each, symbol) SHEAF_EACH_3(each, symbol), each(symbol, 3)
#define SHEAF_EACH_5(each, symbol) SHEAF_EACH_4(each, symbol), each(symbol, 4)
#define SHEAF_EACH_6(each, symbol) SHEAF_EACH_5(each, symbol), each(symbol, 5)
#define SHEAF_EACH_7(each, symbol) SHEAF_EACH_6(each, symbol), each(symbol, 6)
#define SHEAF_EACH_8(each, symbol) SHEAF_EACH_7(each, symbol), each(symbol, 7)
#define SHEAF_EACH_9(each, symbol) SHEAF_EACH_8(each, symbol), each(symbol, 8)
#define SHEAF_EACH_10(each, symbol) SHEAF_EACH_9(each, symbol), each(symbol, 9)
#define SHEAF_EACH_11(each, symbol) SHEAF_EACH_10(each, symbol), each(symbol, 10)
#define SHEAF_EACH_12(each, symbol) SHEAF_EACH_11(each, symbol), each(symbol, 11)
#define SHEAF_EACH_13(each, symbol) SHEAF_EACH_12(each, symbol), each(symbol, 12)
#define SHEAF_EACH_14(each, symbol) SHEAF_EACH_13(each, symbol), each(symbol, 13)
#define SHEAF_PARAMETER(symbol, index) decltype(sheaf::pmpi::parameter<index>(::symbol)) a##index
#define SHEAF_ARGUMENT(symbol, index) a##index
#define SHEAF_PARAMETERS(symbol, arity) SHEAF_EACH_##arity(SHEAF_PARAMETER, symbol)
#define SHEAF_ARGUMENTS(arity) SHEAF_EACH_##arity(SHEAF_ARGUMENT, )

// It is looked up once.
#define SHEAF_NEXT_OR(symbol, otherwise)                                                           \
    ([] {                                                                                          \
        static const auto next =                                                                   \
            sheaf::pmpi::next_definition<decltype(::symbol)>(#symbol, otherwise);                  \
        return next;                                                                               \
    }())
#define SHEAF_NEXT(symbol) SHEAF_NEXT_OR(symbol, P##symbol)
// NOLINTEND(bugprone-macro-parentheses)
