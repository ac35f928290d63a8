// GEMM beside cuBLAS. Results are checked on whole numbers, which are exact in any order, and timed
// on uniform ones, which draw the power that real data does.
#include "tools/bench/cublas_peer.hpp"
#include "tools/bench/hand_kernels.hpp"
#include "tools/bench/report.hpp"
#include "tools/command_line.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::bench {
namespace {

using Bytes = Buffer<std::byte>;

struct Routine {
    char letter;
    sheaf_type type;
    bool single, complex;
    double large_target, mean_target, least_target;

    [[nodiscard]] int64_t element() const { return (single ? 4 : 8) * (complex ? 2 : 1); }
};

const std::array routines{Routine{'d', SHEAF_DOUBLE, false, false, 0.97, 1.00, 0.80},
                          Routine{'z', SHEAF_COMPLEX_DOUBLE, false, true, 0.97, 1.00, 0.80},
                          Routine{'s', SHEAF_FLOAT, true, false, 0.90, 0.90, 0.75},
                          Routine{'c', SHEAF_COMPLEX_FLOAT, true, true, 0.90, 0.90, 0.75}};

struct Sizes {
    int64_t m, n, k, batch = 1;

    [[nodiscard]] std::string name(const Routine &routine) const {
        return routine.letter + ('-' + std::to_string(m)) + 'x' + std::to_string(n) + 'x' +
               std::to_string(k) + (batch > 1 ? "-of-" + std::to_string(batch) : "");
    }
};

constexpr std::array<Sizes, 9> shapes{{{256, 256, 256},
                                       {1024, 1024, 1024},
                                       {2048, 2048, 2048},
                                       {4096, 4096, 4096},
                                       {4097, 4095, 4099},
                                       {8192, 8192, 8192},
                                       {8192, 8192, 256},
                                       {128, 128, 262144},
                                       {262144, 32, 32}}};
constexpr std::array<Sizes, 2> batches{{{32, 32, 32, 10000}, {128, 128, 128, 1000}}};
constexpr std::array<std::string_view, 4> transposes{"NN", "NT", "TN", "TT"};

// Dense operands in one kind of memory.
class Operands {
public:
    Operands(const Routine &routine, Sizes sizes, sheaf_memory kind)
        : routine_(routine), sizes_(sizes), a(bytes(sizes.m * sizes.k), kind),
          b(bytes(sizes.k * sizes.n), kind), c(bytes(sizes.m * sizes.n), kind) {}

    void fill(bool whole, cudaStream_t stream) const {
        const Fill fill = routine_.single ? (whole ? Fill::float_signs : Fill::floats)
                                          : (whole ? Fill::double_signs : Fill::doubles);
        fill_random(a.data(), std::ssize(a), 1, fill, stream);
        fill_random(b.data(), std::ssize(b), 2, fill, stream);
        fill_random(c.data(), std::ssize(c), 3, Fill::bytes, stream);
    }

    [[nodiscard]] sheaf_gemm gemm(std::string_view transpose) const {
        static constexpr std::complex<float> single_one = 1;
        static constexpr std::complex<double> one = 1, zero = 0;
        const auto strides = [](char turn, int64_t rows, int64_t columns) {
            return turn == 'N' ? sheaf_strides{1, rows, rows * columns}
                               : sheaf_strides{columns, 1, rows * columns};
        };
        const auto [m, n, k, batch] = sizes_;
        return {sizeof(sheaf_gemm),
                routine_.type,
                m,
                n,
                k,
                batch,
                routine_.single ? static_cast<const void *>(&single_one) : &one,
                &zero,
                a.data(),
                strides(transpose[0], m, k),
                b.data(),
                strides(transpose[1], k, n),
                c.data(),
                strides('N', m, n),
                0,
                0,
                0};
    }

    [[nodiscard]] double teraflops(double microseconds) const {
        return (routine_.complex ? 8e-6 : 2e-6) *
               static_cast<double>(sizes_.m * sizes_.n * sizes_.k * sizes_.batch) / microseconds;
    }

private:
    [[nodiscard]] size_t bytes(int64_t elements) const {
        return static_cast<size_t>(elements * sizes_.batch * routine_.element());
    }

    const Routine &routine_;
    Sizes sizes_;

public:
    Bytes a, b, c;
};

Result speeds(std::string workload, std::string_view operation, double ours, Peer peer,
              double target) {
    return {std::move(workload),
            std::string(operation),
            ours,
            {std::move(peer)},
            target,
            {},
            "TF/s",
            true};
}

class Products {
public:
    explicit Products(Report &report) : report_(report) {}

    // One result for each pair of transposes.
    std::vector<Result> on_device(const Routine &routine, Sizes sizes, double target) {
        const Operands operands(routine, sizes, SHEAF_MEMORY_DEVICE);
        const Bytes expected(operands.c.size(), SHEAF_MEMORY_DEVICE);
        std::vector<Result> results;
        for (const std::string_view transpose : transposes) {
            const sheaf_gemm gemm = operands.gemm(transpose);
            sheaf_gemm peers = gemm;
            peers.c = expected.data();
            operands.fill(true, stream_);
            run(gemm, queue_);
            cublas_(peers);
            expect_same(sizes.name(routine), operands.c, expected);

            operands.fill(false, stream_);
            const std::vector<double> times = report_.time_under_load(
                {waited([&] { run(gemm, queue_); }), waited([&] { cublas_(gemm); })});
            results.push_back(speeds(sizes.name(routine), transpose, operands.teraflops(times[0]),
                                     {"cuBLAS", operands.teraflops(times[1])}, target));
            report_.add(results.back());
        }
        return results;
    }

    void from_host(const std::string &name, Sizes sizes, sheaf_memory kind) {
        const Operands on_gpu(routines[0], sizes, SHEAF_MEMORY_DEVICE),
            on_host(routines[0], sizes, kind);
        const Bytes expected(on_gpu.c.size(), SHEAF_MEMORY_DEVICE);
        const auto fill = [&](bool whole) {
            on_gpu.fill(whole, stream_);
            for (const auto operand : {&Operands::a, &Operands::b, &Operands::c})
                transfer(on_host.*operand, on_gpu.*operand);
        };
        const sheaf_gemm gemm = on_host.gemm("NN");
        sheaf_gemm capped = gemm, peers = on_gpu.gemm("NN");
        capped.workspace_bytes = 1 << 30;
        peers.c = expected.data();
        for (const sheaf_gemm &checked : {gemm, capped}) {
            fill(true);
            cublas_(peers);
            run(checked, queue_);
            transfer(on_gpu.c, on_host.c);
            expect_same(name, on_gpu.c, expected);
        }

        fill(false);
        const auto speed = [&](const std::function<void()> &work, int calls) {
            Report brief; // a call takes up to seconds
            brief.repeats = std::min(report_.repeats, calls);
            return on_host.teraflops(brief.time(waited(work)));
        };
        Peer best{"", 0};
        Peered fastest;
        for (const bool pinning : {false, true})
            for (const int side : {4096, 8192, 16384})
                if (!pinning || kind == SHEAF_MEMORY_PAGEABLE) {
                    const Peered xt = cublas_xt(side, pinning);
                    const double tried = on_host.teraflops(time_once([&] { xt(gemm); }, 1));
                    if (tried > best.value) {
                        best = {"cuBLASXt-" + std::to_string(side) + (pinning ? "-pinning" : ""),
                                tried};
                        fastest = xt;
                    }
                }
        best.value = std::max(best.value, speed([&] { fastest(gemm); }, 3));
        const double ours = speed([&] { run(gemm, queue_); }, 5);
        report_.add(speeds(name, "NN", ours, best, 1.00));
        report_.add(speeds(name, "in 1 GiB", speed([&] { run(capped, queue_); }, 5),
                           {"uncapped", ours}, 0.70));
    }

private:
    [[nodiscard]] std::function<void()> waited(std::function<void()> work) const {
        return [this, work = std::move(work)] {
            work();
            check_cuda(cudaStreamSynchronize(stream_));
        };
    }

    void transfer(const Bytes &to, const Bytes &from) const {
        check_cuda(cudaMemcpyAsync(to.data(), from.data(), to.size(), cudaMemcpyDefault, stream_));
        check_cuda(cudaStreamSynchronize(stream_));
    }

    void expect_same(const std::string &name, const Bytes &ours, const Bytes &expected) const {
        if (!same_bytes(ours.data(), expected.data(), std::ssize(ours), stream_))
            throw std::runtime_error(name + " gave a wrong result");
    }

    Report &report_;
    Queue queue_ = Queue::create(0);
    cudaStream_t stream_ = static_cast<cudaStream_t>(queue_.cuda_stream());
    Peered cublas_ = cublas_on(stream_);
};

void add_means(const Routine &routine, const std::vector<std::vector<Result>> &all,
               Report &report) {
    for (size_t pair = 0; pair < transposes.size(); ++pair) {
        double ours = 1, peer = 1;
        for (const std::vector<Result> &shape : all) {
            ours *= std::pow(shape[pair].ours, 1.0 / shapes.size());
            peer *= std::pow(shape[pair].peers[0].value, 1.0 / shapes.size());
        }
        report.add(speeds(routine.letter + std::string("-geometric-mean"), transposes[pair], ours,
                          {"cuBLAS", peer}, routine.mean_target));
    }
}

} // namespace

void run_gemm_suite(Report &report) {
    std::optional<Products> products;
    if (!report.list_only) {
        note_gpu(report);
        products.emplace(report);
    }
    for (const Routine &routine : routines) {
        std::vector<std::vector<Result>> all;
        for (const Sizes &sizes : shapes)
            if (report.begin(sizes.name(routine)) && products) {
                const bool large = sizes.m >= 4096 && sizes.m == sizes.n && sizes.m == sizes.k;
                all.push_back(products->on_device(
                    routine, sizes, large ? routine.large_target : routine.least_target));
            }
        if (all.size() == shapes.size())
            add_means(routine, all, report);
        for (const Sizes &sizes : batches)
            if (report.begin(sizes.name(routine)) && products)
                products->on_device(routine, sizes, 0.90);
    }
    for (const auto &[name, kind] : {std::pair("pinned-16384", SHEAF_MEMORY_PINNED),
                                     std::pair("pageable-16384", SHEAF_MEMORY_PAGEABLE)})
        if (report.begin(name) && products)
            products->from_host(name, {16384, 16384, 16384}, kind);
}

} // namespace sheaf::bench
