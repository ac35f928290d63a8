// A message that is sent directly still goes through MPI's matching: a header travels in its place,
// with the same communicator and tag, and names the payload.
//
// A probe sees only a header's length. So there are many such lengths, the slots, and a control
// message says what each stands for. They are odd, which few messages are. If the program does
// send a message of such a length, that slot stands for itself from then on. If it is in use just
// then, the message gets a header of its own, in a shorter slot.
#pragma once

#include "compat/pmpi/direct/communicator.hpp"
#include "compat/pmpi/direct/payload.hpp"

namespace sheaf::pmpi {

// A receive with less room is truncated by a header, as it would be by the message. So small host
// receives need no attention.
constexpr int64_t shortest_header = 8193;

// When a message that cannot go by IPC is sent in pieces. A persistent send chooses again at each
// start, by when its peer may have accepted IPC.
enum class Pipelining : uint8_t { never, if_long, if_long_or_on_node };

class HeaderSend {
public:
    // Null if the message travels as it is.
    static std::unique_ptr<HeaderSend> make(const TypedBuffer &message, int destination, int tag,
                                            MPI_Comm comm, Pipelining pipelining);

    HeaderSend(View message, int peer, Label label);

    [[nodiscard]] std::vector<char> &header() { return header_; }

    // Then a standard send must wait for its receive, as the MPI's would. Otherwise a rank that
    // only sends would fill its arena.
    [[nodiscard]] bool is_long() const;

    // Before each start of the header's send, and after its completion.
    void send_payload();
    void complete() const { await_pieces(serial_, false); }

private:
    View message_;
    int peer_;
    Label label_;
    std::vector<char> header_;
    uint64_t serial_ = 0;
};

// A receive that a header may match.
class HeaderReceive {
public:
    // `landing` is the stage that MPI fills, or null if it fills the buffer itself.
    HeaderReceive(View buffer, const void *landing, MPI_Comm comm);

    // After MPI has completed it. If a header came, this unpacks the payload and returns true. The
    // status is null where the MPI gives none.
    bool deliver(const MPI_Status *status);

    // Puts the payload's length in the status, each time that MPI reports the header's. It returns
    // MPI_ERR_TRUNCATE if the payload did not fit. With `any_status`, that may be null or blank.
    [[nodiscard]] int correct(MPI_Status *status, bool any_status) const;

    [[nodiscard]] bool may_get_pieces() const;
    // MPI_COMM_WORLD, once the receive's own is freed.
    [[nodiscard]] MPI_Comm comm() const { return alive_.expired() ? MPI_COMM_WORLD : comm_; }

private:
    View buffer_;
    const void *landing_;
    MPI_Comm comm_;
    std::weak_ptr<Communicator> alive_;
    std::optional<int64_t> payload_bytes_;
};

// Likewise for the status of a probe.
void correct_probe(MPI_Status &status, MPI_Comm comm);

} // namespace sheaf::pmpi
