// What the sweeps over seeded random work share: the draws, the timing, and the summary.
#pragma once

#include "tools/bench/report.hpp"

#include <cuda_runtime_api.h>

#include <cmath>
#include <memory>
#include <random>

namespace sheaf::bench {

// It uses no standard distribution, since their results differ between libraries.
class Draws {
public:
    explicit Draws(int64_t seed) : engine_(static_cast<uint64_t>(seed)) {}

    // Both include their ends.
    int64_t between(int64_t least, int64_t most) {
        return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
    }
    int64_t log_uniform(int64_t least, int64_t most) {
        const auto from = static_cast<double>(least);
        const double share = std::ldexp(static_cast<double>(engine_() >> 11), -53);
        return static_cast<int64_t>(from * std::pow(static_cast<double>(most + 1) / from, share));
    }

    bool one_in(int64_t n) { return between(1, n) == 1; }
    int64_t among(std::initializer_list<int64_t> choices) {
        return choices.begin()[between(0, std::ssize(choices) - 1)];
    }
    void shuffle(std::vector<int64_t> &values) {
        for (int64_t last = std::ssize(values) - 1; last > 0; --last)
            std::iter_swap(values.begin() + last, values.begin() + between(0, last));
    }

private:
    std::mt19937_64 engine_;
};

// Times work on the GPU's own clock. What `before` queues must last until the work is queued too.
class EventTimer {
public:
    explicit EventTimer(cudaStream_t stream);

    // The median time of one of so many calls, in microseconds.
    [[nodiscard]] double time(const std::function<void()> &before,
                              const std::function<void()> &work, int calls, int repeats) const;

private:
    cudaStream_t stream_;
    std::shared_ptr<CUevent_st> start_, end_;
};

// Speeds over a peer's.
class Distribution {
public:
    // These are optional.
    struct Targets {
        std::optional<double> least{}, fifth_percentile{}, median{}, geometric_mean{};
    };

    Distribution(std::string name, std::string peer)
        : name_(std::move(name)), peer_(std::move(peer)) {}

    void add(int64_t seed, std::string description, double speed) {
        cases_.push_back({speed, seed, std::move(description)});
    }

    // Reports a percentile every `step`, the geometric mean, and the `worst` cases.
    void report(Report &report, int step, size_t worst, const Targets &targets);

private:
    struct Case {
        double speed;
        int64_t seed;
        std::string description;
    };

    std::string name_, peer_;
    std::vector<Case> cases_;
};

} // namespace sheaf::bench
