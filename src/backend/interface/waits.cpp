#include "backend/interface/waits.hpp"

#include <set>

namespace sheaf {
namespace {

struct AllWaits {
    std::mutex mutex;
    std::set<const StreamWaits *> owners;
};

AllWaits &all_waits() {
    static auto *const once = new AllWaits;
    return *once;
}

bool has_passed(Event &event) noexcept {
    try {
        return event.done();
    } catch (...) { // the device was reset, or has failed
        return true;
    }
}

} // namespace

StreamWaits::StreamWaits() {
    const std::scoped_lock lock(all_waits().mutex);
    all_waits().owners.insert(this);
}

StreamWaits::~StreamWaits() {
    const std::scoped_lock lock(all_waits().mutex);
    all_waits().owners.erase(this);
}

// The old event is destroyed outside the lock, which the progress thread takes too.
void StreamWaits::end_by(std::shared_ptr<Event> event) {
    const std::scoped_lock lock(mutex_);
    last_.swap(event);
}

void StreamWaits::captured_by(Stream &stream) {
    std::unique_lock lock(mutex_);
    std::shared_ptr<void> token = graphs_.lock();
    if (!token)
        graphs_ = token = std::make_shared<char>();
    lock.unlock();
    stream.keep_with_graph(std::move(token));
}

std::weak_ptr<void> StreamWaits::graphs() const {
    const std::scoped_lock lock(mutex_);
    return graphs_;
}

bool StreamWaits::any_pending() noexcept {
    const std::scoped_lock all(all_waits().mutex);
    for (const StreamWaits *owner : all_waits().owners) {
        std::unique_lock lock(owner->mutex_);
        const std::shared_ptr<Event> last = owner->last_;
        lock.unlock();
        if (owner->in_graph() || (last && !has_passed(*last)))
            return true;
    }
    return false;
}

} // namespace sheaf
