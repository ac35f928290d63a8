// Packs of doubles that convert, scale or shift, beside the plain pack.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/list_kernels.hpp"

#include <memory>

namespace sheaf::bench {
namespace {

class TransformRows : GpuRig {
public:
    // The parts lie in one array. Several make a plan.
    TransformRows(Report &report, const std::vector<Layout> &parts) : GpuRig(report) {
        int64_t span = 0;
        for (const Layout &part : parts) {
            const auto sizes = part.sizes(types_.emplace_back(part.recipe.make()));
            span = std::max(span, sizes.buffer);
            reals_ += sizes.packed / 8;
        }
        array_ = random(span, 1, Fill::fractions);
        plain_ = random(8 * reals_, 2);
        packed_ = random(8 * reals_, 3);
        if (parts.size() == 1) {
            hand_ = hand_kernel(parts[0], true, array_.data(), plain_.data());
        } else {
            std::vector<Strides> nests;
            for (const Layout &part : parts)
                nests.push_back(part.nests[0]);
            hand_ = hand_fused(nests, true, array_.data(), plain_.data());
        }
    }

    void rows(const std::string &name, int64_t period, bool pageable) {
        const std::vector<double> numbers{-1.1, 33.6, 0.7};
        const Buffer<double> uploaded = upload(numbers);
        const auto with = [&](const double *given) {
            return std::array{make_transform(nullptr, period, given),
                              make_transform(nullptr, period, nullptr, given)};
        };
        if (!pageable)
            for (const auto &[operation, wire] :
                 {std::pair("float", SHEAF_FLOAT), std::pair("float16", SHEAF_FLOAT16)})
                row(name, operation, make_transform(wire), make_transform(wire));
        const auto ours = with(pageable ? numbers.data() : uploaded.data()),
                   on_gpu = with(uploaded.data());
        row(name, "scale", ours[0], on_gpu[0]);
        row(name, "shift", ours[1], on_gpu[1]);
    }

private:
    void row(const std::string &name, const char *operation, const sheaf_transform &transform,
             const sheaf_transform &on_gpu) {
        const std::vector<Work> works{packer(&transform), packer(nullptr)};
        expect_alike(name, packed_, {works[0], [&] {
                                         hand_(stream_);
                                         hand_transform(as<double>(plain_), reals_, on_gpu,
                                                        packed_.data(), stream_);
                                     }});
        const std::vector<double> times = time_in_turns(works);
        report_.add({name, operation, times[0], {{"plain", times[1]}}, 1.05, launches(works[0])});
    }

    [[nodiscard]] Work packer(const sheaf_transform *transform) const {
        const int64_t width = transform != nullptr && transform->wire != nullptr
                                  ? Type::dup(transform->wire).size()
                                  : 8;
        std::vector<sheaf_move> moves;
        for (std::byte *next = packed_.data(); const Type &type : types_) {
            const int64_t bytes = type.size() / 8 * width;
            moves.push_back(make_move(array_.data(), 1, type, next, bytes, SHEAF_PACKED));
            moves.back().transform = transform;
            next += bytes;
        }
        if (moves.size() == 1)
            return [this, move = moves[0]] { run(move, queue_); };
        return [this, plan = std::make_shared<Plan>(Plan::create(moves, queue_))] {
            plan->run(queue_);
        };
    }

    std::vector<Type> types_;
    int64_t reals_ = 0;
    Bytes array_{0, SHEAF_MEMORY_PAGEABLE}, plain_{0, SHEAF_MEMORY_PAGEABLE},
        packed_{0, SHEAF_MEMORY_PAGEABLE};
    Launcher hand_; // packs into plain_
};

} // namespace

void run_gpu_transforms(Report &report) {
    for (const std::string layout : {"rows-256", "atoms", "halo-26"})
        for (const bool pageable : {false, true})
            if (const auto name = "transform-" + layout + (pageable ? "-pageable" : "");
                report.begin(name))
                TransformRows(report, layout == "halo-26" ? halo_boxes(128, 2)
                                                          : std::vector{layout_named(layout)})
                    .rows(name, layout == "atoms" ? 3 : 1, pageable);
}

} // namespace sheaf::bench
