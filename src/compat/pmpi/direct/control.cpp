#include "compat/pmpi/direct/control.hpp"

#include "compat/pmpi/direct/job.hpp"

#include <cstring>
#include <list>
#include <map>

namespace sheaf::pmpi {
namespace {

struct Posted {
    std::vector<char> bytes;
    MPI_Request request = MPI_REQUEST_NULL;
};

struct Mailbox {
    std::list<Posted> posted;
    std::map<int, int64_t> sent; // by the peer
    int64_t received = 0;
    bool closed = false;
};

Mailbox &mailbox() {
    static auto *const once = new Mailbox;
    return *once;
}

} // namespace

void send_control(int peer, const Control &message) {
    Mailbox &box = mailbox();
    if (box.closed)
        return;
    box.posted.remove_if([](Posted &old) {
        int done = 0;
        check_private(PMPI_Test(&old.request, &done, MPI_STATUS_IGNORE));
        return done != 0;
    });
    const auto *fields = reinterpret_cast<const char *>(&message.fields),
               *extents = reinterpret_cast<const char *>(message.extents.data());
    auto &[bytes, request] = box.posted.emplace_back();
    bytes.assign(fields, fields + sizeof message.fields);
    bytes.insert(bytes.end(), extents, extents + message.extents.size() * sizeof(Extent));
    check_private(PMPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer,
                             Job::control_tag, job->comm, &request));
    ++box.sent[peer];
}

std::optional<std::pair<int, Control>> receive_control() {
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status{};
    int found = 0, length = 0;
    check_private(
        PMPI_Improbe(MPI_ANY_SOURCE, Job::control_tag, job->comm, &found, &matched, &status));
    if (found == 0)
        return std::nullopt;
    check_private(PMPI_Get_count(&status, MPI_BYTE, &length));
    std::vector<char> bytes(static_cast<size_t>(length));
    check_private(PMPI_Mrecv(bytes.data(), length, MPI_BYTE, &matched, MPI_STATUS_IGNORE));
    ++mailbox().received;
    Control message{};
    std::memcpy(&message.fields, bytes.data(), sizeof message.fields);
    for (size_t at = sizeof message.fields; at < bytes.size(); at += sizeof(Extent))
        std::memcpy(&message.extents.emplace_back(), &bytes[at], sizeof(Extent));
    return std::pair(status.MPI_SOURCE, std::move(message));
}

int64_t close_control() {
    Mailbox &box = mailbox();
    box.closed = true;
    std::vector<int64_t> sent(static_cast<size_t>(job->size));
    for (const auto &[peer, count] : box.sent)
        sent[static_cast<size_t>(peer)] = count;
    int64_t expected = 0;
    check_private(
        PMPI_Reduce_scatter_block(sent.data(), &expected, 1, MPI_INT64_T, MPI_SUM, job->comm));
    return expected - box.received;
}

void complete_controls() {
    for (Posted &posted : mailbox().posted)
        check_private(PMPI_Wait(&posted.request, MPI_STATUS_IGNORE));
    mailbox().posted.clear();
}

} // namespace sheaf::pmpi
