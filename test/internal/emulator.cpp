#include "internal/emulator.hpp"

#include "api/handles.hpp"
#include "backend/simt/choose.hpp"
#include "backend/simt/tile.hpp"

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

private:
    std::vector<std::vector<std::byte>> descriptors_;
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
    const Slots<uint64_t> slots{0, launch.tiles, keys.data(), values.data(), &straddled};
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
        fold_sorted(job, launch.ordering, buffers, slots, thread);
}

Operand operand(const void *buffer, int64_t count, sheaf_type type, int64_t offset,
                const sheaf_indices *list) {
    static constexpr SideNames names{"buffer", "count", "type", "offset"};
    IndexList indices;
    if (list != nullptr)
        indices = {{list->values, list->type == SHEAF_INT32 ? 4 : 8},
                   list->count,
                   list->bound,
                   list->unique != 0};
    return {buffer, count,   type == SHEAF_PACKED ? nullptr : &api::type_of(type, "type"),
            offset, indices, &names};
}

} // namespace

sheaf_status Emulator::run(const sheaf_move &move, bool general_only) {
    const Transfer transfer =
        check({operand(move.src, move.src_count, move.src_type, move.src_offset, move.src_indices),
               operand(move.dst, move.dst_count, move.dst_type, move.dst_offset, move.dst_indices),
               move.bytes, false, move.op});
    if (transfer.bytes == 0)
        return SHEAF_SUCCESS;
    HostDescriptors descriptors;
    IndexReport report{};
    const HostBlock block;
    const Launch launch = choose(transfer, descriptors,
                                 general_only ? Choice::general
                                 : alone_     ? Choice::alone
                                              : Choice::in_plan);
    alone_ = !alone_;
    const Buffers buffers{launch.src, launch.dst, &report};
    seen_.insert(launch.job.variant);
    if (launch.kernel() == Kernel::ordered)
        run_ordered(launch, buffers);
    else
        for (int64_t tile = launch.tiles; tile-- > 0;)
            run_any_tile<Variant::limit>(launch.job, buffers, static_cast<uint32_t>(tile), block);
    return report.any() ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS;
}

std::vector<std::string> Emulator::never_ran(bool arithmetic) const {
    std::vector<std::string> names;
    for (int variant = 0; variant <= Variant::limit; ++variant)
        if (const Kernel kernel = Variant::kernel(variant);
            Variant::exists(variant) && (kernel >= Kernel::accumulate_listed) == arithmetic &&
            !seen_.contains(variant))
            names.push_back(concat(name_of(kernel), " of width ", Variant::width(variant)));
    return names;
}

} // namespace sheaf::test
