#include "compat/pmpi/stage.hpp"

#include <algorithm>

namespace sheaf::pmpi {
namespace {

// A mirror keeps the buffer's alignment up to this, and as much room after it for an op that
// assigns whole structs, padding included.
constexpr int64_t margin = 256;

} // namespace

Stage::Stage(std::span<const Part> parts, MemoryType block, Access access) : access_(access) {
    for (const auto &[typed, present] : parts)
        if (typed.count > 0) {
            auto layout = typed.layout();
            const int64_t end = plus(bytes_, times(typed.count, layout->size));
            if (present && end > bytes_)
                add(typed, std::move(layout));
            bytes_ = end;
        }
    data_ = acquire(plus(bytes_, 1), block); // with room for a fence
}

Stage::Stage(const TypedBuffer &typed, MemoryType block, Access access)
    : access_(access), mirrored_(true) {
    const Range range = typed.range();
    add(typed, typed.layout());
    bytes_ = times(typed.count, moves_[0].layout->size);
    const void *memory = acquire(plus(plus(range.high, -range.low), 2 * margin), block);
    const auto skew =
        static_cast<int64_t>(reinterpret_cast<uintptr_t>(moved(typed.buffer, range.low)) % margin);
    data_ = moved(memory, skew - range.low);
}

// Pageable memory stands in for what has run out, or is too much to keep pinned.
void *Stage::acquire(int64_t bytes, MemoryType type) {
    constexpr int64_t most_pinned_bytes = 1 << 30;
    if (type.kind == SHEAF_MEMORY_PINNED && bytes > most_pinned_bytes)
        type = {};
    sheaf_block block = nullptr;
    const sheaf_status status = sheaf_pool_acquire(bytes, type.kind, type.device, &block);
    if (status == SHEAF_ERR_NO_MEMORY && type.kind != SHEAF_MEMORY_PAGEABLE)
        return acquire(bytes, {});
    check(status);
    block_.reset(block);
    on_host_ = !type.on_gpu();
    void *memory = nullptr;
    check(sheaf_block_data(block, &memory));
    return memory;
}

void Stage::add(const TypedBuffer &typed, std::shared_ptr<const Layout> layout) {
    // The parts of most v forms follow one another, and are then one move.
    if (Move *last = moves_.empty() ? nullptr : &moves_.back();
        last != nullptr && last->layout == layout &&
        last->offset + last->count * layout->size == bytes_ &&
        moved(last->buffer, times(last->count, layout->extent)) == typed.buffer)
        last->count += typed.count;
    else
        moves_.push_back({moved(typed.buffer, 0), typed.count, std::move(layout), bytes_});
}

void Stage::run(bool packing, int64_t limit) const {
    std::vector<sheaf_move> moves;
    for (const Move &part : moves_) {
        const int64_t bytes = std::min(part.count * part.layout->size, limit - part.offset);
        if (bytes <= 0)
            break;
        sheaf_move &move = moves.emplace_back();
        move.struct_size = sizeof move;
        move.bytes = bytes;
        move.src_count = part.count;
        move.src_type = part.layout->type.get();
        move.dst_count = mirrored_ ? move.src_count : bytes;
        move.dst_type = mirrored_ ? move.src_type : SHEAF_PACKED;
        void *staged = moved(data_, part.offset);
        move.src = packing ? part.buffer : staged;
        move.dst = packing ? staged : part.buffer;
        if (!packing) {
            std::swap(move.src_count, move.dst_count);
            std::swap(move.src_type, move.dst_type);
        }
    }
    if (moves.size() == 1) {
        check(sheaf_move_run(moves.data(), nullptr));
    } else if (!moves.empty()) {
        sheaf_plan plan = nullptr;
        check(sheaf_plan_create(std::ssize(moves), moves.data(), nullptr, &plan));
        const Owned<sheaf_plan, sheaf_plan_free> owned(plan);
        check(sheaf_plan_run(plan, nullptr));
    }
}

void Stage::pack() const {
    if (access_ != Access::read && access_ != Access::both)
        return;
    run(true, all_bytes);
    if (auto *block = static_cast<char *>(data_); fenced_)
        block[bytes_] = block[bytes_ - 1];
}

void Stage::unpack(int64_t received) const {
    if (!writes())
        return;
    if (auto *block = static_cast<char *>(data_); fenced_)
        block[bytes_ - 1] = block[bytes_];
    run(false, std::min(received, output_bytes_));
}

} // namespace sheaf::pmpi
