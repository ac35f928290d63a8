// A TargetTable as a kernel reads it, and its tile: some targets with all their sources.
#pragma once

#include "backend/interface/target_table.hpp"
#include "backend/simt/fold.hpp"

namespace sheaf::simt {

class Descriptors;

struct DeviceTable {
    struct Move {
        ElementJob job;
        uintptr_t src, dst;
        Selector selector;
        Relocation relocation;
    };

    struct Member {
        int64_t move, position;
        int64_t strides[TargetTable::max_rank];
    };

    struct Cell {
        const Member *members;
        Divider<uint32_t> member_count;
        int width, rank;
        Divider<uint64_t> counts[TargetTable::max_rank];
    };

    // With more sources than a block has slots, it has a single target.
    struct alignas(16) Tile {
        const Cell *cell; // null if its sources are listed
        int64_t first;    // target of the cell, or source of the list
        uint32_t sources;
        bool same_operation;   // as in fold_target
        bool may_omit_sources; // through a count, or a bad index in a source's list
    };

    const Move *moves;
    const uint64_t *sources;
    const Tile *tiles;
    uint32_t tile_count, move_count;
};

DeviceTable upload_table(const TargetTable &table, Descriptors &descriptors);

// A source reads its move piece by piece, and each piece would wait for the one before it. So a
// block first brings all the moves into its cache, if they are few.
SHEAF_HOST_DEVICE void prefetch_moves(const DeviceTable &table, uint32_t thread) {
    constexpr uint32_t sector = 32, sectors_per_thread = 8;
    const size_t bytes = table.move_count * sizeof *table.moves;
    if (bytes > size_t{sectors_per_thread} * block_threads * sector)
        return;
    const auto moves = reinterpret_cast<uintptr_t>(table.moves);
    uint32_t bits = 0;
    SHEAF_UNROLL
    for (uint32_t i = 0; i < sectors_per_thread; ++i)
        if (const uint32_t at = (i * block_threads + thread) * sector; at < bytes)
            bits |= load<4>(moves + at).x;
    // PTX's prefetch to that cache is slower than none. So these are loads, which need a use.
    if (bits == 1)
        prefetch(moves);
}

// Source `index` of a tile goes to its slot.
SHEAF_HOST_DEVICE void gather_source(const DeviceTable &table, const DeviceTable::Tile &tile,
                                     uint32_t index, Buffers buffers, const SourceSlots &slots) {
    const DeviceTable::Move *move = table.moves;
    int64_t position = 0;
    uint32_t length = 0;
    int size = 0;
    if (const DeviceTable::Cell *cell = tile.cell) {
        const uint32_t target = cell->member_count.quotient(index),
                       own = index - target * cell->member_count.divisor;
        const DeviceTable::Member &member = cell->members[own];
        move += member.move;
        position = member.position;
        length = own == 0 ? cell->member_count.divisor : 0;
        size = cell->width;
        auto rest = static_cast<uint64_t>(tile.first + target);
        SHEAF_ROLLED
        for (int axis = 0; axis < cell->rank; ++axis) {
            const uint64_t outer = cell->counts[axis].proper_quotient(rest);
            position += static_cast<int64_t>(rest - outer * cell->counts[axis].divisor) *
                        member.strides[axis];
            rest = outer;
        }
    } else {
        const auto source = TargetTable::Source::of(table.sources[tile.first + index]);
        move += source.transfer;
        position = source.position;
        length = source.length;
    }
    const uint32_t slot = index % SourceSlots::count;
    if (tile.sources > SourceSlots::count)
        length = slot == 0 ? lesser(tile.sources - index, uint32_t{SourceSlots::count}) : 0;

    const ElementJob &job = move->job;
    buffers.src = move->src;
    buffers.dst = move->dst;
    buffers.relocate(move->relocation);
    const Kind kind = job.kinds.kind_map == nullptr ? job.kinds.only : job.kinds.at(position).kind;
    size = size != 0 ? size : size_of(kind);
    Run run;
    Uint128 value = 0;
    bool wanted = buffers.select(move->selector);
    // Unless sources may be left out, only the first needs the address of its target.
    if (wanted && (length != 0 || tile.may_omit_sources)) {
        run = job.views.dst.run_at(buffers.dst, position, buffers.report);
        wanted = run.end != 0;
        if (wanted)
            prefetch(run.address(position));
    }
    wanted = wanted && load_source(job, buffers, position, size, value);
    slots.put(slot,
              {static_cast<uint32_t>(Operation::code(kind, job.kinds.op)),
               static_cast<uint32_t>(size), length},
              wanted, run.end != 0 ? run.address(position) : 0, value);
}

template <class Block>
SHEAF_HOST_DEVICE void run_table_tile(const DeviceTable &table, uint32_t number,
                                      const Buffers &buffers, const Block &block) {
    const DeviceTable::Tile tile = table.tiles[number];
    for (const uint32_t thread : block)
        prefetch_moves(table, thread);
    const SourceSlots slots(block.scratch());
    SHEAF_ROLLED
    for (uint32_t done = 0; done < tile.sources; done += SourceSlots::count) {
        const uint32_t filled = lesser(tile.sources - done, uint32_t{SourceSlots::count});
        if (done > 0)
            block.sync(); // the last round has been folded
        for (const uint32_t thread : block) {
            SHEAF_ROLLED
            for (uint32_t slot = thread; slot < filled; slot += block_threads)
                gather_source(table, tile, done + slot, buffers, slots);
        }
        block.sync(); // a thread folds sources that others gathered
        for (const uint32_t thread : block) {
            SHEAF_ROLLED
            for (uint32_t slot = thread; slot < filled; slot += block_threads)
                fold_target(slots, slot, tile.same_operation);
        }
    }
}

} // namespace sheaf::simt
