#include "compat/scalapack/context.hpp"

#include "compat/scalapack/blacs.hpp"
#include "compat/scalapack/gpu_claim.hpp"

#include <memory>

namespace sheaf::scalapack {
namespace {

void check_mpi(int code, const char *call) {
    if (code != MPI_SUCCESS)
        throw Error(SHEAF_ERR_MPI, (std::string(call) + " failed").c_str());
}

int attribute_key() {
    const auto forget = [](MPI_Comm, int, void *context, void *) -> int {
        delete static_cast<Context *>(context);
        return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr),
              "MPI_Comm_create_keyval");
    return key;
}

// Empty if there is none, or one cannot be asked.
std::vector<sheaf_device_info> visible_gpus() {
    int count = 0;
    check(sheaf_device_count(&count, nullptr));
    std::vector<sheaf_device_info> gpus(static_cast<size_t>(count));
    for (int device = 0; sheaf_device_info &gpu : gpus) {
        gpu.struct_size = sizeof gpu;
        if (sheaf_device_query(device++, &gpu) != SHEAF_SUCCESS)
            return {};
    }
    return gpus;
}

} // namespace

// A context's number is used again, but its communicator ends with it, and takes this along.
Context *Context::of(int number) {
    constexpr int communicator_of_context = 10;
    int rows = 0, columns = 0, row = -1, column = -1, handle = 0, found = 0;
    Cblacs_gridinfo(number, &rows, &columns, &row, &column);
    if (row < 0)
        return nullptr;
    Cblacs_get(number, communicator_of_context, &handle);
    MPI_Comm comm = Cblacs2sys_handle(handle);

    static const int key = attribute_key();
    Context *known = nullptr;
    check_mpi(PMPI_Comm_get_attr(comm, key, &known, &found), "MPI_Comm_get_attr");
    if (found != 0)
        return known;
    std::unique_ptr<Context> made(new Context(comm, rows, columns, row, column));
    check_mpi(PMPI_Comm_set_attr(comm, key, made.get()), "MPI_Comm_set_attr");
    return made.release();
}

// A context may map its ranks in any order. A failure ends the program, so it need free nothing.
Context::Context(MPI_Comm comm, int rows, int columns, int row, int column)
    : comm_(comm), rows_(rows), columns_(columns) {
    MPI_Comm by_rows = MPI_COMM_NULL, node = MPI_COMM_NULL;
    check_mpi(PMPI_Comm_split(comm, 0, row * columns + column, &by_rows), "MPI_Comm_split");
    grid_ = Grid::create(by_rows, rows, columns, 'R');
    check_mpi(PMPI_Comm_split_type(by_rows, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
              "MPI_Comm_split_type");
    check_mpi(PMPI_Comm_rank(node, &rank_on_node_), "MPI_Comm_rank");
    for (MPI_Comm *own : {&by_rows, &node})
        check_mpi(PMPI_Comm_free(own), "MPI_Comm_free");
}

bool Context::on_any_rank(bool holds) const {
    int any = holds ? 1 : 0;
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, comm_), "MPI_Allreduce");
    return any != 0;
}

// Not by sheaf_bind_device, which would change the program's current device. A rank that gets no
// GPU multiplies on its processor, as it would have without sheaf.
sheaf_queue Context::gpu_queue() {
    if (queue_)
        return *queue_;
    static const GpuClaim claim(visible_gpus(), rank_on_node_); // for all contexts of the process
    sheaf_queue made = nullptr;
    const bool usable = claim.device() != SHEAF_DEVICE_HOST &&
                        sheaf_queue_create(claim.device(), &made) == SHEAF_SUCCESS;
    return queue_.emplace(usable ? made : nullptr);
}

} // namespace sheaf::scalapack
