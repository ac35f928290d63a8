// Puts each step on a set of message buffers after the step before, whichever queues they are on.
#pragma once

#include "backend/interface/waits.hpp"
#include "engine/queue.hpp"

#include <set>

namespace sheaf::mpi {

class StepOrder {
public:
    // Whether a step has begun and not ended.
    bool busy = false;
    // The end of the last step outside a graph. Null if that is known to be over.
    std::shared_ptr<Event> last_unpack;
    Stream::Identity last_unpack_on;
    StreamWaits waits;

    // The queue captures a step. The host learns nothing of the graph's replays.
    void captured_on(Queue &queue) { captured_on_.insert(queue.tail()); }
    [[nodiscard]] bool ever_captured() const { return !captured_on_.empty(); }

    // An event after all that is on each such queue now, and so after the replays launched there.
    [[nodiscard]] std::vector<std::shared_ptr<Event>> after_replays() const;

    // Waits for all steps so far. With `advancing`, other operations go on meanwhile.
    void wait(bool advancing) const;

private:
    std::set<std::shared_ptr<QueueTail>> captured_on_;
};

} // namespace sheaf::mpi
