// The work that a stream of the mock holds, and who runs it.
#pragma once

#include "mock/services.hpp"

#include <deque>
#include <mutex>

namespace sheaf::test {

// Work that returns false is not ready, and holds up its stream.
struct MockWork {
    std::function<bool()> run;
    bool waits_for_flag = false;
};

// What a graph is made of. The work of streams that join the capture runs in the order given.
struct MockCapture {
    bool active = true;
    std::vector<MockWork> work;
    std::vector<std::shared_ptr<void>> kept;
};

struct WorkList {
    std::deque<MockWork> work;
    int64_t finished = 0;
    IndexReport report{};
    std::weak_ptr<MockCapture> capture;

    static std::shared_ptr<WorkList> make();

    [[nodiscard]] int64_t end() const { return finished + std::ssize(work); }
    [[nodiscard]] std::shared_ptr<MockCapture> active_capture() const;

    // Each question runs one piece of work, after it is answered.
    bool reached(int64_t mark);
};

// Held for every use of any list.
std::unique_lock<std::recursive_mutex> lock_work_lists();

} // namespace sheaf::test
