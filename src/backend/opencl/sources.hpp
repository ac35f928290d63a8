// The text of each .cl file, under its name.
#pragma once

namespace sheaf::opencl::sources {

#include <opencl_sources.inc>

} // namespace sheaf::opencl::sources
