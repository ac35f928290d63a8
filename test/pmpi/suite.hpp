// Ordinary MPI programs. Each case records all that it can see: whole arrays, statuses and errors.
// pmpi.sh compares the records' digest with that of a run on the host without the interposer.
// sheaf serves only to allocate, fill and read the arrays.
#pragma once

#include <sheaf_mpi.h>

#include <vector>

namespace suite {

struct Case {
    const char *name;
    void (*run)();
};
std::vector<Case> message_cases(), request_cases(), collective_cases(), reduction_cases(),
    traffic_cases(), file_cases(), one_sided_cases(), limit_cases();

// In MPI_COMM_WORLD, whose ranks form a ring.
inline int rank, size, left, right;
inline MPI_Comm world;
inline sheaf_memory memory; // of this rank's arrays

void record(int64_t value);
void record(const MPI_Status &status, MPI_Datatype datatype);

void expect(bool holds, const char *what, const char *file, int line);
#define EXPECT(holds) suite::expect(holds, #holds, __FILE__, __LINE__)

void skip(const char *why);
int class_of(int code);

// Makes GPU 0 current on this thread, as a CUDA-aware MPI needs.
void make_context();

// Keeps a queue busy, without blocking the host. The mock GPU has its own.
extern void (*stall)(sheaf_queue queue, int milliseconds);

// Small ints that differ by rank and seed. It records itself as it ends.
class Array {
public:
    explicit Array(int count, int seed = 0, sheaf_memory kind = memory);
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;
    ~Array();

    operator int *() const { return data_; }

    void fill(int seed) const;
    [[nodiscard]] std::vector<int> read() const;
    void record() const;

    // What `fill` gives on a rank.
    static std::vector<int> pattern(int count, int seed, int of_rank);

private:
    int *data_ = nullptr;
    int count_;
    sheaf_memory kind_;
};

// Committed, and freed as it ends.
class Type {
public:
    explicit Type(MPI_Datatype made);
    Type(const Type &) = delete;
    Type &operator=(const Type &) = delete;
    ~Type() { free(); }

    operator MPI_Datatype() const { return handle_; }
    void free();

private:
    MPI_Datatype handle_;
};

// Of ints.
Type strided(int count, int length, int stride);

// Six ints, out of order, within an extent of twelve.
Type shuffled();
constexpr int shuffled_extent = 12;

} // namespace suite
