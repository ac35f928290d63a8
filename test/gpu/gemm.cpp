// GEMM among CUDA's streams and graphs.
#include "gpu/fixture.hpp"
#include "support/products.hpp"

#include <cmath>

namespace sheaf::test {
namespace {

// C = A A', with a k long enough for split-K, and for a small workspace to need many tiles.
class GemmOnGpu : public OnGpu {
protected:
    static constexpr int64_t side = 24, k = 4000;

    static std::vector<double> all(double value, int64_t columns) {
        return std::vector<double>(static_cast<size_t>(side * columns), value);
    }

    sheaf_status square(const Held &a, const Held &c) const {
        const double one = 1, zero = 0;
        sheaf_gemm gemm =
            make_gemm(side, side, k, one, a.data<double>(), {1, side, 0}, a.data<double>(),
                      {side, 1, 0}, zero, c.data<double>(), {1, side, 0});
        gemm.workspace_bytes = 1 << 20;
        return sheaf_gemm_run(&gemm, queue_);
    }
};

TEST_F(GemmOnGpu, IsCapturedAndReplayedOnNewData) {
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED}) {
        const Held a(all(0, k), kind), c(all(0, side), kind);
        const Graph graph(stream_, [&] { check(square(a, c)); });
        for (const double value : {2, 3}) {
            a.write(all(value, k));
            graph.replay();
            EXPECT_EQ(c.read<double>(), all(value * value * k, side));
        }
    }
}

// The odd size forces copies of the operands. Each replay evaluates the fallback predicate again.
TEST_F(GemmOnGpu, IsCapturedOnTheTensorCores) {
    constexpr int64_t odd = 1537;
    const auto square_of = []<class T>(T value) { return std::vector<T>(odd * odd, value); };
    const Held a(square_of(0.0F), SHEAF_MEMORY_DEVICE), c(square_of(0.0F), SHEAF_MEMORY_DEVICE);
    const float one = 1, zero = 0;
    sheaf_gemm gemm = make_gemm(odd, odd, odd, one, a.data<float>(), {1, odd, 0}, a.data<float>(),
                                {odd, 1, 0}, zero, c.data<float>(), {1, odd, 0});
    for (const sheaf_math math : {SHEAF_MATH_SPLIT, SHEAF_MATH_TF32}) {
        gemm.math = math;
        const Graph graph(stream_, [&] { run(gemm, queue_); });
        for (const float value : {2.0F, INFINITY, 3.0F}) {
            a.write(square_of(value));
            graph.replay();
            EXPECT_TRUE(c.read<float>() == square_of(value * value * odd)) << value;
        }
    }
    gemm.input_type = SHEAF_BFLOAT16;
    const Graph graph(stream_, [&] { run(gemm, queue_); });
    a.write(square_of(uint16_t{0x4000}));
    graph.replay();
    EXPECT_TRUE(c.read<float>() == square_of(4.0F * odd));

    gemm.input_type = nullptr;
    gemm.math = SHEAF_MATH_SPLIT;
    run(gemm, queue_); // maps the workspace
    fill_slowly(nullptr, 0, 0, 100, stream_);
    run(gemm, queue_);
    EXPECT_FALSE(queue_.done());
    queue_.wait();
}

// Plain sums lose the last bits of each term, and the emulated ones keep them.
TEST_F(GemmOnGpu, IsCapturedOnTheIntegerTensorCores) {
    using Complex = std::complex<double>;
    constexpr int64_t large = 4096;
    constexpr double value = 1 + 0x5p-26;
    const auto square_of = [](double real) { return std::vector<Complex>(large * large, real); };
    const Held a(square_of(value), SHEAF_MEMORY_DEVICE), c(square_of(0), SHEAF_MEMORY_DEVICE);
    const Complex one = 1, zero = 0;
    sheaf_gemm gemm =
        make_gemm(large, large, large, one, a.data<Complex>(), {1, large, 0}, a.data<Complex>(),
                  {large, 1, 0}, zero, c.data<Complex>(), {1, large, 0});
    const auto last_of_c = [&](sheaf_math math) {
        gemm.math = math;
        run(gemm, queue_);
        queue_.wait();
        return c.read<Complex>().back();
    };
    if (const Complex plain = last_of_c(SHEAF_MATH_PLAIN); plain == last_of_c(SHEAF_MATH_EMULATED))
        GTEST_SKIP() << "this GPU is faster without the mode";
    const Graph graph(stream_, [&] { run(gemm, queue_); });
    for (const double scale : {2.0, 0x1p450, 4.0}) { // the guard refuses the second
        a.write(square_of(scale * value));
        graph.replay();
        const Complex found = c.read<Complex>().back(),
                      exact = scale * scale * value * value * large;
        EXPECT_EQ(found == exact, scale < 8) << scale;
        EXPECT_LT(std::abs(found / exact - one), 0x1p-45);
    }
    fill_slowly(nullptr, 0, 0, 100, stream_);
    run(gemm, queue_);
    EXPECT_FALSE(queue_.done());
    queue_.wait();
}

TEST_F(GemmOnGpu, RefusesToCapturePageableMemory) {
    const Held a(all(1, k), SHEAF_MEMORY_PAGEABLE), c(all(7, side), SHEAF_MEMORY_DEVICE);
    const Graph graph(stream_, [&] {
        EXPECT_TRUE(refused(square(a, c), SHEAF_ERR_UNSUPPORTED, "pageable memory"));
    });
    EXPECT_EQ(graph.launches(), 0U);
}

TEST_F(GemmOnGpu, FollowsItsStreamAndNothingWaits) {
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PINNED}) {
        const Held a(all(0, k), kind), c(all(0, side), kind);
        const Held later(all(2, k), SHEAF_MEMORY_DEVICE), seen(all(0, side), SHEAF_MEMORY_DEVICE);
        check(square(a, c)); // loads the kernels
        fill_slowly(nullptr, 0, 0, 100, stream_);
        check_cuda(cudaMemcpyAsync(a.data(), later.data(), side * k * sizeof(double),
                                   cudaMemcpyDefault, stream_));
        check(square(a, c));
        EXPECT_FALSE(queue_.done());
        check_cuda(cudaMemcpyAsync(seen.data(), c.data(), side * side * sizeof(double),
                                   cudaMemcpyDefault, stream_));
        queue_.wait();
        EXPECT_EQ(seen.read<double>(), all(4 * k, side));
    }
}

TEST_F(GemmOnGpu, IsCompleteOnReturnWithAPageableOperand) {
    const Held a(all(2, k), SHEAF_MEMORY_PAGEABLE), c(all(0, side), SHEAF_MEMORY_PINNED);
    check(square(a, c));
    EXPECT_EQ(c.data<double>()[side * side - 1], 4 * k);
}

TEST_F(GemmOnGpu, SparesTheCaptureOfAnotherStream) {
    const Held a(all(2, k), SHEAF_MEMORY_DEVICE), c(all(0, side), SHEAF_MEMORY_DEVICE);
    cudaStream_t other = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    EXPECT_EQ(Graph(other, [&] { check(square(a, c)); }).launches(), 0U);
    check_cuda(cudaStreamDestroy(other));
    queue_.wait();
    EXPECT_EQ(c.read<double>(), all(4 * k, side));
}

// One tile, and then several, each large enough for threads to share its copy.
TEST_F(GemmOnGpu, TakesLargeHostOperandsOnThePerThreadStream) {
    const Queue queue = Queue::from_cuda_stream(cudaStreamPerThread);
    Random random(62);
    for (const int64_t n : {1024, 3000}) {
        const GemmCase gemm{SHEAF_FLOAT,
                            1024,
                            n,
                            512,
                            1,
                            1,
                            0,
                            {{1, 1024, 0}},
                            {{1, 512, 0}},
                            {{1, 1024, 0}},
                            GemmCase::Data::whole};
        EXPECT_TRUE(multiplies(gemm, {{}, {}, {}, gemm_in(queue)}, random));
    }
}

TEST_F(GemmOnGpu, RefusesALargeMatrixThatLeavesItsAllocation) {
    const Held a(all(1, k), SHEAF_MEMORY_DEVICE), c(all(7, side), SHEAF_MEMORY_DEVICE);
    EXPECT_TRUE(refused(sheaf_dgemm('N', 'N', 1, 1, 2, 1, a.data<double>(), int64_t{1} << 50,
                                    a.data<double>(), 2, 0, c.data<double>(), 1, queue_),
                        SHEAF_ERR_ARGUMENT, "the layout of a leaves its allocation"));
    EXPECT_EQ(c.read<double>(), all(7, side));
}

} // namespace
} // namespace sheaf::test
