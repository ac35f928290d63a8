#include "backend/cuda/move/ordered.hpp"

#include "backend/cuda/move/block.cuh"
#include "backend/cuda/move/radix_sort.cuh"
#include "support/checked.hpp"

// Keeps this copy of CUB apart from that of a program which links the library statically.
#define THRUST_CUB_WRAPPED_NAMESPACE sheaf_cub
#include <cub/device/device_radix_sort.cuh>

namespace sheaf::cuda {
namespace {

namespace cub = sheaf_cub::cub;
using simt::Buffers;
using simt::ElementJob;
using simt::Ordering;
using simt::Slots;

// Longer moves take several rounds, one after the other, which bounds the workspace at 0.5 GiB.
constexpr int64_t most_slots = int64_t{1} << 24;
constexpr int keys_per_thread = 4;
constexpr int64_t most_long_blocks = 512;

// A message with more slots than this sorts only those in use.
constexpr int64_t most_slots_sorted_at_capacity = 1 << 17;
constexpr int64_t most_looping_blocks = 1024; // for such a message

template <class Key>
struct Round {
    Slots<Key> slots;    // all that may be in use
    simt::TileLoop loop; // says how many are, if its stride is not 0
    const uint32_t *cancelled;
    IndexReport *report;

    [[nodiscard]] __device__ Slots<Key> in_use() const {
        Slots<Key> used = slots;
        if (loop.stride != 0) {
            // After a timeout, a late peer may change the count between two passes of the sort.
            const int64_t end = cancelled != nullptr && *cancelled != 0 ? 0 : loop.end(report);
            used.count = end > slots.first ? lesser(end - slots.first, slots.count) : 0;
        }
        return used;
    }
};

__device__ int64_t thread_number() {
    return int64_t{blockIdx.x} * simt::block_threads + threadIdx.x;
}

__device__ int64_t thread_count() {
    return int64_t{gridDim.x} * simt::block_threads;
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    make_keys(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
              const Selector selector, const Round<Key> round) {
    buffers.select(selector); // CUB's sort needs keys even if the move is cancelled
    const Slots<Key> slots = round.in_use();
    SHEAF_ROLLED
    for (int64_t slot = thread_number(); slot < slots.count; slot += thread_count())
        simt::make_key(job, order, buffers, slots, slot);
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads)
    count_digits(const Round<Key> round, const int shift, uint32_t *histograms) {
    radix::count_digits(radix::Ranges(round.in_use().count), round.slots.keys, shift, histograms);
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads)
    scatter_by_digit(const Round<Key> round, const int shift, const uint32_t *histograms,
                     const radix::Pairs<Key> to) {
    radix::scatter(radix::Ranges(round.in_use().count), {round.slots.keys, round.slots.values}, to,
                   shift, histograms);
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    find_straddles(const __grid_constant__ ElementJob job, const Ordering order,
                   const Round<Key> round) {
    const Slots<Key> slots = round.in_use();
    SHEAF_ROLLED
    for (int64_t slot = thread_number(); slot < slots.count; slot += thread_count())
        simt::find_straddle(job, order, slots, slot);
}

template <bool by_value, class Key>
__device__ __forceinline__ void fold_short(const ElementJob &job, const Ordering &order,
                                           const Buffers &buffers, const Slots<Key> &slots) {
    SHEAF_ROLLED
    for (int64_t thread = thread_number(); thread * simt::slots_per_thread < slots.count;
         thread += thread_count())
        simt::fold_short_targets<by_value>(job, order, buffers, slots, thread);
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    fold(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
         const Selector selector, const Round<Key> round) {
    if (!buffers.select(selector))
        return;
    // With one loop for both cases, clang hoists the general case's loads and spills registers.
    if (order.folds_by_value())
        fold_short<true>(job, order, buffers, round.in_use());
    else
        fold_short<false>(job, order, buffers, round.in_use());
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 5)
    fold_long(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
              const Selector selector, const Round<Key> round) {
    alignas(16) __shared__ unsigned char scratch[simt::SourceSlots::scratch_bytes];
    if (!buffers.select(selector))
        return;
    const Slots<Key> slots = round.in_use();
    SHEAF_ROLLED
    for (uint32_t index = blockIdx.x; slots.count > 0 && index < *slots.long_count;
         index += gridDim.x)
        simt::fold_long_target(job, order, buffers, slots, slots.long_targets[index],
                               Block(scratch));
}

template <class Key>
class Sorter {
public:
    explicit Sorter(const simt::Launch &launch)
        : launch_(launch), capacity_(std::min(launch.tiles, most_slots)) {
        if (launch.loop.count.of != ListCount::Of::move &&
            launch.tiles > most_slots_sorted_at_capacity && launch.tiles <= UINT32_MAX) {
            loop_ = launch.loop;
            loop_.stride = 1;
            sort_bytes_ = radix::histogram_bytes;
            return;
        }
        // CUB's need grows with the count, except that a short last round takes another route.
        for (const int64_t count : {capacity_, launch.tiles % most_slots}) {
            size_t needed = 0;
            cub::DoubleBuffer<Key> keys;
            cub::DoubleBuffer<uint64_t> values;
            sort(nullptr, needed, keys, values, count, nullptr);
            sort_bytes_ = std::max(sort_bytes_, needed);
        }
    }

    [[nodiscard]] size_t workspace_bytes() const {
        return 2 * array_bytes<Key>() + 2 * array_bytes<uint64_t>() + alignment + sort_bytes_;
    }

    void run(const Buffers &buffers, std::byte *workspace, cudaStream_t stream) const {
        cub::DoubleBuffer<Key> keys{take<Key>(workspace), take<Key>(workspace)};
        cub::DoubleBuffer<uint64_t> values{take<uint64_t>(workspace), take<uint64_t>(workspace)};
        auto *straddled = reinterpret_cast<int *>(workspace);
        auto *long_count = reinterpret_cast<uint32_t *>(straddled + 1);
        const ElementJob &job = launch_.job.elements;
        const Ordering &order = launch_.ordering;
        for (int64_t first = 0; first < launch_.tiles; first += capacity_) {
            const int64_t count = std::min(capacity_, launch_.tiles - first);
            const auto round = [&] {
                return Round<Key>{{first, count, keys.Current(), values.Current(), straddled,
                                   long_count, reinterpret_cast<uint32_t *>(keys.Alternate())},
                                  loop_,
                                  launch_.selector.cancelled,
                                  buffers.report};
            };
            const auto blocks = [&](int per_thread) {
                const int64_t all = divide_up(count, int64_t{per_thread} * simt::block_threads);
                return Grid{sorts_part() ? std::min(all, most_looping_blocks) : all};
            };
            launch(handle(&make_keys<Key>), blocks(keys_per_thread), stream, job, order, buffers,
                   launch_.selector, round());
            size_t sort_bytes = sort_bytes_;
            if (!sorts_part())
                sort(workspace + alignment, sort_bytes, keys, values, count, stream);
            for (int shift = 0; sorts_part() && shift < order.key_bits();
                 shift += radix::digit_bits) {
                launch(handle(&count_digits<Key>), {radix::blocks}, stream, round(), shift,
                       workspace + alignment);
                launch(handle(&scatter_by_digit<Key>), {radix::blocks}, stream, round(), shift,
                       workspace + alignment,
                       radix::Pairs<Key>{keys.Alternate(), values.Alternate()});
                keys.selector ^= 1;
                values.selector ^= 1;
            }
            if (order.may_straddle)
                launch(handle(&find_straddles<Key>), blocks(1), stream, job, order, round());
            launch(handle(&fold<Key>), blocks(simt::slots_per_thread), stream, job, order, buffers,
                   launch_.selector, round());
            if (count > simt::many_sources)
                launch(handle(&fold_long<Key>),
                       {std::min(count / simt::many_sources, most_long_blocks)}, stream, job, order,
                       buffers, launch_.selector, round());
        }
    }

    // CUB's kernels have no public names, so it sorts whatever the workspace holds.
    void load_kernels(std::byte *workspace, cudaStream_t stream) const {
        for (const void *kernel :
             {handle(&make_keys<Key>), handle(&count_digits<Key>), handle(&scatter_by_digit<Key>),
              handle(&find_straddles<Key>), handle(&fold<Key>), handle(&fold_long<Key>)})
            preload(kernel);
        cub::DoubleBuffer<Key> keys{take<Key>(workspace), take<Key>(workspace)};
        cub::DoubleBuffer<uint64_t> values{take<uint64_t>(workspace), take<uint64_t>(workspace)};
        for (const int64_t count : {capacity_, launch_.tiles % capacity_})
            if (size_t sort_bytes = sort_bytes_; !sorts_part() && count > 0)
                sort(workspace + alignment, sort_bytes, keys, values, count, stream);
    }

private:
    static constexpr size_t alignment = 256;

    // Only the slots in use, which CUB cannot do.
    [[nodiscard]] bool sorts_part() const { return loop_.stride != 0; }

    template <class Function>
    static const void *handle(Function *kernel) {
        return reinterpret_cast<const void *>(kernel);
    }

    template <class Value>
    [[nodiscard]] size_t array_bytes() const {
        return (static_cast<size_t>(capacity_) * sizeof(Value) + alignment - 1) / alignment *
               alignment;
    }

    template <class Value>
    Value *take(std::byte *&workspace) const {
        return reinterpret_cast<Value *>(
            std::exchange(workspace, workspace + array_bytes<Value>()));
    }

    void sort(void *space, size_t &space_bytes, cub::DoubleBuffer<Key> &keys,
              cub::DoubleBuffer<uint64_t> &values, int64_t count, cudaStream_t stream) const {
        check(cub::DeviceRadixSort::SortPairs(space, space_bytes, keys, values,
                                              static_cast<int>(count), 0,
                                              launch_.ordering.key_bits(), stream),
              "cub::DeviceRadixSort");
    }

    const simt::Launch &launch_;
    int64_t capacity_;
    size_t sort_bytes_ = 0;
    simt::TileLoop loop_{};
};

template <class Action>
auto with_sorter(const simt::Launch &launch, Action action) {
    return launch.ordering.key_bits() <= 32 ? action(Sorter<uint32_t>(launch))
                                            : action(Sorter<uint64_t>(launch));
}

} // namespace

size_t ordered_workspace_bytes(const simt::Launch &launch) {
    return with_sorter(launch, [](const auto &sorter) { return sorter.workspace_bytes(); });
}

void run_ordered(const simt::Launch &launch, IndexReport *report, const double *pageable,
                 std::byte *workspace, cudaStream_t stream) {
    const Buffers buffers{launch.src, launch.dst, report, pageable};
    with_sorter(launch, [&](const auto &sorter) { sorter.run(buffers, workspace, stream); });
}

void load_ordered_kernels(StreamPool &pool, cudaStream_t stream) {
    simt::Launch sample{};
    // CUB sorts a short array with one kernel, and a long one with others.
    for (const int64_t slots : {1, 1 << 16})
        for (const uint64_t no_key : {uint64_t{UINT32_MAX}, UINT64_MAX}) {
            sample.tiles = slots;
            sample.ordering.no_key = no_key;
            const auto release = [&](void *memory) { pool.free(memory, stream); };
            const std::unique_ptr<void, decltype(release)> workspace(
                pool.allocate(ordered_workspace_bytes(sample), stream), release);
            preload_ordered(sample, static_cast<std::byte *>(workspace.get()), stream);
        }
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

void preload_ordered(const simt::Launch &launch, std::byte *workspace, cudaStream_t stream) {
    with_sorter(launch, [&](const auto &sorter) { sorter.load_kernels(workspace, stream); });
}

} // namespace sheaf::cuda
