// The one way to finish a request: claim what it staged, let MPI work, and deliver what completed.
#pragma once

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

    void pack() const;
    // After MPI has ended the operation with `code`.
    void deliver(const MPI_Status *status, int code) const;

    std::vector<Stage> stages;
    std::vector<MPI_Datatype> datatypes;
    std::vector<std::shared_ptr<void>> arrays;
    MPI_Comm comm = MPI_COMM_NULL;
    bool counted = false; // the status says how much has arrived
    bool active = false;  // started, and not yet delivered
};

using Requests = std::map<MPI_Request, Staged>;

// It is made before MPI is called, so that nothing can fail while MPI holds the blocks.
using Entry = Requests::node_type;
Entry make_entry();

void track(MPI_Request request, Entry entry) noexcept;

// Lets a call on host buffers skip all of this.
extern std::atomic<size_t> tracked_count, orphan_count;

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

    // MPI has completed the request at `index` with `code`.
    void finish(int index, const MPI_Status &status, int code) const;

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

// Of a message, in bytes.
int64_t length_of(const MPI_Status &status);

} // namespace sheaf::pmpi
