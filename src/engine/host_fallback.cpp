// Arithmetic and transforms that the GPU lacks. The targets are copied to the host, where they
// overlap just as they do on the GPU, are updated there in order, and are copied back.
#include "backend/host/host.hpp"
#include "engine/execute.hpp"

namespace sheaf {
namespace {

constexpr int64_t round_bytes = int64_t{1} << 20;

// The range's layout with its gaps closed up, so that it spans no more than its size.
Form without_gaps(const Side &side, int64_t bytes) {
    std::vector<std::pair<int64_t, int64_t>> runs;
    for_each_run(side.strip, side.offset, side.offset + bytes,
                 [&](int64_t offset, int64_t length) { runs.emplace_back(offset, length); });
    auto ascending = runs;
    std::ranges::sort(ascending);

    std::map<int64_t, int64_t> closed_up;
    int64_t end = ascending[0].first, removed = end;
    for (const auto &[offset, length] : ascending) {
        removed += std::max<int64_t>(offset - end, 0);
        closed_up[offset] = offset - removed;
        end = std::max(end, offset + length);
    }
    Blocks blocks(std::ssize(runs));
    for (const auto &[offset, length] : runs)
        blocks.add(closed_up[offset], length, 1, single_byte());
    return std::move(blocks).finish();
}

} // namespace

void run_host_fallback(const RoutedTransfer &routed, CallStreams &streams) {
    const int64_t most = std::min(round_bytes, routed.transfer.bytes);
    std::vector<std::byte> sources(static_cast<size_t>(most)),
        targets(static_cast<size_t>(routed.transfer.in_dst(most))), host_copy(targets.size());
    streams.stream(*routed.device).wait();
    for (int64_t done = 0; done < routed.transfer.bytes;) {
        const Transfer part = routed.transfer.chunk(done, round_bytes);
        const int64_t bytes = part.dst_bytes();
        const Side packed = Side::dense(targets.data(), bytes);
        run_routed({part.packing_into(sources.data()),
                    routed.src.on_gpu() ? Route::staged : Route::host, routed.device, routed.src},
                   streams);
        run_staged({{part.dst, packed, bytes}, Route::staged, routed.device, routed.dst}, streams);

        const Form layout = without_gaps(part.dst, bytes);
        Transfer update = part.unpacking_from(sources.data());
        update.dst = {reinterpret_cast<uintptr_t>(host_copy.data() + layout.origin),
                      {layout.node.get(), 1, 0}};
        host::run({packed, update.dst, bytes});
        host::run(update);
        host::run({update.dst, packed, bytes});

        run_staged({{packed, part.dst, bytes}, Route::staged, routed.device, {}, routed.dst},
                   streams);
        done += part.bytes;
    }
}

} // namespace sheaf
