// Halos, against a walk over every cell of every rank.
#include "mpi/world.hpp"

#include <list>
#include <numeric>
#include <set>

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

// One axis of a field, on all ranks.
struct FieldAxis {
    int dimension;
    int64_t low, high;
    int32_t staggered;
    Numbers cells; // at each coordinate of that dimension, or the one number of a whole axis
};

// The reference works in global coordinates, and knows nothing of neighbours.
struct Field {
    const Grid &grid;
    sheaf_order order;
    bool corners;
    std::vector<FieldAxis> axes{};
    int64_t padding = 0, spacing = 1; // of a view
    bool backwards = false;
    std::optional<std::set<std::vector<int32_t>>> directions{};

    Field(const Grid &on, sheaf_order in, bool with_corners, Random &random)
        : grid(on), order(in), corners(with_corners) {
        std::vector<int> dimensions(grid.dims.size());
        std::iota(dimensions.begin(), dimensions.end(), 0);
        if (random.one_in(2) && dimensions.size() < 4)
            dimensions.push_back(-1);
        if (random.one_in(3))
            std::ranges::rotate(dimensions,
                                dimensions.begin() + random.between(0, std::ssize(dimensions) - 1));
        if (random.one_in(6) && dimensions.size() > 1)
            dimensions.pop_back();
        const bool wide = random.one_in(3), even = random.one_in(2), faces = random.one_in(2);
        const int64_t widest = dimensions.size() > 3 ? 1 : wide ? 3 : 2;
        for (const int d : dimensions) {
            const int64_t low = random.between(0, widest);
            axes.push_back({d, low, even ? low : random.between(0, widest),
                            faces && random.one_in(2) ? 1 : 0,
                            random.numbers(d < 0 ? 1 : grid.dims[static_cast<size_t>(d)],
                                           wide ? 0 : 2, wide ? 2 : 3)});
            axes.back().cells.back() += std::ranges::max(axes.back().cells) == 0 ? 1 : 0;
        }
        if (random.one_in(3)) {
            padding = random.between(0, 3);
            spacing = random.between(1, 2);
            backwards = random.one_in(3);
        }
        if (!random.one_in(4))
            return;
        auto &chosen = directions.emplace();
        for (int64_t count = random.between(0, 6); count > 0; --count) {
            const Numbers sides = random.numbers(std::ssize(axes), -1, 1);
            chosen.emplace(sides.begin(), sides.end());
        }
        chosen.erase(std::vector<int32_t>(axes.size()));
    }

    // One rank's array. Its strides count cells.
    struct Local {
        std::vector<int> at;
        Numbers sizes{}, strides{};
        int64_t origin = 0, cells = 1, length = 0;
    };

    [[nodiscard]] Local local(int rank) const {
        Local array{grid.coordinates(rank)};
        for (const FieldAxis &axis : axes)
            array.cells *= array.sizes.emplace_back(
                axis.low + axis.cells[coordinate(axis, array.at)] + axis.staggered + axis.high);
        array.strides.resize(axes.size());
        array.length = spacing;
        for (size_t step = 0; step < axes.size(); ++step) {
            const size_t axis = order == SHEAF_ORDER_C ? axes.size() - 1 - step : step;
            array.strides[axis] = backwards ? -array.length : array.length;
            array.length *= array.sizes[axis] + padding;
        }
        array.origin = backwards ? std::max<int64_t>(array.length - 1, 0) : 0;
        return array;
    }

    static size_t coordinate(const FieldAxis &axis, const std::vector<int> &at) {
        return axis.dimension < 0 ? 0
                                  : static_cast<size_t>(at[static_cast<size_t>(axis.dimension)]);
    }

    struct Mirror {
        size_t place, owners_place;
        int owner;
    };

    // What a rank's cell mirrors, if anything.
    [[nodiscard]] std::optional<Mirror> mirror(const std::vector<Local> &all, int rank,
                                               int64_t cell) const {
        const Local &own = all[static_cast<size_t>(rank)];
        std::vector<int> at = own.at;
        std::vector<int32_t> sides;
        Numbers indices;
        int64_t place = own.origin;
        for (size_t number = 0; number < axes.size(); cell /= own.sizes[number++]) {
            const FieldAxis &axis = axes[number];
            const int64_t index = cell % own.sizes[number];
            place += index * own.strides[number];
            sides.push_back(index < axis.low ? -1 : index >= own.sizes[number] - axis.high ? 1 : 0);
            const int64_t total = std::reduce(axis.cells.begin(), axis.cells.end());
            int64_t global =
                std::reduce(axis.cells.begin(),
                            axis.cells.begin() + static_cast<ptrdiff_t>(coordinate(axis, at)),
                            index - axis.low);
            if (axis.dimension >= 0 && grid.periodic[static_cast<size_t>(axis.dimension)] != 0)
                global = (global % total + total) % total;
            else if (global < 0 || global >= total + axis.staggered)
                return std::nullopt;
            size_t owner = 0;
            while (owner + 1 < axis.cells.size() && global >= axis.cells[owner])
                global -= axis.cells[owner++];
            if (axis.dimension >= 0)
                at[static_cast<size_t>(axis.dimension)] = static_cast<int>(owner);
            indices.push_back(axis.low + global);
        }
        if (const auto crossed = std::ssize(sides) - std::ranges::count(sides, 0);
            crossed > 0 && (directions ? !directions->contains(sides) : crossed > 1 && !corners))
            return std::nullopt;
        int owner = 0;
        MPI_Cart_rank(grid.comm, at.data(), &owner);
        const Local &theirs = all[static_cast<size_t>(owner)];
        const int64_t owners_place = std::inner_product(indices.begin(), indices.end(),
                                                        theirs.strides.begin(), theirs.origin);
        if (owner == rank && owners_place == place)
            return std::nullopt;
        return Mirror{static_cast<size_t>(place), static_cast<size_t>(owners_place), owner};
    }

    [[nodiscard]] Numbers filled(int rank, int64_t stamp) const {
        return stamped(local(rank).length, 0, 8 * stamp + rank);
    }

    [[nodiscard]] Numbers after(bool reverse, int64_t stamp) const {
        std::vector<Local> all;
        std::vector<Numbers> before;
        for (int rank = 0; rank < world().size; ++rank) {
            all.push_back(local(rank));
            before.push_back(filled(rank, stamp));
        }
        Numbers wanted = before[static_cast<size_t>(world().rank)];
        for (int rank = 0; rank < world().size; ++rank)
            for (int64_t cell = 0;
                 (reverse || rank == world().rank) && cell < all[static_cast<size_t>(rank)].cells;
                 ++cell)
                if (const auto found = mirror(all, rank, cell); found && !reverse)
                    wanted[found->place] =
                        before[static_cast<size_t>(found->owner)][found->owners_place];
                else if (found && found->owner == world().rank)
                    wanted[found->owners_place] += before[static_cast<size_t>(rank)][found->place];
        return wanted;
    }
};

// The arrays that a sheaf_field points to. It gives only what differs from the defaults.
struct FieldArguments {
    Field::Local array;
    Numbers low{}, high{};
    std::vector<int32_t> axes{}, staggered{}, directions{0};

    sheaf_field describe(const Field &field, int64_t *memory) {
        bool in_order = true;
        const auto dims = std::ssize(field.grid.dims);
        for (const FieldAxis &axis : field.axes) {
            in_order &= axis.dimension == (std::ssize(axes) < dims ? std::ssize(axes) : -1);
            low.push_back(axis.low);
            high.push_back(axis.high);
            axes.push_back(axis.dimension);
            staggered.push_back(axis.staggered);
        }
        for (int64_t &stride : array.strides)
            stride *= 8;
        sheaf_field described =
            make_field(memory + array.origin, SHEAF_INT64, array.sizes.data(), low.data());
        described.ghosts_high = high != low ? high.data() : nullptr;
        described.ndims = std::ssize(axes) != dims ? static_cast<int32_t>(axes.size()) : 0;
        described.axes = in_order ? nullptr : axes.data();
        described.strides = field.padding > 0 || field.spacing > 1 || field.backwards
                                ? array.strides.data()
                                : nullptr;
        described.staggered = std::ranges::max(staggered) > 0 ? staggered.data() : nullptr;
        if (field.directions) {
            for (const std::vector<int32_t> &direction : *field.directions)
                directions.insert(directions.begin(), direction.begin(), direction.end());
            described.direction_count = std::ssize(*field.directions);
            described.directions = directions.data();
        }
        return described;
    }
};

void check_random_halo(Random &random, sheaf_queue queue) {
    const Numbers wraps = random.numbers(random.between(1, 4), 0, 1);
    const Grid grid(std::vector<int>(wraps.size()), {wraps.begin(), wraps.end()});
    const sheaf_order order = random.one_in(2) ? SHEAF_ORDER_C : SHEAF_ORDER_FORTRAN;
    const bool corners = random.one_in(2), reverse = random.one_in(2);
    std::list<Field> fields;
    std::list<FieldArguments> arguments;
    std::list<Array<int64_t>> arrays;
    std::vector<sheaf_field> described;
    std::vector<void *> spares;
    for (int64_t count = random.between(1, 3); count > 0; --count) {
        const Field &field = fields.emplace_back(grid, order, corners, random);
        const auto stamp = std::ssize(described);
        FieldArguments &given = arguments.emplace_back(FieldArguments{field.local(world().rank)});
        described.push_back(
            given.describe(field, arrays.emplace_back(field.filled(world().rank, stamp)).data()));
        spares.push_back(arrays.emplace_back(field.filled(world().rank, stamp + 10)).data() +
                         given.array.origin);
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
    for (int seed = 0; seed < rounds(share_of(50)); ++seed) {
        SCOPED_TRACE(seed);
        Random random(static_cast<uint64_t>(seed + 1000 * world().size));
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

// Runs a halo along a periodic ring, on cells that hold their index plus 10 for each rank.
Numbers along_a_ring(int64_t size, int64_t ghosts, int32_t staggered, int flags = 0) {
    const Grid ring({0}, {1});
    Numbers numbers = iota(size);
    for (int64_t &number : numbers)
        number += 10 * world().rank;
    const Array<int64_t> cells(numbers);
    sheaf_field field = make_field(cells.data(), SHEAF_INT64, &size, &ghosts);
    field.staggered = &staggered;
    Exchange::halo(ring.comm, {field}, SHEAF_ORDER_C, flags).run();
    return cells.read();
}

int64_t at_rank(int steps, int64_t index) {
    return 10 * world().ahead(steps) + index;
}

TEST(Halo, AStaggeredFieldsLastPlaneIsItsNeighboursFirst) {
    EXPECT_EQ(along_a_ring(6, 1, 1), (Numbers{at_rank(-1, 3), at_rank(0, 1), at_rank(0, 2),
                                              at_rank(0, 3), at_rank(1, 1), at_rank(1, 2)}));
    EXPECT_EQ(
        along_a_ring(6, 1, 1, SHEAF_HALO_REVERSE),
        (Numbers{at_rank(0, 0), at_rank(0, 1) + at_rank(-1, 4), at_rank(0, 2) + at_rank(-1, 5),
                 at_rank(0, 3) + at_rank(1, 0), at_rank(0, 4), at_rank(0, 5)}));
}

TEST(Halo, WideGhostsAreFilledFromAsFarAsItTakes) {
    EXPECT_EQ(along_a_ring(5, 2, 0), (Numbers{at_rank(-2, 2), at_rank(-1, 2), at_rank(0, 2),
                                              at_rank(1, 2), at_rank(2, 2)}));
}

TEST(Halo, RanksMayHaveGhostsOfDifferentWidths) {
    const Grid line({0}, {0});
    const int64_t low = world().rank == 0 ? 0 : 2, high = world().ahead() == 0 ? 0 : 1,
                  size = low + 2 + high;
    Numbers wanted = iota(size), given(wanted.size(), -1);
    for (int64_t &number : wanted)
        number += 2 * world().rank - low;
    std::copy_n(wanted.begin() + low, 2, given.begin() + low);
    const Array<int64_t> cells(given);
    sheaf_field field = make_field(cells.data(), SHEAF_INT64, &size, &low);
    field.ghosts_high = &high;
    Exchange::halo(line.comm, {field}, SHEAF_ORDER_C).run();
    EXPECT_EQ(cells.read(), wanted);
}

// The faces have the same bytes, but not the same shape.
TEST(Halo, RefusesNeighboursOfAnotherShape) {
    if (world().size == 1)
        GTEST_SKIP() << "it needs two ranks";
    const Grid line({0, 1, 1}, {1, 0, 0});
    const Array<int64_t> cells(iota(18));
    const Numbers sizes{3, world().rank == 0 ? 2 : 3, world().rank == 0 ? 3 : 2}, ghosts{1, 0, 0};
    const sheaf_field field = make_field(cells.data(), SHEAF_INT64, sizes.data(), ghosts.data());
    sheaf_exchange halo = nullptr;
    EXPECT_TRUE(refused(sheaf_halo_create(line.comm, 1, &field, SHEAF_ORDER_C, 0, nullptr, &halo),
                        SHEAF_ERR_ARGUMENT,
                        "along dimension 1 differ from those of a neighbour along dimension 0"));
}

TEST(Halo, RefusesBadAxesOnEveryRank) {
    const Grid ring({0}, {1});
    const Array<int64_t> cells(iota(16));
    const Numbers sizes{4, 4}, ghosts{1, 2};
    const auto expect_refusal = [&](const std::string &words, std::vector<int32_t> values,
                                    auto member, int64_t directions = 0, bool on_all = false) {
        sheaf_field field = make_field(cells.data(), SHEAF_INT64, sizes.data(), ghosts.data());
        field.ndims = 2;
        if (world().rank == 0 || on_all) {
            field.*member = values.data();
            field.direction_count = directions;
        }
        sheaf_exchange halo = nullptr;
        EXPECT_TRUE(
            refused(sheaf_halo_create(ring.comm, 1, &field, SHEAF_ORDER_C, 0, nullptr, &halo),
                    SHEAF_ERR_ARGUMENT, words));
    };
    expect_refusal("fields[0]: axes[1] is 1", {0, 1}, &sheaf_field::axes);
    expect_refusal("axes[0] and axes[1] are both 0", {0, 0}, &sheaf_field::axes);
    expect_refusal("too few cells along a periodic dimension", {-1, 0}, &sheaf_field::axes, 0,
                   true);
    expect_refusal("staggered[0] is 2", {2, 0}, &sheaf_field::staggered);
    expect_refusal("sizes[1] is 4, too small for 2 and 2 ghosts and a face", {0, 1},
                   &sheaf_field::staggered);
    expect_refusal("direction 1 must hold", {1, 0, 0, 0}, &sheaf_field::directions, 2);
    expect_refusal("direction 1 is listed twice", {1, 0, 1, 0}, &sheaf_field::directions, 2);
    if (world().size > 1)
        expect_refusal("staggered along dimension 0 on some ranks only", {1, 0},
                       &sheaf_field::staggered);
    EXPECT_EQ(cells.read(), iota(16));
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
    EXPECT_TRUE(refused(create(ring.comm, 3, 2, 0), SHEAF_ERR_ARGUMENT, "sizes[0] is 3"));
    EXPECT_TRUE(refused(create(ring.comm, 8, 1, 4), SHEAF_ERR_ARGUMENT, "flags is 4"));
    EXPECT_TRUE(refused(create(ring.comm, 8, 1, SHEAF_HALO_REVERSE, SHEAF_BYTE), SHEAF_ERR_ARGUMENT,
                        "SHEAF_SUM"));
    EXPECT_EQ(cells.read(), iota(8));
}

} // namespace
} // namespace sheaf::test
