// The workloads on the host, in one thread, since ranks own their cores.
#include "tools/bench/hand_loops.hpp"
#include "tools/bench/mpi_peer.hpp"
#include "tools/bench/report.hpp"

#include <config.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <malloc.h>
#include <random>

namespace sheaf::bench {
namespace {

using Bytes = Buffer<std::byte>;

Bytes random_bytes(int64_t bytes, uint64_t seed) {
    Bytes buffer(static_cast<size_t>(bytes + 7) / 8 * 8, SHEAF_MEMORY_PAGEABLE);
    std::ranges::generate(std::span(reinterpret_cast<uint64_t *>(buffer.data()), buffer.size() / 8),
                          std::mt19937_64(seed));
    return buffer;
}

class Host {
public:
    explicit Host(Report &report) : report_(report) {}

    void layout(const std::string &name, const Layout &layout) {
        for (const bool packing : {true, false}) {
            const std::vector<double> times = measure(name, layout, packing, true);
            Result result{
                name, packing ? "pack" : "unpack", times[0], {{"hand", times[1]}}, std::nullopt};
            if (times.size() > 2) {
                result.peers.insert(result.peers.begin(), {"MPI", times[2]});
                result.target = 1 / 0.95;
                ours_.push_back(times[0]);
                theirs_.push_back(times[2]);
            }
            report_.add(result);
        }
    }

    // The cost of a call: a small pack, beside the hand loop and an allowance. That leaves no
    // room for asking a driver about the pointers.
    void call(const std::string &name, bool driver_started) {
        const std::vector<double> times = measure(name, layout_named("tiny"), true, false);
        report_.add({name,
                     "pack",
                     1e3 * times[0],
                     {{"hand+50", 1e3 * times[1] + 50}, {"hand", 1e3 * times[1]}},
                     driver_started ? std::nullopt : std::optional(1.0),
                     std::nullopt,
                     "ns"});
    }

    void summarise() const {
        const auto mean = [](const std::vector<double> &times) {
            double sum = 0;
            for (const double time : times)
                sum += std::log(time);
            return std::exp(sum / static_cast<double>(times.size()));
        };
        if (!ours_.empty())
            report_.add(
                {"host-geometric-mean", "both", mean(ours_), {{"MPI", mean(theirs_)}}, 1 / 1.5});
    }

private:
    // Ours, the hand loop's, and MPI's if there is one.
    std::vector<double> measure(const std::string &name, const Layout &layout, bool packing,
                                [[maybe_unused]] bool with_mpi) {
        const Type type = layout.recipe.make();
        const auto sizes = layout.sizes(type);
        const Bytes array = random_bytes(sizes.buffer, 1), packed = random_bytes(sizes.packed, 2);
        std::byte *const base = array.data() + layout.base;
        std::vector<std::function<void()>> works{
            [&] {
                check(packing ? sheaf_pack(base, layout.count, type, 0, sizes.packed, packed.data(),
                                           nullptr)
                              : sheaf_unpack(packed.data(), base, layout.count, type, 0,
                                             sizes.packed, SHEAF_REPLACE, nullptr));
            },
            [&] { hand_loop(layout, packing, base, packed.data()); }};

        const Bytes &written = packing ? packed : array;
        std::vector<std::byte> expected(written.begin(), written.end());
        hand_loop(layout, packing, packing ? base : expected.data() + layout.base,
                  packing ? expected.data() : packed.data());
        works[0]();
        if (std::memcmp(written.data(), expected.data(), expected.size()) != 0)
            throw std::runtime_error(name + " gave a WRONG result");
#ifdef SHEAF_HAVE_MPI
        if (with_mpi) {
            if (!mpi_) {
                mpi_.emplace();
                report_.note("MPI", MpiPeer::version());
            }
            works.push_back(MpiPeer::mover(layout, packing, base, packed.data(), sizes.packed));
        }
#endif
        constexpr int64_t bytes_a_turn = 4 << 20; // long enough for the clock
        return report_.time_in_turns(works, std::max<int64_t>(bytes_a_turn / sizes.packed, 1));
    }

    Report &report_;
    std::vector<double> ours_, theirs_;
#ifdef SHEAF_HAVE_MPI
    std::optional<MpiPeer> mpi_;
#endif
};

void creation(Report &report, const std::string &name, bool ragged) {
    constexpr int64_t blocks = 1 << 22;
    // So that each run maps its memory afresh, as the large one must. The setting lasts, so this
    // runs last.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    const auto measure = [&](int64_t count) {
        std::mt19937 random(1);
        std::vector<int64_t> lengths, offsets;
        for (int64_t next = 0; std::ssize(offsets) < count;
             next += lengths.back() + 1 + static_cast<int64_t>(random() % 3)) {
            offsets.push_back(next);
            lengths.push_back(ragged ? 1 + static_cast<int64_t>(random() % 3) : 2);
        }
        const auto make = [&] {
            return ragged ? Type::indexed(lengths, offsets, SHEAF_FLOAT)
                          : Type::indexed_block(2, offsets, SHEAF_FLOAT);
        };
        const double before = heap_in_use();
        const Type type = make();
        const double kept = heap_in_use() - before;
        if (const sheaf_segment last = type.segments(1, type.size() - 1, 1).at(0);
            last.offset + 1 != 4 * (offsets.back() + lengths.back()))
            throw std::runtime_error(name + " gave a WRONG result");
        return std::pair(report.time(make) / 1e3, kept);
    };
    const auto [time, kept] = measure(blocks);
    const auto [large_time, large_kept] = measure(10 * blocks);
    report.add({name, "time", time, {{"limit", 70}}, 1.0, std::nullopt, "ms"});
    report.add({name, "per-block", kept / blocks, {{"limit", 16}}, 1.0, std::nullopt, "bytes"});
    report.add({name + "-x10", "time", large_time, {{"2^22", time}}, 12.0, std::nullopt, "ms"});
    report.add({name + "-x10",
                "memory",
                large_kept / 1e6,
                {{"2^22", kept / 1e6}},
                12.0,
                std::nullopt,
                "MB"});
}

} // namespace

void run_host_suite(Report &report, bool driver_started) {
    Host host(report);
    if (report.begin("host-call-1K"))
        host.call("host-call-1K", driver_started);
    for (const auto &[suffix, bytes] :
         {std::pair("-256K", 256 << 10), std::pair("-16M", 16 << 20)}) {
        for (const Workload &workload : workloads())
            if (const std::string name = std::string("host-") + workload.name + suffix;
                report.begin(name))
                host.layout(name, workload.at(bytes));
        if (const std::string name = std::string("host-halo-26") + suffix;
            report.begin(name)) // six faces, two layers each
            host.layout(name,
                        together(halo_boxes(std::llround(std::sqrt(bytes / (6 * 2 * 8))), 2), 0));
    }
    host.summarise();
    run_host_lists(report);
    for (const bool ragged : {false, true})
        if (const std::string name = ragged ? "create-ragged" : "create-list"; report.begin(name))
            creation(report, name, ragged);
}

} // namespace sheaf::bench
