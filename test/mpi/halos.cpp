// Halos, against a walk over every cell of every rank.
#include "mpi/world.hpp"

#include <list>

namespace sheaf::test {
namespace {

class Grid {
public:
    Grid(std::vector<int> shape, std::vector<int> wraps)
        : dims(std::move(shape)), periodic(std::move(wraps)) {
        barrier();
        MPI_Dims_create(world().size, static_cast<int>(dims.size()), dims.data());
        MPI_Cart_create(MPI_COMM_WORLD, static_cast<int>(dims.size()), dims.data(), periodic.data(),
                        0, &comm);
    }
    Grid(const Grid &) = delete;
    Grid &operator=(const Grid &) = delete;
    ~Grid() { MPI_Comm_free(&comm); }

    [[nodiscard]] std::vector<int> coordinates(int rank) const {
        std::vector<int> at(dims.size());
        MPI_Cart_coords(comm, rank, static_cast<int>(at.size()), at.data());
        return at;
    }

    std::vector<int> dims, periodic;
    MPI_Comm comm = MPI_COMM_NULL;
};

struct Field {
    const Grid &grid;
    Numbers low, high, least; // ranks further along an axis have a larger interior
    sheaf_order order;
    bool corners;

    [[nodiscard]] Numbers sizes(int rank) const {
        Numbers all;
        for (size_t d = 0; const int at : grid.coordinates(rank)) {
            all.push_back(low[d] + least[d] + at + high[d]);
            ++d;
        }
        return all;
    }

    [[nodiscard]] int64_t cells(int rank) const {
        int64_t count = 1;
        for (const int64_t size : sizes(rank))
            count *= size;
        return count;
    }

    // The rank and the cell that a ghost mirrors, if any.
    [[nodiscard]] std::optional<std::pair<int, size_t>> owner(int rank, int64_t cell) const {
        std::vector<int> at = grid.coordinates(rank);
        const Numbers extent = sizes(rank);
        int64_t mirrored = 0, unit = 1, crossed = 0;
        for (size_t step = 0; step < at.size(); ++step) {
            const size_t d = order == SHEAF_ORDER_C ? at.size() - 1 - step : step;
            int64_t inside = cell % extent[d] - low[d];
            cell /= extent[d];
            const int side = inside < 0 ? -1 : inside >= least[d] + at[d] ? 1 : 0;
            inside -= side > 0 ? least[d] + at[d] : 0;
            if (grid.periodic[d] == 0 && (at[d] + side < 0 || at[d] + side >= grid.dims[d]))
                return std::nullopt;
            at[d] = (at[d] + side + grid.dims[d]) % grid.dims[d];
            inside += side < 0 ? least[d] + at[d] : 0;
            crossed += std::abs(side);
            mirrored += unit * (low[d] + inside);
            unit *= low[d] + least[d] + at[d] + high[d];
        }
        if (crossed == 0 || (crossed > 1 && !corners))
            return std::nullopt;
        MPI_Cart_rank(grid.comm, at.data(), &rank);
        return std::pair(rank, static_cast<size_t>(mirrored));
    }

    [[nodiscard]] Numbers filled(int rank, int64_t stamp) const {
        return stamped(cells(rank), 0, 8 * stamp + rank);
    }

    [[nodiscard]] Numbers after(bool reverse, int64_t stamp) const {
        Numbers wanted = filled(world().rank, stamp);
        for (int rank = 0; rank < world().size; ++rank)
            for (int64_t cell = 0; (reverse || rank == world().rank) && cell < cells(rank);
                 ++cell) {
                const auto found = owner(rank, cell);
                if (found && !reverse)
                    wanted[static_cast<size_t>(cell)] = stamped(1, 0, 8 * stamp + found->first)[0] +
                                                        static_cast<int64_t>(found->second);
                else if (found && found->first == world().rank)
                    wanted[found->second] += stamped(1, 0, 8 * stamp + rank)[0] + cell;
            }
        return wanted;
    }
};

void check_random_halo(Random &random, sheaf_queue queue) {
    const int64_t axes = random.between(1, 4);
    const Numbers wraps = random.numbers(axes, 0, 1);
    const Grid grid(std::vector<int>(wraps.size()), {wraps.begin(), wraps.end()});
    const sheaf_order order = random.one_in(2) ? SHEAF_ORDER_C : SHEAF_ORDER_FORTRAN;
    const bool corners = random.one_in(2), reverse = random.one_in(2);
    std::list<Field> fields;
    std::list<Numbers> sizes;
    std::list<Array<int64_t>> arrays;
    std::vector<sheaf_field> described;
    std::vector<void *> spares;
    for (int64_t count = random.between(1, 3); count > 0; --count) {
        const Numbers low = random.numbers(axes, 0, 2);
        const bool even = random.one_in(2);
        const Field &field =
            fields.emplace_back(Field{grid, low, even ? low : random.numbers(axes, 0, 2),
                                      random.numbers(axes, 2, 3), order, corners});
        const auto stamp = std::ssize(described);
        described.push_back(
            make_field(arrays.emplace_back(field.filled(world().rank, stamp)).data(), SHEAF_INT64,
                       sizes.emplace_back(field.sizes(world().rank)).data(), field.low.data()));
        described.back().ghosts_high = even ? nullptr : field.high.data();
        spares.push_back(arrays.emplace_back(field.filled(world().rank, stamp + 10)).data());
    }
    const Exchange halo = Exchange::halo(
        grid.comm, described, order,
        (corners ? SHEAF_HALO_CORNERS : 0) | (reverse ? SHEAF_HALO_REVERSE : 0), queue,
        make_exchange_options(random.one_in(2) ? SHEAF_EXCHANGE_DIRECT_COPY : 0));
    halo.run(queue);
    halo.rebind(std::vector<const void *>(spares.begin(), spares.end()), spares);
    halo.info().can_enqueue != 0 ? halo.enqueue(queue) : halo.run(queue);
    auto array = arrays.begin();
    for (int64_t stamp = 0; const Field &field : fields) {
        EXPECT_TRUE(array++->read() == field.after(reverse, stamp));
        EXPECT_TRUE(array++->read() == field.after(reverse, stamp++ + 10));
    }
}

TEST(Halo, RandomGridsForwardAndInReverse) {
    const Queue queue = world().queue();
    for (int seed = 0; seed < rounds(50); ++seed) {
        SCOPED_TRACE(seed);
        Random random(static_cast<uint64_t>(seed));
        check_random_halo(random, queue);
    }
}

TEST(Halo, TheLowGhostGetsThePeersHighFace) {
    const Grid ring({0}, {1});
    const int64_t size = 4, ghosts = 1, mine = 10 * world().rank;
    const Array<int64_t> cells({-1, mine + 1, mine + 2, -1});
    const sheaf_field field = make_field(cells.data(), SHEAF_INT64, &size, &ghosts);
    sheaf_exchange halo = nullptr;
    check(sheaf_halo_create_f(FORTRAN_HANDLE(Comm, ring.comm), 1, &field, SHEAF_ORDER_FORTRAN,
                              SHEAF_HALO_FACES, nullptr, &halo));
    Exchange(halo).run();
    EXPECT_EQ(cells.read(),
              (Numbers{10 * world().ahead(-1) + 2, mine + 1, mine + 2, 10 * world().ahead() + 1}));
}

TEST(Halo, RefusesOnEveryRank) {
    const Grid ring({0}, {1});
    const Array<int64_t> cells(iota(8));
    const auto create = [&](MPI_Comm comm, int64_t size, int64_t ghosts, int flags,
                            sheaf_type type = SHEAF_INT64) {
        const bool spoiled = world().rank == 0;
        size = spoiled ? size : 8;
        ghosts = spoiled ? ghosts : 1;
        const sheaf_field field = make_field(cells.data(), type, &size, &ghosts);
        sheaf_exchange halo = nullptr;
        return sheaf_halo_create(comm, 1, &field, SHEAF_ORDER_C, flags, nullptr, &halo);
    };
    EXPECT_TRUE(refused(create(MPI_COMM_WORLD, 8, 1, 0), SHEAF_ERR_ARGUMENT, "not Cartesian"));
    EXPECT_TRUE(
        refused(create(ring.comm, 8, -1, 0), SHEAF_ERR_ARGUMENT, "fields[0]: ghosts[0] is -1"));
    EXPECT_TRUE(refused(create(ring.comm, 5, 2, 0), SHEAF_ERR_ARGUMENT, "sizes[0] is 5"));
    EXPECT_TRUE(refused(create(ring.comm, 8, 1, 4), SHEAF_ERR_ARGUMENT, "flags is 4"));
    EXPECT_TRUE(refused(create(ring.comm, 8, 1, SHEAF_HALO_REVERSE, SHEAF_BYTE), SHEAF_ERR_ARGUMENT,
                        "SHEAF_SUM"));
    EXPECT_EQ(cells.read(), iota(8));
}

} // namespace
} // namespace sheaf::test
