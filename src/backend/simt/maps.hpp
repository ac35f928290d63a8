// Builds the two kinds of address map from one side of a transfer.
#pragma once

#include "backend/simt/index_map.hpp"
#include "backend/simt/view.hpp"

namespace sheaf::simt {

// Gives the device descriptor of a node, where the kernel can read it.
class Descriptors {
public:
    virtual const std::byte *of(const Node &node) = 0;

protected:
    ~Descriptors() = default;
};

// These fill a map that is all zero. False if the side is beyond an index map.
bool make_index_map(const Side &side, int64_t bytes, int width, Descriptors &descriptors,
                    IndexMap &map);
void make_view(const Side &side, Descriptors &descriptors, View &view);

inline bool reads_tables(const IndexMap &map) {
    return map.lookups[0].values.width != 0;
}

} // namespace sheaf::simt
