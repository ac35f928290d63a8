// Allocators, threads, contexts, resets and exits.
#include "gpu/fixture.hpp"

#include <cuda.h>

namespace sheaf::test {
namespace {

using GpuMemory = OnGpu;

void expect_round_trip(void *memory, sheaf_queue queue, int64_t first = 0) {
    Numbers numbers = iota(6), packed(4);
    for (int64_t &number : numbers)
        number += first;
    unpack(numbers, memory, 6, SHEAF_INT64, SHEAF_REPLACE, queue);
    pack(memory, 1, ragged(), packed, queue);
    EXPECT_EQ(packed, ragged_from(first));
}

size_t free_bytes() {
    size_t free = 0, total = 0;
    check_cuda(cudaDeviceSynchronize());
    check_cuda(cudaMemGetInfo(&free, &total));
    return free;
}

TEST_F(GpuMemory, FromAPoolMoves) {
    void *memory = nullptr;
    check_cuda(cudaMallocAsync(&memory, 48, stream_));
    EXPECT_EQ(kind_of(memory), SHEAF_MEMORY_DEVICE);
    expect_round_trip(memory, queue_);
    check_cuda(cudaFreeAsync(memory, stream_));
}

TEST_F(GpuMemory, AllocatedInsideACaptureMoves) {
    const Held src = device(iota(4)), dst = device(Numbers(4));
    const Graph graph(stream_, [&] {
        void *memory = nullptr;
        check_cuda(cudaMallocAsync(&memory, 32, stream_));
        EXPECT_EQ(sheaf_pack(src.data(), 4, SHEAF_INT64, 0, 32, memory, queue_), SHEAF_SUCCESS)
            << sheaf_last_error();
        EXPECT_EQ(sheaf_pack(memory, 4, SHEAF_INT64, 0, 32, dst.data(), queue_), SHEAF_SUCCESS)
            << sheaf_last_error();
        check_cuda(cudaFreeAsync(memory, stream_));
    });
    graph.replay();
    EXPECT_EQ(dst.read<int64_t>(), iota(4));
}

TEST_F(GpuMemory, MappedInTwoPiecesMoves) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t piece = 0;
    CUdeviceptr base = 0;
    ASSERT_EQ(DRIVER(cuMemGetAllocationGranularity)(&piece, &properties,
                                                    CU_MEM_ALLOC_GRANULARITY_MINIMUM),
              CUDA_SUCCESS);
    ASSERT_EQ(DRIVER(cuMemAddressReserve)(&base, 3 * piece, 0, 0, 0), CUDA_SUCCESS);
    for (const CUdeviceptr at : {base, base + piece}) {
        CUmemGenericAllocationHandle handle = 0;
        ASSERT_EQ(DRIVER(cuMemCreate)(&handle, piece, &properties, 0), CUDA_SUCCESS);
        ASSERT_EQ(DRIVER(cuMemMap)(at, piece, 0, handle, 0), CUDA_SUCCESS);
        ASSERT_EQ(DRIVER(cuMemRelease)(handle), CUDA_SUCCESS);
    }
    ASSERT_EQ(DRIVER(cuMemSetAccess)(base, 2 * piece, &access, 1), CUDA_SUCCESS);
    expect_round_trip(reinterpret_cast<void *>(base + piece - 8), queue_);
    EXPECT_EQ(DRIVER(cuMemUnmap)(base, 2 * piece), CUDA_SUCCESS);
    EXPECT_EQ(DRIVER(cuMemAddressFree)(base, 3 * piece), CUDA_SUCCESS);
}

TEST_F(GpuMemory, RegisteredInPartMovesAndIsAskedAboutAnew) {
    constexpr int64_t page = 4096 / 8;
    const Buffer<int64_t> buffer(4 * page, SHEAF_MEMORY_PAGEABLE);
    int64_t *const pages =
        buffer.data() + (page - reinterpret_cast<intptr_t>(buffer.data()) / 8 % page);
    std::ranges::copy(iota(3 * page), pages);
    const Held packed = device(Numbers(6));
    check_cuda(cudaHostRegister(pages + page, 4096, cudaHostRegisterDefault));
    EXPECT_EQ(kind_of(pages + page), SHEAF_MEMORY_PINNED);
    const Plan plan = Plan::create(
        {make_move(pages + page, 6, SHEAF_INT64, packed.data(), 6, SHEAF_INT64)}, queue_);
    for (const int64_t first : {page - 3, page, 2 * page - 3}) {
        check(sheaf_pack(pages + first, 6, SHEAF_INT64, 0, 48, packed.data(), queue_));
        queue_.wait();
        EXPECT_EQ(packed.read<int64_t>(), Numbers(pages + first, pages + first + 6));
    }
    check_cuda(cudaHostUnregister(pages + page));
    check(sheaf_plan_rebind(plan, 1, nullptr, nullptr));
    plan.run(queue_);
    queue_.wait();
    EXPECT_EQ(packed.read<int64_t>().at(0), page);
}

TEST_F(GpuMemory, ThatALayoutOverrunsIsRefused) {
    const Buffer<int64_t> small(1000, SHEAF_MEMORY_DEVICE), packed(1 << 24, SHEAF_MEMORY_DEVICE);
    EXPECT_TRUE(refused(sheaf_pack(small.data(), 1001, SHEAF_INT64, 0, 8008, packed.data(), queue_),
                        SHEAF_ERR_ARGUMENT, "crosses the end of a GPU allocation"));
    EXPECT_TRUE(refused(sheaf_pack(small.data(), 1, Type::vector(2, 1, 1000, SHEAF_INT64), 0, 16,
                                   packed.data(), queue_),
                        SHEAF_ERR_ARGUMENT, "leaves its allocation"));
}

TEST_F(GpuMemory, ThatIsExhaustedIsReported) {
    void *memory = nullptr;
    EXPECT_TRUE(refused(sheaf_alloc(int64_t{1} << 45, SHEAF_MEMORY_DEVICE, 0, &memory),
                        SHEAF_ERR_NO_MEMORY, "cudaMalloc"));
    expect_round_trip(device(Numbers(6)).data(), queue_);
}

TEST_F(GpuMemory, ThatLiesIdleInThePoolServesAProductWhenNoOtherIsLeft) {
    SKIP_UNLESS_GPU_MAY_BE_FILLED();
    constexpr int64_t n = 2048;
    const std::vector<double> ones(n * n, 1);
    std::vector<double> c(n * n);
    const auto multiply = [&] {
        gemm('N', 'N', n, n, n, 1, ones.data(), n, ones.data(), n, 0, c.data(), n, queue_);
    };
    multiply(); // loads the kernels
    trim_pool();
    EXPECT_NE(PoolBlock(int64_t{1} << 29, SHEAF_MEMORY_DEVICE).data(), nullptr);
    std::vector<void *> filling;
    for (size_t bytes = free_bytes(); bytes >= 2 << 20;)
        if (void *memory = nullptr; cudaMalloc(&memory, bytes) == cudaSuccess)
            filling.push_back(memory);
        else
            bytes /= 2;
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
    c.back() = 0;
    EXPECT_NO_THROW(multiply());
    EXPECT_EQ(c.back(), n);
    for (void *memory : filling)
        check_cuda(cudaFree(memory));
}

TEST_F(GpuMemory, AtAReusedAddressHoldsNewDataAndNothingGrows) {
    if (gpu_is_shared())
        GTEST_SKIP() << "it watches the free memory of a GPU that others use";
    size_t before = 0;
    for (int64_t round = 0; round < 1000; ++round) {
        if (round == 10)
            before = free_bytes();
        const Buffer<int64_t> buffer(6,
                                     round % 50 == 0 ? SHEAF_MEMORY_PINNED : SHEAF_MEMORY_DEVICE);
        expect_round_trip(buffer.data(), queue_, round);
    }
    EXPECT_GE(free_bytes(), before);
}

TEST_F(GpuMemory, OfManyFreedTypesIsReused) {
    if (gpu_is_shared())
        GTEST_SKIP() << "it watches the free memory of a GPU that others use";
    const Held src = device(iota(1 << 18)), packed = device(Numbers(1 << 18));
    const Numbers offsets = Random(1).numbers(1 << 18, 0, (1 << 18) - 1);
    size_t before = 0;
    for (int round = 0; round < 100; ++round) { // 1 MiB of tables each
        if (round == 10)
            before = free_bytes();
        check(sheaf_pack(src.data(), 1, Type::indexed_block(1, offsets, SHEAF_INT64), 0, 8 << 18,
                         packed.data(), queue_));
    }
    EXPECT_GE(free_bytes(), before);
    EXPECT_TRUE(packed.read<int64_t>() == offsets);
}

TEST_F(GpuMemory, OfAnotherThreadMovesAndLeavesThisOneWithoutAContext) {
    const Held memory = device(Numbers(6));
    std::jthread([&] {
        expect_round_trip(memory.data(), nullptr);
        expect_round_trip(memory.data(), queue_, 9);
        CUcontext current = nullptr;
        EXPECT_EQ(DRIVER(cuCtxGetCurrent)(&current), CUDA_SUCCESS);
        EXPECT_EQ(current, nullptr);
    }).join();
}

TEST_F(GpuMemory, OfFiveGibibytesPacksAndUnpacks) {
    constexpr int64_t five = int64_t{5} << 30;
    if (free_bytes() < 3 * five)
        GTEST_SKIP() << "the GPU has less than 15 GiB free";
    const Buffer<std::byte> array(five / 4 * 5, SHEAF_MEMORY_DEVICE),
        packed(five, SHEAF_MEMORY_DEVICE);
    for (const auto &[run, stride] :
         {std::pair(4096, 4112), std::pair(4093, 4099), std::pair(13, 15)}) {
        const Type rows = Type::vector(five / run, run, stride, SHEAF_BYTE);
        fill_hashed(array.data(), std::ssize(array));
        for (int pass = 0; pass < 2; ++pass) { // the second packs what the first unpacked
            check_cuda(cudaMemset(packed.data(), 0, five));
            check(sheaf_pack(array.data(), 1, rows, 0, rows.size(), packed.data(), nullptr));
            EXPECT_EQ(wrong_in_rows(packed.data(), rows.size(), run, stride), 0)
                << "runs of " << run << ", pass " << pass;
            check_cuda(cudaMemset(array.data(), 0, array.size()));
            check(sheaf_unpack(packed.data(), array.data(), 1, rows, 0, rows.size(), SHEAF_REPLACE,
                               nullptr));
        }
    }
}

TEST_F(GpuMemory, TakesMoreRepeatedTargetsThanOneSortHolds) {
    constexpr int64_t count = (1 << 24) + 1000, bound = 100003;
    std::vector<int32_t> indices(count);
    std::vector<float> terms(count), expected(bound);
    Random random(2);
    for (size_t entry = 0; entry < count; ++entry) {
        indices[entry] = static_cast<int32_t>(random.between(0, bound - 1));
        expected[static_cast<size_t>(indices[entry])] += terms[entry] =
            1.0F / static_cast<float>(entry % 977 + 1);
    }
    const Held list(indices, SHEAF_MEMORY_DEVICE), src(terms, SHEAF_MEMORY_DEVICE),
        sums(std::vector<float>(bound), SHEAF_MEMORY_DEVICE);
    const sheaf_indices through = make_indices(list.data<int32_t>(), bound);
    sheaf_move move =
        make_move(src.data(), count, SHEAF_FLOAT, sums.data(), count, SHEAF_FLOAT, SHEAF_SUM);
    move.dst_indices = &through;
    run(move);
    EXPECT_TRUE(sums.read<float>() == expected);
}

// Asking for a GPU starts CUDA, so the fresh process does not ask.
#define IN_FRESH_PROCESS_WITH_GPU(...)                                                             \
    if (std::getenv("SHEAF_TEST_CHILD") == nullptr) {                                              \
        SKIP_WITHOUT_GPU();                                                                        \
    }                                                                                              \
    setenv("SHEAF_TEST_CHILD", "1", 1);                                                            \
    IN_FRESH_PROCESS("SHEAF_LOG", "off", "^$", __VA_ARGS__);                                       \
    unsetenv("SHEAF_TEST_CHILD")

TEST(GpuProcess, ThatUsesOnlyTheHostStartsNoCudaAndNoContext) {
    IN_FRESH_PROCESS_WITH_GPU([] {
        Numbers memory(6);
        expect_round_trip(memory.data(), nullptr);
        expect_round_trip(memory.data(), Queue::host());
        EXPECT_EQ(kind_of(memory.data()), SHEAF_MEMORY_PAGEABLE);
        int count = 0, active = 1;
        EXPECT_EQ(DRIVER(cuDeviceGetCount)(&count), CUDA_ERROR_NOT_INITIALIZED);

        EXPECT_EQ(why_no_gpu(), nullptr);
        expect_round_trip(memory.data(), nullptr);
        unsigned flags = 0;
        EXPECT_EQ(DRIVER(cuDevicePrimaryCtxGetState)(0, &flags, &active), CUDA_SUCCESS);
        EXPECT_EQ(active, 0);
    });
}

TEST(GpuProcess, ThatCanCompileNoPtxSaysWhyItHasNoCode) {
    IN_FRESH_PROCESS_WITH_GPU([] {
        setenv("CUDA_FORCE_PTX_JIT", "1", 1);
        setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
        sheaf_device_info gpu{};
        gpu.struct_size = sizeof gpu;
        check(sheaf_device_query(0, &gpu));
        ASSERT_EQ(gpu.has_code, 0);
        EXPECT_NE(std::string_view(gpu.why_no_code).find("_PTX_JIT is set"),
                  std::string_view::npos);
    });
}

TEST(GpuProcess, SurvivesAReset) {
    IN_FRESH_PROCESS_WITH_GPU([] {
        const Type type = ragged();
        const Queue borrowed = Queue::from_cuda_stream(nullptr);
        for (int64_t round = 0; round < 3; ++round) {
            void *memory = nullptr;
            check_cuda(cudaMalloc(&memory, 80));
            Numbers packed(4);
            expect_round_trip(memory, borrowed, round);
            pack(memory, 1, type, packed);
            EXPECT_EQ(packed, ragged_from(round));

            const Queue owned = Queue::create(0);
            const Event event = owned.record();
            const Plan plan = Plan::create(
                {make_move(memory, 1, type, static_cast<char *>(memory) + 48, 32, SHEAF_PACKED)});
            plan.run(owned);
            check_cuda(cudaDeviceReset());
            if (round == 1) // the handles meet a live context, and in other rounds none
                check_cuda(cudaFree(nullptr));
            EXPECT_TRUE(refused(sheaf_plan_run(plan, nullptr), SHEAF_ERR_DEVICE, "reset"));
            EXPECT_TRUE(refused(sheaf_queue_wait(owned), SHEAF_ERR_DEVICE, "reset"));
            EXPECT_TRUE(refused(sheaf_event_wait(event), SHEAF_ERR_DEVICE, "reset"));
        }
    });
}

TEST(GpuProcess, ExitsCleanlyWithLiveHandles) {
    IN_FRESH_PROCESS_WITH_GPU([] {
        // Made before CUDA starts, so destroyed after it has shut down.
        static struct {
            Type type;
            Queue queue;
            Plan plan;
        } late;
        void *memory = nullptr;
        check_cuda(cudaMalloc(&memory, 80));
        late.type = ragged();
        late.queue = Queue::create(0);
        late.plan = Plan::create(
            {make_move(memory, 1, late.type, static_cast<char *>(memory) + 48, 32, SHEAF_PACKED)});
        late.plan.run(late.queue);
        sheaf_queue never_freed = nullptr;
        EXPECT_EQ(sheaf_queue_create(0, &never_freed), SHEAF_SUCCESS);
    });
}

} // namespace
} // namespace sheaf::test
