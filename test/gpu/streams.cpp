// Order on streams, graph capture, and the number of launches.
#include "gpu/fixture.hpp"

namespace sheaf::test {
namespace {

using GpuStreams = OnGpu;

TEST_F(GpuStreams, EveryLayoutIsOneLaunch) {
    const Runner captured = [&](const sheaf_move &move) {
        const Plan uploads_tables = Plan::create({move}, queue_);
        const Graph graph(stream_, [&] {
            EXPECT_EQ(sheaf_move_run(&move, queue_), SHEAF_SUCCESS) << sheaf_last_error();
        });
        EXPECT_EQ(graph.launches(), move.bytes > 0 ? 1U : 0U);
        graph.replay();
        return sheaf_queue_wait(queue_);
    };
    check_random_moves(on_device, captured, 41, 300, false);
    check_random_moves(on_device, captured, 42, 50, false, true);
}

TEST_F(GpuStreams, ManySmallBoxesAndAHugeOneAreOneLaunch) {
    constexpr int64_t small = 10000, vast = 1 << 20, total = 2 * (small * 3 + vast);
    const Held src = device(iota(total)), dst = device(Numbers(total, 1));
    Numbers expected(total, 1);
    std::vector<sheaf_move> moves;
    const Type three = Type::vector(3, 1, 2, SHEAF_INT64),
               rest = Type::vector(vast, 1, 2, SHEAF_INT64);
    for (int64_t box = 0; box <= small; ++box) {
        // Neighbours interleave, so their bounds overlap although their targets do not.
        const int64_t at = box < small ? box / 2 * 6 + box % 2 : 6 * small;
        const Type &type = box < small ? three : rest;
        moves.push_back(make_move(src.data<int64_t>() + at, 1, type, dst.data<int64_t>() + at, 1,
                                  type, box % 3 == 0 ? SHEAF_SUM : SHEAF_REPLACE));
        for (int64_t cell = at; cell < at + type.size() / 4; cell += 2)
            expected[static_cast<size_t>(cell)] = cell + (box % 3 == 0 ? 1 : 0);
    }
    const Plan plan = Plan::create(moves, queue_);
    const Graph graph(stream_, [&] { plan.run(queue_); });
    EXPECT_EQ(graph.launches(), 1U);
    graph.replay();
    EXPECT_TRUE(dst.read<int64_t>() == expected);
}

TEST_F(GpuStreams, ACapturedPlanSeesNewDataAndKeepsItsBinding) {
    const Held src = device(iota(6)), packed = device(Numbers(4)), sums = device(Numbers(2)),
               indices = device({1, 0, 1}), spare = device(Numbers(64));
    const sheaf_indices list = make_indices(indices.data<int64_t>(), 2);
    sheaf_move sum = make_move(src.data(), 3, SHEAF_INT64, sums.data(), 3, SHEAF_INT64, SHEAF_SUM);
    sum.dst_indices = &list;
    const Plan plan = Plan::create(
        {make_move(src.data(), 1, ragged(), packed.data(), 32, SHEAF_PACKED), sum}, queue_);
    const Graph graph(stream_, [&] { plan.run(queue_); });
    for (int64_t other = 0; other < 6; ++other)
        plan.rebind({spare.data<int64_t>() + other, spare.data()}, std::vector<void *>());
    src.write(Numbers{10, 11, 12, 13, 14, 15});
    graph.replay();
    EXPECT_EQ(packed.read<int64_t>(), ragged_from(10));
    EXPECT_EQ(sums.read<int64_t>(), (Numbers{11, 22}));
}

// The kernels for aligned and for misaligned buffers read different tables.
TEST_F(GpuStreams, AUseAtAnyAlignmentReadiesATypeForCapture) {
    const Held src = device(iota(2000));
    for (const bool nested : {false, true})
        for (const size_t shift : {0U, 1U}) {
            const Type item =
                nested ? Type::indexed_block(2, {4, 0, 2}, Type::contiguous(40, SHEAF_INT64))
                       : Type::dup(SHEAF_INT64);
            const Type cyclic = nested ? Type::indexed({2, 1}, {0, 4}, item)
                                       : Type::indexed({100, 50}, {0, 200}, item);
            const int64_t bytes = nested ? 3 * 240 * 8 : 150 * 8;
            const Held first = device(Numbers(1000)), second = device(Numbers(1000));
            check(sheaf_pack(src.data(), 1, cyclic, 0, bytes, first.data() + shift, queue_));
            Graph(stream_, [&] {
                EXPECT_EQ(sheaf_pack(src.data(), 1, cyclic, 0, bytes, second.data() + (1 - shift),
                                     queue_),
                          SHEAF_SUCCESS);
            }).replay();
            EXPECT_EQ(std::memcmp(&first.read()[shift], &second.read()[1 - shift],
                                  static_cast<size_t>(bytes)),
                      0);
        }
}

TEST_F(GpuStreams, WhatWouldBlockIsRefusedDuringCapture) {
    const Held src = device(iota(6)), packed = device(Numbers(4));
    Numbers unpinned(4);
    const Type fresh = ragged();
    const Plan staged =
        Plan::create({make_move(src.data(), 1, SHEAF_INT64, packed.data(), 1, SHEAF_INT64),
                      make_move(src.data(), 4, SHEAF_INT64, unpinned.data(), 4, SHEAF_INT64)},
                     queue_);
    const Graph graph(stream_, [&] {
        EXPECT_TRUE(refused(sheaf_pack(src.data(), 1, fresh, 0, 32, packed.data(), queue_),
                            SHEAF_ERR_UNSUPPORTED, "uploads its tables"));
        EXPECT_TRUE(refused(sheaf_pack(src.data(), 4, SHEAF_INT64, 0, 32, unpinned.data(), queue_),
                            SHEAF_ERR_UNSUPPORTED, "pageable"));
        EXPECT_TRUE(refused(
            sheaf_unpack(src.data(), packed.data(), 1, SHEAF_LONG_DOUBLE, 0, 16, SHEAF_SUM, queue_),
            SHEAF_ERR_UNSUPPORTED, "long double"));
        EXPECT_TRUE(refused(sheaf_plan_run(staged, queue_), SHEAF_ERR_UNSUPPORTED, "pageable"));
        EXPECT_TRUE(refused(sheaf_queue_wait(queue_), SHEAF_ERR_UNSUPPORTED, "capture"));
    });
    EXPECT_EQ(graph.launches(), 0U);
    EXPECT_EQ(unpinned, Numbers(4));
}

TEST_F(GpuStreams, AQueueThatOrdersPageableMemoryRefusesToCaptureIt) {
    Numbers numbers = iota(2);
    queue_.set_option(SHEAF_QUEUE_ORDER_PAGEABLE, 1);
    const Graph graph(stream_, [&] {
        EXPECT_TRUE(refused(sheaf_pack(&numbers[1], 1, SHEAF_INT64, 0, 8, numbers.data(), queue_),
                            SHEAF_ERR_UNSUPPORTED, "pageable"));
    });
    EXPECT_EQ(numbers, iota(2));
}

TEST_F(GpuStreams, NoCallHarmsAnotherThreadsCapture) {
    for (const unsigned flags :
         std::initializer_list<unsigned>{cudaStreamNonBlocking, cudaStreamDefault}) {
        const Held src = device(iota(6));
        Numbers unpinned(4);
        EXPECT_TRUE(while_another_thread_captures(flags, [&] {
            const Buffer<int64_t> packed(4, SHEAF_MEMORY_DEVICE);
            Plan::create({make_move(src.data(), 1, ragged(), packed.data(), 32, SHEAF_PACKED)},
                         queue_)
                .run(queue_);
            const Event event = queue_.record();
            event.wait();
            EXPECT_TRUE(event.done() && queue_.done());
            pack(packed.data(), 4, SHEAF_INT64, unpinned, queue_);
            queue_.wait();
        }));
        EXPECT_EQ(unpinned, ragged_from(0));
    }
}

TEST_F(GpuStreams, AnEventAloneShowsTheFinalData) {
    const Held src = device(Numbers(6)), packed(Numbers(4), SHEAF_MEMORY_PINNED);
    fill_slowly(src.data<int64_t>(), 6, 100, 20, stream_);
    check(sheaf_pack(src.data(), 1, ragged(), 0, 32, packed.data(), queue_));
    queue_.record().wait();
    EXPECT_EQ(Numbers(packed.data<int64_t>(), packed.data<int64_t>() + 4), ragged_from(100));
}

TEST_F(GpuStreams, BlockingCallsStartAfterEarlierWork) {
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_MANAGED})
        for (const bool queued : {false, true}) {
            const Held src(Numbers(6), kind);
            Numbers packed(4);
            fill_slowly(src.data<int64_t>(), 6, 7, 10, queued ? stream_ : nullptr);
            pack(src.data(), 1, ragged(), packed, queued ? sheaf_queue{queue_} : nullptr);
            EXPECT_EQ(packed, ragged_from(7));
        }
}

// Tables that were freed too soon would be overwritten by those of the next type.
TEST_F(GpuStreams, NothingWaitsForABusyStreamAndFreedTablesLastUntilUsed) {
    const Held src = device(iota(6)), packed = device(Numbers(8)), other = device(Numbers(4));
    const Queue beside = Queue::create(0);
    const auto enqueue = [&] {
        check(sheaf_pack(src.data(), 1, ragged(), 0, 32, packed.data(), queue_));
        Plan::create({make_move(src.data(), 1, ragged(), packed.data() + 32, 32, SHEAF_PACKED),
                      make_move(src.data(), 1, SHEAF_INT64, other.data(), 1, SHEAF_INT64)},
                     queue_)
            .run(queue_);
        for (int round = 0; round < 5; ++round)
            check(sheaf_pack(src.data(), 1, Type::indexed({1, 2}, {0, 4}, SHEAF_INT64), 0, 24,
                             other.data() + 8, beside));
    };
    enqueue(); // loads the kernels, which may wait
    fill_slowly(src.data<int64_t>(), 6, 50, 400, stream_);
    enqueue();
    EXPECT_FALSE(queue_.done());
    queue_.wait();
    beside.wait();
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{55, 50, 51, 53, 55, 50, 51, 53}));
}

TEST_F(GpuStreams, TheDefaultStreamsCanBeBorrowed) {
    for (cudaStream_t stream : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
        const Queue queue = Queue::from_cuda_stream(stream);
        const Held src = device(Numbers(6)), packed = device(Numbers(4));
        fill_slowly(src.data<int64_t>(), 6, 3, 5, stream);
        check(sheaf_pack(src.data(), 1, ragged(), 0, 32, packed.data(), queue));
        queue.wait();
        EXPECT_EQ(packed.read<int64_t>(), ragged_from(3));
    }
}

TEST_F(GpuStreams, AKernelMayWriteTheIndicesAndTheirCount) {
    const Held src = device({10, 11, 12, 13, 14, 15}), packed = device(Numbers(4)),
               list = device(Numbers(5, -1));
    const sheaf_indices indices = make_indices(list.data<int64_t>() + 1, 6, list.data<int64_t>());
    sheaf_move move = make_move(src.data(), 4, SHEAF_INT64, packed.data(), 4, SHEAF_INT64);
    move.src_indices = &indices;
    fill_slowly(list.data<int64_t>(), 5, 3, 10, stream_); // a count of 3, then 4, 5, 6, 7
    run(move, queue_);
    EXPECT_TRUE(refused(sheaf_queue_wait(queue_), SHEAF_ERR_ARGUMENT, "held 6"));
    EXPECT_EQ(packed.read<int64_t>(), (Numbers{14, 15, 0, 0}));
}

} // namespace
} // namespace sheaf::test
