// Moves that are prepared once and run many times.
#pragma once

#include "engine/move.hpp"
#include "engine/queue.hpp"

#include <map>

namespace sheaf {

class Plan {
public:
    // `own` is memory of the library's that the moves touch, which no backend is asked about.
    Plan(std::vector<Move> moves, Queue *queue, std::vector<Allocation> own = {});
    Plan(const Plan &) = delete;
    Plan &operator=(const Plan &) = delete;
    ~Plan();

    [[nodiscard]] int64_t size() const { return std::ssize(moves_); }

    // A null array keeps that side's buffers.
    void rebind(const void *const *src, const void *const *dst);
    void run(CallStreams &streams);

    // Whether a run, with the buffers that it has now, does nothing but launch on one GPU.
    [[nodiscard]] bool only_launches();

private:
    struct Binding;
    using Buffers = std::vector<std::pair<const void *, const void *>>;

    [[nodiscard]] std::shared_ptr<Binding> bind(Buffers buffers) const;
    void add_binding(Buffers buffers);

    std::map<const Type *, Type> types_; // the plan's own copies
    std::vector<Move> moves_;
    std::vector<Allocation> own_;
    std::unique_ptr<Queue>
        planned_queue_; // stands for the queue that the plan was made for, if any

    std::mutex mutex_;
    std::vector<std::shared_ptr<Binding>> bindings_; // the current one last
};

} // namespace sheaf
