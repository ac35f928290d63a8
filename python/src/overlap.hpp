#pragma once

#include "array.hpp"

namespace sheaf::python {

// False only if the two share no byte. It is exact unless the search would take long.
bool may_overlap(const Array &one, const Array &other);

} // namespace sheaf::python
