// Carries a matrix, panel by panel, between the ranks that own it and those that work on it.
#pragma once

#include "mpi/grid/distribution.hpp"
#include "mpi/grid/step.hpp"

namespace sheaf::mpi {

// How one dimension is divided among the ranks that work, and into chunks. A chunk has `width`
// consecutive local indices of every process of the base axis, so that all have a part in each
// step, however large the blocks are.
struct Partition {
    CyclicAxis base_axis;
    bool shared = false; // a rank takes the indices of all processes, and not just its own
    int64_t width = 1;

    // In one chunk.
    static Partition along(const CyclicAxis &base_axis, bool shared);

    [[nodiscard]] int64_t chunks() const { return divide_up(base_axis.largest_count(), width); }
    // This rank's indices in a chunk. The first chunk has the most.
    [[nodiscard]] int64_t extent(int64_t chunk) const;
    // A bound on all ranks' extents.
    [[nodiscard]] int64_t span() const {
        return std::min(width, base_axis.largest_count()) * (shared ? base_axis.processes : 1);
    }
    [[nodiscard]] bool has_share() const {
        return shared ? base_axis.own >= 0 : base_axis.count(base_axis.own) > 0;
    }
};

// Halves the width of the one with the largest span. False if all have a width of 1.
bool halve_widest(std::span<Partition *const> partitions);

using Pair = std::array<int64_t, 2>; // for the matrix's rows, and for its columns

class Traffic {
public:
    enum class Way : uint8_t { fetch, accumulate };

    // Ranks that differ only along `across` work on the same panel, if they have a share of it.
    Traffic(Way way, const Distribution &owners, const std::array<Partition, 2> &partitions,
            const Partition &across, int rank);

    void add_rooms(std::map<int, Room> &rooms, const Type &element) const;

    // Once, before add_to_step. The strides count elements.
    void make_types(const Type &element, Pair panel_strides);

    void add_to_step(Step &step, Pair chunks, const void *local, const void *panel) const;

private:
    // Ranges of indices.
    struct Runs {
        std::vector<int64_t> firsts, lengths;
        int64_t total = 0;

        void add(int64_t first, int64_t length);
    };
    // By chunk, and then by what the other end's process adds to its rank.
    using Table = std::vector<std::map<int, Runs>>;

    struct PeerType {
        int peer;
        Type type;
    };

    // The owners' or the workers' view.
    struct End {
        std::array<Table, 2> tables;
        std::vector<int> copies;                  // each adds to the rank of one more peer
        std::vector<std::vector<PeerType>> types; // by chunk of columns, then of rows

        void make_types(const Type &element, Pair strides);
        [[nodiscard]] const std::vector<PeerType> &at(Pair chunks) const;
    };

    void cross(size_t side, const CyclicAxis &owners, const Partition &partition);

    Way way_;
    int rank_;
    int64_t leading_;
    End owned_, needed_;
};

} // namespace sheaf::mpi
