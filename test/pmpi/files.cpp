// Every read and write of a file, and the external format.
#include "suite.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace suite {
namespace {

constexpr int file_copies = 5, file_room = file_copies * shuffled_extent,
              file_ints = 6 * file_copies;

// A new file of ints, on which an error ends the program.
class File {
public:
    explicit File(MPI_Comm comm) {
        char path[] = "sheaf-pmpi-XXXXXX";
        int own = 0;
        MPI_Comm_rank(comm, &own);
        if (own == 0)
            EXPECT(close(mkstemp(path)) == 0);
        MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm);
        EXPECT(MPI_File_open(comm, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                             &handle_) == MPI_SUCCESS);
        MPI_File_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
        MPI_File_set_view(handle_, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    }
    File(const File &) = delete;
    File &operator=(const File &) = delete;
    ~File() { MPI_File_close(&handle_); }

    operator MPI_File() const { return handle_; }

private:
    MPI_File handle_ = MPI_FILE_NULL;
};

// Each way reads or writes the same place of the file, which is this rank's own.
#define EACH_WAY(verb, array, count, type, between)                                                \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        MPI_Status status;                                                                         \
        const auto next = [&] {                                                                    \
            MPI_Wait(&request, MPI_STATUS_IGNORE);                                                 \
            between();                                                                             \
            MPI_File_seek(file, place, MPI_SEEK_SET);                                              \
        };                                                                                         \
        MPI_File_seek(file, place, MPI_SEEK_SET);                                                  \
        MPI_File_##verb(file, array, count, type, &status), next();                                \
        MPI_File_##verb##_all(file, array, count, type, &status), next();                          \
        MPI_File_##verb##_at(file, place, array, count, type, &status), next();                    \
        MPI_File_##verb##_at_all(file, place, array, count, type, &status), next();                \
        MPI_File_i##verb(file, array, count, type, &request), next();                              \
        MPI_File_i##verb##_all(file, array, count, type, &request), next();                        \
        MPI_File_i##verb##_at(file, place, array, count, type, &request), next();                  \
        MPI_File_i##verb##_at_all(file, place, array, count, type, &request), next();              \
        MPI_File_##verb##_all_begin(file, array, count, type);                                     \
        MPI_File_##verb##_all_end(file, array, &status), next();                                   \
        MPI_File_##verb##_at_all_begin(file, place, array, count, type);                           \
        MPI_File_##verb##_at_all_end(file, array, &status), next();                                \
    } while (false)

void own_places() {
    const File file(world);
    const Type gappy = shuffled();
    const MPI_Offset place = rank * file_ints;
    const Array out(file_room, 1), in(file_room, 2);
    int seed = 2;
    const auto look_at_file = [&] {
        const Array seen(file_ints, 0, SHEAF_MEMORY_PAGEABLE);
        MPI_File_sync(file); // another rank may write for this one
        MPI_Barrier(world);
        MPI_File_sync(file);
        PMPI_File_read_at(file, place, seen, file_ints, MPI_INT, MPI_STATUS_IGNORE);
        out.fill(++seed);
    };
    const auto look_at_array = [&] {
        in.record();
        in.fill(++seed);
    };
    EACH_WAY(write, out, file_copies, gappy, look_at_file);
    EACH_WAY(read, in, file_copies, gappy, look_at_array);
}

// Alone, so that the order is known. The last read meets the end of the file.
void shared_pointer() {
    const File file(MPI_COMM_SELF);
    const Array out(4 * file_ints, 1), in(5 * file_ints, 2);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_File_write_shared(file, out, file_ints, MPI_INT, &status);
    MPI_File_write_ordered(file, out + file_ints, file_ints, MPI_INT, &status);
    MPI_File_iwrite_shared(file, out + 2 * file_ints, file_ints, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_File_write_ordered_begin(file, out + 3 * file_ints, file_ints, MPI_INT);
    MPI_File_write_ordered_end(file, out + 3 * file_ints, &status);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    MPI_File_read_ordered_begin(file, in, file_ints, MPI_INT);
    MPI_File_read_ordered_end(file, in, &status);
    MPI_File_iread_shared(file, in + file_ints, file_ints, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_File_read_ordered(file, in + 2 * file_ints, file_ints, MPI_INT, &status);
    MPI_File_read_shared(file, in + 3 * file_ints, 2 * file_ints, MPI_INT, &status);
    std::vector<int> expected = Array::pattern(5 * file_ints, 2, rank);
    std::ranges::copy(out.read(), expected.begin());
    EXPECT(in.read() == expected);
}

void external_format() {
    const Array out(10, 1), packed(20, 2), in(10, 3);
    MPI_Aint position = 4;
    MPI_Pack_external("external32", out, 8, MPI_INT, packed, 80, &position);
    record(position);
    position = 8;
    MPI_Unpack_external("external32", packed, 80, &position, in, 7, MPI_INT);
}

} // namespace

std::vector<Case> file_cases() {
    return {{"OwnPlaces", own_places},
            {"SharedPointer", shared_pointer},
            {"ExternalFormat", external_format}};
}

} // namespace suite
