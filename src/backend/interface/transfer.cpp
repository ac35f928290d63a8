#include "backend/interface/transfer.hpp"

#include "backend/interface/arithmetic.hpp"
#include "layout/overlap.hpp"

namespace sheaf {

bool Transfer::repeats() const {
    return (dst.indexed() && !dst.indices.unique && !dst.indices.consecutive()) ||
           may_overlap(dst.footprint());
}

bool Transfer::commutes() const {
    if (!atomic_targets || !arithmetic() || signature->mixed())
        return false;
    const Kind kind = real_part(signature->only_kind());
    return has_atomic(kind, op, unordered) && dst.word_width(dst_bytes()) >= size_of(kind);
}

} // namespace sheaf
