// The arguments that products have in common, on one rank or on a grid.
#pragma once

#include "api/handles.hpp"
#include "support/floating_point.hpp"
#include "support/settings.hpp"

#include <algorithm>
#include <array>

namespace sheaf::api {

inline Precision precision_of(sheaf_type type) {
    const std::array types{SHEAF_FLOAT, SHEAF_DOUBLE, SHEAF_COMPLEX_FLOAT, SHEAF_COMPLEX_DOUBLE};
    const auto *found = std::ranges::find(types, type);
    if (found == types.end())
        fail(SHEAF_ERR_ARGUMENT, "type must be SHEAF_FLOAT, SHEAF_DOUBLE, SHEAF_COMPLEX_FLOAT or "
                                 "SHEAF_COMPLEX_DOUBLE");
    return static_cast<Precision>(found - types.begin());
}

inline Precision input_precision_of(sheaf_type input_type, sheaf_type type) {
    if (input_type == nullptr || input_type == type)
        return precision_of(type);
    if (type != SHEAF_FLOAT || (input_type != SHEAF_FLOAT16 && input_type != SHEAF_BFLOAT16))
        fail(SHEAF_ERR_ARGUMENT, "input_type must be null or equal to type, or, if type is "
                                 "SHEAF_FLOAT, SHEAF_FLOAT16 or SHEAF_BFLOAT16");
    return input_type == SHEAF_FLOAT16 ? Precision::h : Precision::b;
}

// Doubles heed only the emulated mode, in which floats are split.
inline Math math_of(const sheaf_math &given, Precision input_precision) {
    sheaf_math math = enumerator(given, SHEAF_MATH_EMULATED, "math");
    if (math == SHEAF_MATH_DEFAULT)
        math = settings().gemm_math;
    if (math == SHEAF_MATH_EMULATED && real_bytes(input_precision) == sizeof(double))
        return Math::emulated;
    if (math == SHEAF_MATH_PLAIN || real_bytes(input_precision) != sizeof(float))
        return Math::plain;
    return math == SHEAF_MATH_TF32 ? Math::tf32 : Math::split;
}

inline std::complex<double> scalar(const void *given, Precision precision, const char *name) {
    const auto read = [&]<class Real>(std::array<Real, 2> parts) {
        std::memcpy(parts.data(), &required(static_cast<const char *>(given), name),
                    static_cast<size_t>(element_bytes(precision)));
        return std::complex<double>(parts[0], parts[1]);
    };
    return real_bytes(precision) == sizeof(float) ? read(std::array<float, 2>{})
                                                  : read(std::array<double, 2>{});
}

struct Transpose {
    bool transposed, conjugated;

    Transpose(char given, const char *name, const char *accepted = "N, T or C")
        : transposed(given != 'N' && given != 'n'), conjugated(given == 'C' || given == 'c') {
        if (transposed && !conjugated && given != 'T' && given != 't')
            fail(SHEAF_ERR_ARGUMENT, name, " is ", spelled(given), ", and must be ", accepted);
    }

    // `rows` and `columns` are those of the operand once it is transposed.
    [[nodiscard]] sheaf_strides strides(int64_t leading, int64_t rows, int64_t columns,
                                        const char *name) const {
        if (const int64_t least = std::max<int64_t>(transposed ? columns : rows, 1);
            leading < least)
            fail(SHEAF_ERR_ARGUMENT, name, " is ", leading, ", and must be at least ", least);
        return transposed ? sheaf_strides{leading, 1, 0} : sheaf_strides{1, leading, 0};
    }
};

} // namespace sheaf::api
