// Plain MPI calls between the first two ranks, with libsheaf_pmpi preloaded. The peers call MPI by
// its PMPI_ names, and so never meet it.
#include "tools/bench/hand_exchange.hpp"
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/mpi_types.hpp"
#include "tools/bench/report.hpp"
#include "tools/command_line.hpp"

#include <config.h>
#include <dlfcn.h>

#include <algorithm>
#include <random>

namespace sheaf::bench {
namespace {

using Work = std::function<void()>;
using Words = std::vector<uint64_t>;

struct Calls {
    decltype(&MPI_Send) send;
    decltype(&MPI_Recv) receive;
    decltype(&MPI_Isend) start_send;
    decltype(&MPI_Irecv) start_receive;
    decltype(&MPI_Wait) wait;
};
const Calls interposed{MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Wait},
    direct{PMPI_Send, PMPI_Recv, PMPI_Isend, PMPI_Irecv, PMPI_Wait};

bool interposer_is_loaded() {
    Dl_info found{};
    return dladdr(dlsym(RTLD_DEFAULT, "MPI_Send"), &found) != 0 &&
           std::string_view(found.dli_fname).find("libsheaf_pmpi") != std::string_view::npos;
}

class Pair {
public:
    explicit Pair(Report &report) : report_(report), cuda_started_(start_cuda_if_mpi_needs_it()) {
        int size = 0;
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size));
        if (size != 2 || !interposer_is_loaded())
            throw tools::UsageError(
                "the interposer suite needs 2 ranks and the interposer: start it "
                "with mpiexec -n 2 env LD_PRELOAD=libsheaf_pmpi.so");
        report.silent = rank_ != 0;
        report.note("MPI", MpiPeer::version());
    }

    // Starts CUDA. SHEAF_DEVICE_HOST, unless both ranks have a GPU.
    int gpu() {
        if (!gpu_) {
            int lowest = *(gpu_ = bind_device(MPI_COMM_WORLD));
            cuda_started_ = lowest != SHEAF_DEVICE_HOST;
            check_mpi(MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
            if (lowest == SHEAF_DEVICE_HOST) {
                gpu_ = lowest;
                report_.note("GPU", "some rank has none, so the GPU's workloads did not run");
            } else {
                sheaf_device_info info{};
                info.struct_size = sizeof info;
                check(sheaf_device_query(*gpu_, &info));
                report_.note("GPU", info.name);
            }
        }
        return *gpu_;
    }

    // One double in host memory: to the other rank, and to itself, where neither the send's nor the
    // receive's cost can hide behind the other.
    void small_message(const std::string &name) const {
        constexpr double allowance_ns = 100;
        const double sent = 1.5 + rank_;
        double received = 0;
        const auto to_other = [&](const Calls &mpi) {
            round_trip(mpi, true, &sent, &received, MPI_DOUBLE);
        };
        const auto to_self = [&](const Calls &mpi) {
            MPI_Request request = MPI_REQUEST_NULL;
            check_mpi(mpi.start_receive(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request));
            check_mpi(mpi.send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF));
            check_mpi(mpi.wait(&request, MPI_STATUS_IGNORE));
        };
        const auto measure = [&](const char *operation, const auto &work, int messages, int from) {
            work(interposed);
            if (received != 1.5 + from)
                throw std::runtime_error(name + " gave a WRONG result");
            const std::vector<double> times =
                report_.time_in_turns({[&] { work(interposed); }, [&] { work(direct); }}, 1000);
            const double ours = 1000 * times[0] / messages, theirs = 1000 * times[1] / messages;
            report_.add({name,
                         operation,
                         ours,
                         {{"PMPI", theirs}},
                         cuda_started_ ? std::nullopt : std::optional(1 + allowance_ns / theirs),
                         std::nullopt,
                         "ns"});
        };
        measure("one-way", to_other, 2, 1 - rank_);
        measure("to-self", to_self, 1, rank_);
    }

    void rows(const std::string &name, int64_t bytes, int device) const {
        const bool on_gpu = device != SHEAF_DEVICE_HOST;
        const Queue queue = Queue::create(device);
        const Layout layout = layout_named("rows-256", bytes);
        const Datatype datatype = datatype_of(layout.recipe);
        const int64_t words = (layout.sizes(layout.recipe.make()).buffer + 7) / 8;
        const sheaf_memory kind = on_gpu ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE;
        const Buffer<uint64_t> src(static_cast<size_t>(words), kind, device),
            dst(static_cast<size_t>(words), kind, device);
        const auto transfer = [&](const uint64_t *from, uint64_t *to) {
            copy(from, words, SHEAF_UINT64, to, words, SHEAF_UINT64, SHEAF_REPLACE, queue);
            queue.wait();
        };
        Words noise(src.size());
        std::mt19937_64 random(static_cast<uint64_t>(rank_));
        std::ranges::generate(noise, std::ref(random));
        transfer(noise.data(), src.data());
        std::ranges::generate(noise, std::ref(random));
        const auto result_of = [&](const Work &work) { // gaps included
            transfer(noise.data(), dst.data());
            work();
            Words result(dst.size());
            transfer(dst.data(), result.data());
            return result;
        };

        int aware = 0;
        check(sheaf_mpi_is_cuda_aware(&aware));
        const Work theirs =
            on_gpu ? by_hand(layout, src.data(), dst.data(), aware != 0, queue)
                   : [&] { round_trip(direct, true, src.data(), dst.data(), *datatype); };
        const Words expected = result_of(theirs);
        for (const bool blocking : {true, false}) {
            const Work ours = [&] {
                round_trip(interposed, blocking, src.data(), dst.data(), *datatype);
            };
            if (result_of(ours) != expected)
                throw std::runtime_error(name + " gave a WRONG result");
            const std::vector<double> times = report_.time_in_turns({ours, theirs}, 2);
            queue.wait();
            report_.add({name,
                         blocking ? "Send" : "Isend",
                         times[0] / 2,
                         {{!on_gpu      ? "PMPI"
                           : aware != 0 ? "hand-cuda-aware"
                                        : "hand-staged",
                           times[1] / 2}},
                         on_gpu ? std::optional(aware != 0 ? 1.30 : 1.10) : std::nullopt});
        }
    }

private:
    void round_trip(const Calls &mpi, bool blocking, const void *src, void *dst,
                    MPI_Datatype datatype) const {
        const int other = 1 - rank_;
        for (const int sender : {0, 1}) {
            MPI_Request request = MPI_REQUEST_NULL;
            if (rank_ == sender)
                check_mpi(blocking ? mpi.send(src, 1, datatype, other, 0, MPI_COMM_WORLD)
                                   : mpi.start_send(src, 1, datatype, other, 0, MPI_COMM_WORLD,
                                                    &request));
            else
                check_mpi(
                    blocking
                        ? mpi.receive(dst, 1, datatype, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
                        : mpi.start_receive(dst, 1, datatype, other, 0, MPI_COMM_WORLD, &request));
            if (!blocking)
                check_mpi(mpi.wait(&request, MPI_STATUS_IGNORE));
        }
    }

    // The same round trip. Rank 1's next pack follows its unpack anyway, so only rank 0 waits.
    Work by_hand([[maybe_unused]] const Layout &layout, [[maybe_unused]] uint64_t *src,
                 [[maybe_unused]] uint64_t *dst, [[maybe_unused]] bool aware,
                 const Queue &queue) const {
        std::vector<Work> directions;
#ifdef SHEAF_HAVE_CUDA
        for (const int sender : {0, 1}) {
            Round round{MPI_COMM_WORLD,
                        reinterpret_cast<std::byte *>(src),
                        reinterpret_cast<std::byte *>(dst),
                        {},
                        {}};
            (rank_ == sender ? round.sends : round.receives).push_back({1 - rank_, 0, layout});
            directions.push_back(hand_exchange(
                round, aware ? SHEAF_TRANSPORT_CUDA_AWARE : SHEAF_TRANSPORT_STAGED, queue));
        }
#endif
        return [this, &queue, directions] {
            for (const Work &direction : directions)
                direction();
            if (rank_ == 0)
                queue.wait();
        };
    }

    Report &report_;
    bool cuda_started_;
    MpiPeer mpi_;
    int rank_ = 0;
    std::optional<int> gpu_;
};

} // namespace

void run_interposer_suite(Report &report) {
    std::optional<Pair> pair;
    if (!report.list_only)
        pair.emplace(report);
    // The host's come first, so that they run without a CUDA driver if the MPI allows.
    if (report.begin("host-message-8") && pair)
        pair->small_message("host-message-8");
    if (report.begin("host-rows-256-8M") && pair)
        pair->rows("host-rows-256-8M", 8 << 20, SHEAF_DEVICE_HOST);
    if (report.begin("driver-message-8") && pair && pair->gpu() != SHEAF_DEVICE_HOST)
        pair->small_message("driver-message-8");
    for (const auto &[name, bytes] :
         {std::pair("rows-256-64K", 64 << 10), {"rows-256-8M", 8 << 20}})
        if (report.begin(name) && pair && pair->gpu() != SHEAF_DEVICE_HOST)
            pair->rows(name, bytes, pair->gpu());
}

} // namespace sheaf::bench
