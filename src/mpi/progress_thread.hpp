// The one thread that works while streams wait. It starts with its first task, and stops inside
// MPI_Finalize. It never calls a device, nor takes a lock that is held during such a call, since
// those may block until a stream is released.
#pragma once

#include "support/interface.hpp"

#include <cstdint>
#include <functional>
#include <thread>

namespace sheaf::mpi {

class BackgroundTask : public Interface {
public:
    // How soon it wants the thread again, from never to at once.
    enum class Pace : uint8_t { asleep, watching, expecting, busy };
    virtual Pace tend() noexcept = 0;

    // Inside MPI_Finalize, on the thread that called it: before the thread stops, and after.
    virtual void drain() noexcept = 0;
    virtual void stopped() noexcept = 0;
};

namespace progress_thread {

void add(BackgroundTask &task);
// When it returns, the thread has left the task.
void remove(BackgroundTask &task) noexcept;
// A task may have changed its pace.
void wake();

} // namespace progress_thread

// The process's signals stay with the caller's own threads.
std::thread start_thread(std::function<void()> work);

} // namespace sheaf::mpi
