// One dimension of a block-cyclic matrix. Pure arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sheaf::mpi {

// Index i belongs to process (phase + i) / block, modulo the processes.
struct CyclicAxis {
    int64_t length = 0, block = 1, phase = 0;
    int processes = 1;
    int rank_step = 0; // a rank is the sum of process * rank_step over both axes
    int own = -1;      // this rank's process, or -1 if it is outside the grid

    bool operator==(const CyclicAxis &) const = default;

    [[nodiscard]] int64_t period() const { return block * processes; }

    // How many indices of a process lie below `index`.
    [[nodiscard]] int64_t before(int process, int64_t index) const {
        const auto from_phase_0 = [&](int64_t end) {
            return end / period() * block +
                   std::clamp<int64_t>(end % period() - process * block, 0, block);
        };
        return process < 0 ? 0 : from_phase_0(phase + index) - from_phase_0(phase);
    }

    [[nodiscard]] int64_t count(int process) const { return before(process, length); }

    // The first process has a short block, so the second may have more.
    [[nodiscard]] int64_t largest_count() const {
        const auto first = static_cast<int>(phase / block);
        return std::max(count(first), count((first + 1) % processes));
    }

    // As if every rank of the grid had all of it.
    [[nodiscard]] CyclicAxis undivided() const {
        return {length, std::max<int64_t>(length, 1), 0, 1, 0, std::min(own, 0)};
    }

    // Spelled so that equal distributions compare equal.
    [[nodiscard]] CyclicAxis part(int64_t first, int64_t indices) const {
        const CyclicAxis result{indices,   block,     (phase + first) % period(),
                                processes, rank_step, own};
        return processes == 1 ? result.undivided() : result;
    }
};

// Consecutive indices that one process has on one axis, and one on another.
struct Overlap {
    int64_t local;
    int other_process;
    int64_t other_local;
    int64_t length;
};

// Visits all indices of a process in order, in time that grows with the overlaps alone.
template <class Visit>
void for_each_overlap(const CyclicAxis &axis, int process, const CyclicAxis &other,
                      const Visit &visit) {
    if (process < 0)
        return;
    int64_t local = 0;
    for (int64_t start = process * axis.block - axis.phase; start < axis.length;
         start += axis.period()) {
        const int64_t end = std::min(start + axis.block, axis.length);
        for (int64_t index = std::max<int64_t>(start, 0); index < end;) {
            const int64_t place = other.phase + index;
            const auto owner = static_cast<int>(place / other.block % other.processes);
            const int64_t length = std::min(end - index, other.block - place % other.block);
            visit(Overlap{local, owner, other.before(owner, index), length});
            local += length;
            index += length;
        }
    }
}

} // namespace sheaf::mpi
