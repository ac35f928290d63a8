// Plain MPI calls between two ranks, under the interposer. The peers call MPI by its PMPI_ names,
// and so bypass it.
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

// From the MPI's own library, since the interposer defines the PMPI_ names too.
template <class Function>
Function *own_of_mpi(const char *name, Function *otherwise) {
    Dl_info mpi{};
    void *const library = dladdr(reinterpret_cast<void *>(PMPI_Get_version), &mpi) != 0
                              ? dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                              : nullptr;
    return library != nullptr ? reinterpret_cast<Function *>(dlsym(library, name)) : otherwise;
}

const Calls interposed{MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Wait},
    direct{own_of_mpi("PMPI_Send", PMPI_Send), own_of_mpi("PMPI_Recv", PMPI_Recv),
           own_of_mpi("PMPI_Isend", PMPI_Isend), own_of_mpi("PMPI_Irecv", PMPI_Irecv),
           own_of_mpi("PMPI_Wait", PMPI_Wait)};

bool interposer_is_loaded() {
    Dl_info found{};
    return dladdr(dlsym(RTLD_DEFAULT, "MPI_Send"), &found) != 0 &&
           std::string_view(found.dli_fname).find("libsheaf_pmpi") != std::string_view::npos;
}

// Whole numbers that differ by their place and their seed.
class GpuNumbers {
public:
    GpuNumbers(int count, int seed, int device)
        : count_(count), values_(static_cast<size_t>(count), SHEAF_MEMORY_DEVICE, device) {
        fill(seed);
    }

    static double at(int index, int seed) { return 4.0 * index + seed; }
    [[nodiscard]] double *data() const { return values_.data(); }

    void fill(int seed) const {
        std::vector<double> host;
        for (int index = 0; index < count_; ++index)
            host.push_back(at(index, seed));
        copy(host.data(), count_, SHEAF_DOUBLE, data(), count_, SHEAF_DOUBLE, SHEAF_REPLACE,
             nullptr);
    }

    void require(const std::string &name, const std::function<double(int)> &expected) const {
        std::vector<double> host(values_.size());
        copy(data(), count_, SHEAF_DOUBLE, host.data(), count_, SHEAF_DOUBLE, SHEAF_REPLACE,
             nullptr);
        for (int index = 0; index < count_; ++index)
            if (host[static_cast<size_t>(index)] != expected(index))
                throw std::runtime_error(name + " gave a WRONG result");
    }

private:
    int count_;
    Buffer<double> values_;
};

class Pair {
public:
    explicit Pair(Report &report) : report_(report), cuda_started_(start_cuda_if_mpi_needs_it()) {
        int size = 0;
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size));
        if (size != 2 || !interposer_is_loaded())
            throw tools::UsageError(
                "the interposer suite needs 2 ranks and the interposer: start it "
                "with mpiexec -n 2 sheaf-run");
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

    // Contiguous doubles, beside the one-way time of sheaf's own exchange.
    void direct_calls(const std::string &name, int count, double send_target) const {
        const int other = 1 - rank_, half = count / 2;
        const Queue queue = Queue::create(*gpu_);
        const GpuNumbers src(count, rank_, *gpu_), dst(count, -1, *gpu_);
        std::vector<Exchange> directions;
        for (const int sender : {0, 1}) {
            sheaf_message message{};
            message.struct_size = sizeof message;
            message.buffer = (rank_ == sender ? src : dst).data();
            message.count = count;
            message.type = SHEAF_DOUBLE;
            message.peer = other;
            const std::vector<sheaf_message> one{message}, none;
            directions.push_back(Exchange::create(MPI_COMM_WORLD, rank_ == sender ? one : none,
                                                  rank_ == sender ? none : one, queue));
        }
        const Work exchange = [&] {
            for (const Exchange &direction : directions)
                direction.run(queue);
            queue.wait();
        };
        // `calls` is how many one-way times the work takes.
        const auto measure = [&](const char *operation, int calls, double target, const Work &work,
                                 const auto &expected) {
            constexpr int handshakes = 4; // the first calls go through the host
            for (int round = 0; round < handshakes; ++round)
                work();
            dst.fill(-1);
            work();
            dst.require(name, expected);
            const std::vector<double> times = report_.time_in_turns({work, exchange}, 2);
            report_.add({name, operation, times[0] / calls, {{"exchange", times[1] / 2}}, target});
        };
        for (const bool blocking : {true, false})
            measure(
                blocking ? "Send" : "Isend", 2, send_target,
                [&] {
                    round_trip(interposed, blocking, src.data(), dst.data(), MPI_DOUBLE, count);
                },
                [&](int index) { return GpuNumbers::at(index, other); });
        const auto share = [&](int index) {
            return GpuNumbers::at(rank_ * half + index % half, index / half);
        };
        const int counts[] = {half, half}, places[] = {0, 8 * half};
        const MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
        constexpr double collective_target = 4;
        measure(
            "Alltoall", 1, collective_target,
            [&] {
                check_mpi(MPI_Alltoall(src.data(), half, MPI_DOUBLE, dst.data(), half, MPI_DOUBLE,
                                       MPI_COMM_WORLD));
            },
            share);
        measure(
            "Alltoallw", 1, collective_target,
            [&] {
                check_mpi(MPI_Alltoallw(src.data(), counts, places, types, dst.data(), counts,
                                        places, types, MPI_COMM_WORLD));
            },
            share);
        measure(
            "Allreduce", 1, collective_target,
            [&] {
                check_mpi(MPI_Allreduce(src.data(), dst.data(), count, MPI_DOUBLE, MPI_SUM,
                                        MPI_COMM_WORLD));
            },
            [](int index) { return GpuNumbers::at(index, 0) + GpuNumbers::at(index, 1); });
    }

    // On rank 0 alone, as a pencil transpose of one rank is.
    void own_share(const std::string &name) const {
        if (constexpr int count = 108 << 17, place = 0; rank_ == 0) {
            const GpuNumbers src(count, 0, *gpu_), dst(count, -1, *gpu_);
            const MPI_Datatype type = MPI_DOUBLE;
            const Work ours = [&] {
                const int counts[] = {count}, places[] = {place};
                check_mpi(MPI_Alltoallw(src.data(), counts, places, &type, dst.data(), counts,
                                        places, &type, MPI_COMM_SELF));
            };
            ours();
            dst.require(name, [](int index) { return GpuNumbers::at(index, 0); });
            const std::vector<double> times =
                report_.time_in_turns({ours,
                                       [&] {
                                           copy(src.data(), count, SHEAF_DOUBLE, dst.data(), count,
                                                SHEAF_DOUBLE, SHEAF_REPLACE, nullptr);
                                       }},
                                      2);
            report_.add({name, "Alltoallw", times[0], {{"sheaf_copy", times[1]}}, 1.3});
        }
        check_mpi(MPI_Barrier(MPI_COMM_WORLD));
    }

private:
    void round_trip(const Calls &mpi, bool blocking, const void *src, void *dst,
                    MPI_Datatype datatype, int count = 1) const {
        const int other = 1 - rank_;
        for (const int sender : {0, 1}) {
            MPI_Request request = MPI_REQUEST_NULL;
            if (rank_ == sender)
                check_mpi(blocking ? mpi.send(src, count, datatype, other, 0, MPI_COMM_WORLD)
                                   : mpi.start_send(src, count, datatype, other, 0, MPI_COMM_WORLD,
                                                    &request));
            else
                check_mpi(blocking ? mpi.receive(dst, count, datatype, other, 0, MPI_COMM_WORLD,
                                                 MPI_STATUS_IGNORE)
                                   : mpi.start_receive(dst, count, datatype, other, 0,
                                                       MPI_COMM_WORLD, &request));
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
    for (const auto &[name, mebibytes] :
         {std::pair("direct-1M", 1), {"direct-8M", 8}, {"direct-64M", 64}})
        if (report.begin(name) && pair && pair->gpu() != SHEAF_DEVICE_HOST)
            pair->direct_calls(name, mebibytes << 17, mebibytes < 64 ? 1.3 : 1.5);
    if (report.begin("own-share-108M") && pair && pair->gpu() != SHEAF_DEVICE_HOST)
        pair->own_share("own-share-108M");
}

} // namespace sheaf::bench
