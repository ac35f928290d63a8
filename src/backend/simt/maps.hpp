// Builds the two kinds of address map from one side of a transfer.
#pragma once

#include "backend/simt/chain.hpp"
#include "backend/simt/view.hpp"

namespace sheaf::simt {

// Gives the image of a node, where the kernel can read it.
class Images {
public:
    virtual const std::byte *of(const Node &node) = 0;

protected:
    ~Images() = default;
};

// These fill a map that is all zero. False if the side is beyond a chain.
bool make_chain(const Side &side, int64_t bytes, int width, Images &images, Chain &chain);
void make_view(const Side &side, Images &images, View &view);

inline bool reads_tables(const Chain &chain) {
    return chain.lookups[0].values.width != 0;
}

} // namespace sheaf::simt
