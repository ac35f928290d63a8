// The ghosts of an ocean model's C grid, on the host or the GPU. Tracers lie at the cells' centres,
// and the velocities u and v on their western and southern faces. Each rank holds all levels.
//
// The grid is periodic from west to east, and closed in the south. Its northern edge is folded onto
// itself, as on a tripolar grid: a step across it comes down again half way round, facing south. So
// the velocities change sign there. A halo fills the ordinary ghosts, and patterns those of the
// fold.
#include <sheaf_mpi.hpp>

#include <cinttypes>
#include <cstdio>

namespace {

constexpr int64_t nx = 36, ny = 20, levels = 5, width = 2;
constexpr double unset = -1e30;

// A place on the global grid. Beyond the fold, j is ny or more.
struct Point {
    int64_t i, j;

    [[nodiscard]] int64_t id() const { return j * nx + i; }
};

// A field's points on one rank, whose array has the indices [level][j][i].
class Points {
public:
    Points(MPI_Comm grid, bool on_west_faces, bool on_south_faces)
        : staggered_{0, on_south_faces ? 1 : 0, on_west_faces ? 1 : 0} {
        std::array<int, 2> dims{}, periodic{}, at{};
        MPI_Cart_get(grid, 2, dims.data(), periodic.data(), at.data());
        begin_ = {nx * at[1] / dims[1], ny * at[0] / dims[0]};
        end_ = {nx * (at[1] + 1) / dims[1], ny * (at[0] + 1) / dims[0]};
        sizes_ = {levels, end_.j - begin_.j + staggered_[1] + 2 * width,
                  end_.i - begin_.i + staggered_[2] + 2 * width};
        end_.j += at[0] == dims[0] - 1 ? staggered_[1] : 0; // no rank lies beyond the last faces
    }

    [[nodiscard]] int64_t plane() const { return sizes_[1] * sizes_[2]; }

    [[nodiscard]] sheaf_field field(double *array) const {
        static constexpr std::array<int64_t, 3> ghosts{0, width, width};
        static constexpr std::array<int32_t, 3> axes{-1, 0, 1};
        sheaf_field described =
            sheaf::make_field(array, SHEAF_DOUBLE, sizes_.data(), ghosts.data());
        described.ndims = 3;
        described.axes = axes.data();
        described.staggered = staggered_.data();
        return described;
    }

    // Its entries are the points of one level, and an entry's type is a column of all levels.
    [[nodiscard]] sheaf::Pattern fold(MPI_Comm grid, sheaf_queue queue) const {
        std::vector<int64_t> root_ids, roots, leaf_ids, leaves;
        for (int64_t entry = 0; entry < plane(); ++entry)
            if (const Point point = point_at(entry); folded(point)) {
                leaf_ids.push_back(across_fold(point).id());
                leaves.push_back(entry);
            } else if (owns(point) && point.j >= ny - width) {
                root_ids.push_back(point.id());
                roots.push_back(entry);
            }
        sheaf_ids ids = sheaf::make_ids(root_ids, leaf_ids, leaves);
        ids.roots = roots.data();
        return sheaf::Pattern::create(grid, ids, queue);
    }

    [[nodiscard]] sheaf::Type column() const {
        return sheaf::Type::resized(sheaf::Type::vector(levels, 1, plane(), SHEAF_DOUBLE), 0,
                                    sizeof(double));
    }

    // Numbers that tell a field's points apart: only at those that this rank owns, or else at all.
    [[nodiscard]] std::vector<double> values(double first, double sign, bool with_ghosts) const {
        std::vector<double> all;
        for (int64_t level = 0; level < levels; ++level)
            for (int64_t entry = 0; entry < plane(); ++entry) {
                const Point point = point_at(entry),
                            source = folded(point) ? across_fold(point) : wrapped(point);
                const double value = (folded(point) ? sign : 1) *
                                     (first + static_cast<double>(source.id() * levels + level));
                all.push_back((with_ghosts ? point.j >= 0 : owns(point) && !folded(point)) ? value
                                                                                           : unset);
            }
        return all;
    }

private:
    [[nodiscard]] Point point_at(int64_t entry) const {
        return {begin_.i + entry % sizes_[2] - width, begin_.j + entry / sizes_[2] - width};
    }
    [[nodiscard]] bool owns(Point point) const {
        return point.i >= begin_.i && point.i < end_.i && point.j >= begin_.j && point.j < end_.j;
    }
    static Point wrapped(Point point) { return {(point.i + nx) % nx, point.j}; }

    // The faces on the fold itself are there twice, and the eastern half mirrors the western.
    [[nodiscard]] bool folded(Point point) const {
        return point.j >= ny && (staggered_[1] == 0 || point.j > ny || wrapped(point).i >= nx / 2);
    }
    [[nodiscard]] Point across_fold(Point point) const {
        return wrapped(
            {nx - 1 + staggered_[2] - wrapped(point).i, 2 * ny - 1 + staggered_[1] - point.j});
    }

    std::array<int32_t, 3> staggered_;
    std::array<int64_t, 3> sizes_{};
    Point begin_{}, end_{}; // of those that it owns
};

struct Field {
    const Points &points;
    double first, sign;
    sheaf::Buffer<double> array;

    Field(const Points &on, double first_value, double sign_across_fold, const sheaf::Queue &queue)
        : points(on), first(first_value), sign(sign_across_fold),
          array(static_cast<size_t>(levels * on.plane()),
                queue.device() == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE,
                queue.device()) {
        const std::vector<double> owned = points.values(first, sign, false);
        sheaf::copy(owned.data(), std::ssize(owned), SHEAF_DOUBLE, array.data(), std::ssize(owned),
                    SHEAF_DOUBLE);
    }

    [[nodiscard]] int64_t count_wrong() const {
        const std::vector<double> wanted = points.values(first, sign, true);
        std::vector<double> got(wanted.size());
        sheaf::copy(array.data(), std::ssize(got), SHEAF_DOUBLE, got.data(), std::ssize(got),
                    SHEAF_DOUBLE);
        int64_t wrong = 0;
        for (size_t at = 0; at < got.size(); ++at)
            wrong += got[at] != wanted[at] ? 1 : 0;
        return wrong;
    }
};

// Returns whether all cells were right. MPI's default handler ends the program on an error.
bool run(const std::string &on) {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::array<int, 2> dims{}, periodic{0, 1};
    MPI_Dims_create(ranks, 2, dims.data());
    std::swap(dims[0], dims[1]); // more ranks from west to east
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periodic.data(), 0, &grid);
    const int device = on == "host" ? SHEAF_DEVICE_HOST : sheaf::bind_device(grid);
    if (on == "gpu" && device == SHEAF_DEVICE_HOST)
        throw std::runtime_error("--on gpu was given, but there is no GPU");
    const sheaf::Queue queue = sheaf::Queue::create(device);

    const Points centres(grid, false, false), west(grid, true, false), south(grid, false, true);
    const std::array fields{Field(centres, 1e4, 1, queue), Field(centres, 2e4, 1, queue),
                            Field(west, 3e4, -1, queue), Field(south, 4e4, -1, queue)};
    const auto &[heat, salt, u, v] = fields;
    std::vector<sheaf_field> described;
    for (const Field &field : fields)
        described.push_back(field.points.field(field.array.data()));
    const sheaf::Exchange halo =
        sheaf::Exchange::halo(grid, described, SHEAF_ORDER_C, SHEAF_HALO_CORNERS, queue);
    const std::array folds{centres.fold(grid, queue), west.fold(grid, queue),
                           south.fold(grid, queue)};
    const std::array columns{centres.column(), west.column(), south.column()};
    MPI_Comm_free(&grid);

    // What a model does at each step. The folds go first, since the halo copies some of their
    // leaves.
    const double minus = -1;
    const sheaf_transform turn = sheaf::make_transform(nullptr, 1, &minus);
    const auto across = [&](const Field &field, sheaf_type column) {
        sheaf_array array = sheaf::make_array(field.array.data(), field.array.data(), column);
        array.transform = field.sign < 0 ? &turn : nullptr;
        return array;
    };
    std::array calls{folds[0].start(SHEAF_BROADCAST,
                                    {across(heat, columns[0]), across(salt, columns[0])}, queue),
                     folds[1].start(SHEAF_BROADCAST, {across(u, columns[1])}, queue),
                     folds[2].start(SHEAF_BROADCAST, {across(v, columns[2])}, queue)};
    for (sheaf::Pending &call : calls)
        call.finish();
    halo.run(queue);
    queue.wait();

    int64_t wrong = 0;
    for (const Field &field : fields)
        wrong += field.count_wrong();
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("Four fields of %" PRId64 " x %" PRId64 " x %" PRId64
                    " cells on %d x %d ranks, on the %s: %" PRId64 " wrong.\n",
                    nx, ny, levels, dims[1], dims[0], device == SHEAF_DEVICE_HOST ? "host" : "GPU",
                    wrong);
    return wrong == 0;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool right = false;
    try {
        const std::string on = argc == 3 && std::string(argv[1]) == "--on" ? argv[2] : "";
        if (argc > 1 && on != "host" && on != "gpu")
            throw std::runtime_error("Usage: ocean [--on host|gpu]");
        right = run(on);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "ocean: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return right ? 0 : 1;
}
