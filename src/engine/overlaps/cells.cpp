#include "engine/overlaps/cells.hpp"

#include "layout/nest.hpp"

#include <set>

namespace sheaf {
namespace {

using Cell = TargetTable::Cell;
using Point = TargetTable::Point;

// A loop nest of one transfer's targets.
struct TargetNest {
    struct Loop {
        int64_t count, stride, position_stride;
    };

    int64_t transfer, position;
    uintptr_t address;
    int64_t run;
    std::vector<Loop> loops;
};

// A TargetNest as a window of the common array. `member` describes its lowest corner.
struct TargetWindow {
    Point low, counts;
    Cell::Member member;

    [[nodiscard]] int64_t high(size_t axis) const { return low[axis] + counts[axis]; }
};

class CellCutter {
public:
    std::vector<Cell> cells;

    // False if it gives up.
    bool cut(std::span<const Transfer *const> transfers) {
        // Beyond this much work, listing the elements is as cheap.
        for (const Transfer *transfer : transfers)
            budget_ += 256 + std::min<int64_t>(transfer->dst_bytes() / 64, int64_t{1} << 22);
        budget_ = std::min(budget_, 256 * std::ssize(transfers) + (int64_t{1} << 22));
        for (int64_t index = 0; const Transfer *transfer : transfers)
            add_nests(*transfer, index++);
        if (budget_ < 0 || !find_axes())
            return false;
        const uintptr_t origin = std::ranges::min(nests_, {}, &TargetNest::address).address;
        for (const TargetNest &nest : nests_)
            add_window(nest, origin);
        std::vector<const TargetWindow *> all;
        for (const TargetWindow &window : windows_)
            all.push_back(&window);
        sweep(std::move(all), strides_.size(), {}, {});
        return budget_ >= 0;
    }

private:
    static constexpr int64_t window_cost = 16;

    bool spend(int64_t work) { return (budget_ -= work) >= 0; }
    void give_up() { budget_ = -1; }

    void add_nests(const Transfer &transfer, int64_t index) {
        const Side &dst = transfer.dst;
        int64_t position = 0;
        for_each_strip(
            dst.strip, 0, dst.offset, dst.offset + transfer.dst_bytes(),
            [&](const Strip &strip, int64_t offset) {
                add_strip(strip,
                          {index, position, dst.address + static_cast<uint64_t>(offset), 0, {}});
                position += strip.size();
            });
    }

    // `outer` holds the loops around the strip.
    void add_strip(const Strip &strip, TargetNest outer) {
        if (!spend(window_cost))
            return;
        const Nest nest(strip);
        int64_t size = nest.core_size;
        for (int level = nest.rank; level-- > 0;) {
            const auto [count, stride] = nest.axes[static_cast<size_t>(level)];
            if (stride < 0) { // the same targets, from the last
                outer.address += static_cast<uint64_t>((count - 1) * stride);
                outer.position += (count - 1) * size;
            }
            outer.loops.push_back({count, std::abs(stride), stride < 0 ? -size : size});
            size *= count;
        }
        outer.run = nest.core_size;
        if (nest.core == nullptr)
            return nests_.push_back(std::move(outer));
        if (nest.core->shape == Shape::repeat)
            return add_strip(nest.core->copies(), std::move(outer));
        if (nest.core->count > budget_ / window_cost)
            return give_up();
        for (int64_t index = 0; index < nest.core->count; ++index) {
            TargetNest block = outer;
            block.address += static_cast<uint64_t>(nest.core->offsets[index]);
            block.position += nest.core->block_start(index);
            add_strip(nest.core->block(index), std::move(block));
        }
    }

    // Each stride must divide the next.
    bool find_axes() {
        std::set<int64_t> strides{1};
        for (const TargetNest &nest : nests_)
            for (const TargetNest::Loop &loop : nest.loops)
                strides.insert(loop.stride);
        strides_.assign(strides.begin(), strides.end());
        return strides_[0] == 1 && strides_.size() <= TargetTable::max_rank &&
               std::ranges::adjacent_find(strides_, [](int64_t inner, int64_t outer) {
                   return outer % inner != 0;
               }) == strides_.end();
    }

    void add_window(const TargetNest &nest, uintptr_t origin) {
        TargetWindow window{
            {static_cast<int64_t>(nest.address - origin)}, {}, {nest.transfer, nest.position, {1}}};
        window.counts.fill(1);
        window.counts[0] = nest.run;
        for (const TargetNest::Loop &loop : nest.loops) {
            const auto axis =
                static_cast<size_t>(std::ranges::find(strides_, loop.stride) - strides_.begin());
            if (axis == 0 || window.counts[axis] > 1)
                return give_up();
            window.counts[axis] = loop.count;
            window.member.strides[axis] = loop.position_stride;
        }
        wrap(window, 0);
    }

    // Cuts a window where it runs over the end of an axis, from this axis outwards.
    void wrap(TargetWindow window, size_t axis) {
        if (axis + 1 == strides_.size())
            return windows_.push_back(window);
        const int64_t length = strides_[axis + 1] / strides_[axis];
        for (int64_t left = window.counts[axis]; left > 0 && spend(1);) {
            window.low[axis + 1] += window.low[axis] / length;
            window.low[axis] %= length;
            TargetWindow piece = window;
            int64_t taken = piece.counts[axis] = std::min(left, length - window.low[axis]);
            if (taken == length && window.counts[axis + 1] == 1) { // whole rows, all at once
                piece.counts[axis + 1] = left / length;
                piece.member.strides[axis + 1] = length * window.member.strides[axis];
                taken = left / length * length;
            }
            wrap(piece, axis + 1);
            window.low[axis] += taken;
            window.member.position += taken * window.member.strides[axis];
            left -= taken;
            spend(left > 0 ? window_cost : 0);
        }
    }

    // The windows all cover the slab that `low` and `counts` give for the axes from `rank` on.
    void sweep(std::vector<const TargetWindow *> windows, size_t rank, Point low, Point counts) {
        if (!spend(std::ssize(windows)))
            return;
        if (rank == 0)
            return add_cell(windows, low, counts);
        const size_t axis = rank - 1;
        std::vector<int64_t> edges;
        for (const TargetWindow *window : windows)
            edges.insert(edges.end(), {window->low[axis], window->high(axis)});
        std::ranges::sort(edges);
        edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
        std::ranges::sort(windows, {},
                          [&](const TargetWindow *window) { return window->low[axis]; });

        std::vector<const TargetWindow *> inside;
        auto next = windows.begin();
        for (size_t edge = 0; edge + 1 < edges.size() && budget_ >= 0; ++edge) {
            low[axis] = edges[edge];
            counts[axis] = edges[edge + 1] - edges[edge];
            std::erase_if(inside, [&](const TargetWindow *window) {
                return window->high(axis) <= low[axis];
            });
            for (; next != windows.end() && (*next)->low[axis] == low[axis]; ++next)
                inside.push_back(*next);
            if (!inside.empty())
                sweep(inside, axis, low, counts);
        }
    }

    void add_cell(std::span<const TargetWindow *const> windows, const Point &low,
                  const Point &counts) {
        Cell &cell = cells.emplace_back(Cell{1, static_cast<int>(strides_.size()), counts, {}});
        for (const TargetWindow *window : windows) {
            Cell::Member &member = cell.members.emplace_back(window->member);
            for (size_t axis = 0; axis < strides_.size(); ++axis)
                member.position += (low[axis] - window->low[axis]) * member.strides[axis];
        }
        std::ranges::sort(cell.members, {}, [](const Cell::Member &member) {
            return std::pair(member.transfer, member.position);
        });
        // That is the order at the lowest corner, and it must hold for all the cell's targets.
        const auto may_pass = [&](const Cell::Member &early, const Cell::Member &late) {
            int64_t lead = late.position - early.position;
            for (size_t axis = 0; axis < strides_.size(); ++axis)
                lead += (counts[axis] - 1) *
                        std::min<int64_t>(late.strides[axis] - early.strides[axis], 0);
            return early.transfer == late.transfer && lead <= 0;
        };
        if (std::ranges::adjacent_find(cell.members, may_pass) != cell.members.end())
            give_up();
    }

    int64_t budget_ = 0;
    std::vector<TargetNest> nests_;
    std::vector<int64_t> strides_; // of the common array, ascending
    std::vector<TargetWindow> windows_;
};

} // namespace

std::optional<std::vector<Cell>> cut_into_cells(std::span<const Transfer *const> transfers) {
    CellCutter cutter;
    return cutter.cut(transfers) ? std::optional(std::move(cutter.cells)) : std::nullopt;
}

} // namespace sheaf
