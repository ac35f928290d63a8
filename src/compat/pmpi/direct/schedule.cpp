#include "compat/pmpi/direct/schedule.hpp"

#include "compat/pmpi/direct/parts.hpp"
#include "compat/pmpi/direct/payload.hpp"
#include "compat/pmpi/summary.hpp"

#include <algorithm>
#include <climits>

namespace sheaf::pmpi {
namespace {

// It goes before each share. Without a payload, the share follows as an ordinary message.
struct Envelope {
    uint64_t serial = 0;
    int64_t bytes = 0;
};

struct Transfer {
    Communicator::Member peer;
    TypedBuffer typed;
    View view;
    Envelope envelope{};
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};

    std::shared_ptr<const Extents> packed = nullptr; // of a send
    const Transfer *own_send = nullptr;              // for a receive that is a copy
    bool is_copied = false;                          // for that send
    std::optional<Arrival> arrival{};
    std::optional<Block> landing{}; // for an ordinary message that cannot go into the buffer
};

bool same_data(const View &one, const View &other) {
    return one.buffer == other.buffer && one.count == other.count && one.layout == other.layout;
}

class RoundRun {
public:
    RoundRun(const Round &round, const Communicator::Members &members)
        : round_(round), tag_(members.all[static_cast<size_t>(members.own)].tag),
          sends_(transfers_of(round.sends, members)),
          receives_(transfers_of(round.receives, members)), queue_(gpu()) {}

    int run() {
        pair_own_shares();
        poll_control();
        pack();
        // Each rank begins with the one after it, so that they do not all send to the same.
        for (const bool after : {true, false})
            for (Transfer &send : sends_)
                if (!send.is_copied && (send.peer.job_rank > job->rank) == after)
                    post(send);
        for (Transfer &receive : receives_)
            meet(receive);
        for (Transfer &receive : receives_)
            unpack(receive, &receive != receives_.data() ? round_.op : SHEAF_REPLACE);
        queue_.wait();
        return finish();
    }

private:
    static std::vector<Transfer> transfers_of(const std::vector<Round::Share> &shares,
                                              const Communicator::Members &members) {
        std::vector<Transfer> transfers;
        for (const auto &[peer, typed] : shares)
            if (typed.bytes() > 0) {
                transfers.push_back({members.all[static_cast<size_t>(peer)], typed, typed.view()});
                note_gpu(transfers.back().view.where);
            }
        return transfers;
    }

    [[nodiscard]] int gpu() const {
        for (const auto *transfers : {&receives_, &sends_})
            for (const Transfer &transfer : *transfers)
                if (transfer.view.where.on_gpu())
                    return transfer.view.gpu();
        return SHEAF_DEVICE_HOST;
    }

    // In place, a share that moves, or that another operand overwrites first, is sent like any.
    void pair_own_shares() {
        const auto is_own = [](const Transfer &each) { return each.peer.job_rank == job->rank; };
        auto send = sends_.begin();
        for (Transfer &receive : receives_) {
            if (!is_own(receive))
                continue;
            send = std::find_if(send, sends_.end(), is_own);
            if (send == sends_.end())
                fail("a rank expects a share from itself that it does not send");
            const bool is_first = round_.op == SHEAF_REPLACE || &receive == receives_.data();
            if (!round_.in_place || (is_first && same_data(send->view, receive.view))) {
                send->is_copied = true;
                receive.own_send = &*send;
            }
            ++send;
        }
    }

    // A buffer that goes to several peers is packed once.
    void pack() {
        const Transfer *last = nullptr;
        for (Transfer &send : sends_)
            if (!send.is_copied && reaches_by_ipc(send.peer.job_rank, send.view.where)) {
                send.packed = last != nullptr && same_data(last->view, send.view)
                                  ? last->packed
                                  : pack_for_ipc(send.view, queue_);
                last = &send;
            }
        queue_.wait();
    }

    void post(Transfer &send) const {
        const int peer = send.peer.job_rank, tag = send.peer.tag;
        const int64_t bytes = send.view.bytes();
        const bool ordinary = !send.view.where.on_gpu() && !round_.in_place && bytes <= INT_MAX;
        send.envelope = {ordinary      ? 0
                         : send.packed ? send_by_ipc(peer, send.packed, {})
                                       : send_in_pieces(peer, send.view, {}),
                         bytes};
        check_private(PMPI_Isend(&send.envelope, sizeof send.envelope, MPI_BYTE, peer, tag,
                                 job->comm, &send.requests[0]));
        if (ordinary)
            check_private(PMPI_Isend(send.typed.buffer, static_cast<int>(send.typed.count),
                                     send.typed.datatype, peer, tag, job->comm, &send.requests[1]));
    }

    void meet(Transfer &receive) const {
        Envelope &envelope = receive.envelope;
        if (receive.own_send != nullptr) {
            envelope.bytes = receive.own_send->view.bytes();
            return;
        }
        const int peer = receive.peer.job_rank;
        MPI_Request &request = receive.requests[0];
        check_private(
            PMPI_Irecv(&envelope, sizeof envelope, MPI_BYTE, peer, tag_, job->comm, &request));
        wait_polling(request);
        if (envelope.serial != 0)
            receive.arrival.emplace(peer, envelope.serial);
        else if (!receive.view.where.on_gpu() && envelope.bytes == receive.view.bytes())
            check_private(PMPI_Irecv(receive.view.buffer, static_cast<int>(receive.view.count),
                                     receive.typed.datatype, peer, tag_, job->comm, &request));
        else
            check_private(PMPI_Irecv(
                receive.landing.emplace(envelope.bytes, pinned_for(receive.view.gpu())).at(0),
                static_cast<int>(envelope.bytes), MPI_PACKED, peer, tag_, job->comm, &request));
    }

    void unpack(Transfer &receive, sheaf_op op) {
        const View &to = receive.view;
        const int64_t bytes = std::min(receive.envelope.bytes, to.bytes());
        wait_polling(receive.requests[0]);
        if (receive.arrival) {
            // A rank whose buffers are all on the host still needs its GPU to read an arena.
            GpuQueue own(gpu() == SHEAF_DEVICE_HOST ? receive.arrival->device_for(to)
                                                    : SHEAF_DEVICE_HOST);
            receive.arrival->unpack(to, op, gpu() == SHEAF_DEVICE_HOST ? own : queue_);
            own.wait();
        } else if (receive.landing) {
            queue_.unpack(receive.landing->at(0), to, 0, bytes, op);
            tally(Way::staged_on_host, bytes);
        } else if (const Transfer *send = receive.own_send;
                   send != nullptr && bytes == receive.envelope.bytes &&
                   (op != SHEAF_REPLACE || !same_data(send->view, to))) {
            const View &from = send->view;
            check(sheaf_copy(from.buffer, from.count, from.type(), to.buffer, to.count, to.type(),
                             op, queue_.use()));
            tally(Way::copied, bytes);
        }
        if (op != SHEAF_REPLACE)
            tally(Way::reduced, bytes);
    }

    int finish() {
        int code = MPI_SUCCESS;
        for (const Transfer &receive : receives_) {
            if (receive.arrival)
                receive.arrival->release();
            if (receive.envelope.bytes > receive.view.bytes())
                code = MPI_ERR_TRUNCATE;
        }
        for (Transfer &send : sends_) {
            std::ranges::for_each(send.requests, wait_polling);
            await_pieces(send.envelope.serial, true);
        }
        return code;
    }

    const Round &round_;
    int tag_;
    std::vector<Transfer> sends_, receives_;
    GpuQueue queue_;
};

// Nothing if the buffer is empty.
std::optional<bool> lies_on_gpu(const TypedBuffer &typed) {
    const Range range = typed.range();
    return !range.empty() ? std::optional(typed.memory_type(range).on_gpu()) : std::nullopt;
}

} // namespace

bool Schedule::on_any_rank(bool holds) const {
    int any = holds ? 1 : 0;
    if (size() > 1)
        check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, comm_));
    return any != 0;
}

bool Schedule::any_on_gpu(std::initializer_list<TypedBuffer> buffers) const {
    return on_any_rank(std::ranges::count(buffers, std::optional(true), lies_on_gpu) > 0);
}

bool Schedule::all_on_gpu(std::initializer_list<TypedBuffer> buffers) const {
    return !on_any_rank(std::ranges::count(buffers, std::optional(false), lies_on_gpu) > 0);
}

// A rank's shares to itself wait for nobody, so they are copied at once.
int Schedule::start(MPI_Request &request) {
    for (Round &round : rounds_) {
        start_parts(round, members_, request);
        for (auto *shares : {&round.sends, &round.receives})
            std::erase_if(*shares, [&](const Round::Share &share) { return share.peer != rank(); });
    }
    return run();
}

int Schedule::run() const {
    int code = MPI_SUCCESS;
    for (const Round &round : rounds_)
        if (!round.sends.empty() || !round.receives.empty()) {
            // If it fails, MPI may still use its envelopes and blocks, so then it is never freed.
            auto *const running = new RoundRun(round, members_);
            code = std::max(code, running->run());
            delete running;
        }
    return code;
}

} // namespace sheaf::pmpi
