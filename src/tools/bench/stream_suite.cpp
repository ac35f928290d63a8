// Exchanges on a stream, direct copies, and the memory of exchanges. Rank 0 times them.
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/mpi_types.hpp"
#include "tools/bench/report.hpp"
#include "tools/bench/stream_lists.hpp"
#include "tools/bench/stream_peer.hpp"

#include <algorithm>
#include <list>

namespace sheaf::bench {
namespace {

class StreamRows {
public:
    explicit StreamRows(Report &report) : report_(report) {
        check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
        check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &size));
        report.silent = rank != 0;
        report.note("MPI", MpiPeer::version());
        report.note("ranks", std::to_string(size));
        const int device = bind_device(MPI_COMM_WORLD);
        if (device == SHEAF_DEVICE_HOST)
            throw std::runtime_error("the stream suite cannot run: a rank has no GPU");
        note_gpu(report);
        queue_ = Queue::create(device);
        stream_ = static_cast<cudaStream_t>(queue_.cuda_stream());
    }

    void jacobi(const std::string &name, int n) const {
        constexpr int steps = 200;
        const std::array<int, 2> dims{1, 1}, periodic{1, 1};
        MPI_Comm square = MPI_COMM_NULL;
        check_mpi(MPI_Cart_create(MPI_COMM_SELF, 2, dims.data(), periodic.data(), 0, &square));
        const std::array<int64_t, 2> sizes{n + 2, n + 2}, ghosts{1, 1};
        const int64_t cells = sizes[0] * sizes[1];
        const Doubles both = doubles(2 * cells);
        const Exchange halo = Exchange::halo(
            square, {make_field(both.data(), SHEAF_DOUBLE, sizes.data(), ghosts.data())},
            SHEAF_ORDER_C, SHEAF_HALO_FACES, queue_, direct());
        check_mpi(MPI_Comm_free(&square));
        const auto loop = [&](const std::function<void(double *)> &fill_ghosts) {
            return captured(
                [&] {
                    double *old = both.data(), *next = old + cells;
                    for (int step = 0; step < steps; ++step, std::swap(old, next)) {
                        fill_ghosts(old);
                        hand_jacobi(old, next, n, stream_);
                    }
                },
                stream_);
        };
        const auto [ours, theirs] =
            measure(name, both, loop([&](double *old) {
                        halo.rebind({old}, {old});
                        halo.enqueue(queue_);
                    }),
                    loop([&](double *old) { hand_ghosts(old, n, stream_); }));
        report_.add({name, "graph", ours / steps, {{"hand", theirs / steps}}, 1.15});
    }

    void transpose(const std::string &name) const {
        constexpr int64_t nx = 512, ny = 512, nz = 256, cells = nx * ny * nz;
        const Doubles src = doubles(cells), dst = doubles(cells);
        const Type turned = Type::hvector(
            nz, 1, 8 * nx * ny, Type::hvector(nx, 1, 8, Type::vector(ny, 1, nx, SHEAF_DOUBLE)));
        const Exchange exchange = Exchange::create(
            MPI_COMM_SELF, {make_message(0, 0, src.data(), 1, turned)},
            {make_message(0, 0, dst.data(), cells, SHEAF_DOUBLE)}, queue_, direct());
        const auto [ours, theirs] = measure(
            name, dst, [&] { exchange.enqueue(queue_); },
            [&] {
                copy(src.data(), 1, turned, dst.data(), cells, SHEAF_DOUBLE, SHEAF_REPLACE, queue_);
            },
            10);
        report_.add({name, "enqueued", ours, {{"sheaf_copy", theirs}}, 1.05});
    }

    void ping_pong(const std::string &name, int64_t bytes) const {
        constexpr int trips = 20;
        const Layout layout = layout_named("rows-256", bytes);
        const Type type = layout.recipe.make();
        const int64_t count = layout.sizes(type).buffer / 8 + 1;
        const Doubles src = doubles(count), dst = doubles(count);
        std::vector<Exchange> exchanges;
        for (const int sender : {0, 1})
            exchanges.push_back(Exchange::create(
                MPI_COMM_WORLD,
                {make_message(rank == sender ? 1 - sender : MPI_PROC_NULL, 0, src.data(), 1, type)},
                {make_message(rank == 1 - sender ? sender : MPI_PROC_NULL, 0, dst.data(), 1, type)},
                queue_, make_exchange_options(SHEAF_EXCHANGE_ENQUEUED)));
        if (rank > 1)
            return;
        const sheaf_transport transport = exchanges[0].transport(1 - rank);
        const bool staged = transport != SHEAF_TRANSPORT_IPC;
        const HandPingPong hand(layout, reinterpret_cast<std::byte *>(src.data()),
                                reinterpret_cast<std::byte *>(dst.data()), staged, rank, queue_);
        std::function<void()> ours =
                                  [&] {
                                      for (const Exchange &exchange : exchanges)
                                          exchange.enqueue(queue_);
                                  },
                              theirs = [&] { hand.enqueue(); };
        for (const std::string mode : {"enqueued", "graph"}) {
            if (mode == "graph") {
                ours = captured(ours, stream_);
                theirs = captured(theirs, stream_);
            }
            const auto repeat = [&](const std::function<void()> &trip) {
                for (int done = 0; done < trips; ++done)
                    trip();
            };
            const auto [sheaf, by_hand] = measure(
                name, dst, [&] { repeat(ours); },
                [&] {
                    const std::jthread helper = hand.serve(trips);
                    repeat(theirs);
                });
            report_.add({name,
                         mode,
                         sheaf / (2 * trips),
                         {{staged ? "hand-staged" : "hand-ipc", by_hand / (2 * trips)}},
                         transport == SHEAF_TRANSPORT_NCCL ? std::nullopt
                                                           : std::optional(staged ? 1.05 : 1.03)});
        }
    }

    void host_time(const std::string &name) const {
        const Doubles data = doubles(256);
        const Exchange exchange = ring(data.data(), data.data() + 128, 128);
        const auto behind_a_kernel = [&](const std::function<void()> &work) {
            std::vector<double> times;
            for (int repeat = 0; repeat <= report_.repeats; ++repeat) {
                keep_busy(20000, stream_);
                times.push_back(time_once(work, 1));
                queue_.wait();
            }
            return median(times);
        };
        const double ours = behind_a_kernel([&] { exchange.enqueue(queue_); });
        const double launches = behind_a_kernel([&] {
            for (int launch = 0; launch < 4; ++launch)
                keep_busy(0, stream_);
        });
        report_.add(
            {name, "enqueued", ours, {{"limit", 25}, {"4-empty-launches", launches}}, 1.00});
    }

    // All to all, as between the slabs of an FFT.
    void transposes_memory(const std::string &name) const {
        const int64_t block = (int64_t{1} << 24) / size, cells = block * size;
        const Doubles both = doubles(2 * cells);
        std::vector<Exchange> transposes;
        for (int stage = 0; stage < 4; ++stage) {
            double *const src = both.data() + stage % 2 * cells, *const dst =
                                                                     both.data() +
                                                                     (1 - stage % 2) * cells;
            std::vector<sheaf_message> sends, receives;
            for (int peer = 0; peer < size; ++peer) {
                sends.push_back(make_message(peer, 0, src + peer * block, block, SHEAF_DOUBLE));
                receives.push_back(make_message(peer, 0, dst + peer * block, block, SHEAF_DOUBLE));
            }
            transposes.push_back(Exchange::create(
                MPI_COMM_WORLD, sends, receives, queue_,
                make_exchange_options(0, stage > 0 ? sheaf_exchange{transposes[0]} : nullptr)));
        }
        check_same(
            name, both,
            [&] {
                for (const Exchange &exchange : transposes)
                    exchange.run(queue_);
            },
            [] {}, cells);
        report_.add({name,
                     "memory",
                     mebibytes(transposes[0].info().device_bytes),
                     {{"array", mebibytes(8 * cells)}},
                     2.1,
                     std::nullopt,
                     "MiB"});
    }

    // What the driver reports, shared among the ranks on this GPU.
    void small_memory(const std::string &name, int64_t exchanges) const {
        const Doubles data = doubles(256);
        const auto used = [&] {
            size_t free = 0, total = 0;
            check_mpi(MPI_Barrier(MPI_COMM_WORLD));
            check_cuda(cudaMemGetInfo(&free, &total));
            check_mpi(MPI_Barrier(MPI_COMM_WORLD));
            return static_cast<int64_t>(total - free);
        };
        std::list<Exchange> all;
        // This loads the kernels, which every use of the library does.
        Plan::create(
            {make_move(data.data(), 128, SHEAF_DOUBLE, data.data() + 128, 128, SHEAF_DOUBLE)},
            queue_);
        const int64_t before = used();
        for (int64_t made = 0; made < exchanges; ++made)
            all.push_back(ring(data.data(), data.data() + 128, 128));
        report_.add({name,
                     "memory",
                     mebibytes((used() - before) / ranks_on_this_gpu()),
                     {{"limit", 16}},
                     1.00,
                     std::nullopt,
                     "MiB"});
    }

    [[nodiscard]] int gpu() const { return queue_.device(); }

    int rank = 0, size = 0;

private:
    using Doubles = Buffer<double>;

    static sheaf_exchange_options direct() {
        return make_exchange_options(SHEAF_EXCHANGE_DIRECT_COPY);
    }
    static double mebibytes(int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

    [[nodiscard]] Doubles doubles(int64_t count) const {
        Doubles made(static_cast<size_t>(count), SHEAF_MEMORY_DEVICE, queue_.device());
        fill_random(made.data(), 8 * count, 10 + static_cast<uint64_t>(rank), Fill::whole_doubles,
                    stream_);
        return made;
    }

    [[nodiscard]] Exchange ring(const double *out, double *in, int64_t count) const {
        return Exchange::create(
            MPI_COMM_WORLD, {make_message((rank + 1) % size, 0, out, count, SHEAF_DOUBLE)},
            {make_message((rank + size - 1) % size, 0, in, count, SHEAF_DOUBLE)}, queue_);
    }

    [[nodiscard]] int64_t ranks_on_this_gpu() const {
        sheaf_device_info info{};
        info.struct_size = sizeof info;
        check(sheaf_device_query(queue_.device(), &info));
        using Uuid = std::array<unsigned char, sizeof info.uuid>;
        std::vector<Uuid> all(static_cast<size_t>(size));
        check_mpi(MPI_Allgather(info.uuid, sizeof(Uuid), MPI_BYTE, all.data(), sizeof(Uuid),
                                MPI_BYTE, MPI_COMM_WORLD));
        return std::ranges::count(all, all[static_cast<size_t>(rank)]);
    }

    // Both must make the same of the first `count` of `written`.
    void check_same(const std::string &name, const Doubles &written,
                    const std::function<void()> &ours, const std::function<void()> &theirs,
                    int64_t count) const {
        const Doubles expected = doubles(count);
        for (const auto *work : {&theirs, &ours}) {
            fill_random(written.data(), 8 * count, 2 + static_cast<uint64_t>(rank),
                        Fill::whole_doubles, stream_);
            (*work)();
            if (work == &theirs)
                copy(written.data(), count, SHEAF_DOUBLE, expected.data(), count, SHEAF_DOUBLE,
                     SHEAF_REPLACE, queue_);
            queue_.wait();
        }
        if (!same_bytes(written.data(), expected.data(), 8 * count, stream_))
            throw std::runtime_error(name + " gave a WRONG result");
    }

    [[nodiscard]] std::pair<double, double> measure(const std::string &name, const Doubles &written,
                                                    const std::function<void()> &ours,
                                                    const std::function<void()> &theirs,
                                                    int calls = 1) const {
        check_same(name, written, ours, theirs, static_cast<int64_t>(written.size()));
        const auto whole = [&](const std::function<void()> &work) {
            return [&] {
                for (int call = 0; call < calls; ++call)
                    work();
                queue_.wait();
            };
        };
        const std::vector<double> times = report_.time_in_turns({whole(ours), whole(theirs)}, 1);
        return {times[0] / calls, times[1] / calls};
    }

    MpiPeer mpi_{true};
    Report &report_;
    Queue queue_;
    cudaStream_t stream_ = nullptr;
};

} // namespace

void run_stream_suite(Report &report) {
    std::optional<StreamRows> rows;
    if (!report.list_only)
        rows.emplace(report);
    // Those of one rank run on rank 0, and the others only if there are more.
    const auto workload = [&](const std::string &name, bool alone, const auto &run) {
        if (!report.begin(name) || !rows)
            return;
        if (alone ? rows->rank == 0 : rows->size > 1)
            run(name);
        check_mpi(MPI_Barrier(MPI_COMM_WORLD));
    };
    using Name = const std::string &;
    workload("small-400", false, [&](Name name) { rows->small_memory(name, 400); });
    workload("jacobi-256", true, [&](Name name) { rows->jacobi(name, 256); });
    workload("pencil-512M", true, [&](Name name) { rows->transpose(name); });
    const auto listed = [&](Name title, const auto &time, auto variant) {
        workload(title, true, [&](Name name) { time(report, rows->gpu(), name, variant); });
    };
    listed("boxes-512", time_boxes, false);
    listed("boxes-of-106496-messages", time_boxes, true);
    listed("mesh-reduce", time_mesh, true);
    listed("mesh-broadcast", time_mesh, false);
    listed("md-forward", time_md, MdStep::forward);
    listed("md-reverse-constant", time_md, MdStep::reverse_constant);
    listed("md-reverse-unordered", time_md, MdStep::reverse_unordered);
    listed("md-capacity-forward", time_md_capacity, MdStep::forward);
    listed("md-capacity-reverse", time_md_capacity, MdStep::reverse_unique);
    listed("md-capacity-sorted", time_md_capacity, MdStep::reverse_sorted);
    workload("one-way-1K", false, [&](Name name) { rows->ping_pong(name, 1 << 10); });
    workload("one-way-1M", false, [&](Name name) { rows->ping_pong(name, 1 << 20); });
    workload("host-time", false, [&](Name name) { rows->host_time(name); });
    workload("transposes", false, [&](Name name) { rows->transposes_memory(name); });
}

} // namespace sheaf::bench
