// The ghosts of an unstructured mesh, beside one pack kernel and one unpack kernel.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/list_kernels.hpp"
#include "tools/bench/stream_lists.hpp"

#include <sheaf_mpi.hpp>

#include <numeric>
#include <random>

namespace sheaf::bench {
namespace {

class MeshRows : GpuRig {
public:
    using GpuRig::GpuRig;

    void rows(const std::string &name, bool reducing) {
        const Buffer<int32_t> shared = upload(shared_nodes()), ghosts = upload(ghost_nodes());
        const int32_t *const from = (reducing ? ghosts : shared).data();
        const int32_t *const into = (reducing ? shared : ghosts).data();
        const Bytes field = random(8 * nodes, 1, Fill::whole_doubles),
                    packed = random(8 * listed, 2);

        std::array<std::array<sheaf_indices, 2>, neighbours> lists{};
        std::vector<sheaf_message> sends, receives;
        for (int tag = 0; auto &pair : lists) {
            pair = {make_indices(from + tag * each, nodes), make_indices(into + tag * each, nodes)};
            pair[0].constant = pair[1].constant = 1;
            sends.push_back(make_message(0, tag, field.data(), each, SHEAF_DOUBLE));
            sends.back().indices = &pair[0];
            receives.push_back(make_message(0, tag++, field.data(), each, SHEAF_DOUBLE,
                                            reducing ? SHEAF_SUM : SHEAF_REPLACE));
            receives.back().indices = &pair[1];
        }
        const Work hand = [&] {
            hand_gather(as<double>(field), from, listed, as<double>(packed), stream_);
            (reducing ? hand_atomic_add<double> : hand_scatter)(as<double>(packed), into, listed,
                                                                as<double>(field), stream_);
        };
        for (const bool copying : {false, true}) {
            const Exchange exchange =
                Exchange::create(MPI_COMM_SELF, sends, receives, queue_,
                                 make_exchange_options(SHEAF_EXCHANGE_ENQUEUED |
                                                       (copying ? SHEAF_EXCHANGE_DIRECT_COPY : 0)));
            const std::vector<Work> works{[&] { exchange.enqueue(queue_); }, hand};
            expect_alike(name, field, works);
            const std::vector<double> times = time_in_turns(works);
            report_.add({name,
                         copying ? "direct" : "enqueued",
                         times[0],
                         {{"hand", times[1]}},
                         reducing ? 1.50 : 1.30,
                         launches(works[0])});
        }
        through_pattern(name, reducing, field, hand);
    }

private:
    void through_pattern(const std::string &name, bool reducing, const Bytes &field,
                         const Work &hand) {
        const std::vector<int32_t> shared = shared_nodes(), ghosts = ghost_nodes();
        const Pattern pattern =
            Pattern::create(MPI_COMM_SELF,
                            make_graph(owned, std::vector(shared.size(), 0),
                                       std::vector<int64_t>(shared.begin(), shared.end()),
                                       std::vector<int64_t>(ghosts.begin(), ghosts.end())),
                            queue_);
        const sheaf_direction direction = reducing ? SHEAF_REDUCE : SHEAF_BROADCAST;
        const sheaf_op op = reducing ? SHEAF_SUM : SHEAF_REPLACE;
        const sheaf_array array = make_array(field.data(), field.data(), SHEAF_DOUBLE, op);
        const std::vector<Work> works{
            [&] { pattern.enqueue(direction, {array}, queue_); },
            [&] {
                (reducing ? pattern.reduce(SHEAF_DOUBLE, array.leaves, array.roots, op, queue_)
                          : pattern.broadcast(SHEAF_DOUBLE, array.roots, array.leaves, op, queue_))
                    .finish();
            },
            hand};
        expect_alike(name, field, works);
        const std::vector<double> times = time_in_turns(works);
        const double target = reducing ? 1.50 : 1.30;
        report_.add({name, "pattern", times[0], {{"hand", times[2]}}, target, launches(works[0])});
        report_.add({name, "request", times[1], {{"hand", times[2]}}, target});
        for (const int64_t count : {1, 8})
            on_new_arrays(name, pattern, direction, op, count);
    }

    // Each call moves the arrays on by a step, and each array by another, so that the caches stay
    // as warm as for the same ones.
    void on_new_arrays(const std::string &name, const Pattern &pattern, sheaf_direction direction,
                       sheaf_op op, int64_t count) {
        const int64_t room = nodes + 2 * count * (2 * report_.repeats + 2);
        const Bytes all = random(8 * count * room, 3, Fill::whole_doubles);
        const auto arrays_at = [&](int64_t step) {
            std::vector<sheaf_array> arrays;
            for (int64_t index = 0; index < count; ++index) {
                const double *const start = as<double>(all) + index * room + 2 * (index + 1) * step;
                arrays.push_back(make_array(start, start, SHEAF_DOUBLE, op));
            }
            return arrays;
        };
        const auto at = [&](int64_t step) {
            pattern.start(direction, arrays_at(step), queue_).finish();
        };
        at(0);
        at(0);
        expect_alike(name, all,
                     {[&] { at(1); },
                      [&] {
                          for (const sheaf_array &array : arrays_at(1))
                              pattern.enqueue(direction, {array}, queue_);
                      }});
        int64_t step = 1;
        const std::vector<double> times = time_in_turns({[&] { at(++step); }, [&] { at(0); }});
        report_.add({name, count == 1 ? "new" : "8-new", times[0], {{"same", times[1]}}, 1.15});
    }

    static constexpr int32_t neighbours = 26, each = 2000, listed = neighbours * each,
                             owned = 200000, nodes = owned + listed;

    // A tenth of the nodes are on the surface, so that each goes to 2.6 neighbours on average.
    static std::vector<int32_t> shared_nodes() {
        std::mt19937 draw(1);
        std::vector<int32_t> all(owned), surface, chosen;
        std::iota(all.begin(), all.end(), 0);
        std::sample(all.begin(), all.end(), std::back_inserter(surface), owned / 10, draw);
        for (int neighbour = 0; neighbour < neighbours; ++neighbour)
            std::sample(surface.begin(), surface.end(), std::back_inserter(chosen), each, draw);
        return chosen;
    }

    static std::vector<int32_t> ghost_nodes() {
        std::vector<int32_t> all(listed);
        std::iota(all.begin(), all.end(), owned);
        std::ranges::shuffle(all, std::mt19937(2));
        return all;
    }
};

} // namespace

void time_mesh(Report &report, int device, const std::string &name, bool reducing) {
    MeshRows(report, device).rows(name, reducing);
}

} // namespace sheaf::bench
