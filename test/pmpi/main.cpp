// Runs the cases with the arrays in each place that an argument names: host, pinned, device,
// managed, or half, which is the device on odd ranks alone. Any other argument names a case, and
// limits the run to those. Prints "PLACE CASE RESULT" for each.
#include "suite.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace suite {
namespace {

thread_local uint64_t digest;
std::atomic<bool> failed;
const char *skipped;

void run(const char *place, const Case &which) {
    digest = static_cast<uint64_t>(rank) + 1;
    failed = false;
    skipped = nullptr;
    which.run();
    const uint64_t mine[] = {digest, failed ? 1U : 0U};
    uint64_t all[2] = {};
    MPI_Allreduce(mine, all, 2, MPI_UINT64_T, MPI_SUM, world);
    if (rank != 0)
        return;
    if (all[1] != 0)
        std::printf("%s %s FAILED\n", place, which.name);
    else if (skipped != nullptr)
        std::printf("%s %s SKIP %s\n", place, which.name, skipped);
    else
        std::printf("%s %s %016" PRIx64 "\n", place, which.name, all[0]);
    std::fflush(stdout);
}

// A staged receive reaches its array only when the interposer finishes it.
bool is_staged(MPI_Datatype datatype) {
    const Array out(100, 1, SHEAF_MEMORY_PAGEABLE), in(100, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in, 4, datatype, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(out, 4, datatype, 0, 0, MPI_COMM_SELF);
    for (int done = 0; done == 0;)
        PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    const bool staged = in.read() == Array::pattern(100, 2, rank);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return staged;
}

void show_route(const char *place) {
    const bool runs = is_staged(MPI_INT), gaps = is_staged(shuffled());
    if (rank == 1)
        std::printf("%s stages %s\n", place,
                    runs && gaps ? "all"
                    : gaps       ? "gaps"
                    : runs       ? "runs"
                                 : "nothing");
    std::fflush(stdout);
}

// The send bypasses the interposer, so only MPI_Finalize can deliver this receive. It comes
// from a callback of MPI_Finalize, as a library's last message does.
bool finalize_delivers() {
    const Array out(60, 1, SHEAF_MEMORY_PAGEABLE), in(60, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(in, 60, MPI_INT, rank, 0, world, &request);
    MPI_Request_free(&request);
    const auto send = [](MPI_Comm, int, void *data, void *) {
        return PMPI_Ssend(data, 60, MPI_INT, rank, 0, world);
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, out);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    return in.read() == out.read();
}

} // namespace

void record(int64_t value) {
    digest = (digest ^ static_cast<uint64_t>(value)) * 0x9E3779B97F4A7C15;
    digest ^= digest >> 29;
}

void record(const MPI_Status &status, MPI_Datatype datatype) {
    int copies = 0, elements = 0;
    MPI_Get_count(&status, datatype, &copies);
    MPI_Get_elements(&status, datatype, &elements);
    for (const int value : {status.MPI_SOURCE, status.MPI_TAG, copies, elements})
        record(value);
}

void expect(bool holds, const char *what, const char *file, int line) {
    if (holds)
        return;
    failed = true;
    std::printf("rank %d, %s:%d: expected %s\n", rank, file, line, what);
}

void skip(const char *why) {
    skipped = why;
}

int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

} // namespace suite

#ifndef OPEN_MPI
// MPICH spins in this call of UCX's. On fewer cores than ranks, each step would cost a time slice.
extern "C" unsigned ucp_worker_progress(void *worker) {
    static const auto real =
        reinterpret_cast<unsigned (*)(void *)>(dlsym(RTLD_NEXT, "ucp_worker_progress"));
    const unsigned events = real(worker);
    if (events == 0)
        sched_yield();
    return events;
}

// MPICH 4.0 leaks in this suite without the interposer too.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name
extern "C" const char *__lsan_default_suppressions() {
    return "leak:libmpich.so\nleak:libmpi.so\n";
}
#endif

// MPI's default handler ends the program on any error that a case does not ask for.
int main(int argc, char **argv) {
    using namespace suite;
    const std::map<std::string_view, sheaf_memory> kinds{{"host", SHEAF_MEMORY_PAGEABLE},
                                                         {"pinned", SHEAF_MEMORY_PINNED},
                                                         {"device", SHEAF_MEMORY_DEVICE},
                                                         {"half", SHEAF_MEMORY_DEVICE},
                                                         {"managed", SHEAF_MEMORY_MANAGED}};
    std::vector<std::string> places, names;
    for (int index = 1; index < argc; ++index)
        (kinds.contains(argv[index]) ? places : names).emplace_back(argv[index]);
    // Open MPI 5 drops smcuda unless there is a context by MPI_Init.
    if (std::getenv("SHEAF_TEST_CONTEXT") != nullptr)
        make_context();

    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    MPI_Bcast(&level, 1, MPI_INT, 0, world); // meets a bad setting before sheaf itself does
    for (const std::string &place : places) {
        memory = place == "half" && rank % 2 == 0 ? SHEAF_MEMORY_PAGEABLE : kinds.at(place);
        show_route(place.c_str());
        for (const auto cases : {message_cases, request_cases, collective_cases, reduction_cases,
                                 traffic_cases, file_cases, one_sided_cases, limit_cases})
            for (const Case &each : cases())
                if (names.empty() || std::ranges::count(names, each.name) > 0)
                    run(place.c_str(), each);
    }
    return finalize_delivers() ? 0 : 1;
}
