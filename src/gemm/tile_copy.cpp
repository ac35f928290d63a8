#include "gemm/tile_copy.hpp"

#include "engine/staging/copy_engine.hpp"
#include "engine/staging/staged_copy.hpp"
#include "gemm/operand.hpp"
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
                    direction == Direction::up ? &stream : nullptr, true);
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
    else if (!run_on_copy_engine(transfer, stream, GpuLoad::busy))
        stream.device().mover().run(transfer, stream);
}

} // namespace sheaf
