// What a pattern's calls promise, on the host and on a GPU alike.
#include "mpi/forests.hpp"
#include "support/reference.hpp"

#include <list>
#include <thread>

namespace sheaf::test {
namespace {

// Each of its communicators takes about a second.
bool over_real_nccl() {
    return world().transport == "nccl" && !rig().mocked;
}

struct CheckedCall {
    sheaf_direction direction;
    std::list<CheckedArray> arrays{};
    std::vector<sheaf_array> given{};
    Pending pending{};

    CheckedCall(const WholeForest &forest, std::span<const ArrayRecipe> recipes, Random &random,
                bool any_memory)
        : direction(random.one_in(2) ? SHEAF_REDUCE : SHEAF_BROADCAST) {
        for (const ArrayRecipe &recipe : recipes)
            given.push_back(
                arrays.emplace_back(forest, recipe, direction, random, any_memory).get());
    }

    void start(const Pattern &pattern, sheaf_queue queue) {
        const sheaf_array &one = given[0];
        if (given.size() > 1 || one.transform != nullptr || one.leaf_type != nullptr)
            pending = pattern.start(direction, given, queue);
        else if (direction == SHEAF_REDUCE)
            pending = pattern.reduce(one.type, one.leaves, one.roots, one.op, queue);
        else
            pending = pattern.broadcast(one.type, one.roots, one.leaves, one.op, queue);
    }

    void expect_right() const {
        for (const CheckedArray &array : arrays)
            EXPECT_TRUE(array.right())
                << (direction == SHEAF_REDUCE ? "reduce of " : "broadcast of ") << arrays.size();
    }
};

// Successive calls share some recipes, so plans serve arrays that they have never seen.
struct RandomCalls {
    Random random;
    WholeForest forest = random_forest(random);
    std::vector<ArrayRecipe> recipes{ArrayRecipe::draw(random), ArrayRecipe::draw(random),
                                     ArrayRecipe::draw(random)};
    std::array<size_t, 2> counts{1, static_cast<size_t>(random.between(1, 3))};

    explicit RandomCalls(int seed) : random(static_cast<uint64_t>(seed)) {}

    CheckedCall &add_to(std::list<CheckedCall> &calls, bool any_memory) {
        return calls.emplace_back(forest,
                                  std::span(recipes).last(counts.at(random.one_in(2) ? 1 : 0)),
                                  random, any_memory);
    }
};

TEST(Pattern, RandomForestsEqualASerialWalk) {
    const std::array queues{world().queue(), world().queue()};
    for (int seed = 0; seed < (over_real_nccl() ? 1 : rounds(share_of(30))); ++seed) {
        SCOPED_TRACE(seed);
        RandomCalls drawn(seed + 1000 * world().size);
        Random &random = drawn.random, own(static_cast<uint64_t>(64 * seed + world().rank));
        const Pattern pattern =
            pattern_of(drawn.forest, random, own.one_in(3) ? nullptr : sheaf_queue{queues[0]});
        if (random.one_in(4))
            pattern.reserve(random.between(0, 40), static_cast<int>(random.between(0, 3)), 0,
                            queues[0]);
        const bool any_memory = random.one_in(2);
        for (int batch = 0; batch < 2; ++batch) {
            std::list<CheckedCall> calls;
            std::vector<CheckedCall *> open;
            for (int64_t count = random.between(1, 5); count > 0; --count) {
                CheckedCall &call = *open.emplace_back(&drawn.add_to(calls, any_memory));
                const auto queue = own.pick<sheaf_queue>({nullptr, queues[0], queues[1]});
                call.start(pattern, queue);
                if (own.one_in(3))
                    call.arrays.front().spoil_sources(queue);
            }
            while (!open.empty()) {
                CheckedCall *const next = own.pick(open);
                EXPECT_TRUE(next->arrays.front().untouched());
                if (own.one_in(2))
                    next->pending.finish();
                if (next->pending.test())
                    std::erase(open, next);
                std::this_thread::yield();
            }
            std::ranges::for_each(calls, &CheckedCall::expect_right);
        }
    }
}

// Leaf i mirrors root count - 1 - i of the next rank, and lies after the roots in the same array.
struct MirroredRing {
    explicit MirroredRing(int64_t length, sheaf_queue queue = nullptr) : count(length) {
        Numbers roots = iota(count), leaves = iota(2 * count);
        std::ranges::reverse(roots);
        pattern = Pattern::create(MPI_COMM_WORLD,
                                  make_graph(count, std::vector(roots.size(), world().ahead()),
                                             roots, std::span(leaves).last(roots.size())),
                                  queue);
    }

    [[nodiscard]] Numbers start(int64_t step) const {
        return stamped(2 * count, world().rank, step);
    }
    [[nodiscard]] Numbers after_broadcast(int64_t step) const {
        Numbers wanted = start(step);
        std::ranges::copy(stamped(count, world().ahead(), step), wanted.rbegin());
        return wanted;
    }

    int64_t count;
    Pattern pattern;
};

TEST(Pattern, RootsAndLeavesMayShareAnArray) {
    const MirroredRing ring(5);
    const Array<int64_t> both(ring.start(0));
    const sheaf_envelope envelope =
        ring.pattern.broadcast(SHEAF_INT64, both.data(), both.data()).finish();
    EXPECT_EQ(both.read(), ring.after_broadcast(0));
    EXPECT_EQ(envelope.bytes, 40);
    EXPECT_EQ(envelope.peer, MPI_PROC_NULL);
    ring.pattern.reduce(SHEAF_INT64, both.data(), both.data(), SHEAF_BXOR).finish();
    Numbers wanted = ring.after_broadcast(0);
    std::fill_n(wanted.begin(), 5, 0);
    EXPECT_EQ(both.read(), wanted);
    const sheaf_pattern_info info = ring.pattern.info();
    EXPECT_EQ(info.peers, std::min(world().size - 1, 2));
    EXPECT_GE(info.device_bytes + info.host_bytes, 40);
}

// They outnumber the displacements that fit among a kernel's parameters, and the plans that are
// kept.
TEST(Pattern, ManyArraysAndManyTypes) {
    const Queue queue = world().queue();
    const MirroredRing ring(3, queue);
    constexpr int64_t count = 40, each = 6;
    for (int64_t step = 0; step < 3; ++step) {
        Numbers all, wanted;
        for (int64_t index = 0; index < count; ++index) {
            std::ranges::copy(ring.start(step + index), std::back_inserter(all));
            std::ranges::copy(ring.after_broadcast(step + index), std::back_inserter(wanted));
        }
        const Array<int64_t> memory(all);
        std::vector<sheaf_array> arrays;
        for (int64_t index = 0; index < count; ++index) {
            const int64_t *const array = memory.data() + (index + 7 * step) % count * each;
            arrays.push_back(make_array(array, array, SHEAF_INT64));
        }
        if (step < 2)
            ring.pattern.start(SHEAF_BROADCAST, arrays, queue).finish();
        for (size_t index = 0; step == 2 && index < (world().size > 2 ? 1 : 4) * arrays.size();
             ++index)
            ring.pattern
                .broadcast(Type::contiguous(8, SHEAF_BYTE), arrays[index % count].roots,
                           arrays[index % count].leaves, SHEAF_REPLACE, queue)
                .finish();
        EXPECT_EQ(memory.read(), wanted);
    }
}

// The pipeline to each peer is cut anew for each length, and copies several pieces.
TEST(Pattern, LongAndShortEntriesTakeTurns) {
    const Queue queue = world().queue();
    const MirroredRing ring(world().size > 3 ? 3000 : 600000, queue);
    const Array<int64_t> both(ring.start(0));
    const Type low_half = Type::resized(SHEAF_INT32, 0, 8);
    for (int64_t step = 0; step < 3; ++step) {
        both.write(ring.start(step));
        ring.pattern
            .broadcast(step == 1 ? sheaf_type{low_half} : SHEAF_INT64, both.data(), both.data(),
                       SHEAF_REPLACE, queue)
            .finish();
        Numbers wanted = ring.after_broadcast(step);
        const int64_t stamp = stamped(1, world().rank, step)[0];
        for (int64_t &number : wanted)
            number = step == 1 ? (number & 0xFFFFFFFF) | stamp : number;
        EXPECT_TRUE(both.read() == wanted) << step;
    }
}

TEST(Pattern, AfterAReserveNoStartWaits) {
    const Queue queue = world().queue();
    const MirroredRing ring(4, queue);
    ring.pattern.reserve(16, 3);
    const std::array arrays{Array(ring.start(0)), Array(ring.start(1)), Array(ring.start(2))};
    if (world().rank != 0)
        barrier();
    std::vector<Pending> calls;
    for (const Array<int64_t> &array : arrays)
        calls.push_back(
            ring.pattern.broadcast(SHEAF_INT64, array.data(), array.data(), SHEAF_REPLACE, queue));
    if (world().rank == 0)
        barrier();
    for (size_t index = arrays.size(); index-- > 0;) {
        calls[index].finish();
        EXPECT_EQ(arrays[index].read(), ring.after_broadcast(static_cast<int64_t>(index)));
    }
}

TEST(Pattern, ABadGraphOfOneRankIsRefusedOnAll) {
    const auto create = [](const std::function<void(RankGraph &, sheaf_graph &)> &spoil) {
        RankGraph mine{3, {world().ahead(), 0, 0}, {2, 1, 1}, {int64_t{1} << 50, 0, 7}};
        sheaf_graph graph = mine.graph();
        if (world().ahead() == 0)
            spoil(mine, graph);
        sheaf_pattern pattern = nullptr;
        const sheaf_status status =
            sheaf_pattern_create_f(FORTRAN_HANDLE(Comm, MPI_COMM_WORLD), &graph, nullptr, &pattern);
        EXPECT_EQ(pattern == nullptr, status != SHEAF_SUCCESS);
        return status == SHEAF_SUCCESS ? sheaf_pattern_free(&pattern) : status;
    };
    const std::string last = "on rank " + std::to_string(world().size - 1) + ", ";
    const auto expect_refusal = [&](const std::string &words, const auto &spoil) {
        EXPECT_TRUE(refused(create(spoil), SHEAF_ERR_ARGUMENT, last + words));
    };
    EXPECT_EQ(create([](auto &, auto &) {}), SHEAF_SUCCESS);
    expect_refusal("owners[1] is " + std::to_string(world().size),
                   [](auto &mine, auto &) { mine.owners[1] = world().size; });
    expect_refusal("owners[2] is -1", [](auto &mine, auto &) { mine.owners[2] = -1; });
    expect_refusal("roots[2] is 3, but its owner, rank 0, has 3 roots",
                   [](auto &mine, auto &) { mine.roots[2] = 3; });
    expect_refusal("roots[1] is 4294967297",
                   [](auto &mine, auto &) { mine.roots[1] += int64_t{1} << 32; });
    expect_refusal("roots[0] is -2", [](auto &mine, auto &) { mine.roots[0] = -2; });
    expect_refusal("leaves[1] is -1", [](auto &mine, auto &) { mine.leaves[1] = -1; });
    expect_refusal("leaves[0] and leaves[2] are both 7",
                   [](auto &mine, auto &) { mine.leaves[0] = 7; });
    expect_refusal("leaves[0] and leaves[1] are both",
                   [](auto &mine, auto &) { mine.leaves[1] = mine.leaves[0]; });
    expect_refusal("graph->owners is null", [](auto &, auto &graph) { graph.owners = nullptr; });
    expect_refusal("graph->root_count is -1", [](auto &, auto &graph) { graph.root_count = -1; });
    expect_refusal("graph->struct_size is 0", [](auto &, auto &graph) { graph.struct_size = 0; });
}

TEST(Pattern, AnIdWithoutExactlyOneOwnerIsRefusedOnAll) {
    const auto create = [](int64_t also_owned, int64_t also_needed) {
        const bool last = world().ahead() == 0;
        const Numbers owned{world().rank, last ? also_owned : 100 + world().rank},
            needed{world().ahead(), last ? also_needed : 0};
        const sheaf_ids ids = make_ids(owned, needed);
        sheaf_pattern pattern = nullptr;
        const sheaf_status status = sheaf_pattern_create_from_ids_f(
            FORTRAN_HANDLE(Comm, MPI_COMM_WORLD), &ids, nullptr, &pattern);
        return status == SHEAF_SUCCESS ? sheaf_pattern_free(&pattern) : status;
    };
    const std::string last = std::to_string(world().size - 1);
    EXPECT_EQ(create(INT64_MIN, INT64_MIN), SHEAF_SUCCESS);
    EXPECT_TRUE(refused(create(0, 0), SHEAF_ERR_ARGUMENT,
                        "id 0 is owned twice: as root 0 of rank 0, and as root 1 of rank " + last));
    EXPECT_TRUE(refused(create(50, 51), SHEAF_ERR_ARGUMENT,
                        "on rank " + last + ", leaf_ids[1] is 51, which no rank owns"));
}

TEST(Pattern, ABadCallSendsNothingAndMayBeRepeated) {
    MirroredRing ring(2);
    const Array<int64_t> both(ring.start(0));
    sheaf_request request = nullptr;
    const auto start = [&](const std::function<void(sheaf_array &)> &spoil) {
        const Type empty = Type::contiguous(0, SHEAF_INT8);
        std::array arrays{make_array(both.data(), both.data(), empty),
                          make_array(both.data(), both.data(), SHEAF_DOUBLE)};
        spoil(arrays[1]);
        return sheaf_pattern_start(ring.pattern, SHEAF_BROADCAST, 2, arrays.data(), nullptr,
                                   &request);
    };
    const auto refuse_on_rank_0 = [&] {
        if (world().rank != 0)
            return;
        const std::array factors{1., 2.};
        const sheaf_transform uneven = make_transform(nullptr, 2, factors.data());
        EXPECT_TRUE(refused(start([](auto &array) { array.op = SHEAF_BXOR; }), SHEAF_ERR_ARGUMENT,
                            "arrays[1]: op is SHEAF_BXOR"));
        EXPECT_TRUE(refused(start([](auto &array) { array.leaves = nullptr; }), SHEAF_ERR_ARGUMENT,
                            "arrays[1]: leaves is null"));
        EXPECT_TRUE(refused(start([](auto &array) { array.leaf_type = SHEAF_FLOAT; }),
                            SHEAF_ERR_ARGUMENT, "type has 8 bytes, and leaf_type has 4"));
        EXPECT_TRUE(refused(start([&](auto &array) { array.transform = &uneven; }),
                            SHEAF_ERR_ARGUMENT, "must divide the 1 reals"));
        EXPECT_TRUE(
            refused(start([](auto &array) { array.flags = 2; }), SHEAF_ERR_ARGUMENT, "flags is 2"));
        EXPECT_TRUE(refused(sheaf_pattern_reduce(ring.pattern, SHEAF_PACKED, both.data(),
                                                 both.data(), SHEAF_SUM, nullptr, &request),
                            SHEAF_ERR_ARGUMENT, "SHEAF_PACKED"));
    };
    refuse_on_rank_0(); // in a call that would make buffers
    if (world().size > 1) {
        EXPECT_TRUE(refused(
            start([](auto &array) { array.type = world().rank == 0 ? SHEAF_FLOAT : SHEAF_DOUBLE; }),
            SHEAF_ERR_ARGUMENT, "4 bytes on one rank, and 8 on another"));
    }
    EXPECT_TRUE(
        refused(sheaf_pattern_reserve(ring.pattern, 8, world().rank == 0 ? 65 : 1, 0, nullptr),
                SHEAF_ERR_ARGUMENT, "calls is 65"));
    EXPECT_TRUE(refused(sheaf_pattern_reserve(ring.pattern, INT64_MAX, 0, 0, nullptr),
                        SHEAF_ERR_OVERFLOW, "a peer's data"));
    ring.pattern.reserve(8, 0, 0, world().queue());
    refuse_on_rank_0();
    EXPECT_EQ(request, nullptr);
    EXPECT_EQ(both.read(), ring.start(0));
    EXPECT_EQ(start([](auto &) {}), SHEAF_SUCCESS);
    if (world().rank != 0)
        check(sheaf_request_finish(&request, nullptr));
    sheaf_pattern handle = ring.pattern;
    EXPECT_TRUE(refused(sheaf_pattern_free(&handle), SHEAF_ERR_ARGUMENT,
                        "on rank 0, pattern has a call that is not finished"));
    check(sheaf_request_finish(&request, nullptr));
    EXPECT_EQ(both.read(), ring.after_broadcast(0));
}

// The order of the sum shows in its bits.
TEST(ManyLeaves, OfOneRootAreAppliedInOrder) {
    const auto count = static_cast<size_t>((1 << 20) / world().size);
    const Pattern pattern =
        Pattern::create(MPI_COMM_WORLD, make_graph(world().rank == 0 ? 2 : 0, std::vector(count, 0),
                                                   Numbers(count, 1)));
    const auto values_of = [&](int rank) {
        return uneven_reals(static_cast<int64_t>(count), static_cast<uint64_t>(rank));
    };
    const Array<double> leaves(values_of(world().rank)), roots({7, 0});
    double sum = 0;
    for (int rank = 0; rank < world().size; ++rank)
        for (const double value : values_of(rank))
            sum += value;
    double *const mine = world().rank == 0 ? roots.data() : nullptr;
    pattern.reduce(SHEAF_DOUBLE, leaves.data(), mine, SHEAF_REPLACE).finish();
    EXPECT_EQ(roots.read(),
              (std::vector{7., mine != nullptr ? values_of(world().size - 1).back() : 0}));
    roots.write({7, 0});
    pattern.reduce(SHEAF_DOUBLE, leaves.data(), mine, SHEAF_SUM).finish();
    pattern.broadcast(SHEAF_DOUBLE, mine, leaves.data()).finish();
    EXPECT_TRUE(leaves.read() == std::vector(count, sum));
}

// So many in no order are sorted by their roots, which must keep the order of each root's leaves.
TEST(ManyLeaves, InNoOrderEqualASerialWalk) {
    Random random(1);
    WholeForest forest(static_cast<size_t>(world().size));
    for (int32_t rank = 0; RankGraph &graph : forest) {
        constexpr int64_t count = 5000;
        graph = {3000, std::vector(count, ++rank % world().size), random.numbers(count, 0, 2999),
                 iota(count)};
        std::ranges::reverse(graph.leaves);
    }
    const Pattern pattern = pattern_of(forest, random, nullptr);
    const Model type = model::basic(SHEAF_FLOAT);
    const std::array recipes{ArrayRecipe{type, type, SHEAF_SUM}, ArrayRecipe{type, type}};
    for (int round = 0; round < 6; ++round) {
        CheckedCall call(forest, recipes, random, false);
        call.start(pattern, nullptr);
        call.pending.finish();
        call.expect_right();
    }
}

// On a GPU, the moves of these arrays are too large or too odd for the launch that arrays share.
TEST(ManyLeaves, OfSeveralArraysMayNeedLaunchesOfTheirOwn) {
    constexpr int64_t count = 70000;
    Random random(2);
    const Model three_bytes = model::resized(model::contiguous(3, model::basic(SHEAF_BYTE)), 0, 4),
                complex = model::basic(SHEAF_COMPLEX_DOUBLE), pair = model::basic(SHEAF_SHORT_INT);
    const auto check_calls = [&](const Numbers &roots, const ArrayRecipe &recipe) {
        WholeForest forest;
        for (int rank = 0; rank < world().size; ++rank)
            forest.push_back({std::ssize(roots),
                              std::vector(roots.size(), (rank + 1) % world().size),
                              roots,
                              {}});
        const Pattern pattern =
            Pattern::create(MPI_COMM_WORLD, forest[static_cast<size_t>(world().rank)].graph());
        pattern.reserve(0, 1);
        const std::array recipes{recipe, recipe};
        for (int round = 0; round < 4; ++round) {
            CheckedCall call(forest, recipes, random, false);
            call.start(pattern, nullptr);
            call.pending.finish();
            call.expect_right();
        }
    };
    check_calls(random.numbers(50, 0, 5), {pair, pair, SHEAF_MAXLOC});
    if (!world().on_gpu || rig().mocked)
        return;
    check_calls(iota(count), {complex, complex, SHEAF_SUM});
    check_calls(iota(3 * count), {three_bytes, three_bytes});
}

TEST(Enqueued, CallsOfRandomPatternsEqualASerialWalk) {
    const std::array queues{world().queue(), world().queue()};
    for (int seed = 0; seed < (over_real_nccl() ? 1 : rounds(share_of(16))); ++seed) {
        SCOPED_TRACE(seed);
        RandomCalls drawn(seed + 100 + 1000 * world().size);
        Random own(static_cast<uint64_t>(64 * seed + world().rank));
        const Pattern pattern = pattern_of(drawn.forest, drawn.random, queues[0]);
        std::list<CheckedCall> calls;
        const bool any_memory = drawn.random.one_in(3);
        for (int count = 0; count < 6; ++count)
            drawn.add_to(calls, any_memory);
        calls.front().start(pattern, queues[1]);
        for (const CheckedCall &call : calls | std::views::drop(1)) {
            pattern.enqueue_start(call.direction, call.given, queues.at(own.one_in(4) ? 1 : 0));
            EXPECT_TRUE(
                refused(sheaf_pattern_enqueue_start(pattern, SHEAF_REDUCE, 0, nullptr, queues[0]),
                        SHEAF_ERR_ARGUMENT, "not finished"));
            pattern.enqueue_finish(queues.at(own.one_in(4) ? 1 : 0));
        }
        calls.front().pending.finish();
        std::ranges::for_each(calls, &CheckedCall::expect_right);
    }
}

// The graph has steps of two lengths, in both directions. Odd ranks call in place of every other
// replay.
TEST(Replays, OfAPatternCarryNewDataEachTime) {
    const Queue queue = world().queue();
    const MirroredRing ring(world().size > 2 ? 1000 : 600000, queue);
    const Array<int64_t> both(ring.start(0));
    const Type low_half = Type::resized(SHEAF_INT32, 0, 8);
    const auto step = [&] {
        ring.pattern.enqueue(SHEAF_BROADCAST, {make_array(both.data(), both.data(), SHEAF_INT64)},
                             queue);
        ring.pattern.enqueue(SHEAF_REDUCE,
                             {make_array(both.data(), both.data(), low_half, SHEAF_SUM)}, queue);
    };
    sheaf_request request = nullptr;
    const sheaf_array array = make_array(both.data(), both.data(), SHEAF_INT64);
    capture(queue, [&] {
        EXPECT_TRUE(
            refused(sheaf_pattern_enqueue_start(ring.pattern, SHEAF_BROADCAST, 1, &array, queue),
                    SHEAF_ERR_UNSUPPORTED, "sheaf_pattern_reserve"));
        EXPECT_TRUE(
            refused(sheaf_pattern_start(ring.pattern, SHEAF_BROADCAST, 1, &array, queue, &request),
                    SHEAF_ERR_UNSUPPORTED, "sheaf_pattern_enqueue_start"));
    });
    ring.pattern.reserve(8, 0, SHEAF_EXCHANGE_ENQUEUED);
    const auto replay = capture(queue, step);
    ring.pattern.reserve(24, 0, SHEAF_EXCHANGE_ENQUEUED); // which leaves the graph valid
    for (int64_t round = 0; round < 4; ++round) {
        both.write(ring.start(round));
        (round & world().rank & 1) != 0 ? step() : replay();
        Numbers wanted = ring.after_broadcast(round);
        for (int64_t root = 0; root < ring.count; ++root)
            wanted[static_cast<size_t>(root)] += root;
        EXPECT_TRUE(both.read() == wanted) << round;
    }
}

TEST(Streams, APatternsCallsReturnBeforeThePeersStart) {
    const Queue queue = world().queue();
    const MirroredRing ring(100, queue);
    ring.pattern.reserve(8, 0, SHEAF_EXCHANGE_ENQUEUED);
    const Array<int64_t> both(ring.start(0));
    if (world().rank != 0)
        barrier();
    ring.pattern.enqueue(SHEAF_BROADCAST, {make_array(both.data(), both.data(), SHEAF_INT64)},
                         queue);
    if (world().rank == 0)
        barrier();
    EXPECT_EQ(both.read(), ring.after_broadcast(0));
}

// Staged, on a GPU, with MPI_THREAD_FUNNELED.
TEST(NoThreads, APatternRefusesToReserveForStreams) {
    const Queue queue = world().queue();
    const MirroredRing ring(3, queue);
    EXPECT_TRUE(refused(sheaf_pattern_reserve(ring.pattern, 8, 0, SHEAF_EXCHANGE_ENQUEUED, queue),
                        SHEAF_ERR_UNSUPPORTED, "MPI_THREAD_MULTIPLE"));
    const Array<int64_t> both(ring.start(0));
    ring.pattern.broadcast(SHEAF_INT64, both.data(), both.data(), SHEAF_REPLACE, queue).finish();
    EXPECT_EQ(both.read(), ring.after_broadcast(0));
}

// With SHEAF_PROGRESS_THREAD=yes. Rank 0 finishes before a barrier, and the others after it.
TEST(ThreadSetting, ServesAPattern) {
    const Queue queue = world().queue();
    const MirroredRing ring(100000, queue);
    const Array<int64_t> both(ring.start(0));
    for (int64_t step = 0; step < 3; ++step) {
        both.write(ring.start(step));
        Pending call =
            ring.pattern.broadcast(SHEAF_INT64, both.data(), both.data(), SHEAF_REPLACE, queue);
        if (world().rank != 0)
            sit_in_mpi();
        call.finish();
        if (world().rank == 0)
            sit_in_mpi();
        EXPECT_TRUE(both.read() == ring.after_broadcast(step));
    }
}

// On two ranks, with SHEAF_TIMEOUT=1.5. Rank 1 never calls. One request outlives the pattern.
TEST(Timeout, EndsACallOfAPattern) {
    const Queue queue = world().queue();
    barrier();
    MirroredRing ring(100, queue);
    ring.pattern.reserve(8, world().transport == "nccl" ? 1 : 2);
    const Array<int64_t> both(ring.start(0));
    std::array<sheaf_request, 2> requests{};
    const auto start = [&](sheaf_request &request) {
        return sheaf_pattern_broadcast(ring.pattern, SHEAF_INT64, both.data(), both.data(),
                                       SHEAF_REPLACE, queue, &request);
    };
    if (world().rank == 0) {
        check(start(requests[0]));
        if (world().transport != "nccl")
            check(start(requests[1]));
        EXPECT_TRUE(
            refused(sheaf_request_finish(requests.data(), nullptr), SHEAF_ERR_TIMEOUT, "peer 1"));
        EXPECT_NE(start(requests[0]), SHEAF_SUCCESS);
    }
    barrier();
    ring.pattern = Pattern();
    if (requests[1] != nullptr) {
        EXPECT_TRUE(refused(sheaf_request_finish(&requests[1], nullptr), SHEAF_ERR_ARGUMENT,
                            "failed earlier"));
    }
    queue.wait();
    EXPECT_EQ(both.read(), ring.start(0));
}

} // namespace
} // namespace sheaf::test
