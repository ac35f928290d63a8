// Every way to start, complete, cancel and free a request.
#include "suite.hpp"

#include <thread>

namespace suite {
namespace {

constexpr int total = 6, request_copies = 400, request_room = request_copies * shuffled_extent;

// Each completes what it can, and returns how many requests that was.
using Completer = int (*)(MPI_Request *, MPI_Status *);

int first_active(const MPI_Request *requests) {
    int index = 0;
    while (requests[index] == MPI_REQUEST_NULL)
        ++index;
    return index;
}

constexpr Completer completers[] = {[](MPI_Request *requests, MPI_Status *statuses) {
                                        MPI_Waitall(total, requests, statuses);
                                        return total;
                                    },
                                    [](MPI_Request *requests, MPI_Status *statuses) {
                                        int done = 0;
                                        MPI_Testall(total, requests, &done, statuses);
                                        return done != 0 ? total : 0;
                                    },
                                    [](MPI_Request *requests, MPI_Status *statuses) {
                                        int done = 0, indices[total];
                                        MPI_Waitsome(total, requests, &done, indices, statuses);
                                        return done;
                                    },
                                    [](MPI_Request *requests, MPI_Status *statuses) {
                                        int done = 0, indices[total];
                                        MPI_Testsome(total, requests, &done, indices, statuses);
                                        return done;
                                    },
                                    [](MPI_Request *requests, MPI_Status *status) {
                                        int index = 0;
                                        MPI_Waitany(total, requests, &index, status);
                                        return 1;
                                    },
                                    [](MPI_Request *requests, MPI_Status *status) {
                                        int done = 0, index = 0;
                                        MPI_Testany(total, requests, &index, &done, status);
                                        return done;
                                    },
                                    [](MPI_Request *requests, MPI_Status *status) {
                                        int done = 0;
                                        MPI_Test(&requests[first_active(requests)], &done, status);
                                        return done;
                                    }};

// Requests on the host and in this rank's memory share each array, and their type is freed at once.
void every_completion() {
    for (const Completer complete : completers)
        for (const bool with_statuses : {false, true}) {
            const Array out(request_room, 1), a(request_room, 2),
                b(request_room, 3, SHEAF_MEMORY_PAGEABLE), c(request_room, 4);
            Type gappy = shuffled();
            MPI_Request requests[total];
            MPI_Status statuses[total];
            for (int index = 0; const Array *in : {&a, &b, &c}) {
                MPI_Irecv(*in, request_copies, gappy, left, index, world, &requests[2 * index + 1]);
                MPI_Isend(out, request_copies >> 3 * index, gappy, right, index, world,
                          &requests[2 * index]);
                ++index;
            }
            gappy.free();
            const Type successor = strided(7, 1, 5); // it may get the same handle
            for (int done = 0; done < total; std::this_thread::yield())
                done += complete(requests, with_statuses ? statuses : MPI_STATUSES_IGNORE);
        }
}

void persistent() {
    std::vector<char> spool(1 << 18);
    MPI_Buffer_attach(spool.data(), static_cast<int>(spool.size()));
    for (const auto send : {MPI_Send_init, MPI_Bsend_init, MPI_Rsend_init, MPI_Ssend_init}) {
        const Array out(request_room), in(request_room);
        Type gappy = shuffled();
        MPI_Request requests[2];
        MPI_Recv_init(in, request_copies, gappy, left, 0, world, &requests[0]);
        // Open MPI 4.1 itself sends stale bytes when a long buffered send starts again.
        send(out, send == MPI_Bsend_init ? 5 : request_copies - 1, gappy, right, 0, world,
             &requests[1]);
        gappy.free();
        for (int round = 1; round <= 3; ++round) {
            out.fill(round);
            if (send == MPI_Rsend_init) {
                MPI_Start(&requests[0]);
                MPI_Barrier(world);
                MPI_Start(&requests[1]);
            } else {
                MPI_Startall(2, requests);
            }
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            in.record();
            in.fill(9); // which a wait on the inactive request must leave alone
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
            in.record();
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    void *detached = nullptr;
    int bytes = 0;
    MPI_Buffer_detach(static_cast<void *>(&detached), &bytes);
}

// The data is there once the status says so, and the wait does not deliver it again.
void get_status() {
    const Array out(request_room, 1), in(request_room, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Irecv(in, request_copies, shuffled(), left, 0, world, &request);
    MPI_Send(out, 50, MPI_INT, right, 0, world);
    for (int done = 0; done == 0; std::this_thread::yield())
        MPI_Request_get_status(request, &done, &status);
    record(status, MPI_INT);
    in.record();
    in.fill(3);
    MPI_Wait(&request, &status);
    record(status, MPI_INT);
}

void cancel() {
    const Array in(request_room, 2);
    for (const auto receive : {MPI_Irecv, MPI_Recv_init}) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        receive(in, request_copies, shuffled(), left, 77, world, &request);
        if (receive == MPI_Recv_init)
            MPI_Start(&request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        int cancelled = 0;
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled != 0 && in.read() == Array::pattern(request_room, 2, rank));
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
    }
}

// A later message tells that the freed ones are over.
void freed_while_active() {
    const Array out(request_room, 1), small(20, 2), large(request_room, 3);
    MPI_Request requests[3];
    MPI_Irecv(small, 20, MPI_INT, left, 0, world, &requests[0]);
    MPI_Recv_init(large, 30, MPI_INT, left, 1, world, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Isend(out, request_copies, shuffled(), right, 2, world, &requests[2]);
    for (MPI_Request &request : requests) {
        MPI_Request_free(&request);
        EXPECT(request == MPI_REQUEST_NULL);
    }
    MPI_Ssend(out, 20, MPI_INT, right, 0, world);
    MPI_Ssend(out + 5, 30, MPI_INT, right, 1, world);
    MPI_Barrier(world);
    small.record();
    large.record();
    MPI_Recv(large, request_room, MPI_INT, left, 2, world, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
}

// The send bypasses the interposer, so only MPI_Comm_disconnect can deliver this receive.
void disconnect() {
    const Array out(60, 1, SHEAF_MEMORY_PAGEABLE), in(60, 2);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in, 60, MPI_INT, 0, 0, comm, &request);
    MPI_Request_free(&request);
    PMPI_Ssend(out, 60, MPI_INT, 0, 0, comm);
    MPI_Comm_disconnect(&comm);
    EXPECT(in.read() == out.read());
}

// MPI may give all of these one handle. Each wait must still leave its own result in place.
void born_complete() {
    const Array out(10, 1), first(10, 2), second(10, 3);
    MPI_Request requests[2];
    MPI_Iallreduce(out, first, 10, MPI_INT, MPI_SUM, MPI_COMM_SELF, &requests[0]);
    MPI_Iallreduce(out, second, 10, MPI_INT, MPI_SUM, MPI_COMM_SELF, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    EXPECT(first.read() == out.read());
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    EXPECT(second.read() == out.read());
}

// Each thread talks to itself, so that handles pass quickly from one to another.
void threads() {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return skip("this MPI lacks MPI_THREAD_MULTIPLE");
    const Type gappy = strided(8, 1, 2);
    std::vector<std::jthread> all;
    for (int tag = 0; tag < 4; ++tag)
        all.emplace_back([&gappy, tag] {
            if (memory != SHEAF_MEMORY_PAGEABLE)
                make_context();
            const Array out(15), in(15, 0, tag == 0 ? SHEAF_MEMORY_PAGEABLE : memory);
            for (int round = 1; round <= 40; ++round) {
                std::vector<int> expected = in.read();
                const std::vector<int> sent = Array::pattern(15, 4 * round + tag, rank);
                for (size_t index = 0; index < 8; ++index)
                    expected[2 * index] = sent[index];
                out.fill(4 * round + tag);
                MPI_Request requests[2];
                MPI_Irecv(in, 1, gappy, 0, tag, MPI_COMM_SELF, &requests[0]);
                MPI_Isend(out, 8, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[1]);
                MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
                EXPECT(in.read() == expected);
            }
        });
}

} // namespace

std::vector<Case> request_cases() {
    return {{"EveryCompletion", every_completion},
            {"Persistent", persistent},
            {"GetStatus", get_status},
            {"Cancel", cancel},
            {"FreedWhileActive", freed_while_active},
            {"Disconnect", disconnect},
            {"BornComplete", born_complete},
            {"Threads", threads}};
}

} // namespace suite
