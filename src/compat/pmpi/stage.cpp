#include "compat/pmpi/stage.hpp"

#include "compat/pmpi/summary.hpp"

#include <algorithm>

namespace sheaf::pmpi {
namespace {

// A mirror keeps the buffer's alignment up to this, and as much room after it for an op that
// assigns whole structs, padding included.
constexpr int64_t margin = 256;

} // namespace

Stage::Stage(std::span<const Part> parts, MemoryType block, Access access)
    : device_(block.device), access_(access) {
    for (const auto &[typed, present] : parts)
        if (typed.count > 0) {
            auto layout = typed.layout();
            const int64_t end = plus(bytes_, times(typed.count, layout->size));
            if (present && end > bytes_)
                add(typed, std::move(layout));
            bytes_ = end;
        }
    block_ = Block(plus(bytes_, 1), block); // with room for a fence
    data_ = block_.at(0);
}

Stage::Stage(const TypedBuffer &typed, MemoryType block, Access access)
    : device_(block.device), access_(access), mirrored_(true) {
    const Range range = typed.range();
    add(typed, typed.layout());
    bytes_ = times(typed.count, moves_[0].layout->size);
    block_ = Block(plus(plus(range.high, -range.low), 2 * margin), block);
    const auto skew =
        static_cast<int64_t>(reinterpret_cast<uintptr_t>(moved(typed.buffer, range.low)) % margin);
    data_ = block_.at(skew - range.low);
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
    if (moves.empty())
        return;
    GpuQueue queue = GpuQueue::for_one_move(device_);
    Owned<sheaf_plan, sheaf_plan_free> owned;
    if (moves.size() == 1) {
        check(sheaf_move_run(moves.data(), queue.use()));
    } else {
        sheaf_plan plan = nullptr;
        check(sheaf_plan_create(std::ssize(moves), moves.data(), queue.use(), &plan));
        owned.reset(plan);
        check(sheaf_plan_run(plan, queue.use()));
    }
    queue.wait();
    tally(on_host() ? Way::staged_on_host : Way::staged_on_device, std::min(limit, bytes_));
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
