// Which entries of an array travel to or from each peer.
#pragma once

#include "backend/interface/index_list.hpp"
#include "mpi/transport/message_buffer.hpp"

#include <map>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

namespace sheaf::mpi {

// Entries in the order in which they travel, of 32 bits each where that is enough.
class Entries {
public:
    Entries() = default;
    // Room for so many, all below `bound`.
    Entries(int64_t count, int64_t bound);

    // As one rank tells another.
    [[nodiscard]] std::vector<std::byte> metadata() &&;
    static Entries from_metadata(std::vector<std::byte> metadata);

    // A range of consecutive entries.
    static Entries range(int64_t first, int64_t count);

    // Entry `first` + i becomes entry(i).
    template <class Entry>
    void set(int64_t first, int64_t count, const Entry &entry) {
        const auto fill = [&]<class Index>(Index *values) {
            for (int64_t index = 0; index < count; ++index)
                values[first + index] = static_cast<Index>(entry(index));
        };
        if (width_ == sizeof(int32_t))
            fill(reinterpret_cast<int32_t *>(bytes_.data()));
        else
            fill(reinterpret_cast<int64_t *>(bytes_.data()));
    }

    // Drops the list if the entries are consecutive.
    void compress();

    [[nodiscard]] bool ascending() const;
    [[nodiscard]] int64_t count() const { return count_; }
    [[nodiscard]] bool consecutive() const { return bytes_.empty(); }
    [[nodiscard]] ColumnView view() const { return {bytes_.data(), width_}; }
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
    int64_t operator[](int64_t index) const {
        return consecutive() ? first_ + index : view()[index];
    }

private:
    std::vector<std::byte> bytes_;
    int64_t count_ = 0, width_ = sizeof(int32_t), first_ = 0;
};

// The entries of one array for each peer, in the order of the peers.
class EntriesByPeer {
public:
    std::vector<Entries> lists;
    int64_t bound = 0; // the entries that the array must hold; 0 if none travels

    // One peer's as an index list, in the memory of a GPU or of the host. The first call for a GPU
    // uploads them all.
    [[nodiscard]] IndexList index_list(size_t peer, Device *device);

private:
    struct Upload {
        MessageBuffer buffer;
        std::vector<size_t> offsets;
    };

    std::map<Device *, Upload> uploads_;
};

// Tells whether an entry has come before, in memory that grows with their count.
class SeenEntries {
public:
    SeenEntries(int64_t count, int64_t bound);

    // False if it was seen.
    bool insert(int64_t entry) {
        if (bits_.empty())
            return sparse_.insert(entry).second;
        uint64_t &word = bits_[static_cast<size_t>(entry) / 64];
        const uint64_t before = word;
        word |= uint64_t{1} << (static_cast<size_t>(entry) % 64);
        return word != before;
    }

private:
    std::vector<uint64_t> bits_;
    std::unordered_set<int64_t> sparse_;
};

} // namespace sheaf::mpi
