// Picks the host's way through a transfer.
#include "backend/host/host.hpp"

#include "backend/host/move/combine.hpp"
#include "backend/host/move/loop_nest.hpp"
#include "backend/host/move/pack.hpp"
#include "layout/overlap.hpp"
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
void accumulate_in_place(Isa isa, const Transfer &transfer, const std::byte *source) {
    const CombineRows combine = combiner(transfer.signature->only_kind(), transfer.op);
    const Side &dst = transfer.dst;
    for_each_rows(dst.strip, dst.offset, dst.offset + transfer.bytes, [&](const Rows &rows) {
        combine(isa, dst.pointer(), rows, source);
        source += rows.count * rows.bytes;
    });
}

// Other targets are packed, updated and put back: one element at a time if any may repeat.
void accumulate_packed(Isa isa, const Transfer &transfer, const std::byte *source) {
    const bool repeats = may_overlap(transfer.dst.strip);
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
        accumulate_in_place(isa, transfer, source);
}

[[gnu::noinline]] void between_layouts(Isa isa, const Transfer &transfer) {
    const Side &src = transfer.src, &dst = transfer.dst;
    if (LoopNest loops; !transfer.arithmetic() && transfer.bytes == src.strip.size() &&
                        transfer.bytes == dst.strip.size() &&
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

} // namespace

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
    if (transfer.arithmetic() && (transfer.signature->kinds & host_only_kinds) != 0)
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
