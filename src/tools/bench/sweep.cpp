#include "tools/bench/sweep.hpp"

#include "tools/bench/hand_kernels.hpp"

#include <algorithm>

namespace sheaf::bench {

EventTimer::EventTimer(cudaStream_t stream) : stream_(stream) {
    for (std::shared_ptr<CUevent_st> *event : {&start_, &end_}) {
        cudaEvent_t made = nullptr;
        check_cuda(cudaEventCreate(&made));
        event->reset(made, cudaEventDestroy);
    }
}

double EventTimer::time(const std::function<void()> &before, const std::function<void()> &work,
                        int calls, int repeats) const {
    std::vector<double> times(static_cast<size_t>(repeats));
    for (double &time : times) {
        before();
        check_cuda(cudaEventRecord(start_.get(), stream_));
        for (int call = 0; call < calls; ++call)
            work();
        check_cuda(cudaEventRecord(end_.get(), stream_));
        check_cuda(cudaEventSynchronize(end_.get()));
        float milliseconds = 0;
        check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()));
        time = 1e3 * milliseconds / calls;
    }
    return median(times);
}

void Distribution::report(Report &report, int step, size_t worst, const Targets &targets) {
    if (cases_.empty())
        return;
    std::ranges::sort(cases_, {}, &Case::speed);
    const auto add = [&](std::string what, double speed, std::optional<double> target) {
        report.add({name_, std::move(what), speed, {{peer_, 1}}, target, {}, "ratio", true});
    };
    for (int percent = 0; percent <= 100; percent += step)
        add(std::to_string(percent) + '%',
            cases_[(cases_.size() - 1) * static_cast<size_t>(percent) / 100].speed,
            percent == 0    ? targets.least
            : percent == 5  ? targets.fifth_percentile
            : percent == 50 ? targets.median
                            : std::nullopt);
    double logarithms = 0;
    for (const Case &each : cases_)
        logarithms += std::log(each.speed);
    add("mean", std::exp(logarithms / static_cast<double>(cases_.size())), targets.geometric_mean);

    report.note(name_, std::to_string(cases_.size()) + " cases");
    for (const Case &each : std::span(cases_).first(std::min(worst, cases_.size()))) {
        const std::string seed = "seed " + std::to_string(each.seed);
        add(seed, each.speed, std::nullopt);
        report.note(name_ + ", " + seed, each.description);
    }
}

} // namespace sheaf::bench
