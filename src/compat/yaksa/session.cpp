// Starting and ending, info objects, and requests.
#include "compat/yaksa/session.hpp"

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace sheaf::yaksa {
namespace {

struct Info {
    std::optional<bool> host_only;
    bool wait_kernel = false;
};

const Info &info_of(yaksa_info_t info) {
    static constexpr Info none;
    return info != nullptr ? *static_cast<const Info *>(info) : none;
}

// Apart from the session, so that a move on the host takes no lock.
std::atomic<bool> all_host_only = false, any_wait_kernel = false;

struct Session {
    std::mutex mutex;
    int64_t clients = 0;
    std::map<int, Queue> queues;
    std::map<yaksa_request_t, std::shared_ptr<const Event>> pending;
    yaksa_request_t last_request = YAKSA_REQUEST__NULL; // a number is never used again
};

// Never destroyed, since a static destructor must make no CUDA call.
Session &session() {
    static auto *const once = new Session;
    return *once;
}

// Whether the request is complete, as `is_done` judges its event with no lock held.
template <class IsDone>
bool settle(yaksa_request_t request, const IsDone &is_done) {
    if (request == YAKSA_REQUEST__NULL)
        return true;
    Session &state = session();
    std::unique_lock lock(state.mutex);
    if (request > state.last_request)
        refuse();
    const auto found = state.pending.find(request);
    if (found == state.pending.end())
        return true;
    const std::shared_ptr<const Event> event = found->second;
    lock.unlock();
    if (!is_done(*event))
        return false;
    const std::scoped_lock again(state.mutex);
    state.pending.erase(request);
    return true;
}

} // namespace

Hints hints_of(yaksa_info_t info) {
    const Info &given = info_of(info);
    return {given.host_only.value_or(all_host_only), given.wait_kernel || any_wait_kernel};
}

const Queue &host_queue() {
    static const auto *const once = new Queue(Queue::host());
    return *once;
}

const Queue &queue_of(int device) {
    Session &state = session();
    const std::scoped_lock lock(state.mutex);
    Queue &queue = state.queues[device];
    if (queue == nullptr)
        queue = Queue::create(device);
    return queue;
}

yaksa_request_t request_for(const Queue &queue) {
    const auto event = std::make_shared<const Event>(queue.record());
    Session &state = session();
    const std::scoped_lock lock(state.mutex);
    state.pending.emplace(state.last_request + 1, event);
    return ++state.last_request;
}

} // namespace sheaf::yaksa

using namespace sheaf::yaksa;

int yaksa_init(yaksa_info_t info) {
    return guarded([&] {
        const Info &given = info_of(info);
        Session &state = session();
        const std::scoped_lock lock(state.mutex);
        // One client's promise does not bind another.
        all_host_only = given.host_only.value_or(false) && (state.clients == 0 || all_host_only);
        any_wait_kernel = any_wait_kernel || given.wait_kernel;
        ++state.clients;
    });
}

int yaksa_finalize(void) {
    return guarded([] {
        Session &state = session();
        const std::scoped_lock lock(state.mutex);
        if (state.clients == 0)
            refuse();
        if (--state.clients > 0)
            return;
        all_host_only = any_wait_kernel = false;
        state.queues.clear(); // their work still completes, and its requests stay valid
    });
}

int yaksa_info_create(yaksa_info_t *info) {
    return guarded([&] {
        required(info);
        *info = new Info;
    });
}

int yaksa_info_keyval_append(yaksa_info_t info, const char *key, const void *value,
                             unsigned int length) {
    return guarded([&] {
        Info &hints = *static_cast<Info *>(required(info));
        const std::string_view name = required(key);
        if (name == "yaksa_gpu_driver") {
            // The length may or may not count a terminating zero.
            const auto *text = static_cast<const char *>(required(value));
            hints.host_only = std::string_view(text, strnlen(text, length)) == "nogpu";
        } else if (name == "yaksa_has_wait_kernel") {
            hints.wait_kernel = true; // whatever the value: heeding it needlessly does no harm
        }
    });
}

int yaksa_info_free(yaksa_info_t info) {
    delete static_cast<Info *>(info);
    return YAKSA_SUCCESS;
}

int yaksa_request_wait(yaksa_request_t request) {
    return guarded([&] {
        settle(request, [](const sheaf::Event &event) {
            event.wait();
            return true;
        });
    });
}

int yaksa_request_test(yaksa_request_t request, int *completed) {
    return guarded([&] {
        required(completed);
        *completed =
            settle(request, [](const sheaf::Event &event) { return event.done(); }) ? 1 : 0;
    });
}
