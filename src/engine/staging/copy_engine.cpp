#include "engine/staging/copy_engine.hpp"

#include "backend/interface/device.hpp"
#include "layout/nest.hpp"

namespace sheaf {
namespace {

// The engine is slow on shorter rows. Given this many bytes, in rows that are aligned to that
// length, it is 5 to 8% faster across the bus than any kernel.
constexpr int64_t least_row_bytes = 256, least_winning_bytes = 1 << 20;

} // namespace

bool run_on_copy_engine(const Transfer &transfer, Stream &stream, GpuLoad load) {
    const Side &src = transfer.src, &dst = transfer.dst;
    LoopNest loops;
    if ((load == GpuLoad::free && transfer.bytes < least_winning_bytes) || !transfer.plain() ||
        transfer.bytes != src.strip.size() || transfer.bytes != dst.strip.size() ||
        !join(Nest(src.strip), Nest(dst.strip), loops))
        return false;
    if (loops.rank == 0 && load == GpuLoad::busy) {
        stream.copy(dst.pointer(), src.pointer(), static_cast<size_t>(loops.run));
        return true;
    }
    if (loops.rank != 1 || loops.run < least_row_bytes)
        return false;
    const auto &[rows, src_pitch, dst_pitch] = loops.axes[0];
    const uint64_t alignment =
        src.address | dst.address | static_cast<uint64_t>(loops.run | src_pitch | dst_pitch);
    if (std::min(src_pitch, dst_pitch) < loops.run ||
        std::max(src_pitch, dst_pitch) > stream.device().capabilities.max_copy_pitch ||
        (load == GpuLoad::free && alignment % least_row_bytes != 0))
        return false;
    stream.copy_rows({dst.pointer(), static_cast<size_t>(dst_pitch), src.pointer(),
                      static_cast<size_t>(src_pitch), static_cast<size_t>(loops.run),
                      static_cast<size_t>(rows)});
    return true;
}

} // namespace sheaf
