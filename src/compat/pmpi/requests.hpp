// The one way to finish a request: claim what it staged, let MPI work, and deliver what completed.
#pragma once

#include "compat/pmpi/direct/header.hpp"
#include "compat/pmpi/stage.hpp"

#include <atomic>
#include <map>

namespace sheaf::pmpi {

// All that a call has put in the place of its arguments. It lasts as long as the operation.
struct Staged {
    Staged() = default;
    Staged(const Staged &) = delete;
    Staged &operator=(const Staged &) = delete;
    ~Staged();

    // A payload is sent only if the operation starts now.
    void pack(bool starts) const;
    // After MPI has ended the operation with `code`. It returns that, or a truncation which only
    // the interposer has seen, and which no handler knows of yet.
    int deliver(MPI_Status *status, int code) const;

    std::vector<Stage> stages;
    std::vector<MPI_Datatype> datatypes;
    std::vector<std::shared_ptr<void>> arrays;
    std::unique_ptr<HeaderSend> header_send;
    std::unique_ptr<HeaderReceive> header_receive;
    std::vector<MPI_Request> parts; // that a generalized request waits for
    std::shared_ptr<int> outcome;   // of those
    Culprit culprit;
    int target = MPI_PROC_NULL; // of a one-sided call
    uint64_t number = 0;        // among the one-sided calls, from 1
    bool counted = false;       // the status says how much has arrived
    bool active = false;        // started, and not yet delivered
};

using Requests = std::map<MPI_Request, Staged>;

// It is made before MPI is called, so that nothing can fail while MPI holds the blocks.
using Entry = Requests::node_type;
Entry make_entry();

void track(MPI_Request request, Entry entry) noexcept;

// Lets a call on host buffers skip all of this.
extern std::atomic<size_t> tracked_count, orphan_count;
extern std::atomic<uint64_t> issued_count; // of one-sided calls that were staged

// Keeps what has no request, and ends with a later call on its window or file.
void defer(Entry entry) noexcept;
Entry take_deferred(MPI_File file);

// Those up to that number, with or without a request. No target means all.
void deliver_one_sided(MPI_Win window, std::optional<int> target, uint64_t last_number);

// Takes some requests out of the table while MPI works on them, since MPI may hand a handle to
// another thread the moment that it completes. At the end it puts back those that still exist.
class Claim {
public:
    Claim(int count, const MPI_Request *requests) : requests_(requests) {
        if (tracked_count.load(std::memory_order_relaxed) > 0 && requests != nullptr)
            take(count);
    }
    Claim(const Claim &) = delete;
    Claim &operator=(const Claim &) = delete;
    ~Claim() {
        if (!empty())
            put_back();
    }

    [[nodiscard]] bool empty() const { return entries_.empty(); }

    // Before and after MPI_Start.
    void pack() const;
    void started() const;

    // Does what MPI's own progress does not: it lets pieces start, and completes generalized
    // requests. If it returns true, a wait must keep calling it.
    [[nodiscard]] bool advance() const;

    // MPI has completed the request at `index` with `code`. If the result differs from that,
    // `raise` it.
    [[nodiscard]] int finish(int index, MPI_Status &status, int code) const;
    [[nodiscard]] int raise(int index, int code) const;

    // Takes over the only request if it is active, which must still be delivered.
    bool adopt();

private:
    void take(int count);
    void put_back() noexcept;

    const MPI_Request *requests_;
    std::vector<Entry> entries_; // none, or one for each request
};

void finish_orphans(bool wait);
bool has_orphans(MPI_Comm comm);

// A freed request's data must be there once any other message tells the program so.
inline void poll_orphans() {
    if (orphan_count.load(std::memory_order_relaxed) > 0)
        finish_orphans(false);
}

int class_of(int code);

} // namespace sheaf::pmpi
