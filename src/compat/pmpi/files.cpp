// Reads and writes of files. A stage keeps the buffer's datatype, which must match the file's view.
#include "compat/pmpi/exports.hpp"

namespace sheaf::pmpi {
namespace {

// A read may end early, and not every MPI counts it right. So its stage starts as a copy.
constexpr Access reading = Access::both, writing = Access::read;

template <Access access>
void io(Call &call, MPI_File file, auto &buffer, int64_t count, MPI_Datatype datatype, auto...) {
    call.culprit.file = file;
    call.mirror(buffer, count, datatype, access);
}

template <Access access>
void io_at(Call &call, MPI_File file, MPI_Offset /*offset*/, auto &buffer, int64_t count,
           MPI_Datatype datatype, auto...) {
    io<access>(call, file, buffer, count, datatype);
}

// A file has one split collective at a time.
int end_split(const char *name, auto mpi, MPI_File file, auto *buffer, MPI_Status *status) {
    const Culprit culprit{.file = file};
    return guarded(name, culprit, [&] {
        const Entry begun = take_deferred(file);
        const int code = mpi(file, begun ? begun.mapped().stages[0].data() : buffer, status);
        poll_orphans();
        return begun ? begun.mapped().deliver(nullptr, code) : code;
    });
}

} // namespace

#define SHEAF_FILE_ACCESS(verb, access)                                                            \
    SHEAF_WRAP_BOTH(File_##verb, 5, blocking, io<access>)                                          \
    SHEAF_WRAP_BOTH(File_##verb##_all, 5, blocking, io<access>)                                    \
    SHEAF_WRAP_BOTH(File_##verb##_shared, 5, blocking, io<access>)                                 \
    SHEAF_WRAP_BOTH(File_##verb##_ordered, 5, blocking, io<access>)                                \
    SHEAF_WRAP_BOTH(File_##verb##_at, 6, blocking, io_at<access>)                                  \
    SHEAF_WRAP_BOTH(File_##verb##_at_all, 6, blocking, io_at<access>)                              \
    SHEAF_WRAP_BOTH(File_i##verb, 5, nonblocking, io<access>)                                      \
    SHEAF_WRAP_BOTH(File_i##verb##_all, 5, nonblocking, io<access>)                                \
    SHEAF_WRAP_BOTH(File_i##verb##_shared, 5, nonblocking, io<access>)                             \
    SHEAF_WRAP_BOTH(File_i##verb##_at, 6, nonblocking, io_at<access>)                              \
    SHEAF_WRAP_BOTH(File_i##verb##_at_all, 6, nonblocking, io_at<access>)                          \
    SHEAF_WRAP_BOTH(File_##verb##_all_begin, 4, deferred, io<access>)                              \
    SHEAF_WRAP_BOTH(File_##verb##_ordered_begin, 4, deferred, io<access>)                          \
    SHEAF_WRAP_BOTH(File_##verb##_at_all_begin, 5, deferred, io_at<access>)                        \
    SHEAF_DEFINE(File_##verb##_all_end, 3, end_split)                                              \
    SHEAF_DEFINE(File_##verb##_ordered_end, 3, end_split)                                          \
    SHEAF_DEFINE(File_##verb##_at_all_end, 3, end_split)

SHEAF_FILE_ACCESS(read, reading)
SHEAF_FILE_ACCESS(write, writing)

} // namespace sheaf::pmpi
