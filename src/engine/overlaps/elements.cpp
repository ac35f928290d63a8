#include "engine/overlaps/elements.hpp"

#include "engine/overlaps/waves.hpp"
#include "support/checked.hpp"

#include <numeric>

namespace sheaf {
namespace {

// The sort takes 16 bytes for each slot, and positions must fit 32 bits.
constexpr int64_t most_sorted_slots = int64_t{1} << 27;

// A slot is a place in a transfer where an element may begin, and those of all transfers are
// numbered in order. An element is one word: its target's offset, above its slot.
class ElementSorter {
public:
    explicit ElementSorter(std::span<const Transfer *const> transfers) : transfers_(transfers) {
        uintptr_t end = 0;
        for (const Transfer *transfer : transfers) {
            const Side &dst = transfer->dst;
            const Span hull =
                hull_of(dst.indices.consecutive() ? Side{dst.address, dst.strip} : dst);
            origin_ = std::min(origin_, hull.begin);
            end = std::max(end, hull.end);
            // The elements of packed bytes begin at the offset, whatever it is.
            const auto start = static_cast<uint64_t>(dst.contiguous() ? dst.offset : 0),
                       step = static_cast<uint64_t>(transfer->signature->step());
            key_shift_ =
                std::min(key_shift_, std::countr_zero(dst.address | dst.grain() | start | step));
            slot_count_ += slots_in(*transfer);
        }
        number_slots();
        word_bits_ = slot_bits_ + static_cast<int>(std::bit_width((end - origin_) >> key_shift_));
    }

    std::optional<std::vector<uint64_t>> sorted() && {
        if (slot_count_ > most_sorted_slots || word_bits_ > 64)
            return std::nullopt;
        reserve_in_huge_pages(words_, static_cast<size_t>(slot_count_));
        for (uint32_t index = 0; index < transfers_.size(); ++index)
            add(index);
        sort();
        if (!turn_into_sources())
            return std::nullopt;
        words_.insert(words_.end(), bad_indices_.begin(), bad_indices_.end());
        return std::move(words_);
    }

private:
    struct Slots {
        int64_t first;
        int shift; // from a slot to a position
        int size;  // of an element, or 0 if there are several kinds
    };

    static int64_t slots_in(const Transfer &transfer) {
        return std::min(transfer.dst_bytes() / transfer.signature->step(), most_sorted_slots + 1);
    }

    // Each transfer begins a page of slots, so that a small table tells whose a slot is.
    void number_slots() {
        page_shift_ = static_cast<int>(
            std::bit_width(static_cast<uint64_t>(slot_count_ / std::ssize(transfers_) / 2)));
        for (uint32_t index = 0; const Transfer *transfer : transfers_) {
            const Signature &signature = *transfer->signature;
            slots_.push_back({std::ssize(transfer_of_page_) << page_shift_,
                              std::countr_zero(static_cast<uint64_t>(signature.step())),
                              signature.mixed() ? 0 : size_of(signature.only_kind())});
            const int64_t pages = divide_up(slots_in(*transfer), int64_t{1} << page_shift_);
            transfer_of_page_.insert(transfer_of_page_.end(), static_cast<size_t>(pages), index++);
        }
        slot_bits_ = static_cast<int>(std::bit_width(transfer_of_page_.size() << page_shift_));
    }

    [[nodiscard]] int size_at(uint32_t index, int64_t position) const {
        const Transfer &transfer = *transfers_[index];
        return slots_[index].size != 0
                   ? slots_[index].size
                   : size_of(transfer.signature->at(transfer.signature_offset + position).kind);
    }

    void add(uint32_t index) {
        const Side &dst = transfers_[index]->dst;
        const int64_t begin = dst.offset, end = begin + transfers_[index]->dst_bytes();
        if (dst.indices.consecutive())
            return add_range(index, dst.strip, dst.address, begin, end, 0);
        const ColumnView values{dst.indices.known, dst.indices.values.width};
        const int64_t item = dst.strip.node->size;
        for (int64_t entry = begin / item; entry * item < end; ++entry) {
            const int64_t start = entry * item, from = std::max(begin, start),
                          value = values[entry];
            if (value < 0 || value >= dst.indices.bound)
                bad_indices_.push_back(
                    TargetTable::Source{static_cast<uint32_t>(from - begin), index, 1}.word());
            else
                add_range(index, {dst.strip.node, 1, 0},
                          dst.address + static_cast<uint64_t>(value * dst.strip.stride),
                          from - start, std::min(end - start, item), from - begin);
        }
    }

    void add_range(uint32_t index, const Strip &strip, uintptr_t address, int64_t from, int64_t to,
                   int64_t position) {
        const Slots slots = slots_[index];
        const uintptr_t base = address - origin_;
        const int key_shift = key_shift_, slot_bits = slot_bits_;
        const auto word = [=](int64_t offset, int64_t at) {
            return (base + static_cast<uint64_t>(offset)) >> key_shift << slot_bits |
                   static_cast<uint64_t>(slots.first + (at >> slots.shift));
        };
        for_each_rows(strip, from, to, [&](const Rows &rows) {
            if (rows.bytes == slots.size && rows.count == 1) { // the usual block of a list
                words_.push_back(word(rows.offset, position));
                position += slots.size;
            } else {
                position = add_rows(index, rows, position, word);
            }
        });
    }

    // Not inlined, so that the walk of a list stays small.
    template <class Word>
    [[gnu::noinline]] int64_t add_rows(uint32_t index, Rows rows, int64_t position, Word word) {
        for (int64_t row = 0; row < rows.count; ++row, position += rows.bytes)
            for (int64_t at = 0; at < rows.bytes; at += size_at(index, position + at))
                words_.push_back(word(rows.offset + row * rows.stride + at, position + at));
        return position;
    }

    // By the least significant digit first, which keeps the sources of a target in order.
    void sort() {
        constexpr int digit_bits = 11;
        constexpr uint64_t digits = 1 << digit_bits;
        std::vector<uint64_t> other;
        reserve_in_huge_pages(other, words_.capacity());
        other.resize(words_.size());
        for (int shift = slot_bits_; shift < word_bits_; shift += digit_bits) {
            std::array<uint32_t, digits> places{};
            for (const uint64_t word : words_)
                ++places[(word >> shift) % digits];
            std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
            for (const uint64_t word : words_)
                other[places[(word >> shift) % digits]++] = word;
            words_.swap(other);
        }
    }

    // From the last, so that a target's first source knows their number. False if two elements
    // share only some of their bytes.
    bool turn_into_sources() {
        uint64_t next_offset = UINT64_MAX;
        uint32_t length = 0;
        uint32_t whole = 1;
        for (size_t at = words_.size(), next_size = 0; at-- > 0;) {
            const uint64_t key = words_[at] >> slot_bits_, offset = key << key_shift_;
            const auto slot = static_cast<int64_t>(words_[at] - (key << slot_bits_));
            const uint32_t index = transfer_of_page_[static_cast<size_t>(slot >> page_shift_)];
            const int64_t position = (slot - slots_[index].first) << slots_[index].shift;
            const auto size = static_cast<size_t>(size_at(index, position));
            const bool shared = offset == next_offset,
                       opens = at == 0 || words_[at - 1] >> slot_bits_ != key;
            // Without a branch, which would often be mispredicted.
            whole &= uint32_t{size == next_size * shared} | uint32_t{size <= next_offset - offset};
            length = std::min(length * uint32_t{shared} + 1, TargetTable::Source::longest);
            words_[at] = TargetTable::Source{static_cast<uint32_t>(position), index,
                                             length * uint32_t{opens}}
                             .word();
            next_offset = offset;
            next_size = size;
        }
        return whole != 0;
    }

    std::span<const Transfer *const> transfers_;
    std::vector<Slots> slots_;
    std::vector<uint32_t> transfer_of_page_;
    int64_t slot_count_ = 0;
    uintptr_t origin_ = UINTPTR_MAX;
    int key_shift_ = 4, page_shift_ = 0, slot_bits_ = 0, word_bits_ = 0;
    std::vector<uint64_t> words_;
    std::vector<uint64_t> bad_indices_; // their sources, which each run must report
};

} // namespace

std::optional<std::vector<uint64_t>> sort_by_target(std::span<const Transfer *const> transfers) {
    return ElementSorter(transfers).sorted();
}

} // namespace sheaf
