// One-sided calls from the arrays, to windows on the host.
#include "suite.hpp"

#include <algorithm>

namespace suite {
namespace {

constexpr int window_ints = 48;

class Window {
public:
    Window() {
        MPI_Win_allocate(window_ints * sizeof(int), sizeof(int), MPI_INFO_NULL, world,
                         static_cast<void *>(&base_), &handle_);
        std::ranges::copy(Array::pattern(window_ints, 9, rank), base_);
        MPI_Barrier(world);
    }
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;
    ~Window() {
        MPI_Barrier(world);
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, handle_);
        std::for_each_n(base_, window_ints, [](int value) { record(value); });
        MPI_Win_unlock(rank, handle_);
        MPI_Win_free(&handle_);
    }

    operator MPI_Win() const { return handle_; }

private:
    int *base_ = nullptr;
    MPI_Win handle_ = MPI_WIN_NULL;
};

// They touch different parts of the right neighbour's window.
void issue(MPI_Win window, const Array &out, const Array &in) {
    const Type gappy = shuffled();
    MPI_Put(out, 1, gappy, right, 0, 6, MPI_INT, window);
    MPI_Get(in, 1, gappy, right, 6, 6, MPI_INT, window);
    MPI_Accumulate(out + 12, 1, gappy, right, 12, 6, MPI_INT, MPI_BXOR, window);
    MPI_Get_accumulate(out + 24, 6, MPI_INT, in + 12, 6, MPI_INT, right, 18, 6, MPI_INT, MPI_MAX,
                       window);
    MPI_Fetch_and_op(out + 30, in + 20, MPI_INT, right, 24, MPI_REPLACE, window);
    MPI_Fetch_and_op(nullptr, in + 21, MPI_INT, right, 25, MPI_NO_OP, window);
    MPI_Put(out, 6, MPI_INT, MPI_PROC_NULL, 0, 6, MPI_INT, window);
}

void active_target() {
    const Window window;
    const Array out(40, 1), in(40, 2);
    MPI_Win_fence(0, window);
    issue(window, out, in);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    in.record();
    out.fill(3);
    MPI_Group all = MPI_GROUP_NULL, from = MPI_GROUP_NULL, to = MPI_GROUP_NULL;
    MPI_Comm_group(world, &all);
    MPI_Group_incl(all, 1, &left, &from);
    MPI_Group_incl(all, 1, &right, &to);
    MPI_Win_post(from, 0, window);
    MPI_Win_start(to, 0, window);
    issue(window, out, in);
    MPI_Win_complete(window);
    in.record();
    MPI_Win_wait(window);
    for (MPI_Group *group : {&all, &from, &to})
        MPI_Group_free(group);
}

void passive_target() {
    const Window window;
    const Array out(40, 1), in(40, 2);
    int seed = 2;
    const auto epoch = [&](const auto &end) {
        issue(window, out, in);
        end();
        in.record();
        out.fill(++seed);
        in.fill(++seed);
    };
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
    epoch([&] { MPI_Win_flush(right, window); });
    epoch([&] { MPI_Win_unlock(right, window); });
    MPI_Win_lock_all(0, window);
    epoch([&] { MPI_Win_flush_all(window); });
    epoch([&] { MPI_Win_flush_local(right, window); });
    MPI_Win_flush_all(window);
    epoch([&] { MPI_Win_flush_local_all(window); });
    MPI_Win_flush_all(window);
    epoch([&] { MPI_Win_unlock_all(window); });
}

// A flush delivers too, and the wait that follows it must not do so again.
void with_requests() {
    const Window window;
    const Array out(40, 1), in(40, 2);
    MPI_Win_lock_all(0, window);
    for (const bool flush : {false, true}) {
        MPI_Request requests[4];
        MPI_Rput(out, 6, MPI_INT, right, 0, 6, MPI_INT, window, &requests[0]);
        MPI_Rget(in, 6, MPI_INT, right, 6, 6, MPI_INT, window, &requests[1]);
        MPI_Raccumulate(out + 6, 6, MPI_INT, right, 12, 6, MPI_INT, MPI_BXOR, window, &requests[2]);
        MPI_Rget_accumulate(out + 12, 6, MPI_INT, in + 6, 6, MPI_INT, right, 18, 6, MPI_INT,
                            MPI_BXOR, window, &requests[3]);
        if (flush) {
            MPI_Win_flush(right, window);
            in.record();
            in.fill(3);
        }
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        MPI_Win_flush(right, window);
        in.record();
    }
    MPI_Get(in, 1, MPI_INT, right, 30, 1, MPI_INT, window);
    MPI_Win_flush(right, window);
    MPI_Compare_and_swap(out, in, in + 1, MPI_INT, right, 30, window);
    MPI_Win_unlock_all(window);
}

} // namespace

std::vector<Case> one_sided_cases() {
    return {{"ActiveTarget", active_target},
            {"PassiveTarget", passive_target},
            {"WithRequests", with_requests}};
}

} // namespace suite
