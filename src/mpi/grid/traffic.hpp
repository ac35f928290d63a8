// Carries a matrix, panel by panel, between the ranks that own it and those that work on it.
#pragma once

#include "mpi/grid/errands.hpp"
#include "mpi/grid/spread.hpp"

namespace sheaf::mpi {

// How one dimension is divided among the ranks that work, and into chunks. A chunk has `width`
// consecutive local indices of every process of the guide, so that all have a part in each step,
// however large the blocks are.
struct Cut {
    Axis guide;
    bool shared = false; // a rank takes the indices of all processes, and not just its own
    int64_t width = 1;

    // In one chunk.
    static Cut along(const Axis &guide, bool shared);

    [[nodiscard]] int64_t chunks() const { return divide_up(guide.largest_count(), width); }
    // This rank's indices in a chunk. The first chunk has the most.
    [[nodiscard]] int64_t extent(int64_t chunk) const;
    // A bound on all ranks' extents.
    [[nodiscard]] int64_t span() const {
        return std::min(width, guide.largest_count()) * (shared ? guide.processes : 1);
    }
    [[nodiscard]] bool has_share() const {
        return shared ? guide.own >= 0 : guide.count(guide.own) > 0;
    }
};

// Halves the width of the one with the largest span. False if all have a width of 1.
bool halve_widest(std::span<Cut *const> cuts);

using Pair = std::array<int64_t, 2>; // for the matrix's rows, and for its columns

class Traffic {
public:
    enum class Way : uint8_t { fetch, accumulate };

    // Ranks that differ only along `across` work on the same panel, if they have a share of it.
    Traffic(Way way, const Spread &home, const std::array<Cut, 2> &cuts, const Cut &across,
            int rank);

    void add_rooms(std::map<int, Room> &rooms, const Type &element) const;

    // Once, before add_errands. The strides count elements.
    void make_types(const Type &element, Pair panel_strides);

    void add_errands(Errands &errands, Pair chunks, const void *local, const void *panel) const;

private:
    // Ranges of indices.
    struct Runs {
        std::vector<int64_t> firsts, lengths;
        int64_t total = 0;

        void add(int64_t first, int64_t length);
    };
    // By chunk, and then by what the other end's process adds to its rank.
    using Table = std::vector<std::map<int, Runs>>;

    struct Parcel {
        int peer;
        Type type;
    };

    // The owners' or the workers' view.
    struct End {
        std::array<Table, 2> tables;
        std::vector<int> copies;                  // each adds to the rank of one more peer
        std::vector<std::vector<Parcel>> parcels; // by chunk of columns, then of rows

        void make_parcels(const Type &element, Pair strides);
        [[nodiscard]] const std::vector<Parcel> &at(Pair chunks) const;
    };

    void cross(size_t side, const Axis &home, const Cut &cut);

    Way way_;
    int rank_;
    int64_t leading_;
    End owned_, needed_;
};

} // namespace sheaf::mpi
