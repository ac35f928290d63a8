#include "mpi/pattern/entries.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf::mpi {

Entries::Entries(int64_t count, int64_t bound)
    : count_(count), width_(bound <= INT32_MAX ? sizeof(int32_t) : sizeof(int64_t)) {
    const auto bytes = static_cast<size_t>(count * width_);
    reserve_in_huge_pages(bytes_, bytes + 1); // for metadata()
    bytes_.resize(bytes);
}

Entries Entries::range(int64_t first, int64_t count) {
    Entries entries;
    entries.first_ = first;
    entries.count_ = count;
    return entries;
}

// The values, and then their width.
std::vector<std::byte> Entries::metadata() && {
    bytes_.push_back(static_cast<std::byte>(width_));
    return std::move(bytes_);
}

Entries Entries::from_metadata(std::vector<std::byte> metadata) {
    Entries entries;
    entries.width_ = static_cast<int64_t>(metadata.back());
    metadata.pop_back();
    entries.count_ = std::ssize(metadata) / entries.width_;
    entries.bytes_ = std::move(metadata);
    return entries;
}

void Entries::compress() {
    if (consecutive())
        return;
    const ColumnView values = view();
    for (int64_t index = 1; index < count_; ++index)
        if (values[index] - values[0] != index)
            return;
    first_ = values[0];
    bytes_ = std::vector<std::byte>();
}

bool Entries::ascending() const {
    const ColumnView values = view();
    for (int64_t index = 1; !consecutive() && index < count_; ++index)
        if (values[index] < values[index - 1])
            return false;
    return true;
}

IndexList EntriesByPeer::index_list(size_t peer, Device *device) {
    IndexList list{.values = lists[peer].view(), .bound = bound, .constant = true, .checked = true};
    list.known = list.values.values;
    if (device == nullptr)
        return list;
    auto upload = uploads_.find(device);
    if (upload == uploads_.end()) {
        std::vector<std::byte> all;
        std::vector<size_t> offsets;
        for (const Entries &entries : lists) {
            all.resize(static_cast<size_t>(divide_up(std::ssize(all), 16) * 16));
            offsets.push_back(all.size());
            all.insert(all.end(), entries.bytes().begin(), entries.bytes().end());
        }
        MessageBuffer buffer(Pool::Use::device, std::ssize(all), device);
        buffer.write(0, all);
        upload = uploads_.emplace(device, Upload{std::move(buffer), std::move(offsets)}).first;
    }
    list.values.values = upload->second.buffer.data() + upload->second.offsets[peer];
    return list;
}

SeenEntries::SeenEntries(int64_t count, int64_t bound) {
    constexpr int64_t words_for_an_entry = 8; // about what a hash table takes
    if (bound / 64 / words_for_an_entry <= count)
        bits_.resize(static_cast<size_t>(bound / 64 + 1));
}

} // namespace sheaf::mpi
