#include "internal/emulator.hpp"

#include "api/operands.hpp"
#include "backend/simt/table.hpp"
#include "backend/simt/tile.hpp"
#include "backend/simt/tile_table.hpp"
#include "engine/overlaps/order.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <ranges>

namespace sheaf::test {
namespace {

using namespace simt;

class HostDescriptors final : public Descriptors {
public:
    const std::byte *of(const Node &node) override {
        return descriptors_.emplace_back(flatten(node)).data();
    }

    void displace_by(Displacements displacements) {
        displacements_ = displacements;
        pageable.reserve_displacements(std::ssize(displacements));
    }

    // As a launch would take them along.
    [[nodiscard]] std::vector<double> pageable_numbers() const {
        std::vector<double> numbers(static_cast<size_t>(pageable.size()));
        pageable.read(numbers.data(), displacements_);
        return numbers;
    }

private:
    const std::byte *upload_bytes(std::span<const std::byte> bytes) override {
        return descriptors_.emplace_back(bytes.begin(), bytes.end()).data();
    }

    std::vector<std::vector<std::byte>> descriptors_;
    Displacements displacements_;
};

class HostBlock {
public:
    HostBlock() {
        std::iota(threads_.rbegin(), threads_.rend(), 0);
    } // backwards, so that order cannot help

    [[nodiscard]] auto begin() const { return threads_.begin(); }
    [[nodiscard]] auto end() const { return threads_.end(); }
    [[nodiscard]] Scratch scratch() const { return Scratch(memory_.data()); }
    static void sync() {}

private:
    std::array<uint32_t, block_threads> threads_{};
    alignas(16) mutable std::array<std::byte, most_scratch_bytes> memory_{};
};

void run_ordered(const Launch &launch, const Buffers &buffers) {
    const ElementJob &job = launch.job.elements;
    const auto count = static_cast<size_t>(launch.tiles);
    std::vector<uint64_t> keys(count), values(count);
    int straddled = 1;
    uint32_t long_count = 1;
    std::vector<uint32_t> long_targets(count / many_sources);
    const Slots<uint64_t> slots{0,          launch.tiles, keys.data(),        values.data(),
                                &straddled, &long_count,  long_targets.data()};
    std::multimap<uint64_t, uint64_t> pairs; // keeps equal keys in order
    for (size_t slot = 0; slot < count; ++slot) {
        make_key(job, launch.ordering, buffers, slots, static_cast<int64_t>(slot));
        pairs.emplace(keys[slot], values[slot]);
        ASSERT_LE(keys[slot], launch.ordering.no_key);
    }
    std::ranges::copy(std::views::keys(pairs), keys.begin());
    std::ranges::copy(std::views::values(pairs), values.begin());
    for (int64_t slot = 0; slot < launch.tiles && launch.ordering.may_straddle; ++slot)
        find_straddle(job, launch.ordering, slots, slot);
    for (int64_t thread = launch.tiles / slots_per_thread + 2; thread-- > 0;)
        if (launch.ordering.folds_by_value())
            fold_short_targets<true>(job, launch.ordering, buffers, slots, thread);
        else
            fold_short_targets<false>(job, launch.ordering, buffers, slots, thread);
    for (const uint32_t first : std::span(long_targets).first(long_count))
        fold_long_target(job, launch.ordering, buffers, slots, first, HostBlock());
}

// As the router would leave it for a GPU. Shifts pass for pageable, and scales for device memory.
Transfer transfer_of(const sheaf_move &given) {
    Transfer transfer = check(api::move_of(given));
    transfer.atomic_targets = true;
    transfer.transform.pageable_shift = transfer.transform.shift != nullptr;
    if (transfer.dst.indices.constant)
        transfer.dst.indices.known = transfer.dst.indices.values.values;
    return transfer;
}

void run_launch(const Launch &launch, const HostDescriptors &descriptors, IndexReport &report) {
    const std::vector<double> pageable = descriptors.pageable_numbers();
    Buffers buffers{launch.src, launch.dst, &report, pageable.data()};
    buffers.relocate(launch.relocation);
    if (launch.kernel() == Kernel::ordered)
        return run_ordered(launch, buffers);
    const HostBlock block;
    for (int64_t tile = launch.tiles; tile-- > 0;)
        run_any_tile<VariantsBelow<Variant::limit>>(launch.job, buffers,
                                                    static_cast<uint32_t>(tile), block);
}

} // namespace

sheaf_status Emulator::run(const sheaf_move &move, bool general_only) {
    const Transfer transfer = transfer_of(move);
    if (transfer.bytes == 0)
        return SHEAF_SUCCESS;
    HostDescriptors descriptors;
    IndexReport report{};
    const Launch launch = choose(transfer, descriptors,
                                 general_only ? Choice::general
                                 : alone_     ? Choice::alone
                                              : Choice::in_plan);
    alone_ = !alone_;
    seen_.insert(launch.job.variant);
    run_launch(launch, descriptors, report);
    return report.any() ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS;
}

// Each wave runs as an extended plan, from its last move to its first.
sheaf_status Emulator::run_plan(std::span<const sheaf_move> moves) {
    // It is prepared for other addresses, and each source has a displacement of its own.
    std::vector<int64_t> displacements{-4096};
    std::vector<RoutedTransfer> parts;
    for (const sheaf_move &move : moves)
        if (Transfer transfer = transfer_of(move); transfer.bytes > 0) {
            transfer.relocation = {static_cast<int32_t>(displacements.size()), 0};
            transfer.src.address -=
                static_cast<uint64_t>(displacements.emplace_back(16 * std::ssize(displacements)));
            transfer.dst.address -= static_cast<uint64_t>(displacements[0]);
            parts.push_back({transfer, Route::device});
        }
    PlanOrder order = order_overlaps(parts);
    const TargetTable &table = order.tables[nullptr];
    with_cells += table.cells.empty() ? 0 : 1;
    with_sources += table.sources.empty() ? 0 : 1;

    IndexReport report{};
    const HostBlock block;
    for (size_t wave = 0; wave < parts.size(); ++wave) {
        HostDescriptors descriptors;
        descriptors.displace_by(displacements);
        const DeviceTable device_table =
            wave == 0 ? upload_table(table, descriptors) : DeviceTable{};
        Launches tiled;
        for (size_t index = parts.size(); index-- > 0;) {
            if (order.waves[index] != wave || parts[index].transfer.overlap == Overlap::in_table)
                continue;
            if (tiled.add_if_known(parts[index].transfer))
                continue;
            Launch launch = choose(parts[index].transfer, descriptors, Choice::extended);
            seen_.insert(launch.job.variant);
            if (launch.kernel() == Kernel::ordered) {
                run_launch(launch, descriptors, report);
                continue;
            }
            EXPECT_TRUE(ExtendedVariants<false>::hold(launch.job.variant))
                << name_of(launch.kernel());
            if (launch.loop.count.value != nullptr) // so that small moves loop too
                launch.loop.stride = static_cast<uint32_t>(1 + index % 2);
            tiled.add(launch, parts[index].transfer);
        }
        const std::vector<double> pageable = descriptors.pageable_numbers();
        const TileTable tiles(tiled);
        for (const PlanTile &tile : tiles.tiles()) {
            Buffers buffers{tile.src, tile.dst, &report, pageable.data()};
            buffers.relocate(tile.relocation);
            run_extended_tiles<ExtendedVariants<false>>(tiles.jobs()[tile.job], buffers, tile.tile,
                                                        block);
        }
        for (uint32_t tile = device_table.tile_count; tile-- > 0;)
            run_table_tile(device_table, tile, {0, 0, &report, pageable.data()}, block);
    }
    return report.any() ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS;
}

std::vector<std::string> Emulator::never_ran(Family family) const {
    std::vector<std::string> names;
    for (int variant = 0; variant <= Variant::limit; ++variant) {
        const Kernel kernel = Variant::kernel(variant);
        const Family own = kernel < Kernel::accumulate_listed ? Family::copies
                           : kernel < Kernel::extended_listed || kernel == Kernel::ordered
                               ? Family::arithmetic
                               : Family::extended;
        if (Variant::exists(variant) && own == family && !seen_.contains(variant))
            names.push_back(concat(name_of(kernel), " of width ", Variant::width(variant)));
    }
    return names;
}

} // namespace sheaf::test
