#include "engine/overlaps/order.hpp"

#include "engine/overlaps/cells.hpp"
#include "engine/overlaps/elements.hpp"
#include "engine/overlaps/waves.hpp"

#include <numeric>
#include <ranges>

namespace sheaf {
namespace {

bool runs_on_host(const RoutedTransfer &routed) {
    return routed.route == Route::host || routed.route == Route::host_after_stream ||
           routed.all_on_host;
}

bool has_regular_targets(const Transfer *transfer) {
    return transfer->dst.indices.consecutive() && transfer->dst.indices.starts_at_zero();
}

// A SHORT_INT has a gap, which a target table could not skip.
bool fits_table(const Transfer *transfer) {
    const IndexList &list = transfer->dst.indices;
    return transfer->arithmetic() && (transfer->signature->kinds & set_of(Kind::short_int)) == 0 &&
           list.starts_at_zero() && (list.consecutive() || list.known != nullptr);
}

// Gives a cell of bytes targets of whole elements, as many as a word holds, and drops its axes of
// length 1. False if its members' elements do not coincide.
bool choose_width(TargetTable::Cell &cell, std::span<const Transfer *const> transfers) {
    constexpr size_t most_members_of_words = 8; // longer chains are faster element by element
    const int size =
        size_of(transfers[static_cast<size_t>(cell.members[0].transfer)]->signature->only_kind());
    const bool in_words = cell.members.size() <= most_members_of_words &&
                          std::has_single_bit(static_cast<unsigned>(size));
    auto grain = static_cast<uint64_t>((in_words ? 16 : 1) | cell.counts[0]);
    for (const TargetTable::Cell::Member &member : cell.members) {
        const Transfer &transfer = *transfers[static_cast<size_t>(member.transfer)];
        int64_t steps = std::gcd(member.position, cell.counts[0]);
        for (size_t axis = 1; axis < static_cast<size_t>(cell.rank); ++axis)
            steps = std::gcd(steps, cell.counts[axis] > 1 ? member.strides[axis] : 0);
        if (transfer.signature->mixed() || size_of(transfer.signature->only_kind()) != size ||
            steps % size != 0)
            return false;
        grain |= static_cast<uint64_t>(transfer.transforms()
                                           ? 1
                                           : steps | transfer.src.word_width(transfer.bytes) |
                                                 transfer.dst.word_width(transfer.bytes));
    }
    cell.width = std::max(size, 1 << std::countr_zero(grain));
    cell.counts[0] /= cell.width;

    size_t rank = 0;
    for (size_t axis = 0; axis < static_cast<size_t>(cell.rank); ++axis)
        if (cell.counts[axis] > 1) {
            for (TargetTable::Cell::Member &member : cell.members)
                member.strides[rank] = axis == 0 ? cell.width : member.strides[axis];
            cell.counts[rank++] = cell.counts[axis];
        }
    cell.rank = static_cast<int>(rank);
    return true;
}

// Parts whose targets lie in overlapping ranges of addresses, in the plan's order. Parts of
// different clusters cannot meet.
class Cluster {
public:
    Cluster(std::span<RoutedTransfer> parts, std::span<const size_t> members, PlanOrder &order)
        : parts_(parts), members_(members), order_(order), meets_(members.size(), true) {
        for (const size_t index : members)
            transfers_.push_back(&parts[index].transfer);
    }

    void order() {
        const auto all = [&](const auto &holds) {
            return std::ranges::all_of(members_,
                                       [&](size_t index) { return holds(parts_[index]); });
        };
        if (std::ranges::none_of(transfers_, &Transfer::arithmetic) || all(runs_on_host))
            return;
        const bool one_launch = all([&](const RoutedTransfer &part) {
            return part.route == Route::device && part.device == device();
        });
        if (!one_launch || !order_in_one_launch())
            set_waves(assign_waves(transfers_));
    }

private:
    [[nodiscard]] Device *device() const { return parts_[members_[0]].device; }

    bool order_in_one_launch() {
        if (transfers_.size() == 1 && !transfers_[0]->repeats())
            return set_overlap(Overlap::none);
        std::optional<std::vector<TargetTable::Cell>> cells;
        if (std::ranges::all_of(transfers_, has_regular_targets))
            cells = cut_into_cells(transfers_);
        if (cells) {
            meets_.flip();
            for (const TargetTable::Cell &cell : *cells)
                for (const TargetTable::Cell::Member &member : cell.members)
                    if (cell.members.size() > 1)
                        meets_[static_cast<size_t>(member.transfer)] = true;
        }
        if (commute())
            return set_overlap(Overlap::atomic);
        if (order_.tables[device()].transfers.size() + transfers_.size() >
            TargetTable::most_transfers)
            return false;
        return (cells && add_cells(std::move(*cells))) || add_elements();
    }

    [[nodiscard]] auto meeting() const {
        return std::views::iota(size_t{0}, transfers_.size()) |
               std::views::filter([this](size_t index) { return meets_[index]; });
    }

    [[nodiscard]] bool commute() const {
        const Transfer *first = nullptr;
        for (const size_t index : meeting()) {
            const Transfer *transfer = transfers_[index];
            first = first != nullptr ? first : transfer;
            if (!transfer->commutes() || transfer->op != first->op ||
                real_part(transfer->signature->only_kind()) !=
                    real_part(first->signature->only_kind()))
                return false;
        }
        return true;
    }

    bool add_cells(std::vector<TargetTable::Cell> cells) {
        std::erase_if(cells, [&](const TargetTable::Cell &cell) {
            return !meets_[static_cast<size_t>(cell.members[0].transfer)];
        });
        if (!std::ranges::all_of(meeting(),
                                 [&](size_t index) { return fits_table(transfers_[index]); }) ||
            !std::ranges::all_of(
                cells, [&](TargetTable::Cell &cell) { return choose_width(cell, transfers_); }))
            return false;
        const std::vector<uint32_t> numbers = move_to_table();
        for (TargetTable::Cell &cell : cells) {
            for (TargetTable::Cell::Member &member : cell.members)
                member.transfer = numbers[static_cast<size_t>(member.transfer)];
            order_.tables[device()].cells.push_back(std::move(cell));
        }
        return true;
    }

    bool add_elements() {
        if (!std::ranges::all_of(transfers_, fits_table))
            return false;
        if (has_long_runs() && std::ranges::none_of(transfers_, &Transfer::repeats) &&
            std::ranges::max(assign_waves(transfers_)) == 0)
            return true;
        std::optional<std::vector<uint64_t>> sources = sort_by_target(transfers_);
        if (!sources)
            return false;
        using Source = TargetTable::Source;
        // A transfer meets something unless each of its elements is its target's only source.
        std::vector<uint32_t> shares(transfers_.size());
        for (const uint64_t word : *sources)
            shares[Source::of(word).transfer] |= Source::of(word).length ^ 1;
        meets_.assign(shares.begin(), shares.end());
        if (std::ranges::count(shares, 0U) > 0)
            std::erase_if(*sources,
                          [&](uint64_t word) { return shares[Source::of(word).transfer] == 0; });
        const std::vector<uint32_t> numbers = move_to_table();
        if (!std::ranges::equal(numbers, std::views::iota(size_t{0}, numbers.size())))
            for (uint64_t &word : *sources) {
                const auto [position, transfer, length] = Source::of(word);
                word = Source{position, numbers[transfer], length}.word();
            }
        std::vector<uint64_t> &all = order_.tables[device()].sources;
        if (all.empty())
            all = std::move(*sources);
        else
            all.insert(all.end(), sources->begin(), sources->end());
        return true;
    }

    // Long runs are cheaper to compare than their elements are to sort, and often none meet.
    [[nodiscard]] bool has_long_runs() const {
        constexpr int64_t long_run = 64; // elements
        return std::ranges::all_of(transfers_, [](const Transfer *transfer) {
            const Strip &strip = transfer->dst.strip;
            return !transfer->dst.indexed() &&
                   strip.size() / strip.runs() >= long_run * transfer->signature->step();
        });
    }

    // Adds the transfers that meet to the table, and returns their numbers in it.
    std::vector<uint32_t> move_to_table() {
        set_overlap(Overlap::in_table);
        std::vector<Transfer> &all = order_.tables[device()].transfers;
        std::vector<uint32_t> numbers(transfers_.size());
        for (const size_t index : meeting()) {
            numbers[index] = static_cast<uint32_t>(all.size());
            all.push_back(*transfers_[index]);
        }
        return numbers;
    }

    bool set_overlap(Overlap of_those_that_meet) {
        for (size_t index = 0; index < members_.size(); ++index)
            parts_[members_[index]].transfer.overlap =
                meets_[index] ? of_those_that_meet : Overlap::none;
        return true;
    }

    void set_waves(std::span<const size_t> waves) {
        for (size_t index = 0; index < members_.size(); ++index)
            order_.waves[members_[index]] = waves[index];
    }

    std::span<RoutedTransfer> parts_;
    std::span<const size_t> members_;
    PlanOrder &order_;
    std::vector<const Transfer *> transfers_;
    std::vector<bool> meets_; // whether each may share a target, as far as is known
};

} // namespace

PlanOrder order_overlaps(std::span<RoutedTransfer> parts) {
    PlanOrder order{std::vector<size_t>(parts.size()), {}};
    if (std::ranges::none_of(parts, &Transfer::arithmetic, &RoutedTransfer::transfer))
        return order;

    std::vector<size_t> by_address;
    for (size_t index = 0; index < parts.size(); ++index)
        if (const Transfer &transfer = parts[index].transfer;
            transfer.dst.footprint().count > 0 && transfer.overlap != Overlap::none)
            by_address.push_back(index);
    const auto hull = [&](size_t index) { return hull_of(parts[index].transfer.dst); };
    const auto array = [&](size_t index) { return parts[index].transfer.relocation.dst; };
    std::ranges::sort(by_address, {},
                      [&](size_t index) { return std::pair(array(index), hull(index).begin); });
    for (auto first = by_address.begin(); first != by_address.end();) {
        auto next = first + 1;
        for (uintptr_t end = hull(*first).end;
             next != by_address.end() && array(*next) == array(*first) && hull(*next).begin < end;
             ++next)
            end = std::max(end, hull(*next).end);
        std::sort(first, next);
        Cluster(parts, {first, next}, order).order();
        first = next;
    }
    return order;
}

} // namespace sheaf
