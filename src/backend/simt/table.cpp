#include "backend/simt/table.hpp"

#include "backend/simt/choose.hpp"
#include "support/error.hpp"

#include <functional>
#include <numeric>

namespace sheaf::simt {
namespace {

class TableBuilder {
public:
    TableBuilder(const TargetTable &table, Descriptors &descriptors)
        : table_(table), descriptors_(descriptors) {
        auto sources = static_cast<double>(table.sources.size());
        for (const TargetTable::Cell &cell : table.cells)
            sources +=
                static_cast<double>(targets_in(cell)) * static_cast<double>(cell.members.size());
        // While all blocks run at once, one source for each thread is fastest.
        constexpr double few_sources = 1024.0 * block_threads;
        tile_sources_ = sources <= few_sources ? block_threads : SourceSlots::count;
    }

    DeviceTable upload() {
        std::vector<DeviceTable::Move> moves;
        for (const Transfer &transfer : table_.transfers) {
            const Launch launch = choose(transfer, descriptors_, Choice::general);
            moves.push_back(
                {launch.job.elements, launch.src, launch.dst, launch.selector, launch.relocation});
            operations_.push_back(
                transfer.signature->mixed() ? mixed : launch.job.elements.views.operation);
            may_omit_sources_.push_back(
                transfer.src.indexed() ||
                (transfer.dst.indexed() && transfer.dst.count().value != nullptr));
        }
        tile_listed();
        tile_cells();
        if (tiles_.size() > INT32_MAX / 2)
            fail(SHEAF_ERR_LIMIT, "the plan needs more blocks than one launch holds");
        return {upload(moves), upload(table_.sources), upload(tiles_),
                static_cast<uint32_t>(tiles_.size()), static_cast<uint32_t>(moves.size())};
    }

private:
    static constexpr int mixed = -1;

    template <class Entry>
    const Entry *upload(const std::vector<Entry> &entries) {
        return descriptors_.upload(std::span(entries));
    }

    static int64_t targets_in(const TargetTable::Cell &cell) {
        return std::reduce(cell.counts.begin(), cell.counts.begin() + cell.rank, int64_t{1},
                           std::multiplies{});
    }

    void tile_listed() {
        using Source = TargetTable::Source;
        const std::vector<uint64_t> &words = table_.sources;
        const bool all_same =
            std::ranges::adjacent_find(operations_, std::not_equal_to{}) == operations_.end();
        const bool any_may_omit = std::ranges::count(may_omit_sources_, true) > 0;
        // A tile ends before the target that would overfill it, or else after its only one.
        for (size_t begin = 0, end = 0; begin < words.size(); begin = end) {
            const auto opens = [&] {
                return end == words.size() || Source::of(words[end]).length != 0;
            };
            for (end = std::min(begin + tile_sources_, words.size()); !opens();)
                --end;
            if (end == begin)
                for (++end; !opens();)
                    ++end;
            const int operation = operations_[Source::of(words[begin]).transfer];
            DeviceTable::Tile tile{nullptr, static_cast<int64_t>(begin),
                                   static_cast<uint32_t>(end - begin), operation != mixed, false};
            for (size_t at = begin; at < end && (!all_same || any_may_omit); ++at) {
                tile.same_operation &= operations_[Source::of(words[at]).transfer] == operation;
                tile.may_omit_sources |= may_omit_sources_[Source::of(words[at]).transfer];
            }
            tiles_.push_back(tile);
        }
    }

    void tile_cells() {
        std::vector<DeviceTable::Member> members;
        for (const TargetTable::Cell &cell : table_.cells)
            for (const TargetTable::Cell::Member &member : cell.members)
                std::ranges::copy(
                    member.strides,
                    members.emplace_back(DeviceTable::Member{member.transfer, member.position, {}})
                        .strides);
        const DeviceTable::Member *next_member = upload(members);

        std::vector<DeviceTable::Cell> cells;
        for (const TargetTable::Cell &cell : table_.cells) {
            cells.push_back({next_member,
                             Divider<uint32_t>::by(static_cast<uint32_t>(cell.members.size())),
                             cell.width,
                             cell.rank,
                             {}});
            std::transform(
                cell.counts.begin(), cell.counts.begin() + cell.rank, cells.back().counts,
                [](int64_t count) { return Divider<uint64_t>::by(static_cast<uint64_t>(count)); });
            next_member += cell.members.size();
        }
        const DeviceTable::Cell *next_cell = upload(cells);

        for (const TargetTable::Cell &cell : table_.cells) {
            const auto operation_of = [&](const TargetTable::Cell::Member &member) {
                return operations_[static_cast<size_t>(member.transfer)];
            };
            const int operation = operation_of(cell.members[0]);
            const int64_t length = std::ssize(cell.members), targets = targets_in(cell);
            const bool same_operation =
                cell.width == size_of(Operation::kind(operation)) &&
                std::ranges::count(cell.members, operation, operation_of) == length;
            const bool may_omit_sources =
                std::ranges::any_of(cell.members, [&](const TargetTable::Cell::Member &member) {
                    return may_omit_sources_[static_cast<size_t>(member.transfer)];
                });
            const int64_t each = std::max<int64_t>(tile_sources_ / length, 1);
            for (int64_t first = 0; first < targets; first += each)
                tiles_.push_back({next_cell, first,
                                  static_cast<uint32_t>(std::min(each, targets - first) * length),
                                  same_operation, may_omit_sources});
            ++next_cell;
        }
    }

    const TargetTable &table_;
    Descriptors &descriptors_;
    uint32_t tile_sources_;
    std::vector<int> operations_; // of each transfer
    std::vector<bool> may_omit_sources_;
    std::vector<DeviceTable::Tile> tiles_;
};

} // namespace

DeviceTable upload_table(const TargetTable &table, Descriptors &descriptors) {
    return TableBuilder(table, descriptors).upload();
}

} // namespace sheaf::simt
