// Distributed DGEMM: beside ScaLAPACK on the host, and beside one rank's sheaf_dgemm on the GPU.
#include "compat/scalapack/blacs.hpp"
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/mpi_types.hpp"
#include "tools/bench/report.hpp"

#include <config.h>
#include <sheaf_mpi.hpp>

#include <algorithm>
#include <random>

namespace sheaf::bench {
namespace {

struct Problem {
    std::string transposes;
    int m, n, k, block;

    [[nodiscard]] double flops() const { return 2.0 * m * n * k; }
};

// Element (i, j) is random number i + skew * j, so that one move fills a rank's part.
class Matrix {
public:
    Matrix(const Grid &grid, int rows, int columns, int block, const Queue &queue, unsigned seed)
        : desc{1, 0, rows, columns, block, block, 0, 0, 1},
          numbers_(static_cast<size_t>(rows + skew * columns)) {
        const sheaf_grid_info info = grid.info();
        for (int64_t index = 0; index < std::max(rows, columns); ++index) {
            if (index < rows && index / block % info.rows == info.row)
                own_rows.push_back(index);
            if (index < columns && index / block % info.columns == info.column)
                own_columns.push_back(index);
        }
        desc[8] = std::max(1, static_cast<int>(own_rows.size()));
        const int device = queue.device();
        const sheaf_memory kind =
            device == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE;
        values = Buffer<double>(own_rows.size() * own_columns.size(), kind, device);
        std::mt19937_64 engine(seed);
        std::ranges::generate(numbers_,
                              [&] { return std::uniform_real_distribution(-1.0, 1.0)(engine); });

        const Buffer<double> near(numbers_.size(), kind, device);
        const auto bytes = [](const Buffer<double> &buffer) { return int64_t(buffer.size()) * 8; };
        check(sheaf_pack(numbers_.data(), bytes(near), SHEAF_BYTE, 0, bytes(near), near.data(),
                         queue));
        const Type column =
            Type::resized(Type::indexed_block(1, own_rows, SHEAF_DOUBLE), 0, skew * sizeof(double));
        check(sheaf_pack(near.data(), 1, Type::indexed_block(1, own_columns, column), 0,
                         bytes(values), values.data(), queue));
        queue.wait();
    }

    [[nodiscard]] double at(int64_t i, int64_t j, bool transposed) const {
        return numbers_[static_cast<size_t>(transposed ? j + skew * i : i + skew * j)];
    }

    std::array<int, 9> desc;
    std::vector<int64_t> own_rows, own_columns;
    Buffer<double> values{0, SHEAF_MEMORY_PAGEABLE};

private:
    static constexpr int64_t skew = 7;
    std::vector<double> numbers_;
};

class Operands {
public:
    Operands(MPI_Comm comm, std::array<int, 2> sides, const Problem &problem, int device)
        : problem_(problem), queue_(Queue::create(device)),
          grid_(Grid::create(comm, sides[0], sides[1])), a_(matrix(0, problem.m, problem.k)),
          b_(matrix(1, problem.k, problem.n)), c_(matrix(2, problem.m, problem.n)) {}

    void multiply() const {
        pgemm(grid_, problem_.transposes[0], problem_.transposes[1], problem_.m, problem_.n,
              problem_.k, 1, a_.values.data(), 1, 1, a_.desc.data(), b_.values.data(), 1, 1,
              b_.desc.data(), 0, c_.values.data(), 1, 1, c_.desc.data(), queue_);
        queue_.wait();
    }

    // On a grid of one rank.
    void multiply_locally() const {
        gemm(problem_.transposes[0], problem_.transposes[1], problem_.m, problem_.n, problem_.k, 1,
             a_.values.data(), a_.desc[8], b_.values.data(), b_.desc[8], 0, c_.values.data(),
             c_.desc[8], queue_);
        queue_.wait();
    }

    void multiply_by(Pgemm *theirs, int context) {
        const double alpha = 1, beta = 0;
        const int one = 1;
        a_.desc[1] = b_.desc[1] = c_.desc[1] = context;
        theirs(problem_.transposes.c_str(), &problem_.transposes[1], &problem_.m, &problem_.n,
               &problem_.k, &alpha, a_.values.data(), &one, &one, a_.desc.data(), b_.values.data(),
               &one, &one, b_.desc.data(), &beta, c_.values.data(), &one, &one, c_.desc.data());
    }

    void check_samples() const {
        std::mt19937_64 engine(1);
        for (int sample = 0; sample < 64 && c_.values.size() > 0; ++sample) {
            const size_t index = engine() % c_.values.size();
            const int64_t i = c_.own_rows[index % c_.own_rows.size()];
            const int64_t j = c_.own_columns[index / c_.own_rows.size()];
            double found = 0, wanted = 0;
            check(sheaf_pack(c_.values.data() + index, 1, SHEAF_DOUBLE, 0, 8, &found, queue_));
            for (int64_t deep = 0; deep < problem_.k; ++deep)
                wanted += a_.at(i, deep, transposed(0)) * b_.at(deep, j, transposed(1));
            if (!(std::abs(found - wanted) <= 0x1p-52 * problem_.k * problem_.k))
                throw std::runtime_error("a distributed product is wrong");
        }
    }

    [[nodiscard]] sheaf_grid_info info() const { return grid_.info(); }

private:
    [[nodiscard]] bool transposed(size_t index) const {
        return index < 2 && problem_.transposes[index] == 'T';
    }

    [[nodiscard]] Matrix matrix(unsigned index, int rows, int columns) const {
        return {grid_,
                transposed(index) ? columns : rows,
                transposed(index) ? rows : columns,
                problem_.block,
                queue_,
                index};
    }

    Problem problem_;
    Queue queue_;
    Grid grid_;
    Matrix a_, b_, c_;
};

// It ends when the slowest rank does.
std::function<void()> on_all_ranks(const std::function<void()> &work) {
    return [=] {
        work();
        check_mpi(MPI_Barrier(MPI_COMM_WORLD));
    };
}

class GridJob {
public:
    explicit GridJob(Report &report) : report_(report) {
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size_));
        check_mpi(MPI_Dims_create(size_, 2, sides_.data()));
        report.silent = rank_ != 0;
        report.note("MPI", MpiPeer::version());
        report.note("ranks", std::to_string(size_));
    }

    // On the grid that is nearest to a square, standing and lying.
    void on_host([[maybe_unused]] const std::string &name,
                 [[maybe_unused]] const Problem &problem) {
#ifdef SHEAF_HAVE_SCALAPACK
        for (auto sides = sides_;; std::swap(sides[0], sides[1])) {
            Operands operands(MPI_COMM_WORLD, sides, problem, SHEAF_DEVICE_HOST);
            int context = Csys2blacs_handle(MPI_COMM_WORLD);
            Cblacs_gridinit(&context, "R", sides[0], sides[1]);
            operands.multiply();
            operands.check_samples();
            const std::vector<double> times = report_.time_in_turns(
                {on_all_ranks([&] { operands.multiply(); }),
                 on_all_ranks([&] { operands.multiply_by(pdgemm_, context); })},
                1);
            operands.check_samples();
            Cblacs_gridexit(context);
            const double kiloflops = problem.flops() / 1e3;
            report_.add({name,
                         label(problem, sides),
                         kiloflops / times[0],
                         {{"ScaLAPACK", kiloflops / times[1]}},
                         1.0,
                         {},
                         "GF/s",
                         true});
            if (sides[0] <= sides[1])
                return;
        }
#else
        report_.note(name, "it did not run, since configure found no ScaLAPACK");
#endif
    }

    void on_gpus(const std::string &name, const Problem &problem) {
        const int device = bind_device(MPI_COMM_WORLD);
        if (largest(device == SHEAF_DEVICE_HOST ? 1 : 0) != 0)
            return report_.note(name, "it did not run, since some rank has no GPU");
#ifdef SHEAF_HAVE_CUDA
        note_gpu(report_);
#endif
        // Each is timed apart, once the clock has settled, and ours both before and after.
        const Operands operands(MPI_COMM_WORLD, sides_, problem, device);
        const auto ours = on_all_ranks([&] { operands.multiply(); });
        constexpr int settling_calls = 2;
        const double before = report_.time_after(settling_calls, ours);
        operands.check_samples();
        double alone = 0;
        on_all_ranks([&] {
            if (rank_ != 0)
                return;
            const Operands whole(MPI_COMM_SELF, {1, 1}, problem, device);
            alone = report_.time_after(settling_calls, [&] { whole.multiply_locally(); });
        })();
        const double mean = (before + report_.time_after(settling_calls, ours)) / 2;
        const double megaflops = problem.flops() / 1e6;
        report_.add({name,
                     label(problem, sides_),
                     megaflops / mean,
                     {{"sheaf_dgemm", megaflops / alone}},
                     size_ == 1   ? std::optional(0.97)
                     : size_ == 4 ? std::optional(0.80)
                                  : std::nullopt,
                     {},
                     "TF/s",
                     true});
    }

    // `formula` is in elements, and we count the rank that sends most.
    void traffic(const std::string &name, const Problem &problem, std::array<int, 2> sides,
                 double formula) {
        const Operands operands(MPI_COMM_WORLD, sides, problem, SHEAF_DEVICE_HOST);
        operands.multiply();
        operands.check_samples();
        const auto sent = static_cast<double>(largest(operands.info().bytes_sent));
        if (size_ > 1)
            report_.add({name,
                         label(problem, sides),
                         sent / 1024,
                         {{"formula", formula * 8 / 1024}},
                         {},
                         {},
                         "KiB"});
    }

    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] std::array<int, 2> sides() const { return sides_; }

private:
    static int64_t largest(int64_t value) {
        check_mpi(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD));
        return value;
    }

    static std::string label(const Problem &problem, std::array<int, 2> sides) {
        return problem.transposes + ' ' + std::to_string(sides[0]) + 'x' + std::to_string(sides[1]);
    }

    MpiPeer mpi_;
    Report &report_;
    int rank_ = 0, size_ = 0;
    std::array<int, 2> sides_{};
};

} // namespace

void run_grid_suite(Report &report) {
    std::optional<GridJob> job;
    if (!report.list_only)
        job.emplace(report);
    const auto wanted = [&](const std::string &name) { return report.begin(name) && job; };
    if (const char *name = "traffic-1536^3"; wanted(name))
        job->traffic(name, {"NN", 1536, 1536, 1536, 64}, job->sides(),
                     1536.0 * 1536 * (job->sides()[0] + job->sides()[1] - 2) / job->size());
    if (const char *name = "traffic-192x192x49152"; wanted(name))
        job->traffic(name, {"TN", 192, 192, 49152, 4}, {job->size(), 1},
                     192.0 * 192 * (job->size() - 1) / job->size());
    if (const char *name = "host-4096^3"; wanted(name))
        job->on_host(name, {"NN", 4096, 4096, 4096, 64});
    if (const char *name = "host-256x256x262144"; wanted(name))
        for (const char *transposes : {"NN", "TN"})
            job->on_host(name, {transposes, 256, 256, 262144, 64});
    if (const char *name = "gpu-16384^3"; wanted(name))
        job->on_gpus(name, {"NN", 16384, 16384, 16384, 256});
}

} // namespace sheaf::bench
