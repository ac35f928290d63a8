// Heat spreads through a periodic cube that is split among the ranks. While the halo travels, each
// computes the cells that need none of it. Every split, on the host or the GPU, gives the same
// bits. With --mode graph, the whole loop is one CUDA graph, and the host only waits for its end.
#include "picture.hpp"
#include "stencil.hpp"

#include <sheaf_mpi.hpp>

#include <bit>
#include <charconv>
#include <cinttypes>
#include <cstdio>

namespace {

#ifdef HEAT_WITH_CUDA
constexpr bool has_kernel = true;
#else
constexpr bool has_kernel = false;
#endif

constexpr const char *usage = "Usage: heat [--on host|gpu] [--mode blocking|enqueued|graph] "
                              "[--size CELLS] [--steps N] [--picture FILE]";

struct Options {
    std::string on, mode = "blocking", picture = "heat.bmp";
    int64_t size = 128, steps = 200;

    explicit Options(std::span<char *> words) {
        for (; !words.empty(); words = words.subspan(2)) {
            const std::string name = words[0], value = words.size() > 1 ? words[1] : "";
            int64_t number = 0;
            const bool positive =
                *std::from_chars(value.data(), value.data() + value.size(), number).ptr == '\0' &&
                number > 0;
            if (name == "--on" && (value == "host" || value == "gpu"))
                on = value;
            else if (name == "--mode" &&
                     (value == "blocking" || value == "enqueued" || value == "graph"))
                mode = value;
            else if (name == "--picture" && !value.empty())
                picture = value;
            else if (name == "--size" && positive && number <= 8192)
                size = number;
            else if (name == "--steps" && positive)
                steps = number;
            else
                throw std::runtime_error(std::string("cannot use ")
                                             .append(name)
                                             .append(" ")
                                             .append(value)
                                             .append("\n")
                                             .append(usage));
        }
    }
};

// This rank's block, with one layer of ghosts. MPI's default handler ends the program on an error.
struct Block {
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0, ranks = 0;
    std::array<int, 3> grid{};
    std::array<int64_t, 3> first{}, sizes{};

    explicit Block(int64_t size) {
        std::array<int, 3> periodic{1, 1, 1}, place{};
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        MPI_Dims_create(ranks, 3, grid.data());
        MPI_Cart_create(MPI_COMM_WORLD, 3, grid.data(), periodic.data(), 1, &comm);
        MPI_Comm_rank(comm, &rank);
        MPI_Cart_coords(comm, rank, 3, place.data());
        if (size < 2 * int64_t{grid[0]})
            throw std::runtime_error("--size must be at least " + std::to_string(2 * grid[0]) +
                                     " on so many ranks");
        for (size_t d = 0; d < 3; ++d) {
            first[d] = size * place[d] / grid[d];
            sizes[d] = size * (place[d] + 1) / grid[d] - first[d] + 2;
        }
    }

    [[nodiscard]] int64_t cells() const { return sizes[0] * sizes[1] * sizes[2]; }

    // All but the outer `margin` layers.
    [[nodiscard]] Window inside(int64_t margin) const {
        return {{sizes[0], sizes[1], sizes[2]},
                {margin, margin, margin},
                {sizes[0] - margin, sizes[1] - margin, sizes[2] - margin}};
    }

    // Calls visit(index in the block, z, y, x in the cube) for the cells that it owns.
    template <class Visit>
    void for_each_cell(const Visit &visit) const {
        for (int64_t z = 1; z < sizes[0] - 1; ++z)
            for (int64_t y = 1; y < sizes[1] - 1; ++y)
                for (int64_t x = 1; x < sizes[2] - 1; ++x)
                    visit(static_cast<size_t>((z * sizes[1] + y) * sizes[2] + x), first[0] + z - 1,
                          first[1] + y - 1, first[2] + x - 1);
    }
};

void diffuse(const double *old, double *next, const Window &window,
             [[maybe_unused]] const sheaf::Queue &queue) {
    for (int d = 0; d < 3; ++d)
        if (window.begin[d] >= window.end[d])
            return;
#ifdef HEAT_WITH_CUDA
    if (queue.device() != SHEAF_DEVICE_HOST)
        return diffuse_on_gpu(old, next, window, queue.cuda_stream());
#endif
    for (int64_t z = window.begin[0]; z < window.end[0]; ++z)
        for (int64_t y = window.begin[1]; y < window.end[1]; ++y)
            for (int64_t x = window.begin[2]; x < window.end[2]; ++x)
                diffuse_cell(old, next, window, z, y, x);
}

// Returns the seconds that the steps took.
double solve(const Block &block, int device, const Options &options, std::vector<double> &field) {
    const sheaf::Queue queue = sheaf::Queue::create(device);
    const sheaf_memory kind =
        device == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE;
    const sheaf::Buffer<double> one(field.size(), kind, device), other(field.size(), kind, device);
    double *old = one.data(), *next = other.data();
    sheaf::copy(field.data(), block.cells(), SHEAF_DOUBLE, old, block.cells(), SHEAF_DOUBLE);

    const std::array<int64_t, 3> ghosts{1, 1, 1};
    const bool blocking = options.mode == "blocking";
    // A step never writes `old`, so its halo may be copied straight from there.
    const int flags = SHEAF_EXCHANGE_DIRECT_COPY | (blocking ? 0 : SHEAF_EXCHANGE_ENQUEUED);
    const auto halo = sheaf::Exchange::halo(
        block.comm, {sheaf::make_field(old, SHEAF_DOUBLE, block.sizes.data(), ghosts.data())},
        SHEAF_ORDER_C, SHEAF_HALO_FACES, queue, sheaf::make_exchange_options(flags));
    const auto step = [&] {
        blocking ? halo.start(queue) : halo.enqueue_start(queue);
        diffuse(old, next, block.inside(2), queue);
        blocking ? halo.finish(queue) : halo.enqueue_finish(queue);
        Window rest = block.inside(1);
        for (int d = 0; d < 3; ++d) { // peels the shell, two faces at a time
            Window low = rest, high = rest;
            low.end[d] = ++rest.begin[d];
            high.begin[d] = --rest.end[d];
            diffuse(old, next, low, queue);
            diffuse(old, next, high, queue);
        }
        std::swap(old, next);
        halo.rebind({old}, {old});
    };
    std::function<void()> loop = [&] {
        for (int64_t done = 0; done < options.steps; ++done)
            step();
    };
#ifdef HEAT_WITH_CUDA
    if (options.mode == "graph")
        loop = as_graph(loop, queue.cuda_stream());
#endif
    const double start = MPI_Wtime();
    loop();
    queue.wait();
    const double seconds = MPI_Wtime() - start;
    sheaf::copy(old, block.cells(), SHEAF_DOUBLE, field.data(), block.cells(), SHEAF_DOUBLE);
    return seconds;
}

// A hot ring and a hot ball, both in the middle plane.
bool starts_hot(int64_t z, int64_t y, int64_t x, int64_t size) {
    const auto from = [&](int64_t at, int64_t eighths) {
        return (8 * at - eighths * size) * (8 * at - eighths * size);
    };
    const int64_t ring = from(y, 3) + from(x, 3), unit = size * size;
    return (ring > 3 * unit && ring < 5 * unit && from(z, 4) < unit) ||
           from(z, 4) + from(y, 7) + from(x, 6) < unit;
}

void run(const Options &options) {
    const int64_t size = options.size;
    const Block block(size);
    const int device =
        options.on == "host" || !has_kernel ? SHEAF_DEVICE_HOST : sheaf::bind_device(block.comm);
    if ((options.on == "gpu" || options.mode == "graph") && device == SHEAF_DEVICE_HOST)
        throw std::runtime_error("--on gpu and --mode graph need a GPU, and a kernel for it");

    std::vector<double> field(static_cast<size_t>(block.cells())),
        slice(static_cast<size_t>(size * size));
    std::array<double, 2> heat{}; // before and after
    block.for_each_cell([&](size_t at, int64_t z, int64_t y, int64_t x) {
        heat[0] += field[at] = starts_hot(z, y, x, size) ? 1 : 0;
    });
    const double seconds = solve(block, device, options, field);

    uint64_t checksum = 0;
    block.for_each_cell([&](size_t at, int64_t z, int64_t y, int64_t x) {
        heat[1] += field[at];
        checksum += std::bit_cast<uint64_t>(field[at]) *
                    static_cast<uint64_t>(2 * ((z * size + y) * size + x) + 1);
        if (z == size / 2)
            slice[static_cast<size_t>(y * size + x)] = field[at];
    });
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, block.comm);
    MPI_Allreduce(MPI_IN_PLACE, heat.data(), 2, MPI_DOUBLE, MPI_SUM, block.comm);
    MPI_Allreduce(MPI_IN_PLACE, slice.data(), static_cast<int>(slice.size()), MPI_DOUBLE, MPI_SUM,
                  block.comm);
    if (!(std::abs(heat[1] - heat[0]) <= 1e-6 * heat[0]))
        throw std::runtime_error("heat was lost or gained");
    if (block.rank != 0)
        return;
    write_picture(options.picture, slice, size);
    std::printf("%" PRId64 " steps on %" PRId64
                "^3 cells, split %d x %d x %d, on the %s: %.0f us a step. All heat is conserved.\n"
                "Checksum %016" PRIx64 "\nThe middle plane is in %s\n",
                options.steps, size, block.grid[0], block.grid[1], block.grid[2],
                device == SHEAF_DEVICE_HOST ? "host" : "GPU",
                1e6 * seconds / static_cast<double>(options.steps), checksum,
                options.picture.c_str());
}

} // namespace

int main(int argc, char **argv) {
    int provided = 0; // across nodes, the enqueued calls need MPI_THREAD_MULTIPLE
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    try {
        run(Options({argv + 1, argv + argc}));
    } catch (const std::exception &error) {
        std::fprintf(stderr, "heat: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
