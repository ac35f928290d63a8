// One-off messages, and the end of any request.
#include "api/mpi/requests.hpp"

#include "api/mpi/handle.hpp"
#include "mpi/request.hpp"

#include <utility>

using namespace sheaf;
using namespace sheaf::api;
using namespace sheaf::mpi;

namespace {

// The arguments that the one-off calls share.
struct OneOff {
    Request::Way way;
    const void *buffer;
    int64_t count;
    sheaf_type type;
    int peer, tag;
    Handle comm;
    sheaf_queue queue;
};

class OneOffRequest final : public sheaf_request_s {
public:
    OneOffRequest(const OneOff &call, MPI_Comm comm, bool blocking)
        : request_(call.way, plain_message(call.buffer, call.count, call.type, call.peer, call.tag),
                   comm, call.queue, blocking) {}

    void admit() const override { request_.admit(); }

    std::optional<sheaf_envelope> end(bool wait) override {
        std::optional<sheaf_envelope> envelope;
        wait_until([&] { return (envelope = request_.test()) || !wait; },
                   [&] { request_.give_up(); });
        return envelope;
    }

private:
    Request request_;
};

// Whether it has ended. Then, or when it fails, it is freed.
bool end_request(sheaf_request &request, sheaf_envelope *envelope, bool wait) {
    std::unique_ptr<sheaf_request_s> owner(std::exchange(request, nullptr));
    const std::optional<sheaf_envelope> result = owner->end(wait);
    if (!result)
        request = owner.release();
    else if (envelope != nullptr)
        *envelope = *result;
    return result.has_value();
}

bool admit_and_end(sheaf_request *request, sheaf_envelope *envelope, bool wait) {
    required(request, "request");
    require_running();
    if (*request == nullptr) {
        PendingOperation::advance_all();
        if (envelope != nullptr)
            *envelope = {MPI_PROC_NULL, MPI_ANY_TAG, 0};
        return true;
    }
    (*request)->admit();
    return end_request(*request, envelope, wait);
}

sheaf_status begin(const OneOff &call, sheaf_request *out) {
    return guarded(call.way == Request::Way::send ? "sheaf_isend" : "sheaf_irecv", [&] {
        sheaf_request &result = required(out, "out");
        result = new OneOffRequest(call, call.comm.comm(), false);
    });
}

sheaf_status block_on(const OneOff &call, sheaf_envelope *envelope) {
    return guarded(call.way == Request::Way::send ? "sheaf_send" : "sheaf_recv", [&] {
        sheaf_request request = new OneOffRequest(call, call.comm.comm(), true);
        end_request(request, envelope, true);
    });
}

} // namespace

Message api::plain_message(const void *buffer, int64_t count, sheaf_type type, int peer, int tag) {
    Message message;
    message.buffer = buffer;
    message.count = not_negative(count, "count");
    if (type != SHEAF_PACKED)
        message.type = type_of(type, "type");
    message.peer = peer;
    message.tag = tag;
    return message;
}

sheaf_status sheaf_request_finish(sheaf_request *request, sheaf_envelope *envelope) {
    return guarded(__func__, [&] { admit_and_end(request, envelope, true); });
}

sheaf_status sheaf_request_test(sheaf_request *request, int *done, sheaf_envelope *envelope) {
    return guarded(__func__, [&] {
        int &result = required(done, "done");
        result = admit_and_end(request, envelope, false) ? 1 : 0;
    });
}

sheaf_status sheaf_isend_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out) {
    return begin({Request::Way::send, buffer, count, type, peer, tag, {abi, comm}, queue}, out);
}

sheaf_status sheaf_isend_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           sheaf_fint comm, sheaf_queue queue, sheaf_request *out) {
    return begin({Request::Way::send, buffer, count, type, peer, tag, comm, queue}, out);
}

sheaf_status sheaf_irecv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                             int tag, const void *comm, sheaf_queue queue, sheaf_request *out) {
    return begin({Request::Way::receive, buffer, count, type, peer, tag, {abi, comm}, queue}, out);
}

sheaf_status sheaf_irecv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                           sheaf_fint comm, sheaf_queue queue, sheaf_request *out) {
    return begin({Request::Way::receive, buffer, count, type, peer, tag, comm, queue}, out);
}

sheaf_status sheaf_send_abi(int abi, const void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue) {
    return block_on({Request::Way::send, buffer, count, type, peer, tag, {abi, comm}, queue},
                    nullptr);
}

sheaf_status sheaf_send_f(const void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          sheaf_fint comm, sheaf_queue queue) {
    return block_on({Request::Way::send, buffer, count, type, peer, tag, comm, queue}, nullptr);
}

sheaf_status sheaf_recv_abi(int abi, void *buffer, int64_t count, sheaf_type type, int peer,
                            int tag, const void *comm, sheaf_queue queue,
                            sheaf_envelope *envelope) {
    return block_on({Request::Way::receive, buffer, count, type, peer, tag, {abi, comm}, queue},
                    envelope);
}

sheaf_status sheaf_recv_f(void *buffer, int64_t count, sheaf_type type, int peer, int tag,
                          sheaf_fint comm, sheaf_queue queue, sheaf_envelope *envelope) {
    return block_on({Request::Way::receive, buffer, count, type, peer, tag, comm, queue}, envelope);
}
