// A minimum-cost assignment, by shortest augmenting paths: each new rank takes a GPU, and may
// push one rank after another on to other GPUs.
#include "topology/assign.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

namespace sheaf::topology {
namespace {

// Compared in this order.
struct Cost {
    int64_t load = 0, distance = 0, disorder = 0;

    auto operator<=>(const Cost &) const = default;
    Cost operator+(const Cost &other) const {
        return {load + other.load, distance + other.distance, disorder + other.disorder};
    }
    Cost operator-(const Cost &other) const {
        return {load - other.load, distance - other.distance, disorder - other.disorder};
    }
};

struct Option {
    size_t gpu;
    Cost cost;
};

// The cheapest way to bring one more rank to a GPU, by its last move.
struct Path {
    Cost cost{INT32_MAX, 0, 0};
    size_t rank = 0;
    int option = -1;
};

std::vector<std::vector<Option>> options_of(std::span<const std::vector<Sighting>> ranks,
                                            size_t &gpus) {
    std::map<std::pair<std::array<char, 16>, std::array<unsigned char, 16>>, size_t> numbers;
    std::vector<std::vector<Option>> options(ranks.size());
    for (size_t rank = 0; rank < ranks.size(); ++rank)
        for (const Sighting &seen : ranks[rank]) {
            const size_t gpu =
                numbers.try_emplace({seen.pci_address, seen.uuid}, numbers.size()).first->second;
            options[rank].push_back({gpu, {0, seen.distance, 0}});
        }
    gpus = numbers.size();
    for (size_t rank = 0; rank < ranks.size(); ++rank)
        for (Option &option : options[rank]) {
            const auto usual =
                static_cast<int64_t>(rank * std::min(gpus, ranks.size()) / ranks.size());
            const int64_t off = static_cast<int64_t>(option.gpu) - usual;
            option.cost.disorder = off * off;
        }
    return options;
}

} // namespace

std::vector<int> assign(std::span<const std::vector<Sighting>> ranks) {
    size_t gpus = 0;
    const auto options = options_of(ranks, gpus);
    std::vector<int> chosen(ranks.size(), -1);
    std::vector<int64_t> loads(gpus);
    const auto held = [&](size_t rank) { return options[rank][static_cast<size_t>(chosen[rank])]; };

    for (size_t joining = 0; joining < ranks.size(); ++joining) {
        if (options[joining].empty())
            continue;
        std::vector<Path> paths(gpus);
        const auto offer = [&](size_t rank, Cost so_far) {
            bool improved = false;
            for (int index = 0; const Option &option : options[rank]) {
                if (const Cost cost = so_far + option.cost; cost < paths[option.gpu].cost) {
                    paths[option.gpu] = {cost, rank, index};
                    improved = true;
                }
                ++index;
            }
            return improved;
        };
        for (bool improved = offer(joining, {}); improved;) {
            improved = false;
            for (size_t rank = 0; rank < joining; ++rank)
                if (chosen[rank] >= 0 && paths[held(rank).gpu].option >= 0)
                    improved |= offer(rank, paths[held(rank).gpu].cost - held(rank).cost);
        }

        for (size_t gpu = 0; gpu < gpus; ++gpu)
            paths[gpu].cost.load += loads[gpu];
        auto gpu =
            static_cast<size_t>(std::ranges::min_element(paths, {}, &Path::cost) - paths.begin());
        ++loads[gpu];
        while (chosen[joining] < 0) {
            const Path &last = paths[gpu];
            if (last.rank != joining)
                gpu = held(last.rank).gpu;
            chosen[last.rank] = last.option;
        }
    }
    return chosen;
}

} // namespace sheaf::topology
