#include "mpi/exchange/pack_plan.hpp"

#include "engine/execute.hpp"
#include "engine/plan.hpp"

#include <list>
#include <numeric>

namespace sheaf::mpi {
namespace {

class GpuPackPlan final : public PackPlan {
public:
    GpuPackPlan(std::vector<Move> moves, Device *device, std::vector<Allocation> buffers,
                const StepOrder &order)
        : order_(order), queue_(Queue::naming(device)),
          plan_(std::move(moves), queue_.get(), std::move(buffers)) {}

    void rebind(const PackedMoves &packed_moves, bool new_lists) override {
        std::vector<const void *> src, dst;
        std::vector<const IndexList *> src_lists, dst_lists;
        const auto list_of = [&](const Operand &side) {
            return new_lists && side.indices.values.width != 0 ? &side.indices : nullptr;
        };
        for (const Move &move : packed_moves.moves) {
            src.push_back(move.src.buffer);
            dst.push_back(move.dst.buffer);
            src_lists.push_back(list_of(move.src));
            dst_lists.push_back(list_of(move.dst));
        }
        plan_.rebind({src.data(), src_lists.data()}, {dst.data(), dst_lists.data()}, queue_.get());
        if (auto dropped = plan_.take_dropped(); !dropped.empty()) {
            dropped_.emplace_back(order_.last_unpack, std::move(dropped));
            while (!dropped_.empty() && (!dropped_.front().first || dropped_.front().first->done()))
                dropped_.pop_front();
        }
    }

    void pack(CallStreams &streams, Displacements displacements) override {
        plan_.run(streams, displacements);
    }

    bool unpack(CallStreams &streams, Displacements displacements, bool all_arrived) override {
        if (all_arrived)
            plan_.run(streams, displacements);
        return all_arrived;
    }

    [[nodiscard]] bool only_launches() override { return plan_.only_launches(); }

private:
    const StepOrder &order_;
    std::unique_ptr<Queue> queue_;
    Plan plan_;
    // Old bindings, each with the end of the last step that may have used it.
    std::list<std::pair<std::shared_ptr<Event>, std::vector<std::shared_ptr<void>>>> dropped_;
};

class HostPackPlan final : public PackPlan {
public:
    HostPackPlan(const PackedMoves &packed_moves, bool packing, const Queue *queue)
        : queue_(queue), packing_(packing), chunks_(split_into_chunks(packed_moves)) {}

    void rebind(const PackedMoves &packed_moves, bool /*new_lists*/) override {
        chunks_ = split_into_chunks(packed_moves);
    }

    void pack(CallStreams &streams, Displacements displacements) override {
        for (Chunk &chunk : chunks_) {
            run_in_order(chunk, displacements, streams);
            if (chunk.announced)
                chunk.link->advance(chunk.end, true);
        }
    }

    bool unpack(CallStreams &streams, Displacements displacements, bool all_arrived) override {
        for (; next_ < chunks_.size(); ++next_) {
            Chunk &chunk = chunks_[next_];
            if (!all_arrived && chunk.link != nullptr && chunk.link->arrived() < chunk.end)
                return false;
            run_in_order(chunk, displacements, streams);
        }
        if (all_arrived)
            next_ = 0;
        return all_arrived;
    }

    [[nodiscard]] bool only_launches() override { return false; }

private:
    // A run changes the addresses of its transfer, since a copy of that would slow a small step.
    struct Chunk {
        RoutedTransfer routed; // with no selector and no relocation
        uintptr_t src, dst;
        const Selector *selector;
        Relocation relocation;
        Link *link;
        int64_t end;    // in the link's packed bytes
        bool announced; // enough has gathered to tell the link
    };

    // The receiver idles during the first chunk and the sender during the last, but each costs a
    // trip between their caches.
    static constexpr int64_t least_chunk = 8 << 10, largest_chunk = 128 << 10, chunks_wanted = 16;

    // Every GPU reaches pinned memory, so the queue need not be on the one that allocated it.
    static void run_in_order(Chunk &chunk, Displacements displacements, CallStreams &streams) {
        streams.before_pageable();
        uintptr_t &src = chunk.routed.transfer.src.address = chunk.src,
                  &dst = chunk.routed.transfer.dst.address = chunk.dst;
        chunk.relocation.apply(displacements, src, dst);
        if (chunk.selector != nullptr && *chunk.selector->phase != 0) {
            src += static_cast<uint64_t>(chunk.selector->src_shift);
            dst += static_cast<uint64_t>(chunk.selector->dst_shift);
        }
        run_routed(chunk.routed, streams);
    }

    [[nodiscard]] std::vector<Chunk> split_into_chunks(const PackedMoves &packed_moves) const {
        std::vector<size_t> in_order(packed_moves.moves.size());
        std::iota(in_order.begin(), in_order.end(), 0);
        // The peers need not wait for what stays on this rank.
        if (packing_)
            std::ranges::sort(in_order, {}, [&](size_t index) {
                const auto [link, begin] = packed_moves.places[index];
                return std::tuple(link->transport() == SHEAF_TRANSPORT_SELF,
                                  reinterpret_cast<uintptr_t>(link), begin, index);
            });
        std::vector<Chunk> chunks;
        reserve_in_huge_pages(chunks, in_order.size());
        Router router(queue_, true);
        int64_t gathered = 0;
        for (const size_t index : in_order) {
            const Move &move = packed_moves.moves[index];
            auto [link, end] = packed_moves.places[index];
            const Transfer transfer = sheaf::check(move);
            const auto packed_bytes = [&](int64_t src_bytes) {
                return move.dst.type == nullptr ? transfer.in_dst(src_bytes) : src_bytes;
            };
            for (const RoutedTransfer &whole : router.parts(transfer)) {
                const int64_t bytes = whole.transfer.bytes;
                const int64_t most =
                    whole.route != Route::host
                        ? bytes
                        : std::clamp(bytes / chunks_wanted / 256 * 256, least_chunk, largest_chunk);
                for (int64_t done = 0; done < bytes;) {
                    RoutedTransfer routed = whole;
                    routed.transfer = whole.transfer.chunk(done, most);
                    done += routed.transfer.bytes;
                    gathered = gathered % least_chunk + routed.transfer.bytes;
                    if (!chunks.empty() && chunks.back().link != link)
                        chunks.back().announced = true;
                    chunks.push_back({routed, transfer.src.address, transfer.dst.address,
                                      move.selector, move.relocation, link,
                                      end + packed_bytes(done), gathered >= least_chunk});
                }
                end += packed_bytes(bytes);
            }
        }
        return chunks;
    }

    const Queue *queue_;
    bool packing_;
    std::vector<Chunk> chunks_;
    size_t next_ = 0;
};

} // namespace

std::unique_ptr<PackPlan> gpu_pack_plan(PackedMoves packed_moves, Device *device,
                                        std::vector<Allocation> buffers, const StepOrder &order) {
    std::erase_if(buffers, [](const Allocation &buffer) { return buffer.begin == buffer.end; });
    return std::make_unique<GpuPackPlan>(std::move(packed_moves.moves), device, std::move(buffers),
                                         order);
}

std::unique_ptr<PackPlan> host_pack_plan(const PackedMoves &packed_moves, bool packing,
                                         const Queue *queue) {
    return std::make_unique<HostPackPlan>(packed_moves, packing, queue);
}

} // namespace sheaf::mpi
