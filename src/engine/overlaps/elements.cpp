#include "engine/overlaps/elements.hpp"

#include "engine/overlaps/waves.hpp"

#include <numeric>

namespace sheaf {
namespace {

// The sort takes 32 bytes for each, and positions must fit 32 bits.
constexpr int64_t most_sorted_elements = int64_t{1} << 26;

struct TargetElement {
    uint64_t offset; // from the lowest target
    uint32_t position;
    uint32_t transfer : 26;
    uint32_t size : 6;
};

class ElementList {
public:
    std::vector<TargetElement> elements;
    std::vector<TargetTable::Source> strays; // of bad indices, which each run must report

    explicit ElementList(uintptr_t origin) : origin_(origin) {}

    void add(const Transfer &transfer, uint32_t index) {
        const Side &dst = transfer.dst;
        const int64_t begin = dst.offset, end = begin + transfer.dst_bytes();
        if (dst.indices.consecutive())
            return add_range(transfer, index, dst.strip, dst.address, begin, end, 0);
        const ColumnView values{dst.indices.known, dst.indices.values.width};
        const int64_t item = dst.strip.node->size;
        for (int64_t entry = begin / item; entry * item < end; ++entry) {
            const int64_t start = entry * item, from = std::max(begin, start),
                          value = values[entry];
            if (value < 0 || value >= dst.indices.bound)
                strays.push_back({static_cast<uint32_t>(from - begin), index & INT32_MAX, 1});
            else
                add_range(transfer, index, {dst.strip.node, 1, 0},
                          dst.address + static_cast<uint64_t>(value * dst.strip.stride),
                          from - start, std::min(end - start, item), from - begin);
        }
    }

    // By the least significant digit first, which keeps the sources of a target in order.
    void sort() {
        constexpr int digit_bits = 11;
        constexpr uint64_t digits = 1 << digit_bits;
        std::vector<TargetElement> other(elements.size());
        for (int shift = std::countr_zero(all_bits_);
             shift < static_cast<int>(std::bit_width(all_bits_)); shift += digit_bits) {
            std::array<uint32_t, digits> places{};
            for (const TargetElement &element : elements)
                ++places[(element.offset >> shift) % digits];
            std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
            for (const TargetElement &element : elements)
                other[places[(element.offset >> shift) % digits]++] = element;
            elements.swap(other);
        }
    }

private:
    void add_range(const Transfer &transfer, uint32_t index, const Strip &strip, uintptr_t address,
                   int64_t from, int64_t to, int64_t position) {
        const Signature &signature = *transfer.signature;
        const int only_size = signature.mixed() ? 0 : size_of(signature.only_kind());
        for_each_run(strip, from, to, [&](int64_t offset, int64_t bytes) {
            uint64_t at = address + static_cast<uint64_t>(offset) - origin_;
            for (const int64_t end = position + bytes; position < end;) {
                const int size =
                    only_size != 0
                        ? only_size
                        : size_of(signature.at(transfer.signature_offset + position).kind);
                elements.push_back({at, static_cast<uint32_t>(position), index % (1 << 26),
                                    static_cast<uint32_t>(size) % 64});
                all_bits_ |= at;
                at += static_cast<uint64_t>(size);
                position += size;
            }
        });
    }

    uintptr_t origin_;
    uint64_t all_bits_ = 0;
};

} // namespace

std::optional<std::vector<TargetTable::Source>>
sort_by_target(std::span<const Transfer *const> transfers) {
    int64_t most = 0;
    uintptr_t origin = UINTPTR_MAX;
    for (const Transfer *transfer : transfers) {
        most += transfer->dst_bytes() / transfer->signature->step();
        origin = std::min(origin, hull_of(transfer->dst).begin);
        if (most > most_sorted_elements)
            return std::nullopt;
    }
    ElementList list(origin);
    list.elements.reserve(static_cast<size_t>(most));
    for (uint32_t index = 0; const Transfer *transfer : transfers)
        list.add(*transfer, index++);
    list.sort();

    std::vector<TargetTable::Source> sources = std::move(list.strays);
    sources.reserve(sources.size() + list.elements.size());
    const TargetElement *last = nullptr;
    for (const TargetElement &element : list.elements) {
        const bool opens = last == nullptr || element.offset != last->offset;
        if (last != nullptr &&
            (opens ? element.offset < last->offset + last->size : element.size != last->size))
            return std::nullopt;
        sources.push_back({element.position, element.transfer, opens ? 1U : 0U});
        last = &element;
    }
    return sources;
}

} // namespace sheaf
