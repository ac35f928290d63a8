// The ranks of a collective call, on a communicator that no message of the caller's can match.
// All its waits advance the live operations, which another rank may need before it can join.
#pragma once

#include "mpi/runtime.hpp"

#include <functional>
#include <map>
#include <span>
#include <vector>

namespace sheaf::mpi {

class Group {
public:
    explicit Group(MPI_Comm parent);
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;
    ~Group();

    [[nodiscard]] MPI_Comm comm() const { return comm_; }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    void barrier() const;

    // Replaces each value by the largest of all ranks.
    void take_largest(std::span<int64_t> values) const;

    // Lets MPI advance all its messages, on any communicator.
    void drive_progress() const;

    // Runs local work. If it throws on any rank, all throw what the lowest such rank did.
    void agree_on_error(const std::function<void()> &work) const;

    // Delivers metadata to ranks that do not know who writes to them. Once for a group.
    using MetadataByRank = std::map<int, std::vector<std::byte>>;
    [[nodiscard]] MetadataByRank post(const MetadataByRank &outgoing) const;

    // Trades one value with each of `peers`, who list this rank in turn.
    template <class T>
    [[nodiscard]] std::vector<T> sendrecv(std::span<const int> peers,
                                          const std::vector<T> &mine) const {
        std::vector<T> theirs(mine.size());
        sendrecv_bytes(peers, std::as_bytes(std::span(mine)).data(),
                       std::as_writable_bytes(std::span(theirs)).data(), sizeof(T));
        return theirs;
    }

private:
    void sendrecv_bytes(std::span<const int> peers, const std::byte *mine, std::byte *theirs,
                        int bytes) const;

    MPI_Comm comm_ = MPI_COMM_NULL;
    int rank_ = 0, size_ = 0;
};

} // namespace sheaf::mpi
