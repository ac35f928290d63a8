// The six swaps of a molecular dynamics step, beside a pack and an unpack kernel for each.
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/list_kernels.hpp"
#include "tools/bench/stream_lists.hpp"

#include <sheaf_mpi.hpp>

#include <cmath>
#include <memory>
#include <random>

namespace sheaf::bench {
namespace {

class MdRows : GpuRig {
public:
    // The density and the reach of the ghosts are those of LAMMPS's Lennard-Jones benchmark. Each
    // list has room for `most` indices, and those that are not in use name no atom.
    MdRows(Report &report, int device, size_t owned, int64_t most) : GpuRig(report, device) {
        const double side = std::cbrt(static_cast<double>(owned) / 0.8442), reach = 2.8;
        std::vector<std::array<double, 3>> atoms(owned);
        std::mt19937 draw(1);
        for (auto &atom : atoms)
            std::ranges::generate(atom,
                                  [&] { return side * std::generate_canonical<double, 53>(draw); });
        for (size_t axis = 0; axis < 3; ++axis)
            for (const size_t known = atoms.size(); const double shift : {side, -side}) {
                HandSwap swap{nullptr, 0, static_cast<int32_t>(atoms.size()), {}};
                swap.shift[axis] = shift;
                std::vector<int32_t> chosen;
                for (size_t index = 0; index < known; ++index)
                    if (auto ghost = atoms[index];
                        shift > 0 ? ghost[axis] < reach : ghost[axis] >= side - reach) {
                        ghost[axis] += shift;
                        atoms.push_back(ghost);
                        chosen.push_back(static_cast<int32_t>(index));
                    }
                swap.count = static_cast<int32_t>(chosen.size());
                chosen.resize(static_cast<size_t>(most), -1);
                swaps_.push_back({swap, upload(chosen), upload<int32_t>({swap.count, swap.first}),
                                  upload<double>({swap.shift.begin(), swap.shift.end()})});
                swaps_.back().hand.indices = swaps_.back().indices.data();
            }
        bound_ = std::ssize(atoms) + most;
        array_ = random(24 * bound_, 1, Fill::whole_doubles);
        packed_ = random(24 * most, 2);
    }

    void beside_hand(const std::string &name, MdStep step) {
        const bool reverse = step != MdStep::forward;
        for (const bool copying : {false, true}) {
            const std::vector<Work> works{
                exchanges({.reverse = reverse,
                           .swaps_each = 2,
                           .capacity = [](int64_t count) { return count + count / 4; },
                           .constant = step == MdStep::reverse_constant,
                           .unordered = step == MdStep::reverse_unordered,
                           .direct = copying}),
                by_hand(reverse)};
            expect_alike(name, array_, works);
            const std::vector<double> times = time_in_turns(works);
            report_.add({name,
                         copying ? "direct" : "enqueued",
                         times[0],
                         {{"hand", times[1]}},
                         reverse ? 1.30 : 1.20,
                         launches(works[0])});
        }
    }

    void beside_tight(const std::string &name, MdStep step, int64_t capacity) {
        const bool reverse = step != MdStep::forward, unique = step != MdStep::reverse_sorted;
        for (const bool copying : {false, true}) {
            const auto with = [&](std::function<int64_t(int64_t)> capacity_for) {
                return exchanges({.reverse = reverse,
                                  .swaps_each = 1,
                                  .capacity = std::move(capacity_for),
                                  .unique = unique,
                                  .direct = copying});
            };
            const std::vector<Work> works{with([=](int64_t) { return capacity; }),
                                          with(std::identity{}), by_hand(reverse)};
            expect_alike(name, array_, works);
            const std::vector<double> times = time_in_turns(works);
            report_.add({name,
                         copying ? "direct" : "enqueued",
                         times[0],
                         {{"tight", times[1]}, {"hand", times[2]}},
                         1.10,
                         launches(works[0])});
        }
    }

private:
    struct Swap {
        HandSwap hand;
        Buffer<int32_t> indices, count_and_first;
        Buffer<double> shift;
    };

    struct Manner {
        bool reverse;
        size_t swaps_each; // in one exchange
        std::function<int64_t(int64_t count)> capacity;
        bool unique = true, constant = false, unordered = false, direct = false;
    };

    [[nodiscard]] Exchange exchange_of(std::span<const Swap> swaps, const Manner &manner) const {
        std::array<sheaf_indices, 2> listed{}, ghosts{};
        std::array<sheaf_transform, 2> shifts{};
        std::vector<sheaf_message> sends, receives;
        for (size_t way = 0; way < swaps.size(); ++way) {
            const Swap &swap = swaps[way];
            const int32_t *const count = swap.count_and_first.data();
            listed[way] =
                make_indices(swap.indices.data(), bound_, manner.reverse ? nullptr : count);
            listed[way].unique = manner.unique ? 1 : 0;
            listed[way].constant = manner.constant ? 1 : 0;
            ghosts[way] = make_range(count + 1, bound_, manner.reverse ? count : nullptr);
            shifts[way] = make_transform(nullptr, 3, nullptr, swap.shift.data());
            sheaf_message send = make_message(0, static_cast<int>(way), array_.data(),
                                              manner.capacity(swap.hand.count), triple_),
                          receive = send;
            if (manner.reverse) {
                send.indices = &ghosts[way];
                receive.indices = &listed[way];
                receive.op = SHEAF_SUM;
                receive.flags = manner.unordered ? SHEAF_MESSAGE_UNORDERED : 0;
            } else {
                send.indices = &listed[way];
                send.transform = &shifts[way];
                receive.indices = way == 0 ? &ghosts[way] : nullptr;
                receive.flags = way == 0 ? 0 : SHEAF_MESSAGE_APPEND;
            }
            sends.push_back(send);
            receives.push_back(receive);
        }
        return Exchange::create(
            MPI_COMM_SELF, sends, receives, queue_,
            make_exchange_options(SHEAF_EXCHANGE_ENQUEUED |
                                  (manner.direct ? SHEAF_EXCHANGE_DIRECT_COPY : 0)));
    }

    [[nodiscard]] Work exchanges(const Manner &manner) const {
        const auto all = std::make_shared<std::vector<Exchange>>();
        for (size_t first = 0; first < swaps_.size(); first += manner.swaps_each)
            all->push_back(
                exchange_of(std::span(swaps_).subspan(first, manner.swaps_each), manner));
        if (manner.reverse)
            std::ranges::reverse(*all);
        return [this, all] {
            for (const Exchange &exchange : *all)
                exchange.enqueue(queue_);
        };
    }

    [[nodiscard]] Work by_hand(bool reverse) const {
        return [this, reverse] {
            for (size_t index = 0; index < swaps_.size(); ++index)
                (reverse ? hand_reverse
                         : hand_forward)(swaps_[reverse ? swaps_.size() - 1 - index : index].hand,
                                         as<double>(array_), as<double>(packed_), stream_);
        };
    }

    Type triple_ = Type::contiguous(3, SHEAF_DOUBLE);
    std::vector<Swap> swaps_;
    int64_t bound_ = 0;
    Bytes array_{0, SHEAF_MEMORY_PAGEABLE}, packed_{0, SHEAF_MEMORY_PAGEABLE};
};

} // namespace

void time_md(Report &report, int device, const std::string &name, MdStep step) {
    MdRows(report, device, 32000, 8000).beside_hand(name, step);
}

void time_md_capacity(Report &report, int device, const std::string &name, MdStep step) {
    constexpr int64_t capacity = 5000000;
    MdRows(report, device, 1000000, capacity).beside_tight(name, step, capacity);
}

} // namespace sheaf::bench
