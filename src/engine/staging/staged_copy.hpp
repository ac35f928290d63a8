// Moves between memories that no one processor or GPU reaches: one end packs parts into a ring of
// pinned slots while the other unpacks them.
#pragma once

#include "backend/interface/stream.hpp"

namespace sheaf {

// It waits for the transfer. A null stream stands for this thread, and at most one is null. With
// `by_engine` the GPU's side is one run in one allocation, and goes by the copy engine.
void staged_copy(const Transfer &transfer, Stream *packer, Stream *unpacker, bool by_engine);

} // namespace sheaf
