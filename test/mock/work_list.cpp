#include "mock/work_list.hpp"

#include <pthread.h>

#include <algorithm>
#include <random>
#include <thread>

namespace sheaf::test {
namespace {

struct WorkLists {
    std::recursive_mutex mutex;
    std::vector<std::shared_ptr<WorkList>> all;
};

WorkLists &work_lists() {
    static auto *const once = new WorkLists;
    return *once;
}

// Runs some work of one stream. False if none of it was ready.
bool run_some(std::mt19937_64 &random) {
    const auto lock = lock_work_lists();
    std::vector<std::shared_ptr<WorkList>> busy;
    std::ranges::copy_if(work_lists().all, std::back_inserter(busy),
                         [](const auto &list) { return !list->work.empty(); });
    if (busy.empty())
        return false;
    WorkList &list = *busy[random() % busy.size()];
    const int64_t before = list.finished;
    for (uint64_t left = 1 + random() % 4; left > 0; --left)
        list.reached(list.end());
    return list.finished > before;
}

} // namespace

std::shared_ptr<WorkList> WorkList::make() {
    const auto lock = lock_work_lists();
    std::erase_if(work_lists().all,
                  [](const auto &list) { return list.use_count() == 1 && list->work.empty(); });
    return work_lists().all.emplace_back(std::make_shared<WorkList>());
}

std::shared_ptr<MockCapture> WorkList::active_capture() const {
    auto found = capture.lock();
    return found && found->active ? found : nullptr;
}

bool WorkList::reached(int64_t mark) {
    if (finished >= mark)
        return true;
    if (work.front().run()) {
        work.pop_front();
        ++finished;
    }
    return false;
}

std::unique_lock<std::recursive_mutex> lock_work_lists() {
    mock_require_callers_thread();
    return std::unique_lock(work_lists().mutex);
}

void mock_require_callers_thread() {
    thread_local const bool forbidden = [] {
        std::array<char, 16> name{};
        pthread_getname_np(pthread_self(), name.data(), name.size());
        return std::string_view(name.data()) == "sheaf-progress";
    }();
    if (forbidden)
        std::abort();
}

void mock_note_blocking_call() {
    const auto lock = lock_work_lists();
    for (const auto &list : work_lists().all)
        if (std::ranges::any_of(list->work, &MockWork::waits_for_flag))
            ++mock().blocked_calls;
}

void mock_run_streams(uint64_t seed) {
    static const std::jthread scheduler([seed](const std::stop_token &stop) {
        for (std::mt19937_64 random(seed); !stop.stop_requested();)
            if (!run_some(random) || random() % 64 == 0)
                std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
    });
}

} // namespace sheaf::test
