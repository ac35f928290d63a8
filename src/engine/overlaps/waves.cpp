#include "engine/overlaps/waves.hpp"

#include <algorithm>

namespace sheaf {
namespace {

// A target with more runs than this is taken to fill its gaps, which is safe but may cost a wave.
constexpr int64_t most_runs_to_order = int64_t{1} << 22;

std::vector<Span> targets_of(const Transfer &transfer) {
    const Side &dst = transfer.dst;
    const Strip all = dst.footprint();
    const int64_t from = dst.indexed() ? 0 : dst.offset;
    const int64_t to = dst.indexed() ? all.size() : from + transfer.dst_bytes();
    if (count_runs(all, from, to) > most_runs_to_order)
        return {hull_of(dst)};
    std::vector<Span> spans;
    for_each_run(all, from, to, [&](int64_t offset, int64_t bytes) {
        spans.push_back({dst.address + static_cast<uint64_t>(offset),
                         dst.address + static_cast<uint64_t>(offset + bytes)});
    });
    return spans;
}

// For every address, how many waves must be over before it is free.
class Timeline {
public:
    [[nodiscard]] size_t free_from(Span span) const {
        size_t wave = 0;
        for (auto step = std::prev(steps_.upper_bound(span.begin));
             step != steps_.end() && step->first < span.end; ++step)
            wave = std::max(wave, step->second);
        return wave;
    }

    void occupy(Span span, size_t until) {
        auto after = steps_.upper_bound(span.end);
        after = steps_.try_emplace(after, span.end, std::prev(after)->second);
        steps_.erase(std::next(steps_.insert_or_assign(after, span.begin, until)), after);
    }

private:
    std::map<uintptr_t, size_t> steps_{{0, 0}}; // each holds up to the next
};

} // namespace

Span hull_of(const Side &side) {
    const Strip all = side.footprint();
    return {side.address + static_cast<uint64_t>(all.low()),
            side.address + static_cast<uint64_t>(all.high())};
}

std::vector<size_t> assign_waves(std::span<const Transfer *const> transfers) {
    std::vector<size_t> waves(transfers.size());
    Timeline timeline;
    for (size_t index = 0; index < transfers.size() && transfers.size() > 1; ++index) {
        const std::vector<Span> targets = targets_of(*transfers[index]);
        for (const Span &span : targets)
            waves[index] = std::max(waves[index], timeline.free_from(span));
        for (const Span &span : targets)
            timeline.occupy(span, waves[index] + 1);
    }
    return waves;
}

} // namespace sheaf
