#include "layout/signature.hpp"

namespace sheaf {
namespace {

// Where, counted from `offset`, each new kind begins.
using Changes = std::vector<std::pair<int64_t, Kind>>;

Changes changes_of_kind(const Signature &signature, int64_t offset, int64_t bytes) {
    Changes changes;
    int64_t position = 0;
    for_each_stretch(signature, offset, bytes, [&](Kind kind, int64_t length) {
        if (changes.empty() || changes.back().second != kind)
            changes.emplace_back(position, kind);
        position += length;
    });
    return changes;
}

} // namespace

ElementByte Signature::at(int64_t position) const {
    position %= period();
    if (!mixed())
        return {only_kind(), static_cast<int>(position)};
    const Node &map = *kind_map.node;
    return element_byte(kind_map.origin + locate({&map, 1, 0}, position).offset);
}

KindSet Signature::kinds_in(int64_t offset, int64_t bytes) const {
    if (bytes >= period())
        return kinds;
    KindSet found = 0;
    for_each_stretch(*this, offset, bytes, [&](Kind kind, int64_t) { found |= set_of(kind); });
    return found;
}

int64_t Signature::step() const {
    unsigned sizes = 0;
    for (KindSet rest = kinds; rest != 0; rest &= rest - 1)
        sizes |= static_cast<unsigned>(size_of(static_cast<Kind>(std::countr_zero(rest))));
    return int64_t{1} << std::countr_zero(sizes);
}

void SignatureBuilder::add(const Signature &member, int64_t bytes) {
    if (bytes == 0)
        return;
    if (pending_ != nullptr &&
        (member.kinds != pending_->kinds || member.kind_map.node != pending_->kind_map.node))
        flush();
    kinds_ |= member.kinds;
    pending_ = &member;
    pending_bytes_ += bytes;
}

void SignatureBuilder::flush() {
    if (!blocks_)
        blocks_.emplace(0);
    const int64_t copies = pending_bytes_ / pending_->period();
    if (pending_->mixed()) {
        blocks_->add(pending_->kind_map.origin, copies, 0, pending_->kind_map.node);
    } else {
        const Kind kind = pending_->only_kind();
        NodeRef &element = elements_[kind];
        if (!element)
            element = make_run(size_of(kind));
        blocks_->add(static_cast<int64_t>(kind) * kind_spacing, copies, 0, element);
    }
    pending_bytes_ = 0;
}

Signature SignatureBuilder::finish() && {
    if (!blocks_)
        return pending_ != nullptr ? *pending_ : Signature{};
    flush();
    return {kinds_, std::move(*blocks_).finish()};
}

std::optional<int64_t> first_mismatch(const Signature &a, int64_t a_offset, const Signature &b,
                                      int64_t b_offset, int64_t bytes) {
    if (a.kinds == b.kinds && a.kind_map.node == b.kind_map.node &&
        (a_offset - b_offset) % a.period() == 0)
        return std::nullopt;
    // Two periodic sequences that agree for the sum of their periods agree for ever (Fine and
    // Wilf).
    if (a.period() < bytes - b.period())
        bytes = a.period() + b.period();
    constexpr int64_t window = int64_t{1} << 20; // bounds the memory of a comparison
    for (int64_t done = 0; done < bytes; done += window) {
        const int64_t length = std::min(window, bytes - done);
        Changes ours = changes_of_kind(a, a_offset + done, length);
        Changes theirs = changes_of_kind(b, b_offset + done, length);
        if (ours == theirs)
            continue;
        ours.emplace_back(length, Kind::none);
        theirs.emplace_back(length, Kind::none);
        const auto [left, right] = std::ranges::mismatch(ours, theirs);
        return done + std::min(left->first, right->first);
    }
    return std::nullopt;
}

} // namespace sheaf
