// Picks the host's way through a transfer.
#include "backend/host/host.hpp"

#include "backend/host/move/combine.hpp"
#include "backend/host/move/loop_nest.hpp"
#include "backend/host/move/pack.hpp"
#include "backend/host/move/transform.hpp"
#include "support/floating_point.hpp"
#include "support/settings.hpp"

namespace sheaf::host {
namespace {

// Two layouts that share no shape meet in a window that stays in the first-level cache.
constexpr int64_t window_bytes = 8192;
using Window = std::array<std::byte, window_bytes>;

Isa chosen_isa(HostPath path) {
    if (path == HostPath::avx2 && !has_avx2())
        fail(SHEAF_ERR_UNSUPPORTED, "SHEAF_HOST_PATH is avx2, which this processor lacks");
    return path != HostPath::portable && has_avx2() ? Isa::avx2 : Isa::portable;
}

// Runs of one kind hold whole elements, so they are updated where they lie.
class InPlace {
public:
    InPlace(Isa isa, Kind kind, sheaf_op op)
        : isa_(isa), rows_(combiner(kind, op)), short_runs_(short_run_combiner(kind, op)),
          longest_short_run_(std::max(4 * size_of(kind), 16)) {}

    void range(const Side &dst, int64_t bytes, const std::byte *source) const {
        if (dst.indexed())
            return for_each_listed(
                dst, bytes,
                [&](const Runs &all, int64_t position) { runs(all, source + position); },
                [&](const Side &copy, int64_t length, int64_t position) {
                    range(copy, length, source + position);
                });
        for_each_strip(dst.strip, 0, dst.offset, dst.offset + bytes,
                       [&](const Strip &strip, int64_t offset) {
                           whole(strip, dst.address + static_cast<uint64_t>(offset), source);
                           source += strip.size();
                       });
    }

private:
    void whole(const Strip &strip, uintptr_t address, const std::byte *source) const {
        const Node &node = *strip.node;
        if (strip.contiguous())
            return runs({address, {}, 0, 1, strip.size(), 0}, source);
        if (node.shape == Shape::run)
            return runs({address, {}, strip.stride, strip.count, node.size, node.size}, source);
        for (int64_t copy = 0; copy < strip.count; ++copy) {
            const uintptr_t at = address + static_cast<uint64_t>(copy * strip.stride);
            const std::byte *const from = source + copy * node.size;
            if (node.shape == Shape::repeat)
                whole(node.copies(), at, from);
            else if (node.shape == Shape::list && node.child->shape == Shape::run)
                runs(Runs::of(node, reinterpret_cast<std::byte *>(at)), from);
            else
                for (int64_t index = 0; index < node.count; ++index)
                    whole(node.block(index), at + static_cast<uint64_t>(node.offsets[index]),
                          from + node.block_start(index));
        }
    }

    void runs(const Runs &all, const std::byte *source) const {
        if (all.bytes <= longest_short_run_)
            short_runs_(all, source);
        else if (all.offsets.width == 0)
            rows_(isa_, all.at(0), {0, all.bytes, all.count, all.scale}, source);
        else
            for (int64_t run = 0; run < all.count; ++run)
                rows_(isa_, all.at(all.offsets[run]), {0, all.bytes, 1, 0},
                      source + run * all.pitch);
    }

    Isa isa_;
    CombineRows rows_;
    CombineRuns short_runs_;
    int64_t longest_short_run_;
};

// Other targets are packed, updated and put back: one element at a time if any may repeat.
void accumulate_packed(Isa isa, const Transfer &transfer, const std::byte *source) {
    const bool repeats = transfer.repeats();
    const Signature &signature = *transfer.signature;
    Window targets;
    for (int64_t done = 0; done < transfer.bytes;) {
        const Transfer part = transfer.chunk(
            done,
            repeats ? size_of(signature.at(transfer.signature_offset + done).kind) : window_bytes);
        pack(isa, part.dst, part.bytes, targets.data());
        int64_t position = 0;
        for_each_stretch(
            signature, part.signature_offset, part.bytes, [&](Kind kind, int64_t bytes) {
                combiner(kind, transfer.op)(isa, targets.data(), {position, bytes, 1, 0},
                                            source + done + position);
                position += bytes;
            });
        unpack(isa, targets.data(), part.dst, part.bytes);
        done += part.bytes;
    }
}

void deliver(Isa isa, const Transfer &transfer, const std::byte *source) {
    if (!transfer.arithmetic())
        unpack(isa, source, transfer.dst, transfer.bytes);
    else if (transfer.signature->mixed() || transfer.signature->only_kind() == Kind::short_int)
        accumulate_packed(isa, transfer, source);
    else
        InPlace(isa, transfer.signature->only_kind(), transfer.op)
            .range(transfer.dst, transfer.bytes, source);
}

[[gnu::noinline]] void between_layouts(Isa isa, const Transfer &transfer) {
    const Side &src = transfer.src, &dst = transfer.dst;
    if (LoopNest loops; !transfer.arithmetic() && !src.indexed() && !dst.indexed() &&
                        transfer.bytes == src.strip.size() && transfer.bytes == dst.strip.size() &&
                        join(Nest(src.strip), Nest(dst.strip), loops))
        return copy_loop_nest(isa, dst.pointer(), src.pointer(), loops, transfer.bytes);
    Window window;
    for (int64_t done = 0; done < transfer.bytes;) {
        const Transfer part = transfer.chunk(done, window_bytes);
        pack(isa, part.src, part.bytes, window.data());
        deliver(isa, part, window.data());
        done += part.bytes;
    }
}

template <class Defaults>
[[gnu::noinline]] void accumulate(Isa isa, const Transfer &transfer) {
    const Defaults defaults;
    if (transfer.src.contiguous())
        deliver(isa, transfer, transfer.src.pointer() + transfer.src.offset);
    else
        between_layouts(isa, transfer);
}

[[gnu::noinline]] void transform(Isa isa, const Transfer &transfer) {
    const DefaultFloatModes defaults;
    const int size = size_of(transfer.transform.from);
    std::array<std::byte, most_transformed_reals * sizeof(double)> packed, converted;
    const bool in_place = !transfer.arithmetic() && transfer.dst.contiguous();
    for (int64_t done = 0; done < transfer.bytes;) {
        Transfer part = transfer.chunk(done, most_transformed_reals * size);
        done += part.bytes;
        if (!part.src.contiguous())
            pack(isa, part.src, part.bytes, packed.data());
        transform_reals(part.transform, part.bytes / size,
                        part.src.contiguous() ? part.src.pointer() + part.src.offset
                                              : packed.data(),
                        in_place ? part.dst.pointer() + part.dst.offset : converted.data());
        part.bytes = part.dst_bytes();
        part.transform = {};
        if (!in_place)
            deliver(isa, part, converted.data());
    }
}

// The least and the greatest value, in vectors.
template <class Index>
struct ValueRange {
    const Index *values;
    int64_t count;
    std::pair<int64_t, int64_t> *found;

    template <int vector>
    SHEAF_HOT void run() const {
        Index least = values[0], greatest = values[0];
#pragma omp simd reduction(min : least) reduction(max : greatest)
        for (int64_t index = 0; index < count; ++index) {
            least = values[index] < least ? values[index] : least;
            greatest = values[index] > greatest ? values[index] : greatest;
        }
        *found = {least, greatest};
    }
};

} // namespace

bool all_below(ColumnView values, int64_t count, uint64_t first, int64_t bound) {
    if (count == 0)
        return true;
    const Isa isa = chosen_isa(settings().host_path);
    std::pair<int64_t, int64_t> range;
    if (values.width == 4)
        run_on(isa,
               ValueRange<int32_t>{static_cast<const int32_t *>(values.values), count, &range});
    else
        run_on(isa,
               ValueRange<int64_t>{static_cast<const int64_t *>(values.values), count, &range});
    const Int128 offset = static_cast<int64_t>(first);
    return offset + range.first >= 0 && offset + range.second < bound;
}

bool has_avx2() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2");
#else
    return false;
#endif
}

void run(const Transfer &transfer) {
    const Settings &chosen = settings();
    const Isa isa = chosen_isa(chosen.host_path);
    if (chosen.log)
        log_line(name_of(transfer.op), " of ", transfer.bytes, " bytes: host path ",
                 isa == Isa::avx2 ? "avx2" : "portable");
    if (transfer.transforms())
        transform(isa, transfer);
    else if (transfer.arithmetic() && (transfer.signature->kinds & host_only_kinds) != 0)
        accumulate<DefaultFloatEnvironment>(isa, transfer);
    else if (transfer.arithmetic())
        accumulate<DefaultFloatModes>(isa, transfer);
    else if (transfer.src.contiguous())
        unpack(isa, transfer.src.pointer() + transfer.src.offset, transfer.dst, transfer.bytes);
    else if (transfer.dst.contiguous())
        pack(isa, transfer.src, transfer.bytes, transfer.dst.pointer() + transfer.dst.offset);
    else
        between_layouts(isa, transfer);
}

} // namespace sheaf::host
