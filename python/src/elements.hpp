// The dtypes of arrays, as sheaf's types.
#pragma once

#include "errors.hpp"

#include <nanobind/ndarray.h>

namespace sheaf::python {

// There is one for each dtype, and it is never freed.
struct Element {
    // A copy converts between two reals, or between two complex numbers.
    enum class Family : uint8_t { other, real, complex };

    std::string name;
    sheaf_type type;
    int64_t bytes;
    Family family = Family::other;
};

// By NumPy's name. These three give null if sheaf has no such built-in type.
const Element *element_named(std::string_view name);
const Element *element_of_format(std::string_view format, int64_t bytes);
const Element *element_of_dlpack(nb::dlpack::dtype dtype);

// Any dtype of NumPy's. A structured one moves its fields, and leaves the gaps alone.
const Element &element_of_dtype(nb::handle dtype);

} // namespace sheaf::python
