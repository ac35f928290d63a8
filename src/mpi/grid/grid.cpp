#include "mpi/grid/grid.hpp"

#include "support/settings.hpp"

namespace sheaf::mpi {
namespace {

constexpr size_t schedules_kept = 16;

// The processor stops between strips of so many rows or columns, to let MPI move the next panels.
// The BLAS packs the other operand again for each, which costs about a hundredth.
constexpr int64_t strip = 1024;

} // namespace

void Run::multiply(const Product &product) {
    const bool in_strips = travelling_ && executor_.mode() == Mode::processor;
    const Product wide = in_strips && product.m() > product.n() ? product.transposed() : product;
    for_each_range(wide.n(), in_strips ? strip : INT64_MAX, [&](Range columns) {
        executor_.multiply(wide.part({0, wide.m()}, columns, {0, wide.k()}, {0, 1}));
        if (travelling_)
            PendingOperation::advance_all();
    });
}

Grid::Grid(MPI_Comm comm, int rows, int columns, char order, const std::function<void()> &admit)
    : group_(comm) {
    const bool by_rows = order == 'R' || order == 'r';
    Arguments arguments;
    group_.agree_on_error([&] {
        admit();
        for (const auto &[name, count] : {std::pair("rows", rows), std::pair("columns", columns)}) {
            if (count < 1)
                fail(SHEAF_ERR_ARGUMENT, name, " is ", count, ", and must be at least 1");
            arguments.add(name, count);
        }
        if (int64_t{rows} * columns > group_.size())
            fail(SHEAF_ERR_ARGUMENT, "rows times columns is ", int64_t{rows} * columns,
                 ", but comm has ", group_.size(), " ranks");
        if (!by_rows && order != 'C' && order != 'c')
            fail(SHEAF_ERR_ARGUMENT, "order is ", spelled(order), ", and must be R or C");
        arguments.add_code("order", by_rows ? 1 : 0);
    });
    arguments.agree(group_);
    const auto axis = [&](int processes, int step) {
        const int rank = group_.rank();
        return CyclicAxis{0,         1,    0,
                          processes, step, rank < rows * columns ? rank / step % processes : -1};
    };
    shape_ = {axis(rows, by_rows ? columns : 1), axis(columns, by_rows ? 1 : rows)};
}

void Grid::describe(sheaf_grid_info &info) const {
    info = {info.struct_size, shape_[0].processes, shape_[1].processes, shape_[0].own,
            shape_[1].own,    workspace_.bytes(),  bytes_sent_,         set_ups_};
}

Grid::Agreement Grid::agree(Call &call, Queue *queue, const std::function<void(Call &)> &read) {
    Agreement agreement{};
    group_.agree_on_error([&] {
        if (broken_)
            fail(SHEAF_ERR_ARGUMENT, "grid failed earlier, and can only be freed");
        agreement.cap = settings().grid_workspace;
        CallStreams(queue).refuse_capture("a call on a grid");
        read(call);
        if (const Device *device = call.executor.device())
            agreement.cap = std::min(agreement.cap, device->capabilities.largest_allocation);
        agreement.key = call.arguments.shape();
        agreement.key.insert(agreement.key.end(), call.leading.begin(), call.leading.end());
        agreement.key.push_back(static_cast<int64_t>(call.mode));
    });
    agreement.known = std::ranges::find(known_, agreement.key, &Known::key);
    const int64_t serial = agreement.known != known_.end() ? agreement.known->serial : 0;
    std::array votes{serial, -serial, static_cast<int64_t>(call.mode), -agreement.cap};
    call.arguments.agree(group_, votes);
    if (votes[0] != -votes[1])
        agreement.known = known_.end();
    agreement.mode = static_cast<Mode>(votes[2]);
    agreement.cap = -votes[3];
    return agreement;
}

Grid::Known Grid::plan(const Call &call, const Agreement &agreement) {
    Known made{agreement.key, 0, nullptr, {}};
    for (;;) {
        int64_t bytes = 0;
        group_.agree_on_error([&] {
            if (!made.schedule)
                made.schedule = call.make_schedule(agreement.mode);
            made.needs = made.schedule->measure();
            bytes = bytes_for(made.needs);
        });
        group_.take_largest({&bytes, 1});
        if (bytes <= agreement.cap)
            return made;
        if (!made.schedule->narrow())
            fail(SHEAF_ERR_NO_MEMORY, "SHEAF_GRID_WORKSPACE is ", agreement.cap,
                 " bytes, and the smallest panels take ", bytes);
    }
}

int64_t Grid::workspace_for(Queue *queue, const std::function<void(Call &)> &read) {
    Call call(queue);
    const Agreement agreement = agree(call, queue, read);
    return call.make_schedule ? bytes_for(plan(call, agreement).needs) : 0;
}

void Grid::perform(Queue *queue, const std::function<void(Call &)> &read,
                   const std::function<void(const Schedule *, Run &)> &work) {
    Call call(queue);
    const Agreement agreement = agree(call, queue, [&](Call &) {
        read(call);
        call.executor.begin();
        workspace_.wait_for_last_use(call.executor);
    });
    const Schedule *schedule = nullptr;
    if (call.make_schedule) {
        const bool reused = agreement.known != known_.end();
        if (reused) {
            known_.splice(known_.begin(), known_, agreement.known);
        } else {
            Known made = plan(call, agreement);
            made.serial = ++set_ups_;
            group_.agree_on_error([&] {
                made.schedule->complete();
                known_.push_front(std::move(made));
            });
            if (known_.size() > schedules_kept)
                known_.pop_back();
        }
        schedule = known_.front().schedule.get();
        if (workspace_.fit(known_.front().needs, call.executor.device(), agreement.cap) && reused)
            ++set_ups_;
    }

    Run run(call.executor, workspace_, bytes_sent_);
    broken_ = true;
    workspace_.enter();
    work(schedule, run);
    workspace_.leave(call.executor);
    broken_ = false;
    group_.agree_on_error([&] { call.executor.end(); });
}

void Grid::close() {
    if (finalized())
        return;
    require_running();
    workspace_.release();
}

} // namespace sheaf::mpi
