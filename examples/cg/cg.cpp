// Conjugate gradients on an unstructured mesh. One pattern, made from global ids, serves every
// vector: a broadcast fills the ghosts before a product, and a reduce adds their parts to the
// owners after it. The reduce has a fixed order, so the host and the GPU give the same iterates,
// bit for bit.
#include "kernels.hpp"
#include "mesh.hpp"

#include <sheaf_mpi.hpp>

#include <cinttypes>
#include <cstdio>
#include <numeric>

namespace {

#ifdef CG_WITH_CUDA
constexpr bool has_kernels = true;
#else
constexpr bool has_kernels = false;
#endif

using Iterates = std::vector<std::vector<double>>;

// MPI's default handler ends the program on an error.
class Solver {
public:
    Solver(const Mesh &mesh, int device)
        : owned_(mesh.owned), nodes_(std::ssize(mesh.ids)), queue_(sheaf::Queue::create(device)),
          row_starts_(upload(mesh.row_starts)), columns_(upload(mesh.columns)),
          values_(upload(mesh.values)) {
        // The ghosts follow the owned nodes in the same arrays.
        const std::span ids(mesh.ids);
        std::vector<int64_t> ghosts(static_cast<size_t>(nodes_ - owned_));
        std::iota(ghosts.begin(), ghosts.end(), owned_);
        pattern_ = sheaf::Pattern::create(MPI_COMM_WORLD,
                                          sheaf::make_ids(ids.first(static_cast<size_t>(owned_)),
                                                          ids.last(ghosts.size()), ghosts),
                                          queue_);
    }

    // Solves A x = A `solution`, from 0.
    [[nodiscard]] Iterates solve(const std::vector<double> &solution) const {
        const std::vector<double> zeros(solution.size());
        const Vector x = upload(zeros), residual = upload(zeros), direction = upload(solution),
                     product = upload(zeros);
        multiply(direction, residual);
        combine(residual, 0, residual, direction);
        Iterates iterates;
        const double first = dot(residual, residual);
        for (double square = first; square > 1e-24 * first && iterates.size() < 1000;) {
            multiply(direction, product);
            const double step = square / dot(direction, product), before = square;
            combine(x, step, direction, x);
            combine(residual, -step, product, residual);
            square = dot(residual, residual);
            combine(residual, square / before, direction, direction);
            iterates.push_back(download(x, owned_));
        }
        return iterates;
    }

private:
    using Vector = sheaf::Buffer<double>;

    void multiply(const Vector &x, const Vector &y) const {
        pattern_.broadcast(SHEAF_DOUBLE, x.data(), x.data(), SHEAF_REPLACE, queue_).finish();
        for_each(nodes_,
                 Multiply{row_starts_.data(), columns_.data(), values_.data(), x.data(), y.data()});
        pattern_.reduce(SHEAF_DOUBLE, y.data(), y.data(), SHEAF_SUM, queue_).finish();
    }

    void combine(const Vector &x, double factor, const Vector &y, const Vector &into) const {
        for_each(owned_, Combine{x.data(), y.data(), factor, into.data()});
    }

    // MPI_Allreduce promises no order.
    [[nodiscard]] double dot(const Vector &x, const Vector &y) const {
        for_each(PartialDot::parts, PartialDot{x.data(), y.data(), owned_, sums_.data()});
        const std::vector<double> sums = download(sums_, PartialDot::parts);
        const double mine = std::accumulate(sums.begin(), sums.end(), 0.0);
        int ranks = 0;
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        std::vector<double> all(static_cast<size_t>(ranks));
        MPI_Allgather(&mine, 1, MPI_DOUBLE, all.data(), 1, MPI_DOUBLE, MPI_COMM_WORLD);
        return std::accumulate(all.begin(), all.end(), 0.0);
    }

    template <class Work>
    void for_each(int64_t count, const Work &work) const {
        if constexpr (has_kernels)
            if (queue_.device() != SHEAF_DEVICE_HOST)
                return for_each_on_gpu(count, work, queue_.cuda_stream());
        for (int64_t i = 0; i < count; ++i)
            work(i);
    }

    template <class T>
    [[nodiscard]] sheaf::Buffer<T> upload(const std::vector<T> &values) const {
        sheaf::Buffer<T> copy(values.size(),
                              queue_.device() == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE
                                                                   : SHEAF_MEMORY_DEVICE,
                              queue_.device());
        sheaf::copy(values.data(), std::ssize(values), sheaf::builtin<T>(), copy.data(),
                    std::ssize(values), sheaf::builtin<T>(), SHEAF_REPLACE, queue_);
        return copy;
    }

    [[nodiscard]] std::vector<double> download(const Vector &from, int64_t count) const {
        std::vector<double> values(static_cast<size_t>(count));
        sheaf::copy(from.data(), count, SHEAF_DOUBLE, values.data(), count, SHEAF_DOUBLE,
                    SHEAF_REPLACE, queue_);
        queue_.wait();
        return values;
    }

    int64_t owned_, nodes_;
    sheaf::Queue queue_;
    sheaf::Buffer<int64_t> row_starts_, columns_;
    Vector values_, sums_ = upload(std::vector<double>(PartialDot::parts));
    sheaf::Pattern pattern_;
};

// Returns whether the results were right.
bool run(const std::string &on, int64_t side) {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int device =
        on == "host" || !has_kernels ? SHEAF_DEVICE_HOST : sheaf::bind_device(MPI_COMM_WORLD);
    if (on == "gpu" && device == SHEAF_DEVICE_HOST)
        throw std::runtime_error(
            "--on gpu was given, but there is no GPU, or this build has no kernels");

    const Mesh mesh(side, rank, ranks);
    std::vector<double> solution(mesh.ids.size());
    for (size_t node = 0; node < static_cast<size_t>(mesh.owned); ++node)
        solution[node] = Mesh::noise(mesh.ids[node], 3);
    const Iterates iterates = Solver(mesh, SHEAF_DEVICE_HOST).solve(solution);
    int64_t wrong = 0, differing = 0;
    for (size_t node = 0; node < static_cast<size_t>(mesh.owned); ++node)
        wrong += std::abs(iterates.back()[node] - solution[node]) < 1e-9 ? 0 : 1;
    int on_gpu = device != SHEAF_DEVICE_HOST ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &on_gpu, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (on_gpu != 0)
        differing = Solver(mesh, device).solve(solution) != iterates ? 1 : 0;
    for (int64_t *count : {&wrong, &differing})
        MPI_Allreduce(MPI_IN_PLACE, count, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("%" PRId64 " nodes on %d ranks: %zu iterations, %" PRId64 " wrong. %s\n",
                    side * side, ranks, iterates.size(), wrong,
                    on_gpu == 0      ? "It ran on the host only."
                    : differing == 0 ? "The GPU gave the host's iterates, bit for bit."
                                     : "The GPU's iterates DIFFER.");
    return wrong + differing == 0;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool right = false;
    try {
        std::string on;
        int64_t side = 100;
        for (int word = 1; word < argc; word += 2)
            if (const std::string name = argv[word], value = word + 1 < argc ? argv[word + 1] : "";
                name == "--on" && (value == "host" || value == "gpu"))
                on = value;
            else if (name == "--size" && !value.empty() && value.size() < 5 &&
                     value.find_first_not_of("0123456789") == std::string::npos &&
                     std::stoll(value) > 1)
                side = std::stoll(value);
            else
                throw std::runtime_error(
                    "Usage: cg [--on host|gpu] [--size NODES], with 2 to 9999 nodes along a side");
        right = run(on, side);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "cg: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return right ? 0 : 1;
}
