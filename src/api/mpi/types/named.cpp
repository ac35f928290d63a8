#include "api/mpi/types/named.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cfloat>
#include <type_traits>

namespace sheaf::mpi {
namespace {

using enum Kind;
using Family = std::vector<Kind>; // the first member of the right size serves

const Family &signed_integers() {
    static const auto *const family = new Family{int8, int16, int32, int64, int128};
    return *family;
}

struct Named {
    Family family;
    std::vector<MPI_Datatype> members;
};

std::vector<Named> groups() {
    return {
        {signed_integers(),
         {
             MPI_SIGNED_CHAR, MPI_SHORT,   MPI_INT,     MPI_LONG,      MPI_LONG_LONG,
             MPI_INT8_T,      MPI_INT16_T, MPI_INT32_T, MPI_INT64_T,   MPI_AINT,
             MPI_OFFSET,      MPI_COUNT,   MPI_WCHAR,   MPI_CHARACTER, MPI_INTEGER,
#ifdef MPI_INTEGER1
             MPI_INTEGER1,
#endif
#ifdef MPI_INTEGER2
             MPI_INTEGER2,
#endif
#ifdef MPI_INTEGER4
             MPI_INTEGER4,
#endif
#ifdef MPI_INTEGER8
             MPI_INTEGER8,
#endif
#ifdef MPI_INTEGER16
             MPI_INTEGER16,
#endif
         }},
        {{std::is_signed_v<char> ? int8 : uint8}, {MPI_CHAR}},
        {{uint8, uint16, uint32, uint64},
         {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
          MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
        {{boolean, int16, int32, int64, int128},
         {
             MPI_C_BOOL,
             MPI_CXX_BOOL,
             MPI_LOGICAL,
#ifdef MPI_LOGICAL1
             MPI_LOGICAL1,
#endif
#ifdef MPI_LOGICAL2
             MPI_LOGICAL2,
#endif
#ifdef MPI_LOGICAL4
             MPI_LOGICAL4,
#endif
#ifdef MPI_LOGICAL8
             MPI_LOGICAL8,
#endif
#ifdef MPI_LOGICAL16
             MPI_LOGICAL16,
#endif
         }},
        {{float16, float32, float64, float128},
         {
             MPI_FLOAT,
             MPI_DOUBLE,
             MPI_REAL,
             MPI_DOUBLE_PRECISION,
#ifdef MPI_REAL2
             MPI_REAL2,
#endif
#ifdef MPI_REAL4
             MPI_REAL4,
#endif
#ifdef MPI_REAL8
             MPI_REAL8,
#endif
#ifdef MPI_REAL16
             MPI_REAL16,
#endif
#ifdef MPIX_C_FLOAT16
             MPIX_C_FLOAT16,
#endif
         }},
#ifdef MPIX_BFLOAT16
        {{bfloat16}, {MPIX_BFLOAT16}},
#endif
        {{complex_float, complex_double, complex_float128},
         {
             MPI_C_FLOAT_COMPLEX,
             MPI_C_COMPLEX,
             MPI_C_DOUBLE_COMPLEX,
             MPI_CXX_FLOAT_COMPLEX,
             MPI_CXX_DOUBLE_COMPLEX,
             MPI_COMPLEX,
             MPI_DOUBLE_COMPLEX,
#ifdef MPI_COMPLEX8
             MPI_COMPLEX8,
#endif
#ifdef MPI_COMPLEX16
             MPI_COMPLEX16,
#endif
#ifdef MPI_COMPLEX32
             MPI_COMPLEX32,
#endif
         }},
        {{long_double}, {MPI_LONG_DOUBLE}},
        {{complex_long_double}, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
        {{float_int}, {MPI_FLOAT_INT}},
        {{double_int}, {MPI_DOUBLE_INT}},
        {{long_int}, {MPI_LONG_INT}},
        {{short_int}, {MPI_SHORT_INT}},
        {{long_double_int}, {MPI_LONG_DOUBLE_INT}},
        {{two_int}, {MPI_2INT, MPI_2INTEGER}},
        {{two_float, two_double}, {MPI_2REAL, MPI_2DOUBLE_PRECISION}},
    };
}

// What no kind stands for still moves, as bytes.
Elements of_size(const Family &family, int64_t size) {
    const auto found = std::ranges::find(family, size, size_of);
    return found != family.end() ? Elements{*found, 1} : Elements{byte, size};
}

} // namespace

Elements named_elements(MPI_Datatype datatype, int64_t size) {
    if (size == 0) {
        std::array<char, MPI_MAX_OBJECT_NAME> text{};
        int length = 0;
        check(PMPI_Type_get_name(datatype, text.data(), &length), "MPI_Type_get_name");
        // The old markers only set bounds, which their parent reports. Newer headers lack them.
        if (const std::string_view name = text.data(); name != "MPI_LB" && name != "MPI_UB")
            fail(SHEAF_ERR_ARGUMENT, "datatype holds ", name, ", which this MPI was built without");
    }
    static const auto *const all = new std::vector<Named>(groups());
    for (const Named &group : *all)
        if (std::ranges::count(group.members, datatype) > 0)
            return of_size(group.family, size);
    return {byte, size};
}

Elements f90_elements(int combiner, int64_t precision, int64_t size) {
    if (combiner == MPI_COMBINER_F90_INTEGER)
        return of_size(signed_integers(), size);
    // Fortran takes the least precision that suffices.
    const bool extended = precision <= LDBL_DIG;
    return of_size(combiner == MPI_COMBINER_F90_REAL
                       ? Family{float32, float64, extended ? long_double : float128}
                       : Family{complex_float, complex_double,
                                extended ? complex_long_double : complex_float128},
                   size);
}

} // namespace sheaf::mpi
