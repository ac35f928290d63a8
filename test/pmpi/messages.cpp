// Sends, receives, and MPI_Pack.
#include "suite.hpp"

namespace suite {
namespace {

// Copies of shuffled(): well within an eager message, and well beyond.
constexpr int few = 3, many = 5000;

void send_modes() {
    const Type gappy = shuffled();
    std::vector<char> spool(1 << 20);
    MPI_Buffer_attach(spool.data(), static_cast<int>(spool.size()));
    for (const int copies : {few, many}) {
        const Array out(copies * shuffled_extent, 1);
        const auto exchange = [&](bool gaps_out, const auto &send) {
            const Array in(copies * shuffled_extent, 2);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Status status;
            MPI_Irecv(in, gaps_out ? 6 * copies : copies, gaps_out ? MPI_INT : gappy, left, 4,
                      world, &request);
            MPI_Barrier(world); // for the ready mode
            send(gaps_out ? copies : 6 * copies, gaps_out ? gappy : MPI_INT);
            MPI_Wait(&request, &status);
            record(status, gappy);
        };
        for (const auto send : {MPI_Send, MPI_Bsend, MPI_Rsend, MPI_Ssend})
            exchange(true, [&](int count, MPI_Datatype type) {
                send(out, count, type, right, 4, world);
            });
        for (const auto send : {MPI_Isend, MPI_Ibsend, MPI_Irsend, MPI_Issend})
            exchange(false, [&](int count, MPI_Datatype type) {
                MPI_Request request = MPI_REQUEST_NULL;
                send(out, count, type, right, 4, world, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            });
    }
    void *detached = nullptr;
    int bytes = 0;
    MPI_Buffer_detach(static_cast<void *>(&detached), &bytes);
}

// Each message is shorter than its receive, and some end inside a copy of the type.
void order_and_wildcards() {
    constexpr int lengths[] = {0, 1, 6 * many - 1, 7, 6 * many - 6, 12}, total = 6;
    const Type gappy = shuffled();
    const Array out(6 * many + total, 1);
    MPI_Request requests[total];
    for (int index = 0; index < total; ++index)
        MPI_Isend(out + index, lengths[index], MPI_INT, right, index, world, &requests[index]);
    for (int index = 0; index < total; ++index) {
        const Array in(many * shuffled_extent, 2);
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        if (index % 3 == 2) {
            MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
            record(status, gappy);
            MPI_Recv(in, many, gappy, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
        } else if (MPI_Mprobe(left, MPI_ANY_TAG, world, &message, &status); index % 3 == 1) {
            MPI_Mrecv(in, many, gappy, &message, &status);
        } else {
            MPI_Imrecv(in, many, gappy, &message, &request);
            MPI_Wait(&request, &status);
        }
        EXPECT(status.MPI_TAG == index);
        record(status, gappy);
    }
    MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
}

void send_and_receive() {
    const Type gappy = shuffled();
    for (const int copies : {few, many}) {
        const Array out(copies * shuffled_extent, 1), in(copies * shuffled_extent, 2);
        MPI_Status status;
        MPI_Sendrecv(out, 6 * copies - 2, MPI_INT, right, 1, in, copies, gappy, left, 1, world,
                     &status);
        record(status, gappy);
        MPI_Sendrecv_replace(out, copies, gappy, right, 2, left, 2, world, MPI_STATUS_IGNORE);
        out.record();
        // A line, in place of the ring.
        MPI_Sendrecv_replace(out, copies, gappy, rank + 1 < size ? right : MPI_PROC_NULL, 3,
                             rank > 0 ? left : MPI_PROC_NULL, 3, world, &status);
        record(status, gappy);
    }
}

void no_peer() {
    const Array array(10);
    MPI_Status status;
    MPI_Request requests[3];
    MPI_Message message = MPI_MESSAGE_NO_PROC;
    MPI_Send(array, 10, MPI_INT, MPI_PROC_NULL, 0, world);
    MPI_Recv(array, 10, MPI_INT, MPI_PROC_NULL, 0, world, &status);
    record(status, MPI_INT);
    MPI_Isend(array, 10, MPI_INT, MPI_PROC_NULL, 0, world, &requests[0]);
    MPI_Irecv(array, 10, MPI_INT, MPI_PROC_NULL, 0, world, &requests[1]);
    MPI_Imrecv(array, 10, MPI_INT, &message, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    EXPECT(array.read() == Array::pattern(10, 0, rank));
}

// Also with both ends on the host, and only the member between them in this rank's memory.
void absolute_addresses() {
    for (int odd = 0; odd < 4; ++odd) {
        std::vector<int> heap = Array::pattern(8, 3, rank);
        int stack[8] = {rank, 1, 2, 3, 4, 5, 6, 7};
        const Array first(8, 1), second(9, 2), third(10, 3), in(12, 4);
        const void *members[] = {odd % 2 == 0 ? first + 1 : &heap[1], second + 2,
                                 odd / 2 == 0 ? third + 3 : &stack[3]};
        const int lengths[] = {4, 4, 4};
        MPI_Aint addresses[3];
        for (int index = 0; index < 3; ++index)
            MPI_Get_address(members[index], &addresses[index]);
        MPI_Datatype made = MPI_DATATYPE_NULL;
        MPI_Type_create_hindexed(3, lengths, addresses, MPI_INT, &made);
        const Type all(made);
        MPI_Sendrecv(MPI_BOTTOM, 1, all, right, 0, in, 12, MPI_INT, left, 0, world,
                     MPI_STATUS_IGNORE);
        MPI_Bcast(MPI_BOTTOM, 1, all, 1, world);
        for (size_t index = 0; index < 8; ++index) {
            record(heap[index]);
            record(stack[index]);
        }
    }
}

void odd_types() {
    const Type backwards = strided(20, 1, -2), empty = strided(0, 1, 1), run = strided(5, 2, 2);
    // The part of two ints that falls to the last of four processes.
    const int ints = 2, processes = 4, block = MPI_DISTRIBUTE_BLOCK, any = MPI_DISTRIBUTE_DFLT_DARG;
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_create_darray(processes, 3, 1, &ints, &block, &any, &processes, MPI_ORDER_C, MPI_INT,
                           &made);
    const Type no_part(made);
    const Array out(100, 1), in(100, 2);
    for (MPI_Datatype type : std::initializer_list<MPI_Datatype>{
             backwards, empty, no_part, run, MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_CHAR}) {
        MPI_Status status;
        const int count = type == backwards ? 1 : 3;
        MPI_Sendrecv(out + 40, count, type, right, 0, in + 44, count, type, left, 0, world,
                     &status);
        record(status, MPI_BYTE);
        in.record();
    }
}

void pack_and_unpack() {
    const Type gappy = shuffled();
    for (const sheaf_memory kind : {SHEAF_MEMORY_PAGEABLE, memory}) {
        const Array out(60, 1), packed(40, 2, kind), in(60, 3),
            on_host(60, 4, SHEAF_MEMORY_PAGEABLE);
        int position = 3;
        MPI_Pack(out, 4, gappy, packed, 160, &position, world);
        MPI_Pack(on_host, 5, MPI_INT, packed, 160, &position, world);
        EXPECT(position == 3 + 29 * 4);
        MPI_Sendrecv_replace(packed, position, MPI_PACKED, right, 0, left, 0, world,
                             MPI_STATUS_IGNORE);
        position = 3;
        MPI_Unpack(packed, 160, &position, on_host, 5, MPI_INT, world);
        MPI_Unpack(packed, 160, &position, in, 4, gappy, world);
        EXPECT(position == 3 + 29 * 4);
    }
}

void mpi_4_messages() {
#if MPI_VERSION >= 4
    const Array out(60, 1), in(60, 2), packed(40, 3);
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_vector_c(4, 2, 3, MPI_INT, &made);
    const Type gappy(made);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Isend_c(out, 2, gappy, right, 0, world, &request);
    MPI_Recv_c(in, 3, gappy, left, 0, world, &status);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    record(status, gappy);
    in.record();
    // MPICH 4.0 frees a derived type that these two are given.
    MPI_Isendrecv(out + 9, 30, MPI_INT, right, 1, in, 50, MPI_INT, left, 1, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(out, 50, MPI_INT, right, 2, left, 2, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Count position = 0;
    MPI_Pack_c(out, 3, gappy, packed, 160, &position, world);
    record(position);
#else
    skip("this MPI lacks MPI 4's calls");
#endif
}

} // namespace

std::vector<Case> message_cases() {
    return {{"SendModes", send_modes},
            {"OrderAndWildcards", order_and_wildcards},
            {"SendAndReceive", send_and_receive},
            {"NoPeer", no_peer},
            {"AbsoluteAddresses", absolute_addresses},
            {"OddTypes", odd_types},
            {"PackAndUnpack", pack_and_unpack},
            {"Mpi4Messages", mpi_4_messages}};
}

} // namespace suite
