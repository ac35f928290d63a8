#include "engine/staging/bounce.hpp"

#include "backend/interface/device.hpp"

namespace sheaf {

void run_bounced(const Transfer &transfer, PinnedSide pinned, Stream &stream) {
    const auto first_byte = [](const Side &side) { return side.pointer() + side.offset; };
    if (transfer.plain() && transfer.src.contiguous() && transfer.dst.contiguous())
        return stream.copy(first_byte(transfer.dst), first_byte(transfer.src),
                           static_cast<size_t>(transfer.bytes));

    // A transform may widen these to four times as many, which any device can still allocate.
    const int64_t most = std::min<int64_t>(transfer.bytes, 32 << 20);
    const std::unique_ptr<PoolBuffer> bounce = stream.borrow(
        static_cast<size_t>(pinned == PinnedSide::src ? most : transfer.in_dst(most)));
    std::byte *const between = bounce->bytes().data();
    const Mover &mover = stream.device().mover();
    for (int64_t done = 0; done < transfer.bytes;) {
        Transfer part = transfer.chunk(done, most);
        done += part.bytes;
        if (pinned == PinnedSide::src) {
            stream.copy(between, first_byte(part.src), static_cast<size_t>(part.bytes));
            mover.run(part.unpacking_from(between), stream);
        } else {
            const Side target = std::exchange(part.dst, Side::dense(between, part.dst_bytes()));
            mover.run(part, stream);
            stream.copy(first_byte(target), between, static_cast<size_t>(part.dst_bytes()));
        }
    }
}

} // namespace sheaf
