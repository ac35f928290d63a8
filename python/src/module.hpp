// The parts of the extension. sheaf/_core.pyi lists what they define.
#pragma once

#include "errors.hpp"

namespace sheaf::python {

void define_moves(nb::module_ &module);
void define_products(nb::module_ &module);
void define_requests(nb::module_ &module);
void define_exchanges(nb::module_ &module);

} // namespace sheaf::python
