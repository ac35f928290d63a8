#include "tools/bench/report.hpp"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iomanip>
#include <sstream>

namespace sheaf::bench {
namespace {

std::string json(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
    std::ostringstream out;
    out << std::quoted(text);
    return out.str();
}

} // namespace

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

double time_once(const std::function<void()> &work, int64_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t call = 0; call < calls; ++call)
        work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           static_cast<double>(calls);
}

double heap_in_use() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

bool Report::begin(const std::string &workload) {
    if (filter && !std::regex_search(workload, *filter))
        return false;
    ++matched_;
    if (list_only)
        std::printf("%s\n", workload.c_str());
    else if (!silent)
        std::fprintf(stderr, "[%d] %s\n", matched_, workload.c_str());
    return !list_only;
}

double Report::time(const std::function<void()> &work) const {
    constexpr double warm_up_us = 3000;
    for (double spent = 0; spent < warm_up_us;)
        spent += time_once(work, 1);
    return time_after(0, work);
}

double Report::time_after(int warm_ups, const std::function<void()> &work) const {
    for (int call = 0; call < warm_ups; ++call)
        work();
    std::vector<double> times(static_cast<size_t>(repeats));
    std::ranges::generate(times, [&] { return time_once(work, 1); });
    return median(times);
}

std::vector<double> Report::time_in_turns(const std::vector<std::function<void()>> &works,
                                          int64_t calls_a_turn) const {
    std::vector<std::vector<double>> times(works.size());
    for (int turn = 0; turn < repeats; ++turn)
        for (size_t index = 0; index < works.size(); ++index) {
            works[index](); // leaves the caches as its own calls would
            times[index].push_back(time_once(works[index], calls_a_turn));
        }
    std::vector<double> medians(works.size());
    std::ranges::transform(times, medians.begin(), median);
    return medians;
}

std::vector<double> Report::time_under_load(const std::vector<std::function<void()>> &works) const {
    constexpr double long_call_us = 2000, settling_us = 250000, window_us = 400000;
    works[0]();
    if (time_once(works[0], 1) < long_call_us)
        return time_in_turns(works, 1);
    std::vector<double> medians;
    for (const auto &work : works) {
        for (double spent = 0; spent < settling_us;)
            spent += time_once(work, 1);
        std::vector<double> times;
        for (double spent = 0; spent < window_us || std::ssize(times) < repeats;)
            spent += times.emplace_back(time_once(work, 1));
        medians.push_back(median(times));
    }
    return medians;
}

void Report::print_table() const {
    for (const auto &[key, value] : notes_)
        std::printf("%s: %s\n", key.c_str(), value.c_str());
    if (results_.empty())
        return;
    int width = 22;
    for (const Result &result : results_)
        width = std::max(width, static_cast<int>(result.workload.size()));
    std::printf("\n%-*s %-9s %9s %-5s %6s %6s %-6s %8s  %s\n", width, "workload", "operation",
                "sheaf", "unit", "ratio", "target", "", "launches",
                "peers (the ratio is to the first)");
    for (const Result &result : results_) {
        std::printf("%-*s %-9s %9.2f %-5s %6.3f ", width, result.workload.c_str(),
                    result.operation.c_str(), result.ours, result.unit.c_str(), result.ratio());
        if (result.target)
            std::printf("%6.2f %-6s", *result.target, result.met() ? "met" : "MISSED");
        else
            std::printf("%6s %-6s", "-", "");
        std::printf(" %8s", result.launches ? std::to_string(*result.launches).c_str() : "-");
        for (const Peer &peer : result.peers)
            std::printf("  %s %.2f", peer.name.c_str(), peer.value);
        std::printf("\n");
    }
}

void Report::print_json() const {
    std::printf("{\n");
    for (const auto &[key, value] : notes_)
        std::printf("  %s: %s,\n", json(key).c_str(), json(value).c_str());
    std::printf("  \"results\": [");
    for (const Result &result : results_) {
        std::printf("%s\n    {\"workload\": %s, \"operation\": %s, \"unit\": %s, \"sheaf\": %.6g, "
                    "\"peers\": {",
                    &result == results_.data() ? "" : ",", json(result.workload).c_str(),
                    json(result.operation).c_str(), json(result.unit).c_str(), result.ours);
        for (const Peer &peer : result.peers)
            std::printf("%s%s: %.6g", &peer == result.peers.data() ? "" : ", ",
                        json(peer.name).c_str(), peer.value);
        std::printf(R"(}, "against": %s, "ratio": %.4f)", json(result.peers[0].name).c_str(),
                    result.ratio());
        if (result.target)
            std::printf(R"(, "target": %.4g, "met": %s)", *result.target,
                        result.met() ? "true" : "false");
        if (result.launches)
            std::printf(", \"launches\": %d", *result.launches);
        std::printf("}");
    }
    std::printf("\n  ]\n}\n");
}

} // namespace sheaf::bench
