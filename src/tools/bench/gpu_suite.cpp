// The workloads on the GPU. Each time runs from the call to the end of a stream synchronisation.
#include "tools/bench/gpu_rig.hpp"
#include "tools/command_line.hpp"

#include <algorithm>
#include <random>

namespace sheaf::bench {
namespace {

class Gpu : GpuRig {
public:
    using GpuRig::GpuRig;

    // One type, to and from memory of the given kind.
    void single(const std::string &name, const Layout &layout, sheaf_memory kind,
                double pack_target, double unpack_target) {
        const Type type = layout.recipe.make();
        const auto sizes = layout.sizes(type);
        const Bytes array = random(sizes.buffer, 1),
                    packed = random(sizes.packed, 2, Fill::bytes, kind);
        std::byte *const base = array.data() + layout.base;
        for (const bool packing : {true, false}) {
            const Work ours = [&] {
                check(packing ? sheaf_pack(base, layout.count, type, 0, sizes.packed, packed.data(),
                                           queue_)
                              : sheaf_unpack(packed.data(), base, layout.count, type, 0,
                                             sizes.packed, SHEAF_REPLACE, queue_));
            };
            verify(name, packing, array, packed, ours, [&](std::byte *from, std::byte *to) {
                return hand_kernel(layout, packing, from, to);
            });
            Result result =
                timed(name, packing, ours, {copy_peer(packed, sizes.packed, packing, kind)},
                      packing ? pack_target : unpack_target, kind != SHEAF_MEMORY_PAGEABLE);
            if (kind != SHEAF_MEMORY_PAGEABLE)
                result.peers.push_back(
                    {"hand", time(hand_kernel(layout, packing, array.data(), packed.data()))});
            if (kind == SHEAF_MEMORY_DEVICE && layout.nests.size() == 1 &&
                layout.nests[0].axes.size() == 1)
                result.peers.push_back(pitched_peer(layout.nests[0], packing, base, packed.data()));
            report_.add(result);
        }
    }

    // The boxes of each of `arrays` arrays, as one plan. Without `copy_targets` the peer is the
    // hand kernel.
    void plan(const std::string &name, const std::vector<Layout> &boxes, int64_t arrays,
              std::optional<std::array<double, 2>> copy_targets) {
        std::vector<Type> types;
        types.reserve(boxes.size());
        for (const Layout &box : boxes)
            types.push_back(box.recipe.make());
        const int64_t spacing = types[0].bounds().extent;
        std::vector<Strides> nests;
        int64_t bytes = 0;
        for (int64_t index = 0; index < arrays; ++index)
            for (const Layout &box : boxes) {
                nests.push_back(box.nests[0]);
                nests.back().offset += index * spacing;
                bytes += nests.back().size();
            }
        const Bytes array = random(arrays * spacing, 1), packed = random(bytes, 2);
        for (const bool packing : {true, false}) {
            std::vector<sheaf_move> moves;
            std::byte *next = packed.data();
            for (int64_t index = 0; index < arrays; ++index)
                for (const Type &type : types) {
                    std::byte *const base = array.data() + index * spacing;
                    moves.push_back(
                        packing ? make_move(base, 1, type, next, type.size(), SHEAF_PACKED)
                                : make_move(next, type.size(), SHEAF_PACKED, base, 1, type));
                    next += type.size();
                }
            const Plan prepared = Plan::create(moves, queue_);
            const Work ours = [&] { prepared.run(queue_); };
            const auto hand = [&](std::byte *from, std::byte *to) {
                return hand_fused(nests, packing, from, to);
            };
            verify(name, packing, array, packed, ours, hand);
            std::vector<Peer> peers{{"hand", time(hand(array.data(), packed.data()))}};
            peers.insert(copy_targets ? peers.begin() : peers.end(),
                         copy_peer(packed, bytes, packing, SHEAF_MEMORY_DEVICE));
            report_.add(timed(name, packing, ours, peers,
                              copy_targets ? (*copy_targets)[packing ? 0 : 1] : 1.10));
        }
    }

    void copy(const std::string &name, const Layout &layout) {
        const Type type = layout.recipe.make();
        const auto sizes = layout.sizes(type);
        const Bytes src = random(sizes.buffer, 1), dst = random(sizes.buffer, 2),
                    expected = random(sizes.buffer, 2), packed = random(sizes.packed, 3);
        const Work ours = [&] {
            sheaf::copy(src.data(), 1, type, dst.data(), 1, type, SHEAF_REPLACE, queue_);
        };
        ours();
        hand_kernel(layout, true, src.data(), packed.data())(stream_);
        hand_kernel(layout, false, expected.data(), packed.data())(stream_);
        expect_same(name, dst, expected);
        const double both =
            time([&] {
                check(sheaf_pack(src.data(), 1, type, 0, sizes.packed, packed.data(), queue_));
            }) +
            time([&] {
                check(sheaf_unpack(packed.data(), dst.data(), 1, type, 0, sizes.packed,
                                   SHEAF_REPLACE, queue_));
            });
        report_.add({name, "copy", time(ours), {{"pack+unpack", both}}, 0.60, launches(ours)});
    }

    void sum(const std::string &name, const Layout &layout) {
        const Type type = layout.recipe.make();
        const auto sizes = layout.sizes(type);
        const Bytes array = random(sizes.buffer, 1, Fill::whole_doubles),
                    expected = random(sizes.buffer, 1, Fill::whole_doubles);
        const Bytes packed = random(sizes.packed, 2, Fill::whole_doubles),
                    sums = random(sizes.packed, 3);
        hand_kernel(layout, true, expected.data(), sums.data())(stream_);
        std::vector<double> total = download<double>(sums);
        const std::vector<double> added = download<double>(packed);
        std::ranges::transform(total, added, total.begin(), std::plus{});
        transfer(sums.data(), total.data(), sizes.packed);
        hand_kernel(layout, false, expected.data(), sums.data())(stream_);

        const Work ours = [&] {
            check(sheaf_unpack(packed.data(), array.data(), 1, type, 0, sizes.packed, SHEAF_SUM,
                               queue_));
        };
        ours();
        expect_same(name, array, expected);
        report_.add({name,
                     "sum",
                     time(ours),
                     {copy_peer(packed, sizes.packed, false, SHEAF_MEMORY_DEVICE)},
                     1.60,
                     launches(ours)});
    }

    void gather(const std::string &name) {
        const std::vector<int32_t> chosen = layout_named("atoms").chosen;
        const int64_t count = std::ssize(chosen);
        const Buffer<int32_t> indices = upload(chosen);
        const Bytes array = random(4 * count * 24, 1), packed = random(count * 24, 2);
        const Type triple = Type::contiguous(3, SHEAF_DOUBLE);
        const sheaf_indices list = make_indices(indices.data(), 4 * count);
        for (const bool packing : {true, false}) {
            sheaf_move move =
                packing ? make_move(array.data(), count, triple, packed.data(), count, triple)
                        : make_move(packed.data(), count, triple, array.data(), count, triple);
            (packing ? move.src_indices : move.dst_indices) = &list;
            const Work ours = [&] { run(move, queue_); };
            const auto hand = [&](std::byte *from, std::byte *to) {
                return hand_triples(indices.data(), count, packing, from, to);
            };
            verify(name, packing, array, packed, ours, hand);
            report_.add(timed(name, packing, ours,
                              {{"hand", time(hand(array.data(), packed.data()))}},
                              packing ? std::optional(1.10) : std::nullopt));
        }
    }

    void repeated_sum(const std::string &name) {
        constexpr int64_t count = 1 << 24, bound = count / 8;
        std::vector<int32_t> drawn(count);
        std::ranges::generate(drawn, [draw = std::mt19937(1)]() mutable {
            return static_cast<int32_t>(draw() % bound);
        });
        const Buffer<int32_t> indices = upload(drawn);
        const Bytes values = random(8 * count, 1, Fill::whole_doubles);
        const Bytes targets = random(8 * bound, 2, Fill::whole_doubles),
                    expected = random(8 * bound, 2, Fill::whole_doubles);
        const SortAndReduce peer =
            cub_sum(indices.data(), reinterpret_cast<double *>(values.data()), count, bound,
                    reinterpret_cast<double *>(expected.data()));
        peer.timed(stream_);
        peer.apply(stream_);

        const sheaf_indices list = make_indices(indices.data(), bound);
        sheaf_move move = make_move(values.data(), count, SHEAF_DOUBLE, targets.data(), count,
                                    SHEAF_DOUBLE, SHEAF_SUM);
        move.dst_indices = &list;
        const Plan prepared = Plan::create({move}, queue_);
        const Work ours = [&] { prepared.run(queue_); };
        ours();
        expect_same(name, targets, expected);
        const Peer cub{"CUB", time(peer.timed)};
        report_.add({name, "plan", time(ours), {cub}, 1.50, launches(ours)});
        report_.add({name, "one-off", time([&] { run(move, queue_); }), {cub}, 1.50});
    }

private:
    // Compares both buffers whole, gaps and guards too, with what the hand kernel makes of copies.
    void verify(const std::string &name, bool packing, const Bytes &array, const Bytes &packed,
                const Work &ours,
                const std::function<Launcher(std::byte *, std::byte *)> &hand) const {
        fill_random(array.data(), std::ssize(array), packing ? 4 : 5, Fill::bytes, stream_);
        const Bytes expected_array = clone(array), expected_packed = clone(packed);
        const Launcher launch = hand(expected_array.data(), expected_packed.data());
        launch(stream_);
        ours();
        expect_same(name, array, expected_array);
        expect_same(name, packed, expected_packed);
    }

    [[nodiscard]] Result timed(const std::string &name, bool packing, const Work &ours,
                               std::vector<Peer> peers, std::optional<double> target,
                               bool capturable = true) const {
        return {name,       packing ? "pack" : "unpack",
                time(ours), std::move(peers),
                target,     capturable ? std::optional(launches(ours)) : std::nullopt};
    }

    [[nodiscard]] Peer copy_peer(const Bytes &packed, int64_t bytes, bool packing,
                                 sheaf_memory kind) const {
        const Bytes other = random(bytes, 6);
        const auto direction = kind == SHEAF_MEMORY_DEVICE ? cudaMemcpyDeviceToDevice
                               : packing                   ? cudaMemcpyDeviceToHost
                                                           : cudaMemcpyHostToDevice;
        return {"copy", time([&] {
                    check_cuda(cudaMemcpyAsync(packing ? packed.data() : other.data(),
                                               packing ? other.data() : packed.data(),
                                               static_cast<size_t>(bytes), direction, stream_));
                })};
    }

    [[nodiscard]] Peer pitched_peer(const Strides &rows, bool packing, std::byte *array,
                                    std::byte *packed) const {
        const auto run = static_cast<size_t>(rows.run),
                   pitch = static_cast<size_t>(rows.axes[0].bytes);
        return {"memcpy2D", time([&] {
                    check_cuda(cudaMemcpy2DAsync(packing ? packed : array, packing ? run : pitch,
                                                 packing ? array : packed, packing ? pitch : run,
                                                 run, static_cast<size_t>(rows.axes[0].count),
                                                 cudaMemcpyDeviceToDevice, stream_));
                })};
    }
};

} // namespace

void note_gpu(Report &report) {
    sheaf_device_info info{};
    info.struct_size = sizeof info;
    check(sheaf_device_query(0, &info));
    report.note("GPU", info.name);
    report.note("CUDA compiler", tools::build_fact(SHEAF_BUILD_CUDA_COMPILER));
}

void run_gpu_suite(Report &report) {
    std::optional<Gpu> gpu;
    if (!report.list_only) {
        note_gpu(report);
        gpu.emplace(report);
    }
    const auto workload = [&](const std::string &name,
                              const std::function<void(Gpu &, const std::string &)> &run) {
        if (report.begin(name) && gpu)
            run(*gpu, name);
    };
    using Name = const std::string &;
    for (const Workload &each : workloads())
        workload(each.name, [&](Gpu &on, Name name) {
            on.single(name, each.at(0), SHEAF_MEMORY_DEVICE, each.pack_target, each.unpack_target);
        });
    workload("halo-26",
             [](Gpu &on, Name name) { on.plan(name, halo_boxes(128, 2), 1, {{1.00, 1.10}}); });
    workload("to-pinned", [](Gpu &on, Name name) {
        on.single(name, layout_named("rows-256", 32 << 20), SHEAF_MEMORY_PINNED, 1.05, 1.10);
    });
    workload("to-pageable", [](Gpu &on, Name name) {
        on.single(name, layout_named("rows-256", 32 << 20), SHEAF_MEMORY_PAGEABLE, 1.00, 1.10);
    });
    workload("plan-exchange",
             [](Gpu &on, Name name) { on.plan(name, halo_boxes(32, 2), int64_t{64} * 8, {}); });
    workload("plan-10000", [](Gpu &on, Name name) {
        on.plan(name, {window({20, 20, 20}, {16, 16, 16}, {2, 2, 2}, SHEAF_DOUBLE)}, 10000, {});
    });
    for (const std::string layout : {"rows-256", "interior-3d"})
        workload("copy-" + layout,
                 [&](Gpu &on, Name name) { on.copy(name, layout_named(layout)); });
    workload("sum-rows-256", [](Gpu &on, Name name) { on.sum(name, layout_named("rows-256")); });
    workload("device-indices", &Gpu::gather);
    workload("repeated-sum", &Gpu::repeated_sum);
    run_gpu_sums(report);
    run_gpu_transforms(report);
}

} // namespace sheaf::bench
