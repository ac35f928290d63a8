// Gathers and sums through random indices on the host, beside the plain loop.
#include "tools/bench/hand_loops.hpp"
#include "tools/bench/report.hpp"

#include <random>

namespace sheaf::bench {
namespace {

void time_host_list(Report &report, const std::string &name, int64_t width, bool as_type) {
    constexpr int64_t count = 20000, bound = 5 * count;
    std::mt19937 draw(1);
    std::vector<int32_t> indices(count);
    std::ranges::generate(indices, [&] { return static_cast<int32_t>(draw() % bound); });
    std::vector<double> array(static_cast<size_t>(bound * width)),
        packed(static_cast<size_t>(count * width));
    const Type item = Type::contiguous(width, SHEAF_DOUBLE);
    const Type all =
        Type::indexed_block(1, std::vector<int64_t>(indices.begin(), indices.end()), item);
    const sheaf_type type = as_type ? all : item;
    const int64_t copies = as_type ? 1 : count, bytes = 8 * std::ssize(packed);
    const sheaf_indices list = make_indices(indices.data(), bound);

    for (const bool gathering : {true, false}) {
        for (std::vector<double> *values : {&array, &packed})
            std::ranges::generate(*values,
                                  [&] { return std::generate_canonical<double, 53>(draw); });
        sheaf_move move =
            gathering ? make_move(array.data(), copies, type, packed.data(), bytes, SHEAF_PACKED)
                      : make_move(packed.data(), bytes, SHEAF_PACKED, array.data(), copies, type,
                                  SHEAF_SUM);
        (gathering ? move.src_indices : move.dst_indices) = as_type ? nullptr : &list;
        const std::vector<std::function<void()>> works{
            [&] { run(move); },
            [&] { hand_list_loop(indices, width, gathering, array.data(), packed.data()); }};

        std::vector<double> expected_array = array, expected_packed = packed;
        hand_list_loop(indices, width, gathering, expected_array.data(), expected_packed.data());
        works[0]();
        if (array != expected_array || packed != expected_packed)
            throw std::runtime_error(name + " gave a WRONG result");
        const std::vector<double> times = report.time_in_turns(works, 20);
        report.add({name, gathering ? "gather" : "sum", times[0], {{"hand", times[1]}}, 1.30});
    }
}

} // namespace

void run_host_lists(Report &report) {
    for (const bool as_type : {false, true})
        for (const int64_t width : {1, 3})
            if (const auto name =
                    (as_type ? "list-type-" : "list-indices-") + std::to_string(width);
                report.begin(name))
                time_host_list(report, name, width, as_type);
}

} // namespace sheaf::bench
