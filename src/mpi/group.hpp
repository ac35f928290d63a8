// The ranks of a collective call, on a communicator that no message of the caller's can match.
// All its waits advance the live operations, which another rank may need before it can join.
// After one has timed out, all its collective calls fail alike.
#pragma once

#include "mpi/runtime.hpp"
#include "support/interface.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace sheaf::mpi {

class Group {
public:
    explicit Group(MPI_Comm parent);
    // Only this rank and one other, which makes the same group. They keep their numbers.
    Group(const Group &whole, int partner);
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;
    ~Group();

    [[nodiscard]] MPI_Comm comm() const { return comm_; }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    [[nodiscard]] std::optional<int> partner() const { return partner_; }

    // Replaces each value by the largest of all ranks.
    void take_largest(std::span<int64_t> values) const;

    // This rank has left a collective call halfway, so its next one might meet any other.
    void fail_from_now_on(const Failure &failure) const { timed_out_.emplace(failure); }

    // Messages or receives may be left on it, which would match those of a later communicator that
    // MPI gives the same context.
    void never_free() const { leaks_ = true; }

    // Lets MPI advance all its messages, on any communicator.
    void drive_progress() const;

    // Runs local work. If it throws on any rank, all throw what the lowest such rank did.
    void agree_on_error(const std::function<void()> &work) const;

    // Delivers metadata to ranks that do not know who writes to them. Between two of these, the
    // ranks must agree on an error, lest the second's messages meet the first.
    using MetadataByRank = std::map<int, std::vector<std::byte>>;
    [[nodiscard]] MetadataByRank post(MetadataByRank all) const;

    // Trades one value with each of `peers`, who list this rank in turn.
    template <class T>
    [[nodiscard]] std::vector<T> sendrecv(std::span<const int> peers,
                                          const std::vector<T> &mine) const {
        std::vector<T> theirs(mine.size());
        sendrecv_bytes(peers, std::as_bytes(std::span(mine)).data(),
                       std::as_writable_bytes(std::span(theirs)).data(), sizeof(T));
        return theirs;
    }

    // The same array to each of them, who all give one of this length. The result holds theirs in a
    // row.
    template <class T>
    [[nodiscard]] std::vector<T> share(std::span<const int> peers, std::span<const T> mine) const {
        std::vector<T> copies, theirs(peers.size() * mine.size());
        for (size_t copy = 0; copy < peers.size(); ++copy)
            copies.insert(copies.end(), mine.begin(), mine.end());
        sendrecv_bytes(peers, std::as_bytes(std::span(copies)).data(),
                       std::as_writable_bytes(std::span(theirs)).data(),
                       static_cast<int>(mine.size_bytes()));
        return theirs;
    }

private:
    void sendrecv_bytes(std::span<const int> peers, const std::byte *mine, std::byte *theirs,
                        int bytes) const;

    // With the partner, whose values may be more or fewer.
    template <class T>
    [[nodiscard]] std::vector<T> swap_with_partner(std::span<const T> mine) const;

    // Begins a call, and gives it a home for what MPI uses, which a timeout must not take away.
    template <class T>
    T &for_mpi(T value) const;
    void wait_for(MPI_Request &request, int peer = MPI_ANY_SOURCE) const;
    [[noreturn]] void give_up(int peer) const;

    mutable std::unique_ptr<Interface> in_flight_;
    mutable std::optional<Failure> timed_out_;
    mutable bool leaks_ = false;
    MPI_Comm comm_ = MPI_COMM_NULL;
    int rank_ = 0, size_ = 0;
    std::optional<int> partner_;
};

} // namespace sheaf::mpi
