// Sends, receives and probes.
#include "compat/pmpi/exports.hpp"
#include "compat/pmpi/settings.hpp"

namespace sheaf::pmpi {
namespace {

void stage_or_send_directly(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype,
                            int destination, int tag) {
    if (destination != MPI_PROC_NULL && !call.header(buffer, count, datatype, destination, tag))
        call.message(buffer, count, datatype, Access::read);
}

void outgoing(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype, int destination,
              int tag, MPI_Comm comm, auto... /*request*/) {
    call.on(comm);
    if (!TypedBuffer{buffer, count, datatype}.is_short_on_host())
        stage_or_send_directly(call, buffer, count, datatype, destination, tag);
}

// The end of a call that has needed nothing of the interposer.
int passed(int code) {
    poll_orphans();
    return code;
}

// The standard mode. `synchronous` is the same call in that mode.
template <Mode mode>
int send(const char *name, auto mpi, const void *caller, auto synchronous, const void *buffer,
         auto count, MPI_Datatype datatype, int destination, int tag, MPI_Comm comm,
         auto... request) {
    return guarded(name, Culprit{comm}, [&] {
        if (TypedBuffer{buffer, count, datatype}.is_short_on_host())
            return passed(mpi(buffer, count, datatype, destination, tag, comm, request...));
        Call call(mode, caller);
        call.on(comm);
        stage_or_send_directly(call, buffer, count, datatype, destination, tag);
        return call.run(
            [&] {
                return (call.sends_long_header() ? synchronous : mpi)(
                    buffer, count, datatype, destination, tag, comm, request...);
            },
            as_request(request...));
    });
}

// A blocking receive's last argument is its status. That of the others comes with their request.
void expect(Call &call, MPI_Status *&status) {
    call.count_received(status);
}
void expect(Call &call, MPI_Request * /*request*/) {
    call.count_received();
}

// MPICH 4.0 gives MPI_Isendrecv no status. So its block starts as a copy of the buffer, and goes
// back whole.
template <class Last>
bool lacks_status() {
    return std::is_same_v<Last, MPI_Request *> && !on_open_mpi();
}

void incoming(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype, int source,
              int /*tag*/, MPI_Comm comm, auto &last) {
    call.on(comm);
    if (source != MPI_PROC_NULL)
        call.room(buffer, count, datatype, Access::write);
    expect(call, last);
}

void matched(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype,
             const MPI_Message *message, auto &last) {
    if (message != nullptr && *message != MPI_MESSAGE_NO_PROC)
        call.room(buffer, count, datatype, Access::write);
    expect(call, last);
}

template <class Last>
void both_ways(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, int destination,
               int out_tag, auto &in, auto &in_count, MPI_Datatype &in_type, int source,
               int /*in_tag*/, MPI_Comm comm, Last &last) {
    outgoing(call, out, out_count, out_type, destination, out_tag, comm);
    if (source != MPI_PROC_NULL)
        call.room(in, in_count, in_type, lacks_status<Last>() ? Access::both : Access::write);
    if (!lacks_status<Last>())
        expect(call, last);
}

// A header needs a buffer of its own, so then `separate` is called, which takes two.
template <Mode mode, class Last>
int replace(const char *name, auto mpi, const void *caller, auto separate, void *buffer, auto count,
            MPI_Datatype datatype, int destination, int out_tag, int source, int in_tag,
            MPI_Comm comm, Last last) {
    Call call(mode, caller);
    call.on(comm);
    return guarded(name, call.culprit, [&] {
        const void *out = buffer;
        auto out_count = count;
        MPI_Datatype out_type = datatype;
        const bool header = destination != MPI_PROC_NULL &&
                            call.header(out, out_count, out_type, destination, out_tag);
        if (source != MPI_PROC_NULL)
            call.room(buffer, count, datatype,
                      header && !lacks_status<Last>() ? Access::write : Access::both);
        else if (header)
            count = 0;
        else
            call.message(buffer, count, datatype, Access::read);
        if (!lacks_status<Last>())
            expect(call, last);
        return call.run(
            [&] {
                return header ? separate(out, out_count, out_type, destination, out_tag, buffer,
                                         count, datatype, source, in_tag, comm, last)
                              : mpi(buffer, count, datatype, destination, out_tag, source, in_tag,
                                    comm, last);
            },
            as_request(last));
    });
}

// Lets the pieces of a long message start before its header comes.
void poll_until_sent(int source, int tag, MPI_Comm comm) {
    for (int found = 0; found == 0; poll_control()) {
        found = 1; // for an MPI that reports success after an error
        check_mpi(PMPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE));
    }
}

// A receive that may block learns the length first, and so needs no fence against an overrun.
int receive(const char *name, auto mpi, void *buffer, auto count, MPI_Datatype datatype, int source,
            int tag, MPI_Comm comm, MPI_Status *status) {
    return guarded(name, Culprit{comm}, [&] {
        const TypedBuffer typed{buffer, count, datatype};
        const auto plain = [&] { return mpi(buffer, count, datatype, source, tag, comm, status); };
        if (typed.is_short_on_host())
            return passed(plain());
        Call call(Mode::blocking);
        call.on(comm);
        const bool may_get_header = job != nullptr && typed.bytes() >= shortest_header;
        if (may_get_header && typed.bytes() >= job->pipeline_threshold())
            poll_until_sent(source, tag, comm);
        if (overruns() && source != MPI_PROC_NULL && Call::would_stage(typed)) {
            const int64_t room = times(count, typed.layout()->size);
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Status envelope{};
            check_mpi(PMPI_Mprobe(source, tag, comm, &message, &envelope));
            call.room(buffer, count, datatype, Access::write,
                      length_of(envelope) <= room ? Fit::fits : Fit::too_long);
            call.count_received(status);
            const auto staged_count = static_cast<int>(count);
            return call.run(
                [&] { return PMPI_Mrecv(buffer, staged_count, datatype, &message, status); },
                nullptr);
        }
        if (!overruns() || may_get_header)
            incoming(call, buffer, count, datatype, source, tag, comm, status);
        return call.run(plain, nullptr);
    });
}

// Any probe may tell the program that a freed receive has its data. `found` is null if it waits.
int probing(const char *name, MPI_Comm comm, const int *found, MPI_Status *status,
            const auto &mpi) {
    return guarded(name, Culprit{comm}, [&] {
        const int code = mpi();
        if (job != nullptr && code == MPI_SUCCESS && status != MPI_STATUS_IGNORE &&
            (found == nullptr || *found != 0))
            correct_probe(*status, comm);
        poll_orphans();
        return code;
    });
}

// The outputs are a status, or a message and a status.
int probe(const char *name, auto mpi, int source, int tag, MPI_Comm comm, auto... outputs) {
    return probing(name, comm, nullptr, std::get<MPI_Status *>(std::tuple(outputs...)),
                   [&] { return mpi(source, tag, comm, outputs...); });
}

int try_probe(const char *name, auto mpi, int source, int tag, MPI_Comm comm, int *found,
              auto... outputs) {
    return probing(name, comm, found, std::get<MPI_Status *>(std::tuple(outputs...)),
                   [&] { return mpi(source, tag, comm, found, outputs...); });
}

} // namespace

// `body` also gets the caller, and the definition of MPI_other.
#define SHEAF_DEFINE_WITH(name, arity, other, body)                                                \
    SHEAF_EXPORT(MPI_##name, arity,                                                                \
                 body("MPI_" #name, SHEAF_NEXT(MPI_##name), __builtin_return_address(0),           \
                      SHEAF_NEXT(MPI_##other), SHEAF_ARGUMENTS(arity)))
#define SHEAF_DEFINE_BOTH_WITH(name, arity, other, body)                                           \
    SHEAF_DEFINE_WITH(name, arity, other, body)                                                    \
    SHEAF_WITH_LARGE_COUNTS(SHEAF_DEFINE_WITH(name##_c, arity, other##_c, body))

SHEAF_DEFINE_BOTH_WITH(Send, 6, Ssend, send<Mode::blocking>)
SHEAF_WRAP_BOTH(Bsend, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Rsend, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Ssend, 6, blocking, outgoing)
SHEAF_DEFINE_BOTH_WITH(Isend, 7, Issend, send<Mode::nonblocking>)
SHEAF_WRAP_BOTH(Ibsend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Irsend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Issend, 7, nonblocking, outgoing)
SHEAF_DEFINE_BOTH_WITH(Send_init, 7, Ssend_init, send<Mode::persistent>)
SHEAF_WRAP_BOTH(Bsend_init, 7, persistent, outgoing)
SHEAF_WRAP_BOTH(Rsend_init, 7, persistent, outgoing)
SHEAF_WRAP_BOTH(Ssend_init, 7, persistent, outgoing)

SHEAF_DEFINE_BOTH(Recv, 7, receive)
SHEAF_WRAP_BOTH(Irecv, 7, nonblocking, incoming)
SHEAF_WRAP_BOTH(Recv_init, 7, persistent, incoming)
SHEAF_WRAP_BOTH(Mrecv, 5, blocking, matched)
SHEAF_WRAP_BOTH(Imrecv, 5, nonblocking, matched)

SHEAF_WRAP_BOTH(Sendrecv, 12, blocking, both_ways)
SHEAF_DEFINE_BOTH_WITH(Sendrecv_replace, 9, Sendrecv, replace<Mode::blocking>)
SHEAF_WITH_MPI_4(SHEAF_WRAP_BOTH(Isendrecv, 12, nonblocking, both_ways))
SHEAF_WITH_MPI_4(SHEAF_DEFINE_BOTH_WITH(Isendrecv_replace, 9, Isendrecv,
                                        replace<Mode::nonblocking>))

SHEAF_DEFINE(Probe, 4, probe)
SHEAF_DEFINE(Mprobe, 5, probe)
SHEAF_DEFINE(Iprobe, 5, try_probe)
SHEAF_DEFINE(Improbe, 6, try_probe)

} // namespace sheaf::pmpi
