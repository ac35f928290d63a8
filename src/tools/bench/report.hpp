// Timing, and the results as a table or as JSON.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <regex>
#include <string>
#include <vector>

namespace sheaf::bench {

struct Peer {
    std::string name;
    double value;
};

struct Result {
    std::string workload;
    std::string operation;
    double ours = 0;
    std::vector<Peer> peers; // the ratio is to the first
    std::optional<double> target;
    std::optional<int> launches = std::nullopt;
    std::string unit = "us";
    bool is_speed = false; // so more is better

    [[nodiscard]] double ratio() const { return ours / peers.at(0).value; }
    [[nodiscard]] bool met() const { return is_speed ? ratio() >= *target : ratio() <= *target; }
};

double median(std::vector<double> values);

// The mean host-clock time of some calls, in microseconds.
double time_once(const std::function<void()> &work, int64_t calls);

double heap_in_use(); // in bytes

class Report {
public:
    std::optional<std::regex> filter;
    bool list_only = false;
    bool silent = false; // another rank reports
    int repeats = 31;
    int64_t first_seed = 0, last_seed = 999; // of a sweep

    // Whether to run a workload. It also shows the progress.
    bool begin(const std::string &workload);

    void note(std::string key, std::string value) {
        notes_.emplace_back(std::move(key), std::move(value));
    }
    void add(Result result) { results_.push_back(std::move(result)); }
    [[nodiscard]] bool matched_any() const { return matched_ > 0; }

    // The median of `repeats` host-clock times, after a warm-up, in microseconds.
    [[nodiscard]] double time(const std::function<void()> &work) const;

    // The same after so many calls, which ranks that must stay in step can agree on.
    [[nodiscard]] double time_after(int warm_ups, const std::function<void()> &work) const;

    // The same for several, taking turns, so that a busy machine slows them alike.
    [[nodiscard]] std::vector<double> time_in_turns(const std::vector<std::function<void()>> &works,
                                                    int64_t calls_a_turn) const;

    // For work that may reach the GPU's power limit. In turns each would run at the clock that the
    // other's power left it, so long calls are timed apart, once the clock has settled.
    [[nodiscard]] std::vector<double>
    time_under_load(const std::vector<std::function<void()>> &works) const;

    void print_table() const;
    void print_json() const;

private:
    int matched_ = 0;
    std::vector<std::pair<std::string, std::string>> notes_;
    std::vector<Result> results_;
};

// Records which GPU and which CUDA compiler the figures are of.
void note_gpu(Report &report);

void run_gpu_suite(Report &report);
void run_gpu_sums(Report &report); // two parts of that suite
void run_gpu_transforms(Report &report);
void run_gemm_suite(Report &report);
void run_mma_suite(Report &report);
void run_emulated_suite(Report &report);
void run_gemm_errors(Report &report); // a part of that suite
void run_layout_sweep(Report &report);
void run_product_sweep(Report &report);
void run_opencl_suite(Report &report);
void run_grid_suite(Report &report);
void run_host_suite(Report &report, bool driver_started);
void run_host_lists(Report &report); // a part of that suite
void run_exchange_suite(Report &report);
void run_pattern_suite(Report &report);
void run_stream_suite(Report &report);
void run_interposer_suite(Report &report);

} // namespace sheaf::bench
