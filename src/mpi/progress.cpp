#include "mpi/progress.hpp"

#include <atomic>
#include <mutex>
#include <vector>

namespace sheaf::mpi {
namespace {

struct Live {
    std::mutex mutex;
    std::vector<PendingOperation *> operations;
    std::atomic<bool> any = false; // it may stay set after the last has gone
};

Live &live() {
    static auto *const once = new Live;
    return *once;
}

} // namespace

void PendingOperation::advance_or_record() noexcept {
    try {
        complete_ = advance();
    } catch (...) {
        failure_ = std::current_exception();
    }
}

void PendingOperation::advance_all_locked() {
    for (PendingOperation *operation : live().operations)
        operation->advance_or_record();
    std::erase_if(live().operations, [](const PendingOperation *operation) {
        return operation->complete_ || operation->failure_;
    });
    live().any.store(!live().operations.empty(), std::memory_order_relaxed);
}

void PendingOperation::advance_all() {
    if (!live().any.load(std::memory_order_relaxed))
        return;
    const std::scoped_lock lock(live().mutex);
    advance_all_locked();
}

void PendingOperation::launch() {
    const std::scoped_lock lock(live().mutex);
    live().operations.push_back(this);
    advance_or_record();
    if (complete_ || failure_)
        live().operations.pop_back();
    else
        live().any.store(true, std::memory_order_relaxed);
}

bool PendingOperation::progress() {
    const std::scoped_lock lock(live().mutex);
    advance_all_locked();
    if (failure_)
        std::rethrow_exception(failure_);
    return complete_;
}

bool PendingOperation::withdraw() noexcept {
    const std::scoped_lock lock(live().mutex);
    std::erase(live().operations, this);
    return complete_ && !failure_;
}

void PendingOperation::exclusively(const std::function<void()> &work) {
    const std::scoped_lock lock(live().mutex);
    work();
}

void time_out(const std::string &awaited) {
    fail(SHEAF_ERR_TIMEOUT, "waited for more than SHEAF_TIMEOUT, ",
         std::chrono::duration<double>(timeout_setting()).count(), " s, for ", awaited);
}

} // namespace sheaf::mpi
