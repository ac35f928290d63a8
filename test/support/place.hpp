// Where a test's buffers live and its work runs.
#pragma once

#include <sheaf.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

namespace sheaf::test {

using Bytes = std::vector<std::byte>;

// Null if there is a GPU that the library holds code for.
const char *why_no_gpu();

// Whether the GPU of the tests is an OpenCL device.
bool on_opencl();
// OpenCL has no managed memory.
inline sheaf_memory managed_or_device() {
    return on_opencl() ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_MANAGED;
}

#define SKIP_WITHOUT_GPU()                                                                         \
    if (const char *why = (testing::Test::RecordProperty("gpu", 1), ::sheaf::test::why_no_gpu()))  \
    GTEST_SKIP() << "no usable GPU: " << why

// While a GPU is full, other processes' allocations fail, and their managed memory faults.
#define SKIP_UNLESS_GPU_MAY_BE_FILLED()                                                            \
    if (const char *alone = std::getenv("SHEAF_TEST_ALONE"); alone == nullptr || *alone != '1')    \
    GTEST_SKIP() << "it fills the GPU; set SHEAF_TEST_ALONE=1 if nothing else uses that"

// Then its free memory says nothing about this process.
inline bool gpu_is_shared() {
    const char *const alone = std::getenv("SHEAF_TEST_ALONE");
    return alone != nullptr && *alone == '0';
}

// Copies with CUDA or OpenCL itself where need be, and is complete on return.
void plain_copy(void *dst, const void *src, size_t bytes, sheaf_memory kind);

// For tests whose memory is not CUDA's.
inline void (*copy_in_place_of_cuda)(void *dst, const void *src, size_t bytes) = nullptr;

// Memory of any kind, filled from and read back to the host without the library's moves.
class Held {
public:
    template <class T>
    Held(const std::vector<T> &contents, sheaf_memory kind, int device = 0)
        : buffer_(contents.size() * sizeof(T), kind, device), kind_(kind) {
        write(contents);
    }

    template <class T = std::byte>
    [[nodiscard]] T *data() const {
        return reinterpret_cast<T *>(buffer_.data());
    }

    template <class T>
    void write(const std::vector<T> &contents) const {
        plain_copy(data(), contents.data(), contents.size() * sizeof(T), kind_);
    }

    template <class T = std::byte>
    [[nodiscard]] std::vector<T> read() const {
        std::vector<T> contents(buffer_.size() / sizeof(T));
        plain_copy(contents.data(), data(), buffer_.size(), kind_);
        return contents;
    }

private:
    Buffer<std::byte> buffer_;
    sheaf_memory kind_;
};

struct Place {
    enum class Queued : uint8_t { no, host, gpu };

    const char *name;
    sheaf_memory src, dst;
    Queued queued;
    int src_device = 0, dst_device = 0;

    [[nodiscard]] bool needs_gpu() const {
        return src != SHEAF_MEMORY_PAGEABLE || dst != SHEAF_MEMORY_PAGEABLE ||
               queued == Queued::gpu;
    }
    [[nodiscard]] Queue queue() const {
        return queued == Queued::no
                   ? Queue()
                   : Queue::create(queued == Queued::gpu ? dst_device : SHEAF_DEVICE_HOST);
    }
};

constexpr Place on_host{"host", SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, Place::Queued::host};
constexpr Place on_device{"gpu", SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, Place::Queued::gpu};

class AtPlace : public testing::TestWithParam<Place> {
protected:
    void SetUp() override;

    // Waits for the queue, if there is one.
    void finish() const;

    Queue queue_;
};

inline std::string place_name(const testing::TestParamInfo<Place> &info) {
    return info.param.name;
}

#define ON_HOST_AND_GPU(suite)                                                                     \
    INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values(on_host, on_device), place_name)

// That a call failed with this status, and a message that holds `words`.
testing::AssertionResult refused(sheaf_status got, sheaf_status wanted, const std::string &words);

// For EXPECT_EXIT: runs `body` with a variable set, and exits with 0 if nothing failed.
[[noreturn]] void exit_after(const char *variable, const char *value,
                             const std::function<void()> &body);

#define IN_FRESH_PROCESS(variable, value, log, ...)                                                \
    EXPECT_EXIT(::sheaf::test::exit_after(variable, value, __VA_ARGS__),                           \
                testing::ExitedWithCode(0), log)

} // namespace sheaf::test
