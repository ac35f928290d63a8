// A grid of ranks, and the course that each collective call on it takes.
#pragma once

#include "mpi/grid/workspace.hpp"

#include <list>

namespace sheaf::mpi {

// What a call sends in each of its steps. All ranks make theirs from the same arguments.
class Schedule : public Interface {
public:
    // With panels of the present size.
    virtual Needs measure() = 0;
    // False if they cannot be smaller.
    virtual bool narrow() = 0;
    // Makes it ready to run as last measured.
    virtual void complete() = 0;
};

// A rank's own reading of a call.
struct Call {
    explicit Call(Queue *queue) : executor(queue) {}

    Executor executor;
    Arguments arguments;
    std::vector<int64_t> leading; // dimensions, in which the ranks may differ
    Mode mode = Mode::processor;

    // Null if nothing travels.
    std::function<std::unique_ptr<Schedule>(Mode)> make_schedule;
};

// What a call's work is given.
class Run {
public:
    Run(Executor &executor, Workspace &workspace, int64_t &bytes_sent)
        : executor_(executor), workspace_(workspace), bytes_sent_(bytes_sent) {}

    [[nodiscard]] Executor &executor() const { return executor_; }
    [[nodiscard]] std::byte *panels() const { return workspace_.panels(); }

    void start(Step step) {
        bytes_sent_ += workspace_.panel_exchange().start(std::move(step), executor_);
        travelling_ = workspace_.panel_exchange().needs_progress();
    }
    void finish() {
        workspace_.panel_exchange().finish(executor_);
        travelling_ = false;
    }

    void multiply(const Product &product);

private:
    Executor &executor_;
    Workspace &workspace_;
    int64_t &bytes_sent_;
    bool travelling_ = false;
};

// Every method that is not const is collective.
class Grid {
public:
    // If `admit` throws on one rank, all fail.
    Grid(MPI_Comm comm, int rows, int columns, char order, const std::function<void()> &admit);

    [[nodiscard]] const Shape2d &shape() const { return shape_; }
    [[nodiscard]] const Group &group() const { return group_; }
    void describe(sheaf_grid_info &info) const;

    // If `read` throws on one rank, or the ranks disagree, all fail before any work. The schedule
    // that `work` gets is of the kind that the call makes, or null.
    void perform(Queue *queue, const std::function<void(Call &)> &read,
                 const std::function<void(const Schedule *, Run &)> &work);

    // What perform would take on this rank.
    int64_t workspace_for(Queue *queue, const std::function<void(Call &)> &read);

    // The last call.
    void close();

private:
    struct Known {
        std::vector<int64_t> key;
        int64_t serial; // the same on all ranks
        std::unique_ptr<Schedule> schedule;
        Needs needs;
    };
    struct Agreement {
        std::vector<int64_t> key;
        std::list<Known>::iterator known; // if all ranks have the same one, else the end
        Mode mode;
        int64_t cap;
    };

    Agreement agree(Call &call, Queue *queue, const std::function<void(Call &)> &read);
    Known plan(const Call &call, const Agreement &agreement);

    Group group_;
    Shape2d shape_;
    Workspace workspace_{group_};
    std::list<Known> known_; // the latest first
    int64_t set_ups_ = 0, bytes_sent_ = 0;
    bool broken_ = false; // a step failed halfway
};

} // namespace sheaf::mpi
