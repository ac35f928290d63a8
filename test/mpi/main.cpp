// The MPI tests. SHEAF_TEST_PLACE is host, gpu or mock, and SHEAF_BACKEND says which GPU.
// SHEAF_TEST_NODE is the number of ranks on each simulated node. With SHEAF_TEST_AWARE set MPI
// reaches the mock's device memory, and with SHEAF_TEST_LIES it says the opposite of the truth.
// With SHEAF_TEST_GPUS the ranks take turns at so many mock GPUs, which reach each other if
// SHEAF_TEST_PEERS is set. With SHEAF_TEST_SEED a thread runs the mock's streams, and
// SHEAF_TEST_THREADS asks for MPI_THREAD_MULTIPLE.
#include "mpi/world.hpp"
#include "support/tap.hpp"

#include <thread>

namespace sheaf::test {
namespace {

bool finalized() {
    int over = 0;
    MPI_Finalized(&over);
    return over != 0;
}

class SharedTap : public Tap {
public:
    SharedTap() : Tap(world().rank == 0) {}

private:
    bool failed(const testing::TestResult &result) override {
        return finalized() ? result.Failed() : largest_of_all(result.Failed() ? 1 : 0) != 0;
    }
};

std::string variable(const char *name) {
    const char *value = std::getenv(name);
    return value != nullptr ? value : "";
}

} // namespace

World &world() {
    static World once;
    return once;
}

void wait_for(MPI_Request request, MPI_Status *status) {
    for (int done = 0; MPI_Test(&request, &done, status) == MPI_SUCCESS && done == 0;)
        std::this_thread::yield();
}

int largest_of_all(int value) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    wait_for(request);
    return value;
}

} // namespace sheaf::test

// MPI's default handler ends the program on any error in the tests' own calls.
int main(int argc, char **argv) {
    using namespace sheaf::test;
    const std::string place = variable("SHEAF_TEST_PLACE");
    world().on_gpu = place == "gpu" || place == "mock";
    world().transport = variable("SHEAF_TRANSPORT");
    if (place == "mock")
        rig_mock(world().transport == "cuda-aware" || !variable("SHEAF_TEST_AWARE").empty());
    if (place == "gpu" && on_opencl())
        rig_opencl();
    rig().mpi_lies = !variable("SHEAF_TEST_LIES").empty();
    if (const std::string ranks = variable("SHEAF_TEST_NODE"); !ranks.empty())
        rig().ranks_on_a_node = std::stoi(ranks);

    sheaf_type type = nullptr;
    if (!refused(sheaf_type_from_mpi(MPI_INT, &type), SHEAF_ERR_MPI,
                 "MPI_Init has not been called")) {
        std::puts("Bail out! A call before MPI_Init was not refused.");
        return 1;
    }
    testing::InitGoogleTest(&argc, argv);
    if (place == "gpu" && world().transport == "cuda-aware")
        make_context(); // Open MPI 5 drops smcuda unless there is one by MPI_Init
    int provided = 0;
    const bool threads = !variable("SHEAF_TEST_THREADS").empty();
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world().rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world().size);
    if (const std::string gpus = variable("SHEAF_TEST_GPUS"); !gpus.empty()) {
        mock().devices = std::stoi(gpus);
        mock().peer_access = !variable("SHEAF_TEST_PEERS").empty();
        mock().current = rig().device = world().rank % mock().devices;
    }
    if (const std::string seed = variable("SHEAF_TEST_SEED"); !seed.empty() && place == "mock")
        mock_run_streams(100 * std::stoull(seed) + static_cast<uint64_t>(world().rank));
    const int status = Tap::run_all(new SharedTap);
    if (!finalized())
        MPI_Finalize();
    return status;
}
