// Sends and receives.
#include "compat/pmpi/exports.hpp"
#include "compat/pmpi/settings.hpp"

namespace sheaf::pmpi {
namespace {

void outgoing(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype, int destination,
              int /*tag*/, MPI_Comm comm, auto... /*request*/) {
    call.on(comm);
    if (destination != MPI_PROC_NULL)
        call.message(buffer, count, datatype, Access::read);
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
        call.message(buffer, count, datatype, Access::write);
    expect(call, last);
}

void matched(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype,
             const MPI_Message *message, auto &last) {
    if (message != nullptr && *message != MPI_MESSAGE_NO_PROC)
        call.message(buffer, count, datatype, Access::write);
    expect(call, last);
}

template <class Last>
void both_ways(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, int destination,
               int out_tag, auto &in, auto &in_count, MPI_Datatype &in_type, int source,
               int /*in_tag*/, MPI_Comm comm, Last &last) {
    outgoing(call, out, out_count, out_type, destination, out_tag, comm);
    if (source != MPI_PROC_NULL)
        call.message(in, in_count, in_type, lacks_status<Last>() ? Access::both : Access::write);
    if (!lacks_status<Last>())
        expect(call, last);
}

template <class Last>
void replacing(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype, int /*destination*/,
               int /*out_tag*/, int source, int /*in_tag*/, MPI_Comm comm, Last &last) {
    call.on(comm);
    call.message(buffer, count, datatype, source != MPI_PROC_NULL ? Access::both : Access::read);
    if (!lacks_status<Last>())
        expect(call, last);
}

// A receive that may block learns the length first, and so needs no fence against an overrun.
int receive(const char *name, auto mpi, void *buffer, auto count, MPI_Datatype datatype, int source,
            int tag, MPI_Comm comm, MPI_Status *status) {
    Call call(Mode::blocking);
    call.on(comm);
    return guarded(name, call.culprit, [&] {
        const TypedBuffer typed{buffer, count, datatype};
        const auto plain = [&] { return mpi(buffer, count, datatype, source, tag, comm, status); };
        if (!overruns()) {
            incoming(call, buffer, count, datatype, source, tag, comm, status);
        } else if (source != MPI_PROC_NULL && Call::would_stage(typed)) {
            const int64_t room = times(count, typed.layout()->size);
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Status envelope{};
            check_mpi(PMPI_Mprobe(source, tag, comm, &message, &envelope));
            call.message(buffer, count, datatype, Access::write,
                         length_of(envelope) <= room ? Fit::fits : Fit::too_long);
            call.count_received(status);
            const auto staged_count = static_cast<int>(count);
            return call.run(
                [&] { return PMPI_Mrecv(buffer, staged_count, datatype, &message, status); },
                nullptr);
        }
        return call.run(plain, nullptr);
    });
}

} // namespace

SHEAF_WRAP_BOTH(Send, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Bsend, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Rsend, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Ssend, 6, blocking, outgoing)
SHEAF_WRAP_BOTH(Isend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Ibsend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Irsend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Issend, 7, nonblocking, outgoing)
SHEAF_WRAP_BOTH(Send_init, 7, persistent, outgoing)
SHEAF_WRAP_BOTH(Bsend_init, 7, persistent, outgoing)
SHEAF_WRAP_BOTH(Rsend_init, 7, persistent, outgoing)
SHEAF_WRAP_BOTH(Ssend_init, 7, persistent, outgoing)

SHEAF_DEFINE_BOTH(Recv, 7, receive)
SHEAF_WRAP_BOTH(Irecv, 7, nonblocking, incoming)
SHEAF_WRAP_BOTH(Recv_init, 7, persistent, incoming)
SHEAF_WRAP_BOTH(Mrecv, 5, blocking, matched)
SHEAF_WRAP_BOTH(Imrecv, 5, nonblocking, matched)

SHEAF_WRAP_BOTH(Sendrecv, 12, blocking, both_ways)
SHEAF_WRAP_BOTH(Sendrecv_replace, 9, blocking, replacing)
SHEAF_WITH_MPI_4(SHEAF_WRAP_BOTH(Isendrecv, 12, nonblocking, both_ways))
SHEAF_WITH_MPI_4(SHEAF_WRAP_BOTH(Isendrecv_replace, 9, nonblocking, replacing))

} // namespace sheaf::pmpi
