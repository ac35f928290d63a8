// A program's own queues, buffers and contexts.
#include "opencl/fixture.hpp"

#include <thread>

namespace sheaf::test {
namespace {

constexpr sheaf_status bad_argument = SHEAF_ERR_ARGUMENT;

sheaf_status copy_numbers(const void *from, void *to, int64_t count, sheaf_queue queue,
                          sheaf_op op = SHEAF_REPLACE) {
    return sheaf_copy(from, count, SHEAF_INT64, to, count, SHEAF_INT64, op, queue);
}

ClBuffer part_of(const ClBuffer &parent, size_t first, size_t count) {
    const cl_buffer_region region{8 * first, 8 * count};
    return ClBuffer(
        CL_CREATE(clCreateSubBuffer, parent.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
}

TEST(OpenClLoader, IsNotOpenedUntilAProgramAsksForIt) {
    IN_FRESH_PROCESS("SHEAF_BACKEND", "", "^$", [] {
        const Numbers from{1, 2};
        Numbers to(2);
        check(copy_numbers(from.data(), to.data(), 2, nullptr));
        void *buffer = &to;
        int64_t offset = 0;
        check(sheaf_memory_opencl_buffer(to.data(), &buffer, &offset));
        EXPECT_EQ(buffer, nullptr);
        sheaf_queue queue = nullptr;
        EXPECT_NE(sheaf_queue_create(64, &queue), SHEAF_SUCCESS);
        EXPECT_EQ(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), nullptr);
    });
}

TEST_F(OpenCl, ABufferKeepsItsPointerUntilTheLastFree) {
    ClBuffer buffer = buffer_of(shared(), iota(1024));
    const Buffer<int64_t> first = imported(buffer);
    {
        const Buffer<int64_t> again = imported(buffer), part = imported(part_of(buffer, 512, 8));
        EXPECT_EQ(again.data(), first.data());
        EXPECT_EQ(part.data(), first.data() + 512);
    }
    void *found = nullptr;
    int64_t offset = 0;
    check(sheaf_memory_opencl_buffer(first.data() + 3, &found, &offset));
    EXPECT_EQ(std::pair(found, offset), std::pair(static_cast<void *>(buffer.get()), int64_t{24}));
    EXPECT_TRUE(refused(sheaf_free(first.data() + 512), bad_argument, "was not given out"));

    buffer.reset();
    int64_t last = 0;
    check(copy_numbers(first.data() + 1023, &last, 1, nullptr));
    EXPECT_EQ(last, 1023);
}

TEST_F(OpenCl, AnImportedDeviceIsNotCounted) {
    const Buffer<int64_t> numbers = imported(buffer_of(shared(), iota(4)));
    sheaf_memory kind{};
    int count = 0, device = 0;
    check(sheaf_device_count(&count, nullptr));
    check(sheaf_pointer_query(numbers.data() + 3, &kind, &device));
    EXPECT_EQ(std::pair(kind, device), std::pair(SHEAF_MEMORY_DEVICE, shared().number()));
    EXPECT_GE(device, count);
    EXPECT_EQ(shared().queue().opencl_queue(), shared().commands());
}

TEST_F(OpenCl, BadHandlesAndRangesAreRefused) {
    void *pointer = nullptr;
    sheaf_queue queue = nullptr;
    EXPECT_TRUE(refused(sheaf_queue_from_opencl_queue(nullptr, &queue), bad_argument, "is null"));
    EXPECT_TRUE(
        refused(sheaf_memory_from_opencl_buffer(nullptr, &pointer), bad_argument, "is null"));
    EXPECT_TRUE(refused(sheaf_queue_opencl_queue(Queue::host(), &pointer), bad_argument,
                        "not on an OpenCL device"));
    EXPECT_TRUE(refused(sheaf_queue_cuda_stream(shared().queue(), &pointer), bad_argument,
                        "not on a CUDA device"));
    EXPECT_TRUE(refused(sheaf_alloc(8, SHEAF_MEMORY_MANAGED, shared().number(), &pointer),
                        SHEAF_ERR_UNSUPPORTED, "no managed memory"));

    alignas(16) std::array<int64_t, 9> host{};
    const ClBuffer misaligned(
        CL_CREATE(clCreateBuffer, shared().context(), CL_MEM_USE_HOST_PTR, 64, &host[1]));
    EXPECT_TRUE(refused(sheaf_memory_from_opencl_buffer(misaligned.get(), &pointer),
                        SHEAF_ERR_UNSUPPORTED, "no multiple of 16"));

    const Buffer<int64_t> eight = imported(buffer_of(shared(), iota(8)));
    EXPECT_TRUE(refused(copy_numbers(host.data(), eight.data(), 9, shared().queue()), bad_argument,
                        "crosses the end"));
}

TEST_F(OpenCl, APlanSeesThatSubBuffersOverlap) {
    const ClBuffer whole = buffer_of(shared(), Numbers(1024, 1));
    const Buffer<int64_t> low = imported(part_of(whole, 0, 768)),
                          high = imported(part_of(whole, 512, 512)),
                          twos = imported(buffer_of(shared(), Numbers(768, 2)));
    const std::vector moves{
        make_move(twos.data(), 768, SHEAF_INT64, low.data(), 768, SHEAF_INT64, SHEAF_SUM),
        make_move(twos.data(), 512, SHEAF_INT64, high.data(), 512, SHEAF_INT64, SHEAF_PROD)};
    Plan::create(moves, shared().queue()).run(shared().queue());
    Numbers expected(512, 3);
    expected.resize(768, 6);
    expected.resize(1024, 2);
    EXPECT_EQ(contents_of(shared(), whole, 1024), expected);
}

// The write waits for an event, so work that did not follow it would run first.
TEST_F(OpenCl, WorkKeepsItsPlaceOnAnOutOfOrderQueue) {
    const OwnContext own(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const ClBuffer from = buffer_of(own, Numbers(4096)), to = buffer_of(own, Numbers(4096));
    const Buffer<int64_t> src = imported(from), dst = imported(to);
    const Numbers late = iota(4096);
    const opencl::Owned<cl_event> gate(CL_CREATE(clCreateUserEvent, own.context()));
    cl_event waited = gate.get();
    CL(clEnqueueWriteBuffer, own.commands(), from.get(), CL_FALSE, 0, 8 * late.size(), late.data(),
       1, &waited, nullptr);
    for (int round = 0; round < 3; ++round)
        check(copy_numbers(src.data(), dst.data(), 4096, own.queue(), SHEAF_SUM));
    Numbers found(4096), expected = late;
    cl_event read = nullptr;
    CL(clEnqueueReadBuffer, own.commands(), to.get(), CL_FALSE, 0, 8 * found.size(), found.data(),
       0, nullptr, &read);
    const opencl::Owned<cl_event> held(read);
    const Event after = own.queue().record();
    EXPECT_FALSE(own.queue().done() || after.done());

    CL(clSetUserEventStatus, waited, CL_COMPLETE);
    CL(clWaitForEvents, 1, &read);
    std::ranges::for_each(expected, [](int64_t &number) { number *= 3; });
    EXPECT_EQ(found, expected);
    own.queue().wait();
    EXPECT_TRUE(after.done());
}

TEST_F(OpenCl, ACallWithoutAQueueFollowsTheQueuesThatSheafMade) {
    const Buffer<int64_t> numbers = imported(buffer_of(shared(), iota(2)));
    for (const bool freed : {false, true}) {
        Queue queue = Queue::create(shared().number());
        const opencl::Owned<cl_event> gate(CL_CREATE(clCreateUserEvent, shared().context()));
        cl_event waited = gate.get();
        CL(clEnqueueBarrierWithWaitList, static_cast<cl_command_queue>(queue.opencl_queue()), 1,
           &waited, nullptr);
        check(copy_numbers(numbers.data() + 1, numbers.data(), 1, queue, SHEAF_SUM));
        const std::jthread opener([&] {
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            CL(clSetUserEventStatus, waited, CL_COMPLETE);
        });
        if (freed)
            queue = Queue();
        int64_t sum = 0;
        check(copy_numbers(numbers.data(), &sum, 1, nullptr));
        EXPECT_EQ(sum, freed ? 2 : 1);
    }
}

TEST_F(OpenCl, AQueueRefusesTheBuffersOfAnotherContext) {
    const OwnContext other;
    const ClBuffer theirs = buffer_of(other, iota(4));
    const Buffer<int64_t> own = imported(buffer_of(shared(), Numbers(4, 7))),
                          foreign = imported(theirs);
    const Queue &queue = shared().queue();
    const std::string why = "another context than the queue's";
    EXPECT_TRUE(refused(copy_numbers(foreign.data(), own.data(), 4, queue), bad_argument, why));
    EXPECT_TRUE(refused(copy_numbers(own.data(), foreign.data(), 4, queue), bad_argument, why));
    const sheaf_indices list = make_indices(foreign.data(), 4);
    sheaf_move move = make_move(own.data(), 1, SHEAF_INT64, own.data() + 3, 1, SHEAF_INT64);
    move.src_indices = &list;
    EXPECT_TRUE(refused(sheaf_move_run(&move, queue), bad_argument, why));
    auto *const reals = reinterpret_cast<float *>(own.data());
    EXPECT_TRUE(refused(sheaf_sgemm('N', 'N', 1, 1, 1, 1, reals, 1, reals, 1, 0,
                                    reinterpret_cast<float *>(foreign.data()), 1, queue),
                        bad_argument, why));
    EXPECT_EQ(contents_of(other, theirs, 4), iota(4));

    check(copy_numbers(own.data(), foreign.data(), 4, nullptr));
    EXPECT_EQ(contents_of(other, theirs, 4), Numbers(4, 7));
}

TEST_F(OpenCl, TheFlagsOfABufferAreKept) {
    const Buffer<int64_t> constant = imported(buffer_of(shared(), iota(4), CL_MEM_READ_ONLY)),
                          output = imported(buffer_of(shared(), iota(4), CL_MEM_WRITE_ONLY)),
                          hidden = imported(buffer_of(shared(), iota(4), CL_MEM_HOST_NO_ACCESS));
    const Queue &queue = shared().queue();
    EXPECT_TRUE(refused(copy_numbers(hidden.data(), constant.data(), 4, queue), bad_argument,
                        "may not write: create the buffer with CL_MEM_READ_WRITE"));
    EXPECT_TRUE(refused(copy_numbers(constant.data(), output.data(), 4, queue, SHEAF_SUM),
                        bad_argument, "may not read"));
    check(copy_numbers(constant.data(), output.data(), 4, queue));

    Numbers numbers{5, 6, 7, 8};
    check(copy_numbers(numbers.data(), hidden.data() + 1, 3, queue));
    check(copy_numbers(hidden.data(), numbers.data(), 4, queue));
    EXPECT_EQ(numbers, (Numbers{0, 5, 6, 7}));
}

TEST_F(OpenCl, ContextsThatAreNoLongerUsedAreReleased) {
    const Numbers sent = iota(2);
    cl_context kept = nullptr;
    // Each takes a GPU's memory, so only a CPU goes past the 64 that the library can hold.
    const bool on_cpu = opencl::ask_device<cl_device_type>(any_opencl_device(), CL_DEVICE_TYPE) ==
                        CL_DEVICE_TYPE_CPU;
    for (int round = 0; round < (on_cpu ? 70 : 2); ++round) {
        const OwnContext own;
        const ClBuffer buffer = buffer_of(own, Numbers(2));
        check(copy_numbers(sent.data(), imported(buffer).data(), 2, own.queue()));
        ASSERT_EQ(contents_of(own, buffer, 2), sent);
        if (kept == nullptr)
            CL(clRetainContext, kept = own.context());
    }
    trim_pool();
    EXPECT_EQ(opencl::ask<cl_uint>(real.clGetContextInfo, "clGetContextInfo", kept,
                                   cl_context_info{CL_CONTEXT_REFERENCE_COUNT}),
              1U);
    CL(clReleaseContext, kept);
}

} // namespace
} // namespace sheaf::test
