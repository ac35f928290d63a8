#include "backend/cuda/move/ordered.hpp"

#include "backend/cuda/move/block.cuh"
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

__device__ int64_t thread_number() {
    return int64_t{blockIdx.x} * simt::block_threads + threadIdx.x;
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    make_keys(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
              const Selector selector, const Slots<Key> slots) {
    buffers.select(selector); // the next kernels need keys even if the move is cancelled
    SHEAF_ROLLED
    for (int i = 0; i < keys_per_thread; ++i)
        if (const int64_t slot =
                (int64_t{blockIdx.x} * keys_per_thread + i) * simt::block_threads + threadIdx.x;
            slot < slots.count)
            simt::make_key(job, order, buffers, slots, slot);
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    find_straddles(const __grid_constant__ ElementJob job, const Ordering order,
                   const Slots<Key> slots) {
    if (thread_number() < slots.count)
        simt::find_straddle(job, order, slots, thread_number());
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 8)
    fold(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
         const Selector selector, const Slots<Key> slots) {
    if (buffers.select(selector))
        simt::fold_short_targets(job, order, buffers, slots, thread_number());
}

template <class Key>
__global__ void __launch_bounds__(simt::block_threads, 5)
    fold_long(const __grid_constant__ ElementJob job, const Ordering order, Buffers buffers,
              const Selector selector, const Slots<Key> slots) {
    alignas(16) __shared__ unsigned char scratch[simt::SourceSlots::scratch_bytes];
    buffers.select(selector); // if the move is cancelled, the list is empty
    SHEAF_ROLLED
    for (uint32_t index = blockIdx.x; index < *slots.long_count; index += gridDim.x)
        simt::fold_long_target(job, order, buffers, slots, slots.long_targets[index],
                               Block(scratch));
}

template <class Key>
class Sorter {
public:
    explicit Sorter(const simt::Launch &launch)
        : launch_(launch), capacity_(std::min(launch.tiles, most_slots)) {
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

    // Without `buffers` it only sorts whatever the workspace holds.
    void run(const Buffers *buffers, std::byte *workspace, cudaStream_t stream) const {
        cub::DoubleBuffer<Key> keys{take<Key>(workspace), take<Key>(workspace)};
        cub::DoubleBuffer<uint64_t> values{take<uint64_t>(workspace), take<uint64_t>(workspace)};
        auto *straddled = reinterpret_cast<int *>(workspace);
        auto *long_count = reinterpret_cast<uint32_t *>(straddled + 1);
        const ElementJob &job = launch_.job.elements;
        const Ordering &order = launch_.ordering;
        for (int64_t first = 0; first < launch_.tiles; first += capacity_) {
            const int64_t count = std::min(capacity_, launch_.tiles - first);
            const auto slots = [&] {
                return Slots<Key>{first,
                                  count,
                                  keys.Current(),
                                  values.Current(),
                                  straddled,
                                  long_count,
                                  reinterpret_cast<uint32_t *>(keys.Alternate())};
            };
            const auto blocks = [&](int per_thread) {
                return Grid{divide_up(count, int64_t{per_thread} * simt::block_threads)};
            };
            if (buffers != nullptr)
                launch(handle(&make_keys<Key>), blocks(keys_per_thread), stream, job, order,
                       *buffers, launch_.selector, slots());
            size_t sort_bytes = sort_bytes_;
            sort(workspace + alignment, sort_bytes, keys, values, count, stream);
            if (buffers != nullptr && order.may_straddle)
                launch(handle(&find_straddles<Key>), blocks(1), stream, job, order, slots());
            if (buffers != nullptr)
                launch(handle(&fold<Key>), blocks(simt::slots_per_thread), stream, job, order,
                       *buffers, launch_.selector, slots());
            if (buffers != nullptr && count > simt::many_sources)
                launch(handle(&fold_long<Key>),
                       {std::min(count / simt::many_sources, most_long_blocks)}, stream, job, order,
                       *buffers, launch_.selector, slots());
        }
    }

    static void preload_own() {
        for (const void *kernel : {handle(&make_keys<Key>), handle(&find_straddles<Key>),
                                   handle(&fold<Key>), handle(&fold_long<Key>)})
            preload(kernel);
    }

private:
    static constexpr size_t alignment = 256;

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
    with_sorter(launch, [&](const auto &sorter) { sorter.run(&buffers, workspace, stream); });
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
    with_sorter(launch, [&](const auto &sorter) {
        sorter.preload_own();
        sorter.run(nullptr, workspace, stream); // CUB's kernels have no public names
    });
}

} // namespace sheaf::cuda
