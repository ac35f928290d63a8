// Random layouts, with a cold cache. Each is timed beside a copy that moves as many sectors as it
// must, and beside a naive kernel.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/random_layouts.hpp"
#include "tools/bench/sweep.hpp"
#include "tools/bench/sweep_kernels.hpp"

#include <bit>

namespace sheaf::bench {
namespace {

class LayoutSweep : GpuRig {
public:
    explicit LayoutSweep(Report &report) : GpuRig(report) {
        check_cuda(cudaMemsetAsync(zeros_.data(), 0, zeros_.size() * sizeof(uint64_t), stream_));
    }

    struct Speeds {
        double over_copy, over_naive;
    };

    Speeds measure(const RandomMove &drawn, const std::string &name) {
        const int64_t bytes = drawn.src.bytes, src_room = room(drawn.src),
                      dst_room = room(drawn.dst);
        const int width =
            1 << std::countr_zero(static_cast<uint64_t>(16 | drawn.src.grain | drawn.dst.grain |
                                                        drawn.src.shift | drawn.dst.shift));
        const auto type_of = [](const RandomSide &side) {
            const sheaf_type type = side.type;
            return type != nullptr ? type : SHEAF_PACKED;
        };
        const OnGpu from = uploaded(drawn.src), to = uploaded(drawn.dst);
        sheaf_move move =
            make_move(src_.data() + drawn.src.shift, drawn.src.count, type_of(drawn.src),
                      dst_.data() + drawn.dst.shift, drawn.dst.count, type_of(drawn.dst),
                      drawn.summed != nullptr ? SHEAF_SUM : SHEAF_REPLACE);
        move.bytes = bytes;
        move.src_indices = drawn.src.indices.empty() ? nullptr : &from.indices;
        move.dst_indices = drawn.dst.indices.empty() ? nullptr : &to.indices;
        const Work ours = [&] { check(sheaf_move_run(&move, queue_)); };
        const auto naive = [&](const Bytes &into) {
            move_naively(from.placement, to.placement, src_.data(), into.data(), bytes, width,
                         drawn.summed, stream_);
        };

        fill(src_, src_room, drawn.summed, 1);
        fill(dst_, dst_room, drawn.summed, 2);
        fill(expected_, dst_room, drawn.summed, 2);
        ours();
        naive(expected_);
        queue_.wait();
        if (!same_bytes(dst_.data(), expected_.data(), dst_room, stream_))
            throw std::runtime_error(name + " gave a WRONG result");

        // A target that is summed into, or written in part, must be read too.
        const Sectors read = count_sectors(from.placement, bytes, src_room, width, stream_),
                      written = count_sectors(to.placement, bytes, dst_room, width, stream_);
        const int64_t traffic =
            32 * (int64_t{read.touched} + written.touched +
                  (drawn.summed != nullptr ? written.touched : written.partial)) +
            drawn.src.table_bytes + drawn.dst.table_bytes;
        const double own = cold(ours);
        return {cold([&] {
                    transfer(dst_.data(), src_.data(),
                             std::min(traffic / 512 * 256, RandomMove::most_span));
                }) / own,
                cold([&] { naive(dst_); }) / own};
    }

private:
    struct OnGpu {
        Placement placement;
        sheaf_indices indices;
        std::vector<Buffer<int32_t>> tables;
    };

    static int64_t room(const RandomSide &side) { return (side.span + side.shift) / 8 * 8 + 256; }

    [[nodiscard]] OnGpu uploaded(const RandomSide &side) const {
        OnGpu result{};
        const auto table = [&](const std::vector<int32_t> &values) {
            return values.empty() ? nullptr : result.tables.emplace_back(upload(values)).data();
        };
        Placement &placement = result.placement;
        placement.first = static_cast<uint32_t>(side.first + side.shift);
        for (const RandomSide::Level &level : side.levels)
            placement.levels[placement.rank++] = {static_cast<uint32_t>(level.count),
                                                  static_cast<uint32_t>(level.stride),
                                                  table(level.offsets)};
        placement.starts = table(side.starts);
        result.indices = make_indices<int32_t>(table(side.indices), side.bound);
        result.indices.unique = 1;
        return result;
    }

    void fill(const Bytes &buffer, int64_t bytes, sheaf_type summed, uint64_t seed) const {
        if (summed != nullptr)
            fill_whole_numbers(buffer.data(), bytes, summed, seed, stream_);
        else
            fill_random(buffer.data(), bytes, seed, Fill::bytes, stream_);
    }

    double cold(const Work &work) {
        return timer_.time([&] { read_zeros(zeros_, stream_); }, work, 1,
                           std::min(report_.repeats, 5));
    }

    static constexpr size_t largest = RandomMove::most_span + 1024;

    Bytes src_{largest, SHEAF_MEMORY_DEVICE}, dst_{largest, SHEAF_MEMORY_DEVICE},
        expected_{largest, SHEAF_MEMORY_DEVICE};
    Buffer<uint64_t> zeros_{32 << 20, SHEAF_MEMORY_DEVICE};
    EventTimer timer_{stream_};
};

} // namespace

void run_layout_sweep(Report &report) {
    std::vector<std::optional<Distribution>> of_family;
    for (const char *family : RandomMove::families)
        of_family.push_back(report.begin(family) ? std::optional(Distribution(family, "copy"))
                                                 : std::nullopt);
    if (report.list_only)
        return;
    note_gpu(report);
    LayoutSweep sweep(report);
    // Below these sizes a launch's fixed cost hides the kernel's speed.
    Distribution large("layouts", "copy"), beside_naive("layouts-beside-naive", "naive");
    for (int64_t seed = report.first_seed; seed <= report.last_seed; ++seed) {
        std::optional<Distribution> &family = of_family[RandomMove::family_of(seed)];
        if (!family)
            continue;
        const RandomMove drawn(seed);
        const auto side = [](const RandomSide &of) {
            return of.description + ", at +" + std::to_string(of.shift);
        };
        const std::string description =
            std::to_string(drawn.src.bytes >> 20) + " MiB from " + side(drawn.src) +
            (drawn.summed != nullptr ? ", added to " : " to ") + side(drawn.dst);
        const auto [over_copy, over_naive] =
            sweep.measure(drawn, "seed " + std::to_string(seed) + ", " + description + ',');
        if (drawn.src.bytes >= 4 << 20)
            beside_naive.add(seed, description, over_naive);
        if (drawn.src.bytes >= 16 << 20)
            for (Distribution *each : {&large, &*family})
                each->add(seed, description, over_copy);
    }
    large.report(report, 5, 20, {.fifth_percentile = 0.55, .median = 0.90});
    beside_naive.report(report, 50, 10, {.least = 0.90});
    for (std::optional<Distribution> &family : of_family)
        if (family)
            family->report(report, 50, 0, {});
}

} // namespace sheaf::bench
