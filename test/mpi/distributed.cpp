// Those matrices, and the tests of their redistribution.
#include "mpi/distributed.hpp"

#include "mpi/grid/cyclic_axis.hpp"
#include "support/settings.hpp"

namespace sheaf::test {

Ranks Ranks::random(Random &random) {
    const int size = random.one_in(6) ? int(random.between(1, world().size)) : world().size;
    std::vector<int> divisors;
    for (int rows = 1; rows <= size; ++rows)
        if (size % rows == 0)
            divisors.push_back(rows);
    const int rows = random.pick(divisors);
    return {rows, size / rows, random.pick<char>({'R', 'r', 'C', 'c'})};
}

std::array<int, 2> Ranks::position() const {
    const int rank = world().rank;
    if (rank >= rows * columns)
        return {-1, -1};
    if (order == 'R' || order == 'r')
        return {rank / columns, rank % columns};
    return {rank % rows, rank / rows};
}

Placement::Placement(const Ranks &ranks, std::array<int, 2> wanted, std::array<int, 2> blocks,
                     std::array<int, 2> sources, std::array<int, 2> before, int after)
    : desc{1, -1}, firsts{before[0] + 1, before[1] + 1}, sizes(wanted) {
    for (size_t side = 0; const int processes : {ranks.rows, ranks.columns}) {
        desc[2 + side] = before[side] + wanted[side] + after;
        desc[4 + side] = blocks[side];
        desc[6 + side] = sources[side];
        for (int index = 0; index < desc[2 + side]; ++index)
            if ((index / blocks[side] + sources[side]) % processes == ranks.position()[side])
                own[side].push_back(index);
        ++side;
    }
    desc[8] = std::max(1, int(own[0].size()) + after * (world().rank % 3));
}

Placement Placement::random(Random &random, const Ranks &ranks, std::array<int, 2> wanted,
                            int block) {
    const auto up_to = [&](int most) { return block > 0 ? 0 : int(random.between(0, most)); };
    const auto any_block = [&] {
        return block > 0 ? block
                         : random.pick<int>({1, 2, 3, 5, 8, 16, 33, 64, 1000, INT32_MAX / 9});
    };
    return {ranks,
            wanted,
            {any_block(), any_block()},
            {up_to(ranks.rows - 1), up_to(ranks.columns - 1)},
            {up_to(20), up_to(20)},
            int(random.between(0, 3))};
}

sheaf_memory random_memory(Random &random, bool mixed) {
    const int64_t draw = random.between(0, 1 << 30) >> (2 * world().rank) & 3;
    return !world().on_gpu || !mixed || draw > 1 ? world().memory() : sheaf_memory(draw);
}

int64_t workspace_cap() {
    return settings().grid_workspace;
}

namespace {

template <class T>
void redistribute_randomly(Random &random, const std::array<Ranks, 2> &ranks,
                           const std::array<sheaf_grid, 2> &grids, sheaf_queue queue) {
    const char trans = random.pick<char>({'N', 'T', 'C', 'R', 'n', 't', 'c', 'r'});
    const bool transposed = std::strchr("TtCc", trans) != nullptr;
    const int most = random.pick<int>({3, 40, 200}), block = random.pick<int>({0, 0, 0, 8});
    const int m = int(random.between(0, most)), n = int(random.between(0, most));
    const auto from =
        Placement::random(random, ranks[0], {transposed ? n : m, transposed ? m : n}, block);
    const auto to = Placement::random(random, ranks[1], {m, n}, block);
    // Every element differs, and one imaginary part is 0, whose sign must turn too.
    const auto source = [](int i, int j) {
        if constexpr (std::is_arithmetic_v<T>)
            return T(i * 256 + j);
        else
            return T(float(i), float(j));
    };
    const bool mixed = random.one_in(3);
    const Array<T> a(from.local(T(-1), source), random_memory(random, mixed));
    const Array<T> b(to.local(T(-2), [](int, int) { return T(-3); }), random_memory(random, mixed));
    redistribute(trans, m, n, grids[0], a.data(), from.firsts[0], from.firsts[1], from.desc.data(),
                 grids[1], b.data(), to.firsts[0], to.firsts[1], to.desc.data(), queue);
    const std::vector<T> found = b.read(), wanted = to.local(T(-2), [&](int i, int j) {
        const T value = transposed ? source(j, i) : source(i, j);
        return std::strchr("CcRr", trans) != nullptr ? conjugate(value) : value;
    });
    if constexpr (std::is_same_v<T, std::complex<long double>>) // its padding has any value
        EXPECT_TRUE(found == wanted) << trans << ' ' << m << " x " << n;
    else
        EXPECT_TRUE(
            std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(wanted))))
            << trans << ' ' << m << " x " << n;
}

TEST(Grid, RedistributesRandomMatrices) {
    Random random(7100);
    const Queue queue = world().queue();
    for (int round = 0; round < rounds(12); ++round) {
        const bool one_grid = random.one_in(3);
        std::array ranks{Ranks::random(random), Ranks::random(random)};
        const Grid first = ranks[0].create(), second = ranks[1].create();
        ranks[1] = ranks[one_grid ? 0 : 1];
        for (auto *trial : {redistribute_randomly<int32_t>, redistribute_randomly<double>,
                            redistribute_randomly<std::complex<float>>,
                            redistribute_randomly<std::complex<double>>,
                            redistribute_randomly<std::complex<long double>>})
            trial(random, ranks, {first, one_grid ? first : second},
                  random.one_in(3) ? nullptr : sheaf_queue{queue});
        EXPECT_LE(first.info().workspace_bytes, workspace_cap());
    }
}

TEST(Axis, ListsOverlapsAsTheDefinitionDoes) {
    Random random(7101);
    for (int round = 0; round < 2000; ++round) {
        const int64_t length = random.between(0, 60);
        const auto any_axis = [&] {
            const mpi::CyclicAxis whole{0, random.between(1, 9), 0, int(random.between(1, 5)), 1,
                                        0};
            return whole.part(random.between(0, 99), length);
        };
        const mpi::CyclicAxis axis = any_axis(), other = any_axis();
        std::vector<std::vector<Numbers>> wanted(size_t(axis.processes));
        Numbers counts(size_t(other.processes));
        for (int64_t index = 0; index < length; ++index) {
            auto &list = wanted[size_t((axis.phase + index) / axis.block % axis.processes)];
            const int64_t owner = (other.phase + index) / other.block % other.processes;
            list.push_back({std::ssize(list), owner, counts[size_t(owner)]++});
        }
        EXPECT_EQ(other.largest_count(), std::ranges::max(counts));
        for (int process = 0; process < axis.processes; ++process) {
            std::vector<Numbers> found;
            for_each_overlap(axis, process, other, [&](const mpi::Overlap &overlap) {
                for (int64_t step = 0; step < overlap.length; ++step)
                    found.push_back(
                        {overlap.local + step, overlap.other_process, overlap.other_local + step});
            });
            EXPECT_EQ(found, wanted[size_t(process)]);
        }
    }
}

TEST(Axis, VisitsOnlyOwnBlocksOfAVastMatrix) {
    const mpi::CyclicAxis axis{int64_t{1} << 31, 64, 0, 1 << 20, 1, 5},
        other{axis.length, 48, 7, 999, 1, 0};
    int visits = 0;
    for_each_overlap(axis, axis.own, other, [&](const mpi::Overlap &) { ++visits; });
    EXPECT_GE(visits, 2 * 32);
    EXPECT_LE(visits, 3 * 32);
}

} // namespace
} // namespace sheaf::test
