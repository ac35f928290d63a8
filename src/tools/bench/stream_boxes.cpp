// The boxes of an adaptive mesh, on one rank: a periodic cube of them, each of which fills its
// ghosts from its 26 neighbours.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/stream_lists.hpp"

#include <sheaf_mpi.hpp>

#include <list>

namespace sheaf::bench {
namespace {

class BoxRows : GpuRig {
public:
    BoxRows(Report &report, int device, int64_t side, int64_t n) : GpuRig(report, device) {
        constexpr int64_t width = 2;
        const int64_t full = n + 2 * width, cells = full * full * full, boxes = side * side * side;
        all_ = random(8 * boxes * cells, 1, Fill::whole_doubles);
        std::vector<std::array<int64_t, 3>> directions;
        for (int64_t direction = 0; direction < 27; ++direction) {
            const std::array steps{direction / 9 - 1, direction / 3 % 3 - 1, direction % 3 - 1};
            std::vector<int64_t> shape, inner, ghost;
            for (const int64_t step : steps) {
                shape.push_back(step == 0 ? n : width);
                inner.push_back(step > 0 ? n : width);
                ghost.push_back(inner.back() - step * n);
            }
            if (inner == ghost)
                continue;
            directions.push_back(steps);
            for (const auto *starts : {&inner, &ghost})
                types_.push_back(
                    window({full, full, full}, shape, *starts, SHEAF_DOUBLE).recipe.make());
        }
        for (int64_t box = 0; box < boxes; ++box)
            for (auto type = types_.begin(); const auto &steps : directions) {
                const Type &from = *type++, &into = *type++;
                int64_t other = 0;
                for (int64_t unit = side * side; const int64_t step : steps) {
                    other += (box / unit + step + side) % side * unit;
                    unit /= side;
                }
                double *const src = as<double>(all_) + box * cells, *const dst = as<double>(all_) +
                                                                                 other * cells;
                sends_.push_back(make_message(0, 0, src, 1, from));
                receives_.push_back(make_message(0, 0, dst, 1, into));
                moves_.push_back(make_move(src, 1, from, dst, 1, into));
            }
    }

    void step(const std::string &name) {
        constexpr int calls = 10;
        const Exchange exchange = create(true);
        const Plan plan = Plan::create(moves_, queue_);
        const auto repeated = [](Work work) -> Work {
            return [once = std::move(work)] {
                for (int call = 0; call < calls; ++call)
                    once();
            };
        };
        const std::vector works{repeated([&] { exchange.enqueue(queue_); }),
                                repeated([&] { plan.run(queue_); })};
        expect_alike(name, all_, works);
        const std::vector<double> times = time_in_turns(works);
        report_.add({name, "enqueued", times[0] / calls, {{"plan", times[1] / calls}}, 1.10});
    }

    // The limit is for 100,000 messages.
    void creation(const std::string &name) {
        for (const bool copying : {false, true}) {
            expect_alike(name, all_,
                         {[&] { create(copying).run(queue_); },
                          [&] { Plan::create(moves_, queue_).run(queue_); }});
            std::vector<double> times(static_cast<size_t>(std::min(report_.repeats, 7)));
            std::ranges::generate(times, [&] {
                Exchange exchange;
                return time_once([&] { exchange = create(copying); }, 1) / 1e3;
            });
            report_.add({name,
                         copying ? "direct" : "create",
                         median(times),
                         {{"limit", 200}},
                         1.00,
                         std::nullopt,
                         "ms"});
        }
    }

private:
    [[nodiscard]] Exchange create(bool copying) const {
        return Exchange::create(MPI_COMM_SELF, sends_, receives_, queue_,
                                make_exchange_options(copying ? SHEAF_EXCHANGE_DIRECT_COPY : 0));
    }

    Bytes all_{0, SHEAF_MEMORY_PAGEABLE};
    std::list<Type> types_;
    std::vector<sheaf_message> sends_, receives_;
    std::vector<sheaf_move> moves_;
};

} // namespace

void time_boxes(Report &report, int device, const std::string &name, bool creating) {
    if (creating)
        BoxRows(report, device, 16, 16).creation(name);
    else
        BoxRows(report, device, 8, 32).step(name);
}

} // namespace sheaf::bench
