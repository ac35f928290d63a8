// Memory that not everyone may touch, and reservations of several mappings.
#include "gpu/fixture.hpp"

#include <cuda.h>

#include <bit>

namespace sheaf::test {
namespace {

constexpr size_t mapping_bytes = 2 << 20;
constexpr int64_t mapping_count = mapping_bytes / sizeof(int64_t);
constexpr int host_numa = 3; // a type of location that the headers have from CUDA 12.2 on
constexpr auto none = CU_MEM_ACCESS_FLAGS_PROT_NONE, read = CU_MEM_ACCESS_FLAGS_PROT_READ,
               read_write = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
constexpr CUmemLocation first_gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};

CUmemLocation host() {
    return {std::bit_cast<CUmemLocationType>(host_numa), 0};
}

void check_driver(CUresult result) {
    if (result != CUDA_SUCCESS)
        throw std::runtime_error("the driver gave error " + std::to_string(result));
}

class Reservation {
public:
    explicit Reservation(size_t slots) : bytes_(slots * mapping_bytes) {
        check_driver(DRIVER(cuMemAddressReserve)(&base_, bytes_, 0, 0, 0));
    }
    Reservation(const Reservation &) = delete;
    Reservation &operator=(const Reservation &) = delete;
    ~Reservation() {
        EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
        for (const CUdeviceptr at : mapped_)
            EXPECT_EQ(DRIVER(cuMemUnmap)(at, mapping_bytes), CUDA_SUCCESS);
        EXPECT_EQ(DRIVER(cuMemAddressFree)(base_, bytes_), CUDA_SUCCESS);
    }

    [[nodiscard]] int64_t *data() const { return reinterpret_cast<int64_t *>(base_); }

    // Fills the slot with the next numbers from 0 on, before it gets the access that it is to have.
    void map(size_t slot, CUmemLocation where, CUmemAccess_flags of_gpu,
             CUmemAccess_flags of_cpu = none) {
        const CUdeviceptr at = base_ + slot * mapping_bytes;
        CUmemAllocationProp properties{};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location = where;
        CUmemGenericAllocationHandle handle = 0;
        check_driver(DRIVER(cuMemCreate)(&handle, mapping_bytes, &properties, 0));
        const auto remap = [&](CUmemAccess_flags for_gpu, CUmemAccess_flags for_cpu) {
            check_driver(DRIVER(cuMemMap)(at, mapping_bytes, 0, handle, 0));
            for (const CUmemAccessDesc &access :
                 {CUmemAccessDesc{first_gpu, for_gpu}, {host(), for_cpu}})
                if (access.flags != none)
                    check_driver(DRIVER(cuMemSetAccess)(at, mapping_bytes, &access, 1));
        };
        const bool on_host = where.type != first_gpu.type;
        remap(on_host ? none : read_write, on_host ? read_write : none);
        Numbers numbers = iota(mapping_count);
        for (int64_t &number : numbers)
            number += std::ssize(mapped_) * mapping_count;
        plain_copy(reinterpret_cast<void *>(at), numbers.data(), mapping_bytes,
                   on_host ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_DEVICE);
        check_driver(DRIVER(cuMemUnmap)(at, mapping_bytes));
        remap(of_gpu, of_cpu);
        mapped_.push_back(at);
        check_driver(DRIVER(cuMemRelease)(handle));
    }

private:
    size_t bytes_;
    CUdeviceptr base_ = 0;
    std::vector<CUdeviceptr> mapped_;
};

class GpuAccess : public OnGpu {
protected:
    // To each kind of memory, by a move and by a plan.
    void expect_packs(const void *src, const Type &type) const {
        const int64_t count = type.size() / 8;
        for (const sheaf_memory kind :
             {SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PAGEABLE})
            for (const bool planned : {false, true}) {
                const Held packed(Numbers(static_cast<size_t>(count), -1), kind);
                const sheaf_move move = make_move(src, 1, type, packed.data(), count, SHEAF_INT64);
                planned ? Plan::create({move}, queue_).run(queue_) : run(move);
                queue_.wait();
                EXPECT_TRUE(packed.read<int64_t>() == iota(count)) << "kind " << kind;
            }
    }

    // Clears it from the device, and then adds to it from pageable memory.
    void expect_unpacks(void *dst, const Type &type) const {
        const int64_t count = type.size() / 8;
        copy(device(Numbers(static_cast<size_t>(count))).data(), count, SHEAF_INT64, dst, 1, type);
        unpack(iota(count), dst, 1, type, SHEAF_SUM, queue_);
        expect_packs(dst, type);
    }

    // A kernel would fault on memory that is closed to it. A capture shows that without running
    // one.
    bool takes_no_kernel(const void *src, const Type &type) const {
        const Buffer<std::byte> packed(static_cast<size_t>(type.size()), SHEAF_MEMORY_DEVICE);
        const Graph graph(stream_, [&] {
            (void)sheaf_pack(src, 1, type, 0, type.size(), packed.data(), queue_);
        });
        return graph.launches() == 0;
    }

    static Type slots(int64_t count, int64_t stride = 1) {
        return Type::vector(count, mapping_count, stride * mapping_count, SHEAF_INT64);
    }
};

class GpuHostAccess : public GpuAccess {
protected:
    void SetUp() override {
        GpuAccess::SetUp();
        int version = 0;
        if (!IsSkipped() && cudaDriverGetVersion(&version) == cudaSuccess && version < 12090)
            GTEST_SKIP() << "host mappings and pools need the driver of CUDA 12.9";
    }
};

TEST_F(GpuAccess, ARegisteredArrayIsOrderedThoughItSharesAPage) {
    alignas(4096) std::array<int64_t, 512> page{};
    const Held seen = device(Numbers(8, -1));
    check_cuda(cudaHostRegister(&page[64], 64, cudaHostRegisterDefault));
    std::ranges::fill_n(page.begin(), 8, 7);
    // The longer ones end, or begin, in pageable memory.
    for (const auto &[first, length] : {std::pair(64U, 8), {64U, 12}, {60U, 12}}) {
        std::ranges::fill_n(&page[64], 8, 0);
        fill_slowly(nullptr, 0, 0, 30, stream_);
        check_cuda(cudaMemcpyAsync(seen.data(), &page[64], 64, cudaMemcpyDefault, stream_));
        check(sheaf_unpack(page.data(), &page.at(first), length, SHEAF_INT64, 0, 8 * length,
                           SHEAF_REPLACE, queue_));
        queue_.wait();
        EXPECT_EQ(seen.read<int64_t>(), Numbers(8, 0));
        EXPECT_EQ(page[64], 7);
    }
    check_cuda(cudaHostUnregister(&page[64]));
}

TEST_F(GpuAccess, MappingsWithHolesBetweenThemMove) {
    Reservation range(8);
    for (const size_t slot : {0U, 2U, 4U, 6U})
        range.map(slot, first_gpu, read_write);
    expect_packs(range.data(), slots(4, 2));
    expect_unpacks(range.data(), slots(4, 2));
}

TEST_F(GpuAccess, AMappingThatTheGpuMayNotTouchIsRefused) {
    Reservation range(3);
    range.map(0, first_gpu, read);
    range.map(1, first_gpu, none);
    expect_packs(range.data(), slots(1));
    ASSERT_TRUE(takes_no_kernel(range.data() + mapping_count, slots(1)));
    const Held other = device(Numbers(2));
    const auto copies = [&](const void *src, void *dst) {
        return sheaf_copy(src, 2, SHEAF_INT64, dst, 2, SHEAF_INT64, SHEAF_REPLACE, queue_);
    };
    EXPECT_TRUE(refused(copies(other.data(), range.data()), SHEAF_ERR_ARGUMENT, "may not write"));
    EXPECT_TRUE(refused(copies(range.data() + mapping_count, other.data()), SHEAF_ERR_ARGUMENT,
                        "may not read"));
    for (const int64_t end : {mapping_count, 2 * mapping_count})
        EXPECT_TRUE(refused(copies(range.data() + end - 1, other.data()), SHEAF_ERR_ARGUMENT,
                            "crosses the end"));
}

TEST_F(GpuAccess, AReadOnlyRegistrationIsWrittenByTheProcessor) {
    alignas(4096) std::array<int64_t, 512> page{};
    if (cudaHostRegister(page.data(), sizeof page, cudaHostRegisterReadOnly) ==
        cudaErrorNotSupported)
        GTEST_SKIP() << "this GPU has no read-only registrations: " << cudaGetLastError();
    expect_unpacks(page.data(), Type::contiguous(512, SHEAF_INT64));
    check_cuda(cudaHostUnregister(page.data()));
}

// Like a mapping's, it belongs to no context.
TEST_F(GpuAccess, MemoryThatAGraphAllocatedMovesFromAnyThread) {
    void *memory = nullptr;
    Graph(stream_, [&] { check_cuda(cudaMallocAsync(&memory, mapping_bytes, stream_)); }).replay();
    expect_unpacks(memory, slots(1));
    Numbers packed(4);
    std::jthread([&] { EXPECT_NO_THROW(pack(memory, 4, SHEAF_INT64, packed)); }).join();
    EXPECT_EQ(packed, iota(4));
    check_cuda(cudaFree(memory));
}

TEST_F(GpuHostAccess, AHostMappingClosedToTheProcessorMoves) {
    for (const CUmemAccess_flags of_cpu : {none, read}) {
        Reservation range(1);
        range.map(0, host(), read_write, of_cpu);
        expect_packs(range.data(), slots(1));
        expect_unpacks(range.data(), slots(1));
        EXPECT_EQ(kind_of(range.data()), SHEAF_MEMORY_DEVICE);
    }
}

TEST_F(GpuHostAccess, AHostMappingClosedToTheGpuMoves) {
    Reservation range(3);
    range.map(0, host(), read_write, read_write);
    range.map(1, host(), none, read_write);
    range.map(2, host(), read_write, read_write);
    ASSERT_TRUE(takes_no_kernel(range.data(), slots(3)));
    ASSERT_TRUE(takes_no_kernel(range.data() + mapping_count, slots(1)));
    expect_unpacks(range.data(), slots(3));
    expect_unpacks(range.data() + mapping_count, slots(1));
    EXPECT_EQ(kind_of(range.data() + mapping_count), SHEAF_MEMORY_PINNED);
}

TEST_F(GpuHostAccess, AnArrayThatSpillsToTheHostMoves) {
    Reservation range(3);
    range.map(0, host(), read_write, read_write);
    range.map(1, first_gpu, read_write);
    range.map(2, host(), read_write, read_write);
    for (const int64_t count : {2, 3})
        expect_unpacks(range.data(), slots(count));
}

TEST_F(GpuHostAccess, AHostPoolMovesAndMultipliesWithOrWithoutTheGpusAccess) {
    for (const bool granted : {false, true}) {
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = std::bit_cast<cudaMemLocationType>(host_numa);
        cudaMemPool_t pool = nullptr;
        check_cuda(cudaMemPoolCreate(&pool, &properties));
        const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0},
                                       cudaMemAccessFlagsProtReadWrite};
        if (granted)
            check_cuda(cudaMemPoolSetAccess(pool, &access, 1));
        void *memory = nullptr;
        check_cuda(cudaMallocFromPoolAsync(&memory, mapping_bytes, pool, stream_));
        queue_.wait();
        ASSERT_EQ(takes_no_kernel(memory, slots(1)), !granted);
        expect_unpacks(memory, slots(1));
        auto *const tail = static_cast<int64_t *>(memory) + mapping_count - 5;
        expect_unpacks(tail, Type::contiguous(5, SHEAF_INT64));
        Numbers packed(5);
        std::jthread([&] { EXPECT_NO_THROW(pack(tail, 5, SHEAF_INT64, packed)); }).join();
        EXPECT_EQ(packed, iota(5));

        auto *const matrices = static_cast<double *>(memory);
        std::ranges::copy(std::array{2.0, 0.0, 3.0, 0.0}, matrices);
        const Held b(std::vector{5.0, 7.0}, SHEAF_MEMORY_DEVICE);
        check(sheaf_dgemm('N', 'N', 1, 1, 2, 1, matrices, 2, b.data<double>(), 2, 0, matrices + 8,
                          1, queue_));
        queue_.wait();
        EXPECT_EQ(matrices[8], 31);
        check_cuda(cudaFreeAsync(memory, stream_));
        queue_.wait();
        check_cuda(cudaMemPoolDestroy(pool));
    }
}

} // namespace
} // namespace sheaf::test
