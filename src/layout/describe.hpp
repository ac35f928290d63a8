// A type's normal form as text for people.
#pragma once

#include "layout/type.hpp"

#include <string>

namespace sheaf {

std::string describe(const Type &type);

} // namespace sheaf
