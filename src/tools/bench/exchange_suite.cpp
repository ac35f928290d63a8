// The workloads between ranks: a ping-pong of the first two, and a halo on all. Rank 0 times them.
#include "tools/bench/hand_exchange.hpp"
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/mpi_types.hpp"
#include "tools/bench/report.hpp"
#include "tools/command_line.hpp"

#include <config.h>

#include <algorithm>
#include <random>

namespace sheaf::bench {
namespace {

using Work = std::function<void()>;
using Words = std::vector<uint64_t>;

constexpr std::array transport_names{"ipc", "cuda-aware", "staged", "self", "nccl"};

// There is no hand-written peer over NCCL.
sheaf_transport by_hand(sheaf_transport transport) {
    return transport == SHEAF_TRANSPORT_NCCL ? SHEAF_TRANSPORT_STAGED : transport;
}

Work with_datatypes(const Round &round) {
    std::vector<Datatype> types;
    for (const auto *parcels : {&round.receives, &round.sends})
        for (const Parcel &parcel : *parcels)
            types.push_back(datatype_of(parcel.layout.recipe));
    return [round, types, requests = std::vector<MPI_Request>(types.size())]() mutable {
        size_t next = 0;
        for (const Parcel &parcel : round.receives) {
            check_mpi(MPI_Irecv(round.dst, 1, *types[next], parcel.peer, parcel.tag, round.comm,
                                &requests[next]));
            ++next;
        }
        for (const Parcel &parcel : round.sends) {
            check_mpi(MPI_Isend(round.src, 1, *types[next], parcel.peer, parcel.tag, round.comm,
                                &requests[next]));
            ++next;
        }
        check_mpi(MPI_Waitall(static_cast<int>(next), requests.data(), MPI_STATUSES_IGNORE));
    };
}

// Messages are tagged with the direction in which they travel.
Round halo_round(MPI_Comm grid, int64_t n, int64_t width, std::byte *array) {
    Round round{grid, array, array, {}, {}};
    int rank = 0;
    std::array<int, 3> here{};
    check_mpi(MPI_Comm_rank(grid, &rank));
    check_mpi(MPI_Cart_coords(grid, rank, 3, here.data()));
    for (int direction = 0; direction < 27; ++direction) {
        const std::array sides{direction / 9 - 1, direction / 3 % 3 - 1, direction % 3 - 1};
        if (sides == std::array{0, 0, 0})
            continue;
        std::array<int, 3> there{};
        std::vector<int64_t> shape, inner, ghost;
        for (size_t axis = 0; const int side : sides) {
            there[axis] = here[axis] + side;
            ++axis;
            shape.push_back(side == 0 ? n : width);
            inner.push_back(side > 0 ? n : width);
            ghost.push_back(inner.back() + side * width);
        }
        int peer = 0;
        check_mpi(MPI_Cart_rank(grid, there.data(), &peer));
        const std::vector<int64_t> sizes(3, n + 2 * width);
        round.sends.push_back({peer, direction, window(sizes, shape, inner, SHEAF_DOUBLE)});
        round.receives.push_back({peer, 26 - direction, window(sizes, shape, ghost, SHEAF_DOUBLE)});
    }
    for (auto *parcels : {&round.sends, &round.receives})
        std::ranges::sort(*parcels, {},
                          [](const Parcel &parcel) { return std::pair(parcel.peer, parcel.tag); });
    return round;
}

// The ranks, with their data on the host or on their GPUs.
class Ranks {
public:
    Ranks(Report &report, int rank, int device)
        : report_(report), rank_(rank), queue_(Queue::create(device)) {}

    void ping_pong(const std::string &name, int64_t bytes) const {
        const Layout layout = layout_named("rows-256", bytes);
        const Type type = layout.recipe.make();
        const Array src = array(layout.sizes(type).buffer), dst = array(layout.sizes(type).buffer);
        fill(src, 1);
        std::vector<Exchange> exchanges;
        std::vector<Round> rounds;
        for (const int sender : {0, 1}) {
            Round &round =
                rounds.emplace_back(Round{MPI_COMM_WORLD, bytes_in(src), bytes_in(dst), {}, {}});
            if (rank_ < 2)
                (rank_ == sender ? round.sends : round.receives).push_back({1 - rank_, 0, layout});
            exchanges.push_back(
                Exchange::create(MPI_COMM_WORLD,
                                 {make_message(rank_ == sender ? 1 - sender : MPI_PROC_NULL, 0,
                                               src.data(), 1, type)},
                                 {make_message(rank_ == 1 - sender ? sender : MPI_PROC_NULL, 0,
                                               dst.data(), 1, type)},
                                 queue_));
        }
        const sheaf_transport transport = transport_of(exchanges[0], 1);
        const Work there = peer_for(rounds[0], transport), back = peer_for(rounds[1], transport);
        // Rank 1's next pack follows its unpack anyway.
        const auto settle = [&] {
            if (rank_ == 0)
                queue_.wait();
        };
        const auto [ours, theirs] = measure(
            name, dst, std::clamp<int64_t>((8 << 20) / bytes, 2, on_gpu() ? 8 : 500),
            [&] {
                exchanges[0].run(queue_);
                exchanges[1].run(queue_);
                settle();
            },
            [&] {
                there();
                back();
                settle();
            });
        report_.add({name,
                     transport_names.at(transport),
                     ours / 2,
                     {{peer_name(transport), theirs / 2}},
                     !on_gpu()                          ? std::optional(1.00)
                     : transport == SHEAF_TRANSPORT_IPC ? std::optional(1.15)
                     : transport == SHEAF_TRANSPORT_STAGED
                         ? std::optional(bytes >= (8 << 20) ? 0.92 : 1.05)
                         : std::nullopt});
    }

    void halo(const std::string &name, int64_t n, MPI_Comm grid) const {
        constexpr int64_t width = 2;
        const std::vector<int64_t> sizes(3, n + 2 * width), ghosts(3, width);
        const Array field = array(8 * sizes[0] * sizes[1] * sizes[2]);
        const Round round = halo_round(grid, n, width, bytes_in(field));
        const Exchange exchange = Exchange::halo(
            grid, {make_field(field.data(), SHEAF_DOUBLE, sizes.data(), ghosts.data())},
            SHEAF_ORDER_C, SHEAF_HALO_CORNERS, queue_);
        const Work peer = peer_for(round, SHEAF_TRANSPORT_STAGED);
        const auto [ours, theirs] = measure(
            name, field, 8,
            [&] {
                exchange.run(queue_);
                queue_.wait();
            },
            [&] {
                peer();
                queue_.wait();
            });
        report_.add({name,
                     transport_names.at(transport_of(exchange, round.sends.back().peer)),
                     ours,
                     {{peer_name(SHEAF_TRANSPORT_STAGED), theirs}},
                     1.00});
    }

private:
    using Array = Buffer<uint64_t>;

    [[nodiscard]] bool on_gpu() const { return queue_.device() != SHEAF_DEVICE_HOST; }
    [[nodiscard]] Array array(int64_t bytes) const {
        return {static_cast<size_t>(bytes + 7) / 8,
                on_gpu() ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE, queue_.device()};
    }
    static std::byte *bytes_in(const Array &array) {
        return reinterpret_cast<std::byte *>(array.data());
    }

    void transfer(const uint64_t *from, uint64_t *to, int64_t count) const {
        copy(from, count, SHEAF_UINT64, to, count, SHEAF_UINT64, SHEAF_REPLACE, queue_);
        queue_.wait();
    }

    void fill(const Array &array, int seed) const {
        Words words(array.size());
        std::ranges::generate(words, std::mt19937_64(static_cast<uint64_t>(4 * rank_ + seed)));
        transfer(words.data(), array.data(), std::ssize(words));
    }

    // Rank 0's to its peer.
    [[nodiscard]] sheaf_transport transport_of(const Exchange &exchange, int peer) const {
        int transport = rank_ == 0 ? exchange.transport(peer) : 0;
        check_mpi(MPI_Bcast(&transport, 1, MPI_INT, 0, MPI_COMM_WORLD));
        return static_cast<sheaf_transport>(transport);
    }

    [[nodiscard]] Work peer_for(const Round &round,
                                [[maybe_unused]] sheaf_transport transport) const {
#ifdef SHEAF_HAVE_CUDA
        if (on_gpu())
            return hand_exchange(round, by_hand(transport), queue_);
#endif
        return with_datatypes(round);
    }

    [[nodiscard]] std::string peer_name(sheaf_transport transport) const {
        return on_gpu() ? std::string("hand-") + transport_names.at(by_hand(transport)) : "MPI";
    }

    // Both must make the same of `written`, gaps included.
    [[nodiscard]] std::pair<double, double> measure(const std::string &name, const Array &written,
                                                    int64_t calls_a_turn, const Work &ours,
                                                    const Work &theirs) const {
        const auto result_of = [&](const Work &work) {
            fill(written, 2);
            work();
            Words words(written.size());
            transfer(written.data(), words.data(), std::ssize(words));
            return words;
        };
        const Words expected = result_of(theirs);
        if (result_of(ours) != expected)
            throw std::runtime_error(name + " gave a WRONG result");
        const std::vector<double> times = report_.time_in_turns({ours, theirs}, calls_a_turn);
        queue_.wait();
        return {times[0], times[1]};
    }

    Report &report_;
    int rank_;
    Queue queue_;
};

// All ranks, on a periodic grid.
class Job {
public:
    explicit Job(Report &report) : report_(report) {
        int size = 0;
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size));
        std::array<int, 3> sides{}, periodic{1, 1, 1};
        check_mpi(MPI_Dims_create(size, 3, sides.data()));
        check_mpi(MPI_Cart_create(MPI_COMM_WORLD, 3, sides.data(), periodic.data(), 0, &grid_));
        if (size < 2)
            throw tools::UsageError(
                "the exchange suite needs at least 2 ranks: start it with mpiexec -n 2");
        report.silent = rank_ != 0;
        report.note("MPI", MpiPeer::version());
        report.note("ranks", std::to_string(size));
    }

    [[nodiscard]] MPI_Comm grid() const { return grid_; }
    [[nodiscard]] Ranks on_host() const { return {report_, rank_, SHEAF_DEVICE_HOST}; }

    // None, unless every rank has a GPU.
    std::optional<Ranks> on_gpus() {
        if (!device_) {
            int lowest = *(device_ = bind_device(MPI_COMM_WORLD));
            check_mpi(MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
            if (lowest == SHEAF_DEVICE_HOST)
                device_ = lowest;
            describe_gpu();
        }
        return *device_ != SHEAF_DEVICE_HOST ? std::optional(Ranks(report_, rank_, *device_))
                                             : std::nullopt;
    }

private:
    void describe_gpu() const {
        if (*device_ == SHEAF_DEVICE_HOST)
            return report_.note("GPU", "some rank has none, so the GPU's workloads did not run");
        sheaf_device_info info{};
        info.struct_size = sizeof info;
        check(sheaf_device_query(*device_, &info));
        report_.note("GPU", info.name);
        report_.note("CUDA compiler", tools::build_fact(SHEAF_BUILD_CUDA_COMPILER));
    }

    MpiPeer mpi_;
    Report &report_;
    int rank_ = 0;
    MPI_Comm grid_ = MPI_COMM_NULL; // lasts until MPI ends
    std::optional<int> device_;
};

} // namespace

void run_exchange_suite(Report &report) {
    std::optional<Job> job;
    if (!report.list_only) {
        start_cuda_if_mpi_needs_it();
        job.emplace(report);
    }
    // The host's come first, so that they run without a CUDA driver if the MPI allows.
    for (const bool on_gpu : {false, true}) {
        const auto workload = [&](const std::string &stem, const auto &run) {
            if (const std::string name = (on_gpu ? "" : "host-") + stem; report.begin(name) && job)
                if (const auto ranks = on_gpu ? job->on_gpus() : std::optional(job->on_host()))
                    run(*ranks, name);
        };
        for (const int64_t kibibytes : {1, 64, 1 << 10, 8 << 10, 64 << 10})
            workload("exchange-" + (kibibytes < 1024 ? std::to_string(kibibytes) + 'K'
                                                     : std::to_string(kibibytes >> 10) + 'M'),
                     [&](const Ranks &ranks, const std::string &name) {
                         ranks.ping_pong(name, kibibytes << 10);
                     });
        for (const int64_t n : {32, 128})
            workload("halo-of-" + std::to_string(n),
                     [&](const Ranks &ranks, const std::string &name) {
                         ranks.halo(name, n, job->grid());
                     });
    }
}

} // namespace sheaf::bench
