// The four transposes of a 3-D FFT and its inverse. Each rank holds a pencil of a cube: all of one
// axis, and a part of the other two. A transpose makes another axis whole, and puts it innermost.
// The types do all the reordering, and the four exchanges share one set of message buffers.
#include <sheaf_mpi.hpp>

#include <cinttypes>
#include <cstdio>

namespace {

struct Range {
    int64_t begin, count;
};

Range part(int64_t size, int parts, int index) {
    return {size * index / parts, size * (index + 1) / parts - size * index / parts};
}

// A rank's cells. Axis `whole` has a stride of 1, and the next two follow it in cyclic order.
struct Pencil {
    std::array<Range, 3> ranges;
    size_t whole;

    [[nodiscard]] int64_t cells() const {
        return ranges[0].count * ranges[1].count * ranges[2].count;
    }

    [[nodiscard]] int64_t stride(size_t axis) const {
        int64_t step = 1;
        for (size_t inner = whole; inner != axis; inner = (inner + 1) % 3)
            step *= ranges[inner].count;
        return step;
    }

    // The cells that `other` also has, with the axes in the order that both ends agree on.
    [[nodiscard]] sheaf_message shared_with(const Pencil &other, int peer, const double *cells,
                                            size_t innermost,
                                            std::vector<sheaf::Type> &types) const {
        sheaf::Type type = sheaf::Type::contiguous(1, SHEAF_DOUBLE);
        for (size_t level = 0; level < 3; ++level) {
            const size_t axis = (innermost + level) % 3;
            const Range common = (axis == whole ? other : *this).ranges[axis];
            type = sheaf::Type::hvector(common.count, 1, 8 * stride(axis), type);
            cells += (common.begin - ranges[axis].begin) * stride(axis);
        }
        return sheaf::make_message(peer, 0, cells, 1, types.emplace_back(std::move(type)));
    }

    // Each cell holds its own number in the cube.
    [[nodiscard]] std::vector<double> numbered(int64_t size) const {
        std::vector<double> values(static_cast<size_t>(cells()));
        for (int64_t at = 0; at < cells(); ++at) {
            int64_t number = 0;
            for (size_t axis = 0; axis < 3; ++axis)
                number =
                    number * size + ranges[axis].begin + at / stride(axis) % ranges[axis].count;
            values[static_cast<size_t>(at)] = static_cast<double>(number);
        }
        return values;
    }
};

// The ranks, in rows and columns. MPI's default handler ends the program on an error.
struct Ranks {
    std::array<int, 2> shape{}, place{};
    int64_t size;

    explicit Ranks(int64_t cube) : size(cube) {
        int rank = 0, count = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &count);
        MPI_Dims_create(count, 2, shape.data());
        place = {rank / shape[1], rank % shape[1]};
        if (size < shape[0] || size > 4096)
            throw std::runtime_error("--size must be from " + std::to_string(shape[0]) +
                                     " to 4096");
    }

    [[nodiscard]] Pencil pencil(size_t whole, std::array<int, 2> at) const {
        Pencil made{{}, whole};
        for (size_t axis = 0, split = 0; axis < 3; ++axis) {
            made.ranges[axis] =
                axis == whole ? Range{0, size} : part(size, shape[split], at[split]);
            split += axis == whole ? 0 : 1;
        }
        return made;
    }

    // Between neighbouring axes, so the peers lie in one row or one column of the ranks.
    [[nodiscard]] sheaf::Exchange transpose(size_t from, const double *src, size_t to, double *dst,
                                            const sheaf::Queue &queue,
                                            sheaf_exchange share_with) const {
        std::vector<sheaf::Type> types;
        std::vector<sheaf_message> sends, receives;
        const size_t along = std::min(from, to);
        std::array<int, 2> at = place;
        for (at[along] = 0; at[along] < shape[along]; ++at[along]) {
            const int peer = at[0] * shape[1] + at[1];
            sends.push_back(pencil(from, place).shared_with(pencil(to, at), peer, src, to, types));
            receives.push_back(
                pencil(to, place).shared_with(pencil(from, at), peer, dst, to, types));
        }
        return sheaf::Exchange::create(
            MPI_COMM_WORLD, sends, receives, queue,
            sheaf::make_exchange_options(SHEAF_EXCHANGE_ENQUEUED | SHEAF_EXCHANGE_DIRECT_COPY,
                                         share_with));
    }
};

// Returns whether all cells were right.
bool run(const std::string &on, int64_t size) {
    const Ranks ranks(size);
    const int device = on == "host" ? SHEAF_DEVICE_HOST : sheaf::bind_device(MPI_COMM_WORLD);
    if (on == "gpu" && device == SHEAF_DEVICE_HOST)
        throw std::runtime_error("--on gpu was given, but there is no GPU");
    const sheaf::Queue queue = sheaf::Queue::create(device);

    // Two arrays take turns. The forward transform makes axis 0, 1 and 2 whole, and the inverse
    // goes back.
    constexpr std::array<size_t, 5> wholes{0, 1, 2, 1, 0};
    int64_t most = 0;
    for (const size_t whole : wholes)
        most = std::max(most, ranks.pencil(whole, ranks.place).cells());
    const sheaf::Buffer<double> memory(
        static_cast<size_t>(2 * most),
        device == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE, device);
    const auto array = [&](size_t stage) { return memory.data() + (stage % 2 == 0 ? 0 : most); };
    std::vector<sheaf::Exchange> transposes;
    for (size_t stage = 0; stage < 4; ++stage)
        transposes.push_back(ranks.transpose(wholes[stage], array(stage), wholes[stage + 1],
                                             array(stage + 1), queue,
                                             stage > 0 ? sheaf_exchange{transposes[0]} : nullptr));

    std::vector<double> cells = ranks.pencil(0, ranks.place).numbered(size);
    sheaf::copy(cells.data(), std::ssize(cells), SHEAF_DOUBLE, array(0), std::ssize(cells),
                SHEAF_DOUBLE);
    int64_t wrong = 0;
    for (size_t stage = 0; stage < 4; ++stage) {
        transposes[stage].enqueue(queue); // an FFT along the whole axis would be queued after it
        const std::vector<double> wanted =
            ranks.pencil(wholes[stage + 1], ranks.place).numbered(size);
        cells.resize(wanted.size());
        sheaf::copy(array(stage + 1), std::ssize(cells), SHEAF_DOUBLE, cells.data(),
                    std::ssize(cells), SHEAF_DOUBLE, SHEAF_REPLACE, queue);
        for (size_t at = 0; at < cells.size(); ++at)
            wrong += cells[at] != wanted[at] ? 1 : 0;
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);

    constexpr int rounds = 10;
    const double start = MPI_Wtime();
    for (int round = 0; round < rounds; ++round)
        for (const sheaf::Exchange &transpose : transposes)
            transpose.enqueue(queue);
    queue.wait();
    const double seconds = (MPI_Wtime() - start) / (4 * rounds);
    const sheaf_exchange_info info = transposes[0].info();
    if (ranks.place == std::array{0, 0})
        std::printf("%" PRId64 "^3 cells on %d x %d ranks, on the %s: %.0f us a transpose, %" PRId64
                    " wrong.\nThe message buffers take %.2f times a pencil.\n",
                    size, ranks.shape[0], ranks.shape[1],
                    device == SHEAF_DEVICE_HOST ? "host" : "GPU", 1e6 * seconds, wrong,
                    static_cast<double>(info.device_bytes + info.host_bytes) /
                        static_cast<double>(8 * most));
    return wrong == 0;
}

} // namespace

int main(int argc, char **argv) {
    int provided = 0; // across nodes, the enqueued calls need MPI_THREAD_MULTIPLE
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    bool right = false;
    try {
        std::string on;
        int64_t size = 128;
        for (int word = 1; word < argc; word += 2)
            if (const std::string name = argv[word], value = word + 1 < argc ? argv[word + 1] : "";
                name == "--on" && (value == "host" || value == "gpu"))
                on = value;
            else if (name == "--size" && !value.empty() && value.size() < 10 &&
                     value.find_first_not_of("0123456789") == std::string::npos)
                size = std::stoll(value);
            else
                throw std::runtime_error("Usage: pencil [--on host|gpu] [--size CELLS]");
        right = run(on, size);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "pencil: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return right ? 0 : 1;
}
