// How work is ordered on the GPU. Each test packs once beforehand, since loading a kernel may wait.
#include "gpu/fixture.hpp"
#include "yaksa/oracle.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace sheaf::test {
namespace {

constexpr int busy_milliseconds = 300;

// Packs every other one of eight numbers.
struct Evens {
    explicit Evens(sheaf_memory kind) : source(iota(8), kind), packed(Numbers(4), kind) {}

    template <class Function, class... Last>
    void pack(Function function, yaksa_info_t info, Last... last) const {
        uintptr_t done = 0;
        succeed(function(source.data(), 1, type, 0, packed.data(), 32, &done, info,
                         YAKSA_OP__REPLACE, last...));
        EXPECT_EQ(done, 32U);
    }

    [[nodiscard]] yaksa_request_t start(yaksa_info_t info = nullptr) const {
        yaksa_request_t request = YAKSA_REQUEST__NULL;
        pack(yaksa_ipack, info, &request);
        return request;
    }

    void refill_slowly(cudaStream_t stream) const {
        fill_slowly(source.data<int64_t>(), 8, 50, busy_milliseconds, stream);
    }

    Twin type = twin::vector(4, 1, 2, twin::basic(YAKSA_TYPE__INT64_T));
    Held source, packed;
};

const Numbers first_evens{0, 2, 4, 6}, refilled_evens{50, 52, 54, 56};

bool completed(yaksa_request_t request) {
    int answer = 0;
    succeed(yaksa_request_test(request, &answer));
    return answer != 0;
}

using YaksaOnGpu = OnGpu;

TEST_F(YaksaOnGpu, StreamCallsFollowTheirStreamAndReturnAtOnce) {
    const Started started;
    for (const sheaf_memory kind :
         {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_MANAGED}) {
        const Hint info("yaksa_gpu_driver", kind == SHEAF_MEMORY_DEVICE ? "cuda" : "nogpu");
        const Evens evens(kind);
        evens.pack(yaksa_pack_stream, info, &stream_);
        queue_.wait();
        evens.refill_slowly(stream_);
        evens.pack(yaksa_pack_stream, info, &stream_);
        EXPECT_FALSE(queue_.done());
        queue_.wait();
        EXPECT_EQ(evens.packed.read<int64_t>(), refilled_evens);
    }
}

TEST_F(YaksaOnGpu, ARequestFollowsTheDefaultStreamAndOutlivesItsType) {
    const Started started;
    Evens evens(SHEAF_MEMORY_DEVICE);
    succeed(yaksa_request_wait(evens.start()));
    evens.refill_slowly(nullptr);
    const yaksa_request_t request = evens.start();
    evens.type.handle.reset();
    EXPECT_FALSE(completed(request));
    succeed(yaksa_request_wait(request));
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
    EXPECT_TRUE(completed(request));
    EXPECT_EQ(evens.packed.read<int64_t>(), refilled_evens);
}

// The busy stream is one that the default stream would wait for.
TEST_F(YaksaOnGpu, NothingWaitsForAWaitKernel) {
    const Queue busy = Queue::create(0);
    const Started started(Hint("yaksa_has_wait_kernel", "1"));
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED}) {
        const Evens evens(kind);
        evens.pack(yaksa_pack, nullptr);
        evens.packed.write(Numbers(4));
        fill_slowly(nullptr, 0, 0, busy_milliseconds,
                    static_cast<cudaStream_t>(busy.cuda_stream()));
        evens.pack(yaksa_pack, nullptr);
        EXPECT_FALSE(busy.done());
        busy.wait();
        EXPECT_EQ(evens.packed.read<int64_t>(), first_evens);
    }
}

// Pinned memory shows who moves it: only the GPU leaves a request.
TEST_F(YaksaOnGpu, NogpuKeepsWorkOnTheHostUnlessACallOrAnotherClientDiffers) {
    const Evens evens(SHEAF_MEMORY_PINNED);
    const auto on_gpu = [&](yaksa_info_t info) {
        evens.packed.write(Numbers(4));
        const yaksa_request_t request = evens.start(info);
        succeed(yaksa_request_wait(request));
        EXPECT_EQ(Numbers(evens.packed.data<int64_t>(), evens.packed.data<int64_t>() + 4),
                  first_evens);
        return request != YAKSA_REQUEST__NULL;
    };
    const Hint nogpu("yaksa_gpu_driver", "nogpu"), cuda("yaksa_gpu_driver", "cuda");
    const Started first(nogpu);
    EXPECT_FALSE(on_gpu(nullptr));
    EXPECT_TRUE(on_gpu(cuda));
    const Started second;
    EXPECT_TRUE(on_gpu(nullptr));
    EXPECT_FALSE(on_gpu(nogpu));
}

void use_only_the_host() {
    const Started started;
    const Evens evens(SHEAF_MEMORY_PAGEABLE);
    evens.pack(yaksa_pack, nullptr);
    evens.pack(yaksa_pack, Hint("yaksa_has_wait_kernel", "1"));
    EXPECT_EQ(evens.start(), YAKSA_REQUEST__NULL);
    cudaStream_t stream = nullptr;
    evens.pack(yaksa_pack_stream, Hint("yaksa_gpu_driver", "nogpu"), &stream);

    auto *const count_devices = reinterpret_cast<CUresult (*)(int *)>(
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDeviceGetCount"));
    ASSERT_NE(count_devices, nullptr);
    int count = 0;
    EXPECT_EQ(count_devices(&count), CUDA_ERROR_NOT_INITIALIZED);
}

// The fresh process runs this test from its start, where asking for a GPU would start CUDA.
TEST(YaksaGpuProcess, ThatUsesOnlyTheHostStartsNoCuda) {
    if (std::getenv("SHEAF_TEST_CHILD") == nullptr) {
        SKIP_WITHOUT_GPU();
    }
    setenv("SHEAF_TEST_CHILD", "1", 1);
    IN_FRESH_PROCESS("SHEAF_LOG", "off", "^$", use_only_the_host);
    unsetenv("SHEAF_TEST_CHILD");
}

} // namespace
} // namespace sheaf::test
