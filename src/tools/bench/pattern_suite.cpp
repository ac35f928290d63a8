// Patterns on the host, beside PETSc's star forest or else hand-written loops round MPI. Each rank
// mirrors the next, and rank 0 times them.
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/mpi_types.hpp"
#include "tools/bench/petsc_peer.hpp"
#include "tools/bench/report.hpp"

#include <config.h>
#include <sheaf_mpi.hpp>

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace sheaf::bench {
namespace {

// All ranks have the same lists. A sorted mesh is a sparse matrix's: distinct roots in ascending
// order, and consecutive leaves. A scattered one has both in any order, and roots that repeat.
struct RingMesh {
    std::vector<int32_t> owners;
    std::vector<int64_t> roots, leaves;
    int64_t root_count;

    RingMesh(int64_t count, bool scattered, int owner)
        : owners(static_cast<size_t>(count), owner), leaves(owners.size()), root_count(4 * count) {
        std::mt19937 draw(1);
        for (int64_t leaf = 0; leaf < count; ++leaf)
            roots.push_back(scattered ? static_cast<int64_t>(draw()) % root_count
                                      : 4 * leaf + static_cast<int64_t>(draw() % 4));
        std::iota(leaves.begin(), leaves.end(), 0);
        std::ranges::shuffle(leaves, draw);
        leaves.resize(scattered ? leaves.size() : 0);
    }

    [[nodiscard]] sheaf_graph graph() const {
        return make_graph(root_count, owners, roots, leaves);
    }
};

class PatternRows {
public:
    explicit PatternRows(Report &report) : report_(report) {
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size_));
        report.silent = rank_ != 0;
        report.note("MPI", MpiPeer::version());
        report.note("ranks", std::to_string(size_));
#ifdef SHEAF_HAVE_PETSC
        report.note("PETSc", PetscPeer::version());
#endif
    }

    void calls(const std::string &name, int64_t count, bool scattered) {
        const RingMesh mesh(count, scattered, ahead(1));
        const Pattern pattern = Pattern::create(MPI_COMM_WORLD, mesh.graph(), queue_);
        std::vector<double> all(static_cast<size_t>(mesh.root_count + count));
        double *const roots = all.data(), *const leaves = roots + mesh.root_count;
        for (const bool reducing : {false, true}) {
            std::vector<std::function<void()>> works{[&] {
                (reducing ? pattern.reduce(SHEAF_DOUBLE, leaves, roots, SHEAF_SUM, queue_)
                          : pattern.broadcast(SHEAF_DOUBLE, roots, leaves, SHEAF_REPLACE, queue_))
                    .finish();
            }};
            std::vector<Peer> peers;
#ifdef SHEAF_HAVE_PETSC
            works.push_back(PetscPeer::call(mesh.graph(), reducing, roots, leaves));
            peers.push_back({"PetscSF", 0});
#endif
            works.push_back(by_hand(mesh, reducing, roots, leaves));
            peers.push_back({"hand", 0});
            std::vector<double> expected;
            for (const auto &work : works) {
                std::iota(all.begin(), all.end(), rank_);
                work();
                if (!expected.empty() && all != expected)
                    throw std::runtime_error(name + " gave a WRONG result");
                expected = all;
            }
            const std::vector<double> times =
                report_.time_in_turns(works, std::max<int64_t>(100000 / count, 4));
            for (size_t peer = 0; peer < peers.size(); ++peer)
                peers[peer].value = times[peer + 1];
            ratios_.push_back(times[0] / times[1]);
            report_.add({name, reducing ? "reduce" : "broadcast", times[0], peers,
                         has_petsc ? std::optional(1.00) : std::nullopt});
        }
#ifdef SHEAF_HAVE_PETSC
        const auto theirs = PetscPeer::creation(mesh.graph());
        std::array<std::vector<double>, 2> times;
        for (int repeat = 0; repeat < report_.repeats; ++repeat) {
            times[0].push_back(creation(mesh).time);
            check_mpi(MPI_Barrier(MPI_COMM_WORLD));
            times[1].push_back(theirs());
        }
        report_.add({name, "create", median(times[0]), {{"PetscSF", median(times[1])}}, 1.00});
#endif
    }

    void mean() const {
        if (!has_petsc || ratios_.empty())
            return;
        const double sum = std::transform_reduce(ratios_.begin(), ratios_.end(), 0.0, std::plus{},
                                                 [](double ratio) { return std::log(ratio); });
        report_.add({"geometric-mean",
                     "calls",
                     std::exp(sum / static_cast<double>(ratios_.size())),
                     {{"PetscSF", 1}},
                     1 / 1.2,
                     std::nullopt,
                     "ratio"});
    }

    void ten_times(const std::string &name, int64_t count, bool scattered) const {
        // So that both sizes map their memory afresh, as a program's first pattern does. The
        // setting lasts, so this runs last.
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
        malloc_trim(0);
        std::vector<Cost> costs;
        for (const int64_t leaves : {count, 10 * count}) {
            const RingMesh mesh(leaves, scattered, ahead(1));
            std::vector<double> times(static_cast<size_t>(report_.repeats));
            std::ranges::generate(times, [&] { return creation(mesh).time; });
            costs.push_back({median(times), creation(mesh).bytes / 1e3});
        }
        const std::string peer = std::to_string(count);
        report_.add({name, "create", costs[1].time, {{peer, costs[0].time}}, 12.0});
        report_.add(
            {name, "memory", costs[1].bytes, {{peer, costs[0].bytes}}, 12.0, std::nullopt, "kB"});
    }

private:
#ifdef SHEAF_HAVE_PETSC
    static constexpr bool has_petsc = true;
#else
    static constexpr bool has_petsc = false;
#endif

    struct Cost {
        double time, bytes;
    };

    [[nodiscard]] int ahead(int steps) const { return (rank_ + size_ + steps) % size_; }

    [[nodiscard]] Cost creation(const RingMesh &mesh) const {
        Pattern pattern;
        const double before = heap_in_use();
        check_mpi(MPI_Barrier(MPI_COMM_WORLD));
        const double time =
            time_once([&] { pattern = Pattern::create(MPI_COMM_WORLD, mesh.graph(), queue_); }, 1);
        return {time, heap_in_use() - before};
    }

    // Consecutive leaves need no buffer.
    [[nodiscard]] std::function<void()> by_hand(const RingMesh &mesh, bool reducing, double *roots,
                                                double *leaves) const {
        return [=, this, root_at = std::vector<int32_t>(mesh.roots.begin(), mesh.roots.end()),
                leaf_at = std::vector<int32_t>(mesh.leaves.begin(), mesh.leaves.end()),
                of_roots = std::vector<double>(mesh.roots.size()),
                of_leaves = std::vector<double>(mesh.leaves.size())]() mutable {
            double *const packed_leaves = leaf_at.empty() ? leaves : of_leaves.data();
            const auto count = static_cast<int>(root_at.size()), step = reducing ? 1 : -1;
            if (reducing)
                std::ranges::transform(leaf_at, of_leaves.begin(),
                                       [&](int32_t at) { return leaves[at]; });
            else
                std::ranges::transform(root_at, of_roots.begin(),
                                       [&](int32_t at) { return roots[at]; });
            check_mpi(MPI_Sendrecv(reducing ? packed_leaves : of_roots.data(), count, MPI_DOUBLE,
                                   ahead(step), 0, reducing ? of_roots.data() : packed_leaves,
                                   count, MPI_DOUBLE, ahead(-step), 0, MPI_COMM_WORLD,
                                   MPI_STATUS_IGNORE));
            for (size_t index = 0; reducing && index < root_at.size(); ++index)
                roots[root_at[index]] += of_roots[index];
            for (size_t index = 0; !reducing && index < leaf_at.size(); ++index)
                leaves[leaf_at[index]] = of_leaves[index];
        };
    }

    MpiPeer mpi_;
#ifdef SHEAF_HAVE_PETSC
    PetscPeer petsc_;
#endif
    Report &report_;
    Queue queue_ = Queue::host();
    int rank_ = 0, size_ = 0;
    std::vector<double> ratios_;
};

} // namespace

void run_pattern_suite(Report &report) {
    std::optional<PatternRows> rows;
    if (!report.list_only)
        rows.emplace(report);
    for (const bool scattered : {false, true})
        for (int64_t count = 100; count <= 100000; count *= 10)
            if (const std::string name =
                    (scattered ? "scattered-" : "sorted-") + std::to_string(count);
                report.begin(name) && rows)
                rows->calls(name, count, scattered);
    if (rows)
        rows->mean();
    for (const bool scattered : {false, true})
        if (const std::string name = scattered ? "ten-times-scattered" : "ten-times-sorted";
            report.begin(name) && rows)
            rows->ten_times(name, 100000, scattered);
}

} // namespace sheaf::bench
