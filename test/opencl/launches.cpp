// What is launched and built, and when.
#include "opencl/fixture.hpp"

namespace sheaf::test {
namespace {

// Buffer i holds i, i, i, i.
std::vector<Held> many_buffers(int count, int device) {
    std::vector<Held> all;
    all.reserve(static_cast<size_t>(count));
    for (int index = 0; index < count; ++index)
        all.emplace_back(Numbers(4, index), SHEAF_MEMORY_DEVICE, device);
    return all;
}

TEST_F(OpenCl, ALayoutInSeveralBuffersIsOneLaunch) {
    const std::vector<Held> parts = many_buffers(3, shared().number());
    const Held packed(Numbers(8), SHEAF_MEMORY_DEVICE, shared().number());
    Numbers addresses;
    for (const size_t part : {2U, 0U, 1U, 2U})
        addresses.push_back(reinterpret_cast<int64_t>(parts[part].data()));
    const Type all = Type::hindexed_block(2, addresses, SHEAF_INT64);
    EXPECT_EQ(launches_of([&] {
                  check(sheaf_pack(nullptr, 1, all, 0, 64, packed.data(), shared().queue()));
              }),
              1);
    shared().queue().wait();
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{2, 2, 0, 0, 1, 1, 2, 2}));
}

// Every device takes 55 buffers in a launch, and sheaf gives none more than 512.
TEST_F(OpenCl, APlanTakesAsManyBuffersInALaunchAsTheArgumentsHold) {
    const Queue &queue = shared().queue();
    for (const sheaf_op op : {SHEAF_REPLACE, SHEAF_SUM})
        for (const int count : {54, 600}) {
            const std::vector<Held> parts = many_buffers(count, shared().number());
            const bool sums = op == SHEAF_SUM;
            Numbers expected = sums ? Numbers{count * (count - 1) / 2} : iota(count);
            const Held target(Numbers(expected.size()), SHEAF_MEMORY_DEVICE, shared().number());
            std::vector<sheaf_move> moves;
            for (int64_t index = 0; const Held &part : parts)
                moves.push_back(make_move(part.data(), 1, SHEAF_INT64,
                                          target.data<int64_t>() + (sums ? 0 : index++), 1,
                                          SHEAF_INT64, op));
            const Plan plan = Plan::create(moves, queue);
            const int built = builds, launched = launches_of([&] { plan.run(queue); });
            queue.wait();
            EXPECT_EQ(target.read<int64_t>(), expected);
            EXPECT_EQ(launched > 1, count > 54);
            EXPECT_LE(launched, sums ? count : count / 54 + 1);
            EXPECT_EQ(builds, built);
        }
}

TEST_F(OpenCl, APlanOnAFreedBufferFailsByName) {
    std::vector<Held> parts = many_buffers(2, shared().number());
    const Plan plan = Plan::create(
        std::vector{make_move(parts[0].data(), 4, SHEAF_INT64, parts[1].data(), 4, SHEAF_INT64)},
        shared().queue());
    parts.pop_back();
    EXPECT_TRUE(refused(sheaf_plan_run(plan, shared().queue()), SHEAF_ERR_ARGUMENT, "been freed"));
}

TEST_F(OpenCl, AFailedBuildGivesTheCompilersLogAndIsTriedAgain) {
    const OwnContext own;
    const std::vector<Held> parts = many_buffers(2, own.number());
    const auto move = [&] {
        return sheaf_pack(parts[1].data(), 4, SHEAF_INT64, 0, 32, parts[0].data(), own.queue());
    };
    opencl::cl().clCreateProgramWithSource = [](cl_context context, cl_uint, const char **,
                                                const size_t *, cl_int *error) {
        const char *text = "kernel void run_tiles() { a_name_that_is_unknown = 1; }";
        return real.clCreateProgramWithSource(context, 1, &text, nullptr, error);
    };
    EXPECT_TRUE(refused(move(), SHEAF_ERR_DEVICE, "a_name_that_is_unknown"));
    opencl::cl().clCreateProgramWithSource = real.clCreateProgramWithSource;
    check(move());
    own.queue().wait();
    EXPECT_EQ(parts[0].read<int64_t>(), Numbers(4, 1));
}

} // namespace
} // namespace sheaf::test
