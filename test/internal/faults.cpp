// Fails each allocation of a call in turn. The program replaces operator new, and the linker sends
// the library's CUDA allocations through the wrappers below.
#include "support/place.hpp"
#include "support/random.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

// Per thread, since the driver's own threads allocate too.
thread_local int64_t until_failure = -1;
thread_local int64_t live = 0; // allocations less frees

thread_local bool cuda_exhausted = false; // for good, since the library tries again

bool fails_now() {
    if (until_failure < 0)
        return false;
    return --until_failure < 0;
}

[[maybe_unused]] bool cuda_fails_now() {
    cuda_exhausted = cuda_exhausted || fails_now();
    return cuda_exhausted;
}

} // namespace

[[gnu::noinline]] void *operator new(size_t bytes) {
    void *memory = fails_now() ? nullptr : std::malloc(bytes + 1);
    if (memory == nullptr)
        throw std::bad_alloc();
    ++live;
    return memory;
}

[[gnu::noinline]] void operator delete(void *memory) noexcept {
    live -= memory != nullptr ? 1 : 0;
    std::free(memory);
}

void operator delete(void *memory, size_t /*bytes*/) noexcept {
    operator delete(memory);
}

#ifdef SHEAF_HAVE_CUDA
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP(function, change, parameters, arguments)                                              \
    extern "C" cudaError_t __real_##function parameters;                                           \
    extern "C" cudaError_t __wrap_##function parameters {                                          \
        if ((change) >= 0 && cuda_fails_now())                                                     \
            return cudaErrorMemoryAllocation;                                                      \
        live += (change);                                                                          \
        return __real_##function arguments;                                                        \
    }
WRAP(cudaMallocFromPoolAsync, 1,
     (void **out, size_t bytes, cudaMemPool_t pool, cudaStream_t stream),
     (out, bytes, pool, stream))
WRAP(cudaFreeAsync, -1, (void *memory, cudaStream_t stream), (memory, stream))
WRAP(cudaEventCreateWithFlags, 1, (cudaEvent_t * out, unsigned flags), (out, flags))
WRAP(cudaEventDestroy, -1, (cudaEvent_t event), (event))
WRAP(cudaStreamDestroy, -1, (cudaStream_t stream), (stream))
// What these make is kept for the life of the context.
WRAP(cudaHostAlloc, 0, (void **out, size_t bytes, unsigned flags), (out, bytes, flags))
WRAP(cudaMemPoolCreate, 0, (cudaMemPool_t * out, const cudaMemPoolProps *properties),
     (out, properties))
// So are the library's own streams, unlike a queue's.
WRAP(cudaStreamCreateWithFlags, flags == cudaStreamDefault ? 1 : 0,
     (cudaStream_t * out, unsigned flags), (out, flags))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
#endif

namespace sheaf::test {
namespace {

// A user's whole program. It allocates nothing itself, and frees all that it makes.
class Program {
public:
    explicit Program(const Place &place)
        : place_(place), src_(iota(40), place.src), dst_(Numbers(40), place.dst),
          indices_(Numbers{3, 1, 3}, place.src), long_src_(std::vector{1.0L, 2.0L}, place.src),
          long_dst_(std::vector{4.0L}, place.dst) {}

    sheaf_status run() {
        status_ = SHEAF_SUCCESS;
        make_types();
        move_data();
        sheaf_plan_free(&plan_);
        sheaf_event_free(&event_);
        if (queue_ != nullptr)
            then(sheaf_queue_wait, queue_);
        sheaf_queue_free(&queue_);
        for (sheaf_type &type : types_)
            sheaf_type_free(&type);
        sheaf_pool_trim();
        return status_;
    }

    void reset() const {
        dst_.write(Numbers(40));
        long_dst_.write(std::vector{4.0L});
    }

    void expect_right() const {
        const Numbers got = dst_.read<int64_t>();
        EXPECT_EQ(Numbers(got.begin(), got.begin() + 12),
                  (Numbers{5, 0, 1, 3, 0, 1, 0, 2, 6, 2, 1, 3}));
        EXPECT_EQ(long_dst_.read<long double>().at(0), 7.0L);
    }

private:
    template <class Function, class... Arguments>
    void then(Function function, Arguments... arguments) {
        if (status_ == SHEAF_SUCCESS)
            status_ = function(arguments...);
    }

    void make_types() {
        const std::array<int64_t, 3> lengths{1, 2, 1}, offsets{5, 0, 3}, sizes{9, 9, 9},
            places{0, 800, 1600};
        then(sheaf_type_indexed, 3, lengths.data(), offsets.data(), SHEAF_INT64, types_.data());
        then(sheaf_type_indexed_block, 3, 1, offsets.data(), types_[0], &types_[1]);
        then(sheaf_type_subarray, 3, sizes.data(), lengths.data(), offsets.data(), SHEAF_ORDER_C,
             types_[1], &types_[2]);
        then(sheaf_type_vector, 2, 1, 0, SHEAF_LONG_DOUBLE, &types_[3]);
        const std::array<sheaf_type, 3> members{types_[0], SHEAF_SHORT_INT, types_[2]};
        then(sheaf_type_struct, 3, lengths.data(), places.data(), members.data(), &types_[4]);
        std::array<char, 8192> text{};
        int64_t size = 0;
        then(sheaf_type_describe, types_[4], text.data(), std::ssize(text), &size);
        then(sheaf_type_serialize, types_[4], text.data(), std::ssize(text), &size);
        then(sheaf_type_deserialize, text.data(), size, &types_[5]);
    }

    void move_data() {
        auto *const dst = dst_.data<int64_t>();
        if (place_.queued != Place::Queued::no)
            then(sheaf_queue_create, place_.queued == Place::Queued::gpu ? 0 : SHEAF_DEVICE_HOST,
                 &queue_);
        then(sheaf_pack, src_.data(), 1, types_[0], 0, 32, dst, queue_);
        const sheaf_indices list = make_indices(indices_.data<int64_t>(), 4);
        sheaf_move scattered =
            make_move(src_.data(), 3, SHEAF_INT64, dst + 4, 3, SHEAF_INT64, SHEAF_SUM);
        scattered.dst_indices = &list;
        then(sheaf_move_run, &scattered, queue_);
        then(sheaf_copy, long_src_.data(), 2, SHEAF_LONG_DOUBLE, long_dst_.data(), 1, types_[3],
             SHEAF_SUM, queue_);

        const std::array moves{
            make_move(src_.data(), 1, types_[0], dst + 20, 4, SHEAF_INT64),
            make_move(src_.data() + 8, 2, SHEAF_INT64, dst + 20, 2, SHEAF_INT64, SHEAF_SUM)};
        const std::array<void *, 2> targets{dst + 8, dst + 8};
        then(sheaf_plan_create, 2, moves.data(), queue_, &plan_);
        then(sheaf_plan_rebind, plan_, 2, nullptr, targets.data());
        then(sheaf_plan_run, plan_, queue_);
        if (queue_ != nullptr)
            then(sheaf_event_record, queue_, &event_);
    }

    Place place_;
    Held src_, dst_, indices_, long_src_, long_dst_;
    sheaf_status status_ = SHEAF_SUCCESS;
    std::array<sheaf_type, 6> types_{};
    sheaf_queue queue_ = nullptr;
    sheaf_plan plan_ = nullptr;
    sheaf_event event_ = nullptr;
};

void fail_each_allocation(const Place &place) {
    Program program(place);
    // In the first sweep the library also makes what it keeps for good; in the second nothing may
    // stay.
    for (const bool warm : {false, true}) {
        int64_t skipped = 0;
        for (;; ++skipped) {
            program.reset();
            const int64_t before = live;
            until_failure = skipped;
            const sheaf_status status = program.run();
            const bool injected = std::exchange(until_failure, -1) < 0;
            cuda_exhausted = false;
            const int64_t leaked = live - before;
            ASSERT_EQ(status, injected ? SHEAF_ERR_NO_MEMORY : SHEAF_SUCCESS)
                << "allocation " << skipped << ": " << sheaf_last_error();
            ASSERT_TRUE(!warm || leaked == 0) << "allocation " << skipped << " leaked " << leaked;
            if (!injected)
                break;
        }
        EXPECT_GT(skipped, 100);
        program.expect_right();
    }
}

TEST(FailedAllocations, OnTheHost) {
    IN_FRESH_PROCESS("SHEAF_LOG", "off", "", [] { fail_each_allocation(on_host); });
}

TEST(FailedAllocations, OnTheGpu) {
    SKIP_WITHOUT_GPU();
    IN_FRESH_PROCESS("SHEAF_LOG", "off", "", [] {
        fail_each_allocation(on_device);
        fail_each_allocation(
            {"staged", SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_DEVICE, Place::Queued::no});
    });
}

} // namespace
} // namespace sheaf::test
