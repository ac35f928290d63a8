// Errors, the calls that the interposer refuses, and what it says and waits for.
#include "suite.hpp"

#include <sched.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

// Not every MPI has it.
extern "C" [[gnu::weak]] int MPIX_Query_cuda_support();

namespace suite {
namespace {

int handled, last_error;

void count_error(MPI_Comm *, int *code, ...) {
    ++handled;
    last_error = *code;
}

// MPICH 4.3 and 5.0 return MPI_SUCCESS once the program's own handler has seen the error.
int raised(int returned) {
    const int seen = std::exchange(last_error, MPI_SUCCESS);
    return returned != MPI_SUCCESS ? returned : seen;
}

// While it lives, errors on MPI_COMM_WORLD and MPI_COMM_SELF are counted and returned.
class Counting {
public:
    Counting() {
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_create_errhandler(count_error, &handler);
        for (MPI_Comm comm : {world, MPI_COMM_SELF})
            MPI_Comm_set_errhandler(comm, handler);
        MPI_Errhandler_free(&handler);
        handled = 0;
        last_error = MPI_SUCCESS;
    }
    Counting(const Counting &) = delete;
    Counting &operator=(const Counting &) = delete;
    ~Counting() {
        for (MPI_Comm comm : {world, MPI_COMM_SELF})
            MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    }
};

bool over_cuda_aware_mpi() {
    int aware = 0;
    EXPECT(sheaf_mpi_is_cuda_aware(&aware) == SHEAF_SUCCESS);
    return aware != 0;
}

// How many elements too many to send. A large excess is the rule, because with a small one
// MPICH 3.4 never completes a non-contiguous receive. A CUDA-aware Open MPI survives it only in
// MPI_Recv.
int excess([[maybe_unused]] bool blocking) {
#ifdef OPEN_MPI
    if (!blocking && over_cuda_aware_mpi())
        return 1;
#endif
    return 200000;
}

// The receives have gaps, since Open MPI alone would overrun a contiguous one. A second receive
// waits beside each, and must come to no harm.
void truncation() {
    const Counting counting;
    const Type gappy = shuffled();
    for (const int copies : {2, 2000})
        for (const bool blocking : {true, false}) {
            const int sent = 6 * copies + excess(blocking);
            const Array out(6 * copies + 200000, 1), in(copies * shuffled_extent, 2),
                other(copies * shuffled_extent, 3);
            MPI_Request sends[2], receives[2];
            MPI_Status statuses[2];
            MPI_Irecv(other, copies, gappy, left, 0, world, &receives[0]);
            if (!blocking)
                MPI_Irecv(in, copies, gappy, left, 1, world, &receives[1]);
            MPI_Barrier(world); // MPICH 3.4's MPI_Irecv fails on a message that is already there
            MPI_Isend(out, 6 * copies, MPI_INT, right, 0, world, &sends[0]);
            MPI_Isend(out, sent, MPI_INT, right, 1, world, &sends[1]);
            if (blocking) {
                EXPECT(class_of(raised(MPI_Recv(in, copies, gappy, left, 1, world,
                                                &statuses[1]))) == MPI_ERR_TRUNCATE);
                MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
            } else {
                // With threads, Open MPI 4.1's MPI_Waitall hangs on a request that has failed.
                int code = MPI_SUCCESS;
                for (int done = 0; done == 0 && code == MPI_SUCCESS; sched_yield())
                    code = raised(MPI_Testall(2, receives, &done, statuses));
                EXPECT(class_of(code) == MPI_ERR_IN_STATUS);
                EXPECT(class_of(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
                if (class_of(statuses[0].MPI_ERROR) == MPI_ERR_PENDING)
                    MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
            }
            MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
        // Open MPI leaves the start of the message, unless a header did not fit either. What
        // MPICH leaves depends on the type.
#ifdef OPEN_MPI
            if (copies == 2)
#endif
                in.fill(0);
        }
    EXPECT(handled == 4);
}

void bad_arguments() {
    const Counting counting;
    const Type gappy = shuffled();
    const Array out(24, 1), in(24, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    int position = 0;
    MPI_Status stale{};
    MPI_Status_set_elements(&stale, MPI_INT, 6);
    const int codes[] = {raised(MPI_Send(out, -1, MPI_INT, right, 0, world)),
                         raised(MPI_Send(out, 1, MPI_DATATYPE_NULL, right, 0, world)),
                         raised(MPI_Send(nullptr, 1, MPI_INT, right, 0, world)),
                         raised(MPI_Send(out, 1, gappy, size, 0, world)),
                         raised(MPI_Recv(in, 1, gappy, size, 0, world, MPI_STATUS_IGNORE)),
                         raised(MPI_Recv(in, 1, gappy, size, 0, world, &stale)),
                         raised(MPI_Irecv(in, 1, gappy, left, -5, world, &request)),
                         raised(MPI_Bcast(in, 1, gappy, size, world)),
                         raised(MPI_Iallreduce(out, in, 1, MPI_INT, MPI_OP_NULL, world, &request)),
                         raised(MPI_Bcast(in, 1, gappy, 0, MPI_COMM_NULL)),
                         raised(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, world)),
                         raised(MPI_Pack(out, -1, gappy, in, 96, &position, world))};
    for (const int code : codes) {
        EXPECT(code != MPI_SUCCESS);
        record(class_of(code));
    }
    EXPECT(handled == std::ssize(codes));
    EXPECT(in.read() == Array::pattern(24, 2, rank));
    if (memory == SHEAF_MEMORY_DEVICE) { // on the host, MPICH writes past the end
        EXPECT(class_of(MPI_Pack(out, 2, gappy, in, 47, &position, world)) == MPI_ERR_TRUNCATE);
        EXPECT(class_of(MPI_Unpack(out, 47, &position, in, 2, gappy, world)) == MPI_ERR_TRUNCATE);
        EXPECT(position == 0 && handled == std::ssize(codes) + 2);
    }
}

void expect_outcome(const char *call, int code) {
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    if (memory == SHEAF_MEMORY_DEVICE)
        EXPECT(std::strstr(text, (std::string(call) + ": this call does not stage").c_str()) !=
               nullptr);
    else
        EXPECT(code == MPI_SUCCESS);
}
#define OUTCOME(call, ...) expect_outcome(#call, call(__VA_ARGS__))

// On the device each is an error that names it. Elsewhere it works.
void not_covered() {
    if (over_cuda_aware_mpi())
        return skip("this MPI is CUDA-aware");
    const Counting counting;
    const Array result(1024, 2);
    OUTCOME(MPI_Buffer_attach, result, 4096);
    void *base = nullptr;
    if (int bytes = 0; memory != SHEAF_MEMORY_DEVICE)
        MPI_Buffer_detach(static_cast<void *>(&base), &bytes);
    if (MPI_Win window = MPI_WIN_NULL; memory == SHEAF_MEMORY_DEVICE)
        OUTCOME(MPI_Win_create, result, 64, 4, MPI_INFO_NULL, MPI_COMM_SELF, &window);
#if MPI_VERSION >= 4
    if (MPI_Request request = MPI_REQUEST_NULL; memory == SHEAF_MEMORY_DEVICE)
        OUTCOME(MPI_Precv_init, result, 2, 8, MPI_INT, left, 0, world, MPI_INFO_NULL, &request);
#endif
    result.fill(0);
}

// A message that is longer than a header's room and its receive's, into either kind of memory.
void long_truncation() {
    const Counting counting;
    const Type gappy = shuffled();
    const Array out(30000, 1);
    for (const sheaf_memory kind : {SHEAF_MEMORY_PAGEABLE, memory}) {
        const Array in(2001 * shuffled_extent, 2, kind);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(in, 2000, gappy, left, 0, world, &request);
        MPI_Barrier(world);
        MPI_Send(out, 30000, MPI_INT, right, 0, world);
        int code = MPI_SUCCESS;
        for (int done = 0; done == 0 && code == MPI_SUCCESS; sched_yield())
            code = raised(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        EXPECT(class_of(code) == MPI_ERR_TRUNCATE);
        EXPECT(in.read().back() == Array::pattern(2001 * shuffled_extent, 2, rank).back());
        in.fill(0);
    }
    EXPECT(handled == 2);
}

void claims_cuda() {
    if (memory == SHEAF_MEMORY_DEVICE)
        EXPECT(MPIX_Query_cuda_support != nullptr && MPIX_Query_cuda_support() == 1);
}

// Work on an ordinary stream holds up a send, unless SHEAF_PMPI_OVERLAP is set.
void beside_other_work() {
    const Type gappy = shuffled();
    const Array out(24, 1), in(24, 2, SHEAF_MEMORY_PAGEABLE);
    const auto send = [&] {
        MPI_Sendrecv(out, 2, gappy, 0, 0, in, 2, gappy, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    };
    send(); // which loads the kernel
    if (memory != SHEAF_MEMORY_DEVICE)
        return;
    sheaf_queue queue = nullptr;
    EXPECT(sheaf_queue_create(0, &queue) == SHEAF_SUCCESS);
    stall(queue, 300);
    const double start = MPI_Wtime();
    send();
    EXPECT((MPI_Wtime() - start < 0.25) == (std::getenv("SHEAF_PMPI_OVERLAP") != nullptr));
    EXPECT(sheaf_queue_wait(queue) == SHEAF_SUCCESS && sheaf_queue_free(&queue) == SHEAF_SUCCESS);
}

} // namespace

std::vector<Case> limit_cases() {
    return {{"Truncation", truncation},          {"BadArguments", bad_arguments},
            {"LongTruncation", long_truncation}, {"NotCovered", not_covered},
            {"ClaimsCuda", claims_cuda},         {"BesideOtherWork", beside_other_work}};
}

} // namespace suite
