#include "mpi/progress_thread.hpp"

#include "mpi/runtime.hpp"
#include "support/settings.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace sheaf::mpi {
namespace {

class ProgressThread {
public:
    void add(BackgroundTask &task) {
        if (const std::scoped_lock lock(start_mutex_); !thread_.joinable()) {
            stop_in_finalize();
            thread_ = start_thread([this] { run(); });
        }
        with_tasks([&] { tasks_.push_back(&task); });
        wake();
    }

    void remove(BackgroundTask &task) {
        with_tasks([&] { std::erase(tasks_, &task); });
    }

    // A nap ends soon enough by itself, and the caller is spared a system call.
    void wake() {
        if (const std::scoped_lock lock(sleep_mutex_); std::exchange(woken_, true) || napping_)
            return;
        alarm_.notify_one();
    }

private:
    using Pace = BackgroundTask::Pace;
    using Clock = std::chrono::steady_clock;

    // A mutex alone is not fair, and the thread takes it again at once.
    template <class Work>
    void with_tasks(const Work &work) {
        ++callers_;
        const std::scoped_lock lock(tasks_mutex_);
        --callers_;
        work();
    }

    // MPI_Finalize first deletes the attributes of MPI_COMM_SELF.
    void stop_in_finalize() {
        const auto on_delete = [](MPI_Comm, int, void *self, void *) {
            static_cast<ProgressThread *>(self)->stop();
            return MPI_SUCCESS + 0;
        };
        const ErrorsReturn errors;
        int key = MPI_KEYVAL_INVALID;
        check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr),
              "MPI_Comm_create_keyval");
        check(PMPI_Comm_set_attr(MPI_COMM_SELF, key, this), "MPI_Comm_set_attr");
        check(PMPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
    }

    // No other thread uses the library's MPI calls now, so the list does not change.
    void stop() noexcept {
        for (BackgroundTask *task : tasks_)
            task->drain();
        stopping_ = true;
        wake();
        if (thread_.joinable())
            thread_.join();
        for (BackgroundTask *task : tasks_)
            task->stopped();
    }

    Pace tend_all() {
        while (callers_ > 0)
            std::this_thread::yield();
        const std::scoped_lock lock(tasks_mutex_);
        Pace pace = Pace::asleep;
        for (BackgroundTask *task : tasks_)
            pace = std::max(pace, task->tend());
        return pace;
    }

    // Nothing tells the host when a stream gets to a step. So the thread spins just after one, and
    // then naps for a small share of the time that has passed.
    void run() {
        using namespace std::chrono_literals;
        constexpr int share = 64;
        pthread_setname_np(pthread_self(), "sheaf-progress");
        for (Clock::time_point last_work; !stopping_;) {
            const Pace pace = tend_all();
            const Clock::time_point now = Clock::now();
            if (pace == Pace::busy)
                last_work = now;
            if (now - last_work < 2ms) {
                std::this_thread::yield();
                continue;
            }
            const bool naps = pace == Pace::expecting || now - last_work < 100ms;
            const Clock::duration nap =
                naps                     ? std::min<Clock::duration>((now - last_work) / share, 1ms)
                : pace == Pace::watching ? std::min<Clock::duration>(timeout_setting() / 8, 1s)
                                         : 24h;
            std::unique_lock lock(sleep_mutex_);
            napping_ = naps;
            if (alarm_.wait_for(lock, nap, [&] { return std::exchange(woken_, false); }))
                last_work = Clock::now();
        }
    }

    std::mutex start_mutex_, tasks_mutex_, sleep_mutex_;
    std::thread thread_;
    std::vector<BackgroundTask *> tasks_;
    std::atomic<int> callers_ = 0;
    std::condition_variable alarm_;
    bool woken_ = false, napping_ = false;
    std::atomic<bool> stopping_ = false;
};

ProgressThread &the_thread() {
    static auto *const once = new ProgressThread;
    return *once;
}

} // namespace

void progress_thread::add(BackgroundTask &task) {
    the_thread().add(task);
}

void progress_thread::remove(BackgroundTask &task) noexcept {
    the_thread().remove(task);
}

void progress_thread::wake() {
    the_thread().wake();
}

// A new thread inherits its creator's mask.
std::thread start_thread(std::function<void()> work) {
    struct AllBlocked {
        AllBlocked() {
            sigset_t all;
            sigfillset(&all);
            pthread_sigmask(SIG_SETMASK, &all, &before);
        }
        AllBlocked(const AllBlocked &) = delete;
        AllBlocked &operator=(const AllBlocked &) = delete;
        ~AllBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

        sigset_t before{};
    } const blocked;
    return std::thread(std::move(work));
}

} // namespace sheaf::mpi
