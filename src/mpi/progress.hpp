// Whoever waits for one operation advances all, so that ranks may finish them in any order.
#pragma once

#include "support/interface.hpp"
#include "support/settings.hpp"

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace sheaf::mpi {

class PendingOperation : public Interface {
public:
    // Advances every operation of the process.
    static void advance_all();

protected:
    // From now on any thread may advance it.
    void launch();

    // Advances all. True once this one is complete; what it threw meanwhile is thrown here.
    bool progress();

    // A derived destructor calls it first. False if the operation was neither complete nor idle.
    bool withdraw() noexcept;

    // Runs the work while no operation advances.
    static void exclusively(const std::function<void()> &work);

private:
    // Never waits for another rank. One operation advances at a time, the oldest first.
    virtual bool advance() = 0;

    void advance_or_record() noexcept;
    static void advance_all_locked();

    bool complete_ = true;
    std::exception_ptr failure_;
};

// Leaks memory that MPI or a peer may still use.
template <class T>
void abandon(std::unique_ptr<T> memory) noexcept {
    [[maybe_unused]] const T *leaked = memory.release();
}

// So many tries of a wait spend no time on anything else.
constexpr int64_t eager_tries = 256;

[[noreturn]] void time_out(const std::string &awaited);

// For the calling thread.
void set_interrupt_check(int (*interrupted)(void *), void *data);

// Says when one wait must end: after SHEAF_TIMEOUT, or if the thread's check asks for it.
class WaitLimit {
public:
    WaitLimit() = default;
    WaitLimit(const WaitLimit &) = delete;
    WaitLimit &operator=(const WaitLimit &) = delete;
    ~WaitLimit();

    bool reached();

private:
    std::chrono::steady_clock::time_point begun_, checked_;
    bool interrupted_ = false;
};

// At its limit it calls give_up(), which throws.
template <class Done, class GiveUp>
void wait_until(const Done &done, const GiveUp &give_up) {
    WaitLimit limit;
    for (int64_t tries = 1; !done(); ++tries) {
        if (tries < eager_tries)
            continue;
        if (limit.reached())
            give_up();
        std::this_thread::yield(); // the peer may be waiting for this core
    }
}

} // namespace sheaf::mpi
