#include "gemm/tile_copy.hpp"

#include "engine/execute.hpp"
#include "gemm/operand.hpp"
#include "layout/nest.hpp"
#include "support/checked.hpp"

#include <future>
#include <sched.h>

namespace sheaf {
namespace {

// One thread copies at a fifth of the bus's speed. A rank that is bound to one core gets one.
int64_t threads_for(int64_t bytes) {
    constexpr int64_t most = 8, least_share = 2 << 20;
    cpu_set_t allowed;
    if (bytes < 2 * least_share || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return std::min<int64_t>({bytes / least_share, CPU_COUNT(&allowed), most});
}

void stage(const Transfer &transfer, Direction direction, Stream &stream, int64_t threads) {
    const auto stage_part = [&](Range bytes) {
        staged_copy(transfer.slice(bytes.first, bytes.count),
                    direction == Direction::down ? &stream : nullptr,
                    direction == Direction::up ? &stream : nullptr, stream.device(), true);
    };
    std::vector<std::future<void>> helpers; // each waits for its thread when it is destroyed
    for_each_range(transfer.bytes, divide_up(transfer.bytes, threads), [&](Range bytes) {
        if (bytes.first + bytes.count < transfer.bytes)
            helpers.push_back(
                std::async(std::launch::async | std::launch::deferred, stage_part, bytes));
        else
            stage_part(bytes);
    });
    for (std::future<void> &helper : helpers)
        helper.get();
}

// A kernel would wait for the product, which fills the GPU. False if the rows do not suit.
bool copy_by_engine(const Transfer &transfer, Direction direction, Stream &stream) {
    constexpr int64_t least_row_bytes = 256;
    const Nest nest((direction == Direction::up ? transfer.src : transfer.dst).strip);
    std::byte *dst = transfer.dst.pointer();
    const std::byte *src = transfer.src.pointer();
    const auto row = static_cast<size_t>(nest.core_size);
    if (nest.rank == 0) {
        stream.copy(dst, src, row);
        return true;
    }
    const Axis &rows = nest.axes[0];
    if (nest.rank > 1 || nest.core_size < least_row_bytes || rows.stride < nest.core_size ||
        rows.stride > INT32_MAX)
        return false;
    const auto pitch = static_cast<size_t>(rows.stride);
    stream.copy_rows(dst, direction == Direction::up ? row : pitch, src,
                     direction == Direction::up ? pitch : row, row,
                     static_cast<size_t>(rows.count));
    return true;
}

} // namespace

void copy_tile(const Matrix &tile, Precision precision, sheaf_memory memory_type, std::byte *on_gpu,
               Direction direction, Stream &stream, Threads threads) {
    const NodeRef layout = layout_of(tile, precision);
    const Side there{reinterpret_cast<uintptr_t>(tile.data), {layout.get(), 1, 0}};
    const Side packed = Side::dense(on_gpu, layout->size);
    const Transfer transfer = direction == Direction::up ? Transfer(there, packed, layout->size)
                                                         : Transfer(packed, there, layout->size);
    if (memory_type == SHEAF_MEMORY_PAGEABLE)
        stage(transfer, direction, stream,
              threads == Threads::one ? 1 : threads_for(transfer.bytes));
    else if (!copy_by_engine(transfer, direction, stream))
        gpu().mover.run(transfer, stream);
}

} // namespace sheaf
