// The arrays and the datatypes of the cases.
#include "suite.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

namespace suite {
namespace {

void require(sheaf_status status) {
    if (status == SHEAF_SUCCESS)
        return;
    std::printf("%s\n", sheaf_last_error());
    std::exit(1);
}

// Arrays are reused, since ranks that share a GPU allocate slowly.
std::mutex spare_mutex;
auto *const spare = new std::multimap<std::pair<sheaf_memory, int>, int *>;

void copy(const int *from, int *to, int count) {
    require(sheaf_copy(from, count, SHEAF_INT32, to, count, SHEAF_INT32, SHEAF_REPLACE, nullptr));
}

} // namespace

void (*stall)(sheaf_queue, int) = [](sheaf_queue queue, int milliseconds) {
    using Function = void (*)(void *);
    const auto launch = reinterpret_cast<int (*)(void *, Function, void *)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchHostFunc"));
    const Function sleep = [](void *time) {
        std::this_thread::sleep_for(std::chrono::milliseconds(reinterpret_cast<intptr_t>(time)));
    };
    void *stream = nullptr;
    require(sheaf_queue_cuda_stream(queue, &stream));
    EXPECT(launch(stream, sleep, reinterpret_cast<void *>(intptr_t{milliseconds})) == 0);
};

void make_context() {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (driver == nullptr) // the GPU is a mock
        return;
    const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    const auto retain =
        reinterpret_cast<int (*)(void **, int)>(dlsym(driver, "cuDevicePrimaryCtxRetain"));
    const auto select = reinterpret_cast<int (*)(void *)>(dlsym(driver, "cuCtxSetCurrent"));
    void *context = nullptr;
    EXPECT(init(0) == 0 && retain(&context, 0) == 0 && select(context) == 0);
}

Array::Array(int count, int seed, sheaf_memory kind) : count_(count), kind_(kind) {
    if (const std::scoped_lock lock(spare_mutex); const auto old = spare->extract({kind, count}))
        data_ = old.mapped();
    if (data_ == nullptr)
        require(sheaf_alloc(int64_t{4} * count, kind, 0, reinterpret_cast<void **>(&data_)));
    fill(seed);
}

Array::~Array() {
    record();
    const std::scoped_lock lock(spare_mutex);
    spare->emplace(std::pair(kind_, count_), data_);
}

std::vector<int> Array::pattern(int count, int seed, int of_rank) {
    std::vector<int> values(static_cast<size_t>(count));
    auto state = static_cast<uint32_t>(seed * 64 + of_rank);
    for (int &value : values)
        value = static_cast<int>((state = state * 1664525 + 1013904223) >> 6);
    return values;
}

void Array::fill(int seed) const {
    copy(pattern(count_, seed, rank).data(), data_, count_);
}

std::vector<int> Array::read() const {
    std::vector<int> values(static_cast<size_t>(count_));
    copy(data_, values.data(), count_);
    return values;
}

void Array::record() const {
    for (const int value : read())
        suite::record(value);
}

Type::Type(MPI_Datatype made) : handle_(made) {
    MPI_Type_commit(&handle_);
}

void Type::free() {
    if (handle_ != MPI_DATATYPE_NULL)
        MPI_Type_free(&handle_);
}

Type strided(int count, int length, int stride) {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_vector(count, length, stride, MPI_INT, &made);
    return Type(made);
}

Type shuffled() {
    const int lengths[] = {2, 1, 3}, offsets[] = {8, 1, 3};
    MPI_Datatype made = MPI_DATATYPE_NULL;
    MPI_Type_indexed(3, lengths, offsets, MPI_INT, &made);
    MPI_Type_create_resized(Type(made), 0, shuffled_extent * sizeof(int), &made);
    return Type(made);
}

} // namespace suite
