// The table by which each block of a plan finds its job.
#pragma once

#include "backend/simt/choose.hpp"

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

namespace sheaf::simt {

// So few blocks all run at once, and take as long as their chain of dependent loads.
constexpr int64_t few_plan_tiles = 128;

// The moves of a plan. Those that differ only in their addresses share one Launch, which is large.
class Launches {
public:
    struct Move {
        uintptr_t src, dst;
        Relocation relocation;
        uint32_t shape;
    };

    void add(const Launch &launch, const Transfer &transfer);
    // Adds a plain transfer whose layouts an earlier one had, without choosing its kernel again.
    // False if there was none.
    bool add_if_known(const Transfer &transfer);

    // Gives the large moves that have a count a loop over their tiles. False if there is none.
    bool add_tile_loops();

    [[nodiscard]] size_t size() const { return moves_.size(); }
    [[nodiscard]] int64_t tiles() const { return tiles_; }
    [[nodiscard]] Launch operator[](size_t index) const;
    [[nodiscard]] std::span<const Move> moves() const { return moves_; }
    [[nodiscard]] std::span<const Launch> shapes() const { return shapes_; }

private:
    // All that the choice of a plain transfer's kernel depends on.
    struct SideKey {
        const Node *node;
        int64_t count, stride, offset;
        uintptr_t misalignment;
        auto operator<=>(const SideKey &) const = default;
    };
    using TransferKey = std::tuple<int64_t, SideKey, SideKey, const Selector *>;
    static std::optional<TransferKey> key_of(const Transfer &transfer);

    std::map<TransferKey, Move> known_; // whose addresses count from the transfer's
    std::vector<Move> moves_;
    std::vector<Launch> shapes_;
    std::unordered_map<std::string, uint32_t> numbers_; // of the shapes, by their bytes
    int64_t tiles_ = 0;
};

// The tiles of all launches, and their distinct jobs. If there are few, tile i has job i.
class TileTable {
public:
    explicit TileTable(const Launches &launches);

    [[nodiscard]] std::span<const PlanTile> tiles() const { return tiles_; }
    [[nodiscard]] std::span<const PlanJob> jobs() const { return jobs_; }

private:
    std::vector<PlanTile> tiles_;
    std::vector<PlanJob> jobs_;
};

} // namespace sheaf::simt
