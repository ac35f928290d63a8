// Ordered sums and transforms on a stream: their launches, and when they read their numbers.
#include "gpu/fixture.hpp"

namespace sheaf::test {
namespace {

using GpuPlans = OnGpu;

TEST_F(GpuPlans, OverlappingSumsAreOneLaunchWithOrWithoutTransforms) {
    constexpr int64_t length = 3000, bound = 500, parts = 4;
    const std::vector<double> terms = uneven_reals(parts * length, 1), shift = uneven_reals(3, 2);
    const Numbers picks = Random(3).numbers(parts * length, 0, bound - 1);
    const Held src(terms, SHEAF_MEMORY_DEVICE), held_picks = device(picks);
    const sheaf_transform transform = make_transform(nullptr, 3, nullptr, shift.data());
    for (const bool shifted : {false, true}) {
        std::vector<double> wanted(length);
        const Held dst(wanted, SHEAF_MEMORY_DEVICE);
        std::array<sheaf_indices, parts> lists{};
        std::vector<sheaf_move> moves;
        for (size_t part = 0; part < parts; ++part) {
            lists[part] = make_indices(held_picks.data<int64_t>() + part * length, bound);
            lists[part].constant = 1;
            const bool listed = part != 1, transforms = shifted && part != 2;
            sheaf_move &move = moves.emplace_back(make_move(src.data<double>() + part * length,
                                                            length, SHEAF_DOUBLE, dst.data(),
                                                            length, SHEAF_DOUBLE, SHEAF_SUM));
            move.dst_indices = listed ? &lists[part] : nullptr;
            move.transform = transforms ? &transform : nullptr;
            for (size_t index = 0, at = part * length; index < length; ++index, ++at)
                wanted[listed ? static_cast<size_t>(picks[at]) : index] +=
                    transforms ? terms[at] + shift[index % 3] : terms[at];
        }
        const Plan plan = Plan::create(moves, queue_);
        const Graph graph(stream_, [&] { plan.run(queue_); });
        EXPECT_EQ(graph.launches(), 1U) << shifted;
        graph.replay();
        EXPECT_TRUE(same_reals(dst.read<double>(), wanted)) << shifted;
    }
}

TEST_F(GpuPlans, ACaptureFreezesAPageableShiftButNotOneOnTheDevice) {
    for (const size_t period : {size_t{32}, size_t{33}}) {
        std::vector<double> shift(period, 10);
        const Held src(std::vector<double>(50, 1), SHEAF_MEMORY_DEVICE),
            on_gpu(shift, SHEAF_MEMORY_DEVICE), frozen(std::vector<float>(50), SHEAF_MEMORY_DEVICE),
            live(std::vector<float>(50), SHEAF_MEMORY_DEVICE),
            plain(std::vector<double>(50), SHEAF_MEMORY_DEVICE);
        const std::array transforms{
            make_transform(nullptr, std::ssize(shift), nullptr, shift.data()),
            make_transform(nullptr, std::ssize(shift), nullptr, on_gpu.data<double>())};
        std::array moves{make_move(src.data(), 50, SHEAF_DOUBLE, frozen.data(), 50, SHEAF_FLOAT),
                         make_move(src.data(), 50, SHEAF_DOUBLE, live.data(), 50, SHEAF_FLOAT),
                         make_move(src.data(), 50, SHEAF_DOUBLE, plain.data(), 50, SHEAF_DOUBLE)};
        moves[0].transform = &transforms[0];
        moves[1].transform = &transforms[1];
        const Plan plan = Plan::create(moves, queue_);
        std::ranges::fill(shift, 20);
        const Graph graph(stream_, [&] { plan.run(queue_); });
        EXPECT_TRUE(period > 32 || graph.launches() == 1) << graph.launches();
        std::ranges::fill(shift, 30);
        on_gpu.write(shift);
        plan.run(queue_); // must not leave its numbers to the graph
        graph.replay();
        EXPECT_EQ(frozen.read<float>(), std::vector<float>(50, 21));
        EXPECT_EQ(live.read<float>(), std::vector<float>(50, 31));
        EXPECT_EQ(plain.read<double>(), std::vector<double>(50, 1));
    }
}

TEST_F(GpuPlans, APageableShiftIsReadInTheCallWhichDoesNotBlock) {
    for (const size_t period : {size_t{3}, size_t{100}}) {
        std::vector<double> shift(period);
        const Held src(std::vector<double>(200), SHEAF_MEMORY_DEVICE),
            dst(std::vector<float>(200), SHEAF_MEMORY_DEVICE), spare = device({0});
        const sheaf_transform transform =
            make_transform(nullptr, std::ssize(shift), nullptr, shift.data());
        sheaf_move move =
            make_move(src.data(), 200, SHEAF_DOUBLE, dst.data(), 200, SHEAF_FLOAT, SHEAF_SUM);
        move.transform = &transform;
        const Plan plan = Plan::create({move}, queue_);
        run(move, queue_); // loading a kernel may wait for the GPU
        fill_slowly(spare.data<int64_t>(), 1, 0, 200, stream_);
        for (const double value : {1, 2, 4, 8}) {
            std::ranges::fill(shift, value);
            value < 4 ? plan.run(queue_) : run(move, queue_);
        }
        std::ranges::fill(shift, 100);
        EXPECT_FALSE(queue_.done()) << period;
        queue_.wait();
        EXPECT_EQ(dst.read<float>(), std::vector<float>(200, 15)) << period;
    }
}

} // namespace
} // namespace sheaf::test
