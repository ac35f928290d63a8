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

struct InterruptCheck {
    int (*interrupted)(void *) = nullptr;
    void *data = nullptr;
    bool ends_this_wait = false;
};
thread_local InterruptCheck interrupt_check;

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

void set_interrupt_check(int (*interrupted)(void *), void *data) {
    interrupt_check = {interrupted, data};
}

WaitLimit::~WaitLimit() {
    if (interrupted_)
        interrupt_check.ends_this_wait = false;
}

bool WaitLimit::reached() {
    const auto limit = timeout_setting();
    if (limit.count() == 0 && interrupt_check.interrupted == nullptr)
        return false;
    const auto now = std::chrono::steady_clock::now();
    if (begun_ == decltype(begun_){})
        begun_ = checked_ = now;
    if (interrupt_check.interrupted != nullptr && now - checked_ > std::chrono::milliseconds(20)) {
        checked_ = now;
        interrupted_ = interrupt_check.interrupted(interrupt_check.data) != 0;
        interrupt_check.ends_this_wait = interrupted_;
    }
    return interrupted_ || (limit.count() > 0 && now - begun_ > limit);
}

void time_out(const std::string &awaited) {
    if (interrupt_check.ends_this_wait)
        fail(SHEAF_ERR_TIMEOUT, "was interrupted while it waited for ", awaited);
    fail(SHEAF_ERR_TIMEOUT, "waited for more than SHEAF_TIMEOUT, ",
         std::chrono::duration<double>(timeout_setting()).count(), " s, for ", awaited);
}

} // namespace sheaf::mpi
