// These messages meet the program's own, so they go by MPI's plain names, as those do. The
// interposer must see both ends of a message that it sends by IPC.
#include "mpi/request.hpp"

#include "engine/execute.hpp"
#include "support/settings.hpp"

#include <list>

namespace sheaf::mpi {
namespace {

// Open MPI writes all of a message that is too long past the end of a contiguous buffer. So a
// receive either learns the length first, or has a datatype with a gap, which is slower.
bool overruns() {
    return runs_on_open_mpi();
}

// Room beyond the message, for a fence.
constexpr int64_t spare_bytes = 4;

// A count and a datatype for any number of packed bytes. A fence is a byte, a gap and a byte.
class Packed {
public:
    Packed(int64_t bytes, bool fenced) : Packed() {
        constexpr int block = 1 << 30;
        if (bytes <= INT32_MAX && !fenced) {
            count = static_cast<int>(bytes);
            return;
        }
        check(PMPI_Type_contiguous(block, MPI_PACKED, &block_), "MPI_Type_contiguous");
        const std::array lengths{static_cast<int>(bytes / block),
                                 static_cast<int>(bytes % block) + (fenced ? 1 : 0), 1};
        const std::array<MPI_Aint, 3> offsets{0, bytes / block * block, bytes + 2};
        const std::array<MPI_Datatype, 3> types{block_, MPI_PACKED, MPI_PACKED};
        check(PMPI_Type_create_struct(fenced ? 3 : 2, lengths.data(), offsets.data(), types.data(),
                                      &type),
              "MPI_Type_create_struct");
        check(PMPI_Type_commit(&type), "MPI_Type_commit");
    }
    Packed(const Packed &) = delete;
    Packed &operator=(const Packed &) = delete;
    ~Packed() {
        for (MPI_Datatype *made : {&type, &block_})
            if (*made != MPI_PACKED)
                (void)PMPI_Type_free(made); // a failure only leaks it
    }

    int count = 1;
    MPI_Datatype type = MPI_PACKED;

private:
    Packed() = default;

    MPI_Datatype block_ = MPI_PACKED;
};

// Sends that wait for their pack, or for an earlier one to the same rank. Touched only in
// advance().
std::list<const Request *> &line() {
    static auto *const once = new std::list<const Request *>;
    return *once;
}

void check_address(Request::Way way, const Message &message, MPI_Comm comm) {
    const ErrorsReturn errors(comm);
    const bool any = way == Request::Way::receive;
    int inter = 0, size = 0, found = 0;
    const int *largest_tag = nullptr;
    check(PMPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
    check(inter != 0 ? PMPI_Comm_remote_size(comm, &size) : PMPI_Comm_size(comm, &size),
          "MPI_Comm_size");
    check(PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&largest_tag), &found),
          "MPI_Comm_get_attr");
    if (!any || message.peer != MPI_ANY_SOURCE)
        message.check_peer(size);
    if ((message.tag < 0 || message.tag > *largest_tag) && !(any && message.tag == MPI_ANY_TAG))
        fail(SHEAF_ERR_ARGUMENT, "tag is ", message.tag, ", and must be from 0 to ", *largest_tag);
}

int64_t length_of(const MPI_Status &status) {
    MPI_Count bytes = 0;
    check(PMPI_Get_elements_x(&status, MPI_PACKED, &bytes), "MPI_Get_elements_x");
    return bytes;
}

// Any other error is thrown.
bool is_truncation(int code, const char *call) {
    int error_class = MPI_SUCCESS;
    check(PMPI_Error_class(code, &error_class), "MPI_Error_class");
    if (error_class != MPI_ERR_TRUNCATE)
        check(code, call);
    return error_class == MPI_ERR_TRUNCATE;
}

void run_in_order(const Transfer &transfer, Queue *queue) {
    CallStreams streams = CallStreams::ordering_pageable(queue);
    if (transfer.bytes > 0)
        route_and_run(transfer, streams);
    streams.finish();
}

bool stays_on_device(const Device *device) {
    const TransportChoice choice = settings().transport;
    const bool aware = device != nullptr && mpi_takes_memory_of(*device);
    if (device != nullptr && choice == TransportChoice::cuda_aware && !aware)
        fail(SHEAF_ERR_UNSUPPORTED,
             "SHEAF_TRANSPORT is cuda-aware, but the MPI is not CUDA-aware in this run");
    return aware;
}

} // namespace

Request::Request(Way way, Message message, MPI_Comm comm, Queue *queue, bool blocking)
    : way_(way), message_(std::move(message)), comm_(comm), queue_(queue), blocking_(blocking) {
    admit();
    check_address(way, message_, comm);
    envelope_ = {message_.peer, message_.tag, message_.bytes()};
    if (message_.peer == MPI_PROC_NULL) {
        envelope_ = {MPI_PROC_NULL, MPI_ANY_TAG, 0};
        return;
    }
    DeviceFinder finder(queue);
    finder.add(message_);
    device_ = finder.device();
    const bool aware = stays_on_device(device_);
    if (settings().log)
        log_line(way == Way::send ? "send of " : "receive of ", envelope_.bytes, " bytes, peer ",
                 message_.peer, ": transport ", aware ? "cuda-aware" : "staged");

    buffer_ = std::make_unique<MessageBuffer>(aware ? Pool::Use::device : Pool::Use::pinned,
                                              envelope_.bytes + spare_bytes, device_);
    try {
        if (way == Way::send)
            pack();
        launch();
    } catch (...) {
        abandon_if_queued();
        throw;
    }
}

Request::~Request() {
    if (!withdraw())
        abandon(std::move(buffer_));
}

void Request::admit() const {
    CallStreams(queue_).refuse_capture("a message");
}

// After a failure, a kernel may still be about to use the message buffer.
void Request::abandon_if_queued() noexcept {
    if (device_ != nullptr && queue_ != nullptr)
        abandon(std::move(buffer_));
}

void Request::pack() {
    run_in_order(sheaf::check(message_.packing_into(buffer_->data())), queue_);
    if (device_ != nullptr && queue_ != nullptr)
        packing_ = queue_->stream()->record();
}

void Request::unpack() try {
    run_in_order(sheaf::check(message_.unpacking_from(buffer_->data())).slice(0, envelope_.bytes),
                 queue_);
    if (device_ != nullptr && queue_ != nullptr)
        buffer_->keep_until(queue_->stream()->record());
} catch (...) {
    abandon_if_queued();
    throw;
}

void Request::post_send() {
    if (stage_ == Stage::fresh)
        line().push_back(this);
    stage_ = Stage::in_line;
    const auto place = std::ranges::find(line(), this);
    if ((packing_ && !packing_->done()) ||
        std::any_of(line().begin(), place, [&](const Request *earlier) {
            return earlier->comm_ == comm_ && earlier->message_.peer == message_.peer;
        }))
        return;
    line().erase(place);
    const Packed packed(envelope_.bytes, false);
    check(MPI_Isend(buffer_->data(), packed.count, packed.type, message_.peer, message_.tag, comm_,
                    &request_),
          "MPI_Isend");
    stage_ = Stage::posted;
}

void Request::post_receive() {
    int found = 0;
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status{};
    if (overruns()) {
        check(MPI_Improbe(message_.peer, message_.tag, comm_, &found, &matched, &status),
              "MPI_Improbe");
        // A caller that goes on may block elsewhere, so its receive must be posted now.
        if (found == 0 && blocking_)
            return;
    }
    // MPICH 3.4 never completes an empty receive that a long message matches.
    const Packed packed(std::max<int64_t>(envelope_.bytes, 1),
                        overruns() && (found == 0 || length_of(status) > envelope_.bytes));
    const int code =
        found != 0 ? MPI_Imrecv(buffer_->data(), packed.count, packed.type, &matched, &request_)
                   : MPI_Irecv(buffer_->data(), packed.count, packed.type, message_.peer,
                               message_.tag, comm_, &request_);
    // MPICH 3.4 tells at once if a message that has already arrived is too long.
    truncated_ = is_truncation(code, found != 0 ? "MPI_Imrecv" : "MPI_Irecv");
    stage_ = Stage::posted;
}

bool Request::advance() try {
    const ErrorsReturn errors(comm_);
    const auto visit = buffer_->visit_device();
    if (stage_ != Stage::posted)
        way_ == Way::send ? post_send() : post_receive();
    if (stage_ != Stage::posted)
        return false;
    int done = 0;
    MPI_Status status{};
    truncated_ |= is_truncation(MPI_Test(&request_, &done, &status), "MPI_Test");
    if (truncated_)
        return true;
    if (done != 0 && way_ == Way::receive) {
        const int64_t bytes = length_of(status);
        truncated_ = bytes > envelope_.bytes;
        envelope_ = {status.MPI_SOURCE, status.MPI_TAG, bytes};
    }
    return done != 0;
} catch (...) {
    line().remove(this); // a request that fails is freed
    throw;
}

void Request::give_up() {
    withdraw();
    exclusively([&] { line().remove(this); });
    abandon(std::move(buffer_));
    if (const ErrorsReturn errors(comm_); request_ != MPI_REQUEST_NULL) {
        if (way_ == Way::receive)
            check(MPI_Cancel(&request_), "MPI_Cancel");
        check(MPI_Request_free(&request_), "MPI_Request_free");
    }
    const std::string peer =
        message_.peer == MPI_ANY_SOURCE ? "any peer" : concat("peer ", message_.peer);
    const std::string tag = message_.tag == MPI_ANY_TAG ? "any tag" : concat("tag ", message_.tag);
    time_out(way_ == Way::receive ? concat("a message with ", tag, " from ", peer)
                                  : concat(peer, " to receive the message with ", tag));
}

std::optional<sheaf_envelope> Request::test() {
    if (!progress())
        return std::nullopt;
    if (truncated_)
        fail(SHEAF_ERR_TRUNCATED, "the message is longer than the ", message_.bytes(),
             " bytes that the receive takes");
    if (way_ == Way::receive && envelope_.bytes > 0)
        unpack();
    return envelope_;
}

} // namespace sheaf::mpi
