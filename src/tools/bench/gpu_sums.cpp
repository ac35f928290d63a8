// Sums on the GPU whose targets repeat, and the time to prepare them.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/list_kernels.hpp"

#include <numeric>
#include <random>

namespace sheaf::bench {
namespace {

// Windows of one array of doubles, into each of which a move brings packed values.
struct SumTargets {
    int64_t cells = 0;
    std::vector<Type> types{};
    int64_t spacing = 0; // in doubles, from each window's buffer to the next
};

SumTargets matrix_columns() {
    constexpr int64_t n = 1000;
    SumTargets targets{.cells = n * n, .spacing = 1};
    const Type column = Type::vector(n, 1, n, SHEAF_DOUBLE);
    for (int64_t index = 0; index < n; ++index)
        targets.types.push_back(Type::dup(column));
    return targets;
}

SumTargets reverse_halo() {
    SumTargets targets{.cells = int64_t{516} * 516 * 516};
    for (const Layout &box : halo_boxes(512, 2))
        targets.types.push_back(box.recipe.make());
    return targets;
}

SumTargets irregular_types() {
    constexpr int64_t each = 160000;
    SumTargets targets{.cells = 4 * each};
    std::vector<int64_t> all(4 * each);
    std::iota(all.begin(), all.end(), 0);
    std::mt19937 draw(1);
    for (int type = 0; type < 6; ++type) {
        std::ranges::shuffle(all, draw);
        targets.types.push_back(Type::indexed_block(1, {all.data(), size_t{each}}, SHEAF_DOUBLE));
    }
    return targets;
}

class SumRows : GpuRig {
public:
    using GpuRig::GpuRig;

    template <class T>
    void atomic(const std::string &name, int64_t repeats) {
        constexpr int64_t count = 1 << 24;
        const int64_t bound = count / repeats;
        const Buffer<int32_t> indices = upload(repeating(count, bound));
        // So small that even floats add up the same in any order.
        std::vector<T> small(count);
        std::ranges::generate(
            small, [draw = std::mt19937(2)]() mutable { return static_cast<T>(1 + draw() % 4); });
        const Buffer<T> values = upload(small);
        const Bytes targets =
            upload(std::vector<std::byte>(static_cast<size_t>(bound) * sizeof(T)));

        const sheaf_indices list = make_indices(indices.data(), bound);
        sheaf_move move = make_move(values.data(), count, builtin<T>(), targets.data(), count,
                                    builtin<T>(), SHEAF_SUM);
        move.dst_indices = &list;
        move.flags = std::is_floating_point_v<T> ? SHEAF_MOVE_UNORDERED : 0;
        const Plan plan = Plan::create({move}, queue_);
        const std::vector<Work> works{[&] { plan.run(queue_); }, [&] { run(move, queue_); },
                                      [&] {
                                          hand_atomic_add(values.data(), indices.data(), count,
                                                          as<T>(targets), stream_);
                                      }};
        expect_alike(name, targets, works);
        const std::vector<double> times = time_in_turns(works);
        report_.add({name, "plan", times[0], {{"atomicAdd", times[2]}}, 1.10, launches(works[0])});
        report_.add({name, "one-off", times[1], {{"atomicAdd", times[2]}}, 1.10});
    }

    void ordered(const std::string &name, bool constant) {
        constexpr int64_t bound = 3, count = 100000 * bound;
        const std::vector<int32_t> chosen = repeating(count, bound);
        const Buffer<int32_t> indices = upload(chosen);
        const Bytes values = random(8 * count, 1, Fill::fractions),
                    targets = random(8 * bound, 2, Fill::fractions), expected = clone(targets);
        std::vector<double> sums = download<double>(targets);
        for (size_t index = 0; const double value : download<double>(values))
            sums[static_cast<size_t>(chosen[index++])] += value;
        transfer(expected.data(), sums.data(), 8 * bound);

        sheaf_indices list = make_indices(indices.data(), bound);
        list.constant = constant ? 1 : 0;
        sheaf_move move = make_move(values.data(), count, SHEAF_DOUBLE, targets.data(), count,
                                    SHEAF_DOUBLE, SHEAF_SUM);
        move.dst_indices = &list;
        const Plan plan = Plan::create({move}, queue_);
        const Work ours = [&] { plan.run(queue_); };
        ours();
        expect_same(name, targets, expected);
        report_.add({name, "plan", time(ours), {{"limit", 2000}}, 1.00, launches(ours)});
    }

    void prepare(const std::string &name, const SumTargets &targets) {
        const Moves sums = checked_sums(name, targets);
        std::vector<sheaf_move> copies = sums.moves;
        for (sheaf_move &move : copies)
            move.op = SHEAF_REPLACE;
        const double ours = time_to_create(sums.moves), plain = time_to_create(copies),
                     allowance = 0.030 * static_cast<double>(sums.elements);
        report_.add({name,
                     "create",
                     ours,
                     {{"REPLACE", plain}, {"30-ns-each", allowance}},
                     std::max(5.0, allowance / plain)});
    }

    void together(const std::string &name, const SumTargets &targets) {
        const Moves sums = checked_sums(name, targets);
        const Plan plan = Plan::create(sums.moves, queue_);
        const std::vector<Work> works{[&] { plan.run(queue_); },
                                      [&] {
                                          for (const sheaf_move &move : sums.moves)
                                              run(move, queue_);
                                      }};
        expect_alike(name, sums.array, works);
        const std::vector<double> times = time_in_turns(works);
        report_.add(
            {name, "plan", times[0], {{"one-by-one", times[1]}}, std::nullopt, launches(works[0])});
    }

private:
    struct Moves {
        int64_t elements;
        Bytes array, packed;
        std::vector<sheaf_move> moves{};
    };

    // Each index below `bound` equally often, in random order.
    static std::vector<int32_t> repeating(int64_t count, int64_t bound) {
        std::vector<int32_t> indices;
        for (int64_t index = 0; index < count; ++index)
            indices.push_back(static_cast<int32_t>(index % bound));
        std::ranges::shuffle(indices, std::mt19937(1));
        return indices;
    }

    [[nodiscard]] Moves checked_sums(const std::string &name, const SumTargets &targets) const {
        std::vector<int32_t> cells;
        for (int64_t base = 0; const Type &type : targets.types) {
            for (const sheaf_segment &segment : type.segments(1, 0, type.size()))
                for (int64_t byte = 0; byte < segment.bytes; byte += 8)
                    cells.push_back(static_cast<int32_t>(base + (segment.offset + byte) / 8));
            base += targets.spacing;
        }
        Moves made{std::ssize(cells), random(8 * targets.cells, 1, Fill::whole_doubles),
                   random(8 * std::ssize(cells), 2, Fill::whole_doubles)};
        const std::byte *next = made.packed.data();
        for (auto *base = as<double>(made.array); const Type &type : targets.types) {
            made.moves.push_back(
                make_move(next, type.size(), SHEAF_PACKED, base, 1, type, SHEAF_SUM));
            next += type.size();
            base += targets.spacing;
        }
        const Buffer<int32_t> indices = upload(cells);
        const Plan plan = Plan::create(made.moves, queue_);
        expect_alike(name, made.array,
                     {[&] { plan.run(queue_); },
                      [&] {
                          hand_atomic_add(as<double>(made.packed), indices.data(), made.elements,
                                          as<double>(made.array), stream_);
                      }});
        return made;
    }

    // The plans are freed off the clock.
    [[nodiscard]] double time_to_create(const std::vector<sheaf_move> &moves) const {
        std::vector<double> times;
        for (int repeat = 0; repeat < report_.repeats; ++repeat) {
            Plan plan;
            times.push_back(time_once(
                [&] {
                    plan = Plan::create(moves, queue_);
                    queue_.wait();
                },
                1));
        }
        return median(times);
    }
};

} // namespace

void run_gpu_sums(Report &report) {
    for (const auto &[kind, rows] : {std::pair("int32", &SumRows::atomic<int32_t>),
                                     std::pair("int64", &SumRows::atomic<int64_t>),
                                     std::pair("float", &SumRows::atomic<float>),
                                     std::pair("double", &SumRows::atomic<double>)})
        for (const int64_t repeats : {8, 1000, 100000})
            if (const auto name = std::string("atomic-") + kind + "-x" + std::to_string(repeats);
                report.begin(name))
                (SumRows(report).*rows)(name, repeats);
    for (const bool constant : {true, false})
        if (const std::string name = constant ? "ordered-constant" : "ordered-changing";
            report.begin(name))
            SumRows(report).ordered(name, constant);
    if (report.begin("ordered-halo-516"))
        SumRows(report).together("ordered-halo-516", reverse_halo());
    for (const auto &[name, targets] : {std::pair("prepare-columns", &matrix_columns),
                                        std::pair("prepare-halo-516", &reverse_halo),
                                        std::pair("prepare-irregular", &irregular_types)})
        if (report.begin(name))
            SumRows(report).prepare(name, targets());
}

} // namespace sheaf::bench
