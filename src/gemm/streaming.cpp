#include "gemm/streaming.hpp"

#include "backend/interface/workspace.hpp"
#include "engine/staging/ring.hpp"
#include "gemm/operand.hpp"
#include "gemm/tile_copy.hpp"
#include "gemm/tiling.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <utility>

namespace sheaf {
namespace {

// Tiles go up, are multiplied and come down on three streams, all of which end in the caller's.
class Streams {
public:
    Streams(Stream &callers, bool overlapped) : work(callers) {
        if (!overlapped)
            return;
        const std::unique_ptr<Event> begun = work.record();
        for (auto *side : {&up_, &down_}) {
            *side = work.device().create_stream(StreamOrder::independent);
            (*side)->wait_event(*begun);
        }
    }
    Streams(const Streams &) = delete;
    Streams &operator=(const Streams &) = delete;

    // After a failure too, the workspace is freed only behind the copies.
    ~Streams() {
        try {
            join();
        } catch (...) { // NOLINT(bugprone-empty-catch): the first failure is the one to report
        }
    }

    void join() {
        for (auto *side : {&up_, &down_})
            if (const std::unique_ptr<Stream> ended = std::move(*side))
                work.wait_event(*ended->record());
    }

    // The caller's stream may be a handle that means another one in each thread.
    [[nodiscard]] Threads threads() const { return up_ ? Threads::several : Threads::one; }
    Stream &up() { return up_ ? *up_ : work; }
    Stream &down() { return down_ ? *down_ : work; }

    Stream &work;

private:
    std::unique_ptr<Stream> up_, down_;
};

// One operand's tiles on the GPU. Slots are taken in turn, and a tile that is still there is
// reused.
class TileCache {
public:
    TileCache(Tiling::Slots room, std::byte *memory, sheaf_memory memory_type, Precision precision,
              Streams &streams)
        : ring_(memory, room.slots, room.slot_bytes), memory_type_(memory_type),
          precision_(precision), streams_(streams) {}

    // The tile as the next work will find it. Without `fetch`, a new one holds anything.
    Matrix take(const Matrix &tile, bool fetch) {
        if (ring_.slots().empty())
            return tile;
        Matrix wanted = tile;
        if (wanted.batch.stride == 0)
            wanted.batch.count = 1;
        const auto known = std::ranges::find(ring_.slots(), wanted,
                                             [](const Slot &slot) { return slot.contents.tile; });
        taken_ = known != ring_.slots().end() ? &*known : &fill_next(wanted, fetch);
        Matrix copy = packed_at(taken_->memory, wanted, precision_);
        if (tile.batch.stride == 0)
            copy.batch = tile.batch;
        return copy;
    }

    // These two are about the tile that was taken last.
    void mark_used(const std::shared_ptr<Event> &until) {
        if (taken_ != nullptr)
            taken_->last_use = until;
    }

    // A copy to pageable memory blocks, so it waits until the slot is needed.
    void write_back() {
        if (taken_ == nullptr)
            return;
        taken_->contents.dirty = true;
        if (memory_type_ != SHEAF_MEMORY_PAGEABLE)
            flush(*taken_);
    }

    void flush_all() {
        while (!ring_.empty())
            flush(ring_.pop());
    }

private:
    struct Cached {
        Matrix tile{};
        bool dirty = false; // the host's copy is older
    };
    using Slot = Ring<Cached>::Slot;

    void flush(Slot &slot) {
        if (!std::exchange(slot.contents.dirty, false))
            return;
        slot.wait_on(streams_.down());
        copy_tile(slot.contents.tile, precision_, memory_type_, slot.memory, Direction::down,
                  streams_.down(), streams_.threads());
        slot.last_use = streams_.down().record();
    }

    Slot &fill_next(const Matrix &tile, bool fetch) {
        if (ring_.full())
            flush(ring_.pop());
        Slot &slot = ring_.push();
        slot.contents.tile = tile;
        slot.wait_on(fetch ? streams_.up() : streams_.work);
        if (fetch) {
            copy_tile(tile, precision_, memory_type_, slot.memory, Direction::up, streams_.up(),
                      streams_.threads());
            streams_.work.wait_event(*streams_.up().record());
        }
        return slot;
    }

    Ring<Cached> ring_;
    Slot *taken_ = nullptr;
    sheaf_memory memory_type_;
    Precision precision_;
    Streams &streams_;
};

class Pipeline {
public:
    Pipeline(const Product &product, const MemoryTypes &types, const Tiling &tiling, Stream &stream)
        : tiling_(tiling), workspace_(borrow_workspace(tiling.bytes(), stream)),
          streams_(stream, !one_step(product, tiling) && !stream.capturing()),
          a_(tiling.a, memory(0), types.a.kind, product.input_precision, streams_),
          b_(tiling.b, memory(tiling.a.bytes()), types.b.kind, product.input_precision, streams_),
          c_(tiling.c, memory(tiling.a.bytes() + tiling.b.bytes()), types.c.kind, product.precision,
             streams_) {}

    // The last panels go strip by strip, so that early strips leave while later ones are finished.
    void run_block(const Product &block) {
        const int64_t k = block.k(), panel_k = std::max<int64_t>(tiling_.panel_k, 1);
        const int64_t closing =
            std::max<int64_t>((k - 1) / panel_k + 1 - (panels_in_flight - 1), 0) * panel_k;
        const auto sweep = [&](Range k_range) {
            for_each_range(block.n(), tiling_.strip_columns, [&](Range strip) {
                for_each_range(k_range.count, panel_k, [&](Range panel) {
                    panel.first += k_range.first;
                    step(block.part({0, block.m()}, strip, panel, {0, block.batch()}),
                         panel.first + panel.count == k);
                });
            });
        };
        if (closing > 0)
            for_each_range(closing, panel_k, sweep);
        sweep({closing, k - closing});
    }

    void finish() {
        c_.flush_all();
        streams_.join();
    }

private:
    static bool one_step(const Product &product, const Tiling &tiling) {
        return tiling.rows == product.m() && tiling.strip_columns == product.n() &&
               tiling.panel_k == product.k() && tiling.matrices == product.batch();
    }

    [[nodiscard]] std::byte *memory(int64_t offset) const {
        return workspace_->bytes().data() + offset;
    }

    void step(Product part, bool completes) {
        part.a = a_.take(part.a, true);
        part.b = b_.take(part.b, true);
        part.c = c_.take(part.c, part.beta != 0.0);
        streams_.work.device().gemm()->run(
            part, streams_.work,
            {tiling_.scratch_bytes, memory(tiling_.bytes() - tiling_.scratch_bytes)});
        const std::shared_ptr<Event> done = streams_.work.record();
        for (TileCache *cache : {&a_, &b_, &c_})
            cache->mark_used(done);
        if (completes)
            c_.write_back();
    }

    const Tiling &tiling_;
    std::unique_ptr<PoolBuffer> workspace_;
    Streams streams_;
    TileCache a_, b_, c_;
};

// The copies overlap the kernels, but for those of one step.
double predicted_us(const Product &product, Streamed streamed, int64_t workspace_bytes,
                    Stream &stream) {
    constexpr double link_bytes = 40e3; // in a microsecond: between PCIe 4 and PCIe 5
    const Tiling tiling = tile(product, streamed, workspace_bytes);
    const auto parts = [](int64_t all, int64_t each) {
        return static_cast<double>(divide_up(all, each));
    };
    const double m = parts(product.m(), 1), n = parts(product.n(), 1), k = parts(product.k(), 1);
    const double down = parts(product.m(), tiling.rows),
                 across = parts(product.n(), tiling.columns);
    const double steps = down * n / static_cast<double>(tiling.strip_columns) *
                         parts(product.k(), tiling.panel_k) *
                         parts(product.batch(), tiling.matrices);
    const double copies_us = ((streamed.a ? across * m * k : 0) + (streamed.b ? down * k * n : 0) +
                              (streamed.c ? m * n : 0)) *
                             parts(product.batch(), 1) * element_bytes(product.precision) /
                             link_bytes;
    Product step = product.part({0, tiling.rows}, {0, tiling.strip_columns}, {0, tiling.panel_k},
                                {0, tiling.matrices});
    step.beta = 1;
    for (const auto &[matrix, travels] :
         {std::pair(&step.a, streamed.a), std::pair(&step.b, streamed.b),
          std::pair(&step.c, streamed.c)})
        if (travels)
            *matrix = packed_at(nullptr, *matrix, product.precision);
    const double kernels_us =
        steps * stream.device().gemm()->predicted_us(step, stream, tiling.scratch_bytes);
    if (kernels_us == 0)
        return 0;
    return std::max(copies_us, kernels_us) + std::min(copies_us, kernels_us) / steps;
}

// The emulated mode takes room from the tiles, which may cost more in copies than it saves.
bool gains_from_emulation(Product product, Streamed streamed, int64_t workspace_bytes,
                          Stream &stream) {
    if (product.k() == 0)
        return false;
    const double emulated_us = predicted_us(product, streamed, workspace_bytes, stream);
    product.math = Math::plain;
    return settings().always_emulates ||
           1.1 * emulated_us < predicted_us(product, streamed, workspace_bytes, stream);
}

} // namespace

void multiply_in_tiles(const Product &given, const MemoryTypes &given_types,
                       int64_t workspace_bytes, Stream &stream) {
    // Strips cut the columns, so those are to be the longer side.
    const bool transpose = given.m() > given.n();
    Product product = transpose ? given.transposed() : given;
    const MemoryTypes types =
        transpose ? MemoryTypes{given_types.b, given_types.a, given_types.c} : given_types;
    const bool reads = product.k() > 0;
    const Streamed streamed{reads && !types.a.on_gpu(), reads && !types.b.on_gpu(),
                            !types.c.on_gpu()};
    if (product.math == Math::emulated &&
        !gains_from_emulation(product, streamed, workspace_bytes, stream))
        product.math = Math::plain;
    const Tiling tiling = tile(product, streamed, workspace_bytes);
    if (settings().log)
        log_line(letter(product.input_precision), "gemm from the host: blocks of ", tiling.rows,
                 " x ", tiling.columns, ", panels of ", tiling.panel_k, ", workspace of ",
                 tiling.bytes(), " bytes");
    if (types.any_pageable())
        stream.wait(); // earlier work may still use what the processor is about to touch

    Pipeline pipeline(product, types, tiling, stream);
    for_each_range(product.batch(), tiling.matrices, [&](Range matrices) {
        for_each_range(product.m(), tiling.rows, [&](Range rows) {
            for_each_range(product.n(), tiling.columns, [&](Range columns) {
                pipeline.run_block(product.part(rows, columns, {0, product.k()}, matrices));
            });
        });
    });
    pipeline.finish();
    if (types.any_pageable())
        stream.wait();
}

} // namespace sheaf
