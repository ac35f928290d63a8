#include "layout/overlap.hpp"

#include "layout/walk.hpp"

namespace sheaf {
namespace {

constexpr int64_t most_runs_to_list = int64_t{1} << 24;

// Repeats commute, so a transpose is disjoint if its axes are once sorted by stride.
bool separated_in_some_order(const Strip &strip) {
    std::vector<std::pair<int64_t, int64_t>> axes;
    if (strip.count > 1)
        axes.emplace_back(std::abs(strip.stride), strip.count);
    const Node *core = strip.node;
    for (; core->shape == Shape::repeat; core = core->child.get())
        axes.emplace_back(std::abs(core->stride), core->count);
    std::ranges::sort(axes);
    int64_t span = core->high - core->low;
    for (const auto &[stride, count] : axes) {
        if (stride < span)
            return false;
        span += (count - 1) * stride;
    }
    return core->separated;
}

bool runs_overlap(const Strip &strip) {
    if (strip.runs() > most_runs_to_list || strip.size() > strip.high() - strip.low())
        return true;
    std::vector<std::pair<int64_t, int64_t>> runs;
    runs.reserve(static_cast<size_t>(strip.runs()));
    for_each_run(strip, 0, strip.size(),
                 [&](int64_t offset, int64_t bytes) { runs.emplace_back(offset, offset + bytes); });
    std::ranges::sort(runs);
    return std::ranges::adjacent_find(runs, [](const auto &run, const auto &next) {
               return next.first < run.second;
           }) != runs.end();
}

} // namespace

bool may_overlap(const Strip &strip) {
    if (strip.separated() || separated_in_some_order(strip))
        return false;
    const bool copies_apart = std::abs(strip.stride) >= strip.node->high - strip.node->low;
    const Strip asked =
        strip.count == 1 || copies_apart ? Strip{strip.node, 1, strip.stride} : strip;

    Memo &memo = strip.node->memo;
    const std::scoped_lock lock(memo.mutex);
    if (memo.stride != asked.stride) {
        memo.stride = asked.stride;
        memo.disjoint_copies = memo.overlapping_copies = 0;
    }
    if (asked.count <= memo.disjoint_copies)
        return false;
    if (memo.overlapping_copies != 0 && asked.count >= memo.overlapping_copies)
        return true;
    const bool overlaps = runs_overlap(asked);
    (overlaps ? memo.overlapping_copies : memo.disjoint_copies) = asked.count;
    return overlaps;
}

} // namespace sheaf
