#include "layout/nest.hpp"

namespace sheaf {
namespace {

// Hands out a nest's bytes and then its axes, innermost first, in factors.
class Factors {
public:
    explicit Factors(const Nest &nest) : nest_(nest), next_(nest.rank), axis_{nest.core_size, 1} {}

    // 1 once nothing is left.
    int64_t count() {
        if (axis_.count == 1 && next_ > 0)
            axis_ = nest_.axes[static_cast<size_t>(--next_)];
        return axis_.count;
    }

    // Takes `factor` from the current axis and returns the stride; false if it does not divide.
    bool take(int64_t factor, int64_t &stride) {
        stride = axis_.stride;
        if (factor == axis_.count) {
            axis_.count = 1;
            return true;
        }
        if (axis_.count % factor != 0)
            return false;
        axis_ = {axis_.count / factor, stride * factor};
        return true;
    }

private:
    const Nest &nest_;
    int next_;
    Axis axis_;
};

} // namespace

bool join(const Nest &src, const Nest &dst, LoopNest &loops) {
    if (src.core != nullptr || dst.core != nullptr)
        return false;
    Factors from(src), to(dst);
    loops.rank = 0;
    loops.run = std::min(src.core_size, dst.core_size);
    JointAxis axis{};
    if (!from.take(loops.run, axis.src_stride) || !to.take(loops.run, axis.dst_stride))
        return false;
    while ((axis.count = std::min(from.count(), to.count())) > 1) {
        if (!from.take(axis.count, axis.src_stride) || !to.take(axis.count, axis.dst_stride))
            return false;
        loops.axes[static_cast<size_t>(loops.rank++)] = axis;
    }
    return from.count() == to.count();
}

bool LoopNest::crosses(Crossing &crossing) const {
    crossing = {-1, -1};
    for (int index = 0; index < rank; ++index) {
        const JointAxis &axis = axes[static_cast<size_t>(index)];
        if (std::abs(axis.src_stride) == run)
            crossing.along_src = index;
        if (std::abs(axis.dst_stride) == run)
            crossing.along_dst = index;
    }
    return crossing.along_src >= 0 && crossing.along_dst >= 0 &&
           crossing.along_src != crossing.along_dst;
}

} // namespace sheaf
