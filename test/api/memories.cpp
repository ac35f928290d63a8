// Every kind of memory on either side, with and without a queue.
#include "support/plans.hpp"
#include "support/scenario.hpp"

namespace sheaf::test {
namespace {

using Queued = Place::Queued;
constexpr sheaf_memory pageable = SHEAF_MEMORY_PAGEABLE, pinned = SHEAF_MEMORY_PINNED,
                       device = SHEAF_MEMORY_DEVICE, managed = SHEAF_MEMORY_MANAGED;

using Memories = AtPlace;
INSTANTIATE_TEST_SUITE_P(
    From, Memories,
    testing::Values(Place{"host_without_queue", pageable, pageable, Queued::no},
                    Place{"gpu_without_queue", device, device, Queued::no},
                    Place{"pageable_on_gpu_queue", pageable, pageable, Queued::gpu},
                    Place{"gpu_to_pageable", device, pageable, Queued::gpu},
                    Place{"pageable_to_gpu", pageable, device, Queued::no},
                    Place{"gpu_to_pinned", device, pinned, Queued::gpu},
                    Place{"pinned_to_gpu", pinned, device, Queued::no},
                    Place{"pinned_on_gpu_queue", pinned, pinned, Queued::gpu},
                    Place{"pinned_to_pageable_beside_gpu", pinned, pageable, Queued::no},
                    Place{"managed_to_gpu", managed, device, Queued::gpu},
                    Place{"pageable_to_gpu_managed", pageable, managed, Queued::gpu}),
    place_name);

TEST_P(Memories, MoveRandomTypes) {
    for (const bool arithmetic : {false, true}) {
        check_random_moves(GetParam(), library_runner(queue_), 11, 40, arithmetic);
        check_random_moves(GetParam(), library_runner(queue_), 12, 15, arithmetic, true);
        check_random_moves(GetParam(), plan_runner(queue_, GetParam()), 13, 10, arithmetic);
    }
}

TEST_P(Memories, RunRandomPlans) {
    check_random_plans(GetParam(), library_plan_runner(queue_), 14, 20);
    check_random_plans(GetParam(), move_by_move_runner(queue_), 15, 10);
}

TEST_P(Memories, MoveManyMegabytesAtOddAddresses) {
    const Bytes sent = Random(1).bytes(5000011);
    const Held src(sent, GetParam().src), dst(Bytes(sent.size() + 3), GetParam().dst);
    check(sheaf_pack(src.data() + 1, std::ssize(sent) - 1, SHEAF_BYTE, 0, std::ssize(sent) - 1,
                     dst.data() + 3, queue_));
    finish();
    Bytes expected(sent.size() + 3);
    std::copy(sent.begin() + 1, sent.end(), expected.begin() + 3);
    EXPECT_TRUE(dst.read() == expected);
}

TEST_P(Memories, MoveLongAlignedRows) {
    constexpr int64_t rows = 2100, run = 64, pitch = 96;
    const Held src(iota(rows * pitch), GetParam().src),
        dst(Numbers(rows * 2 * run, -1), GetParam().dst);
    copy(src.data(), 1, Type::vector(rows, run, pitch, SHEAF_INT64), dst.data(), 1,
         Type::vector(rows, run, 2 * run, SHEAF_INT64), SHEAF_REPLACE, queue_);
    finish();
    Numbers expected = iota(rows * 2 * run);
    for (int64_t &cell : expected)
        cell = cell % (2 * run) < run ? cell / (2 * run) * pitch + cell % (2 * run) : -1;
    EXPECT_TRUE(dst.read<int64_t>() == expected);
}

TEST_P(Memories, AccumulateLongDoubles) {
    Random random(1);
    Scenario scenario = Scenario::unpack(
        model::indexed_block(1, random.numbers(200, 0, 50), model::basic(SHEAF_LONG_DOUBLE)), 2,
        SHEAF_SUM);
    scenario.drawn_elements = true;
    EXPECT_TRUE(holds(scenario, GetParam(), library_runner(queue_), random));
}

TEST_P(Memories, AreKnownByTheirPointers) {
    for (const sheaf_memory kind : {GetParam().src, GetParam().dst}) {
        const Buffer<char> buffer(1000, kind);
        sheaf_memory found{};
        int owner = 99;
        check(sheaf_pointer_query(buffer.data() + 999, &found, &owner));
        EXPECT_EQ(found, kind);
        EXPECT_EQ(owner, kind == pageable ? SHEAF_DEVICE_HOST : 0);
        EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 256, 0U);
    }
}

TEST(MixedMemoryBesideGpu, MovesInEveryOrder) {
    SKIP_WITHOUT_GPU();
    const Queue queue = Queue::create(0);
    // The large pageable buffer is mapped, so that the GPU's memory may lie between the two.
    for (const auto &kinds :
         std::vector<std::array<sheaf_memory, 3>>{{pageable, device, pinned},
                                                  {pageable, device, pageable},
                                                  {device, pageable, device},
                                                  {pinned, managed_or_device(), device}})
        for (const sheaf_memory packed_kind : {pageable, device}) {
            const std::array parts{Held(Numbers{1, 2, 3, 4}, kinds[0]),
                                   Held(Numbers{5, 6, 7, 8}, kinds[1]),
                                   Held(Numbers(5000000, 9), kinds[2])};
            const auto at = [&](size_t part) {
                return reinterpret_cast<int64_t>(parts.at(part).data());
            };
            const Type all = Type::structure({4, 4, 4}, {at(0), at(1), at(2)},
                                             {SHEAF_INT64, SHEAF_INT64, SHEAF_INT64});
            const Held packed(Numbers(12), packed_kind);
            check(sheaf_pack(nullptr, 1, all, 0, 96, packed.data(), queue));
            check(sheaf_unpack(packed.data(), nullptr, 1, all, 0, 96, SHEAF_SUM, queue));
            queue.wait();
            EXPECT_EQ(packed.read<int64_t>(), (Numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 9}));
            EXPECT_EQ(parts[0].read<int64_t>(), (Numbers{2, 4, 6, 8}));
            EXPECT_EQ(parts[1].read<int64_t>(), (Numbers{10, 12, 14, 16}));
            EXPECT_EQ(parts[2].read<int64_t>().at(3), 18);
        }
}

} // namespace
} // namespace sheaf::test
