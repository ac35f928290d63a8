#include "backend/host/move/pack.hpp"

#include "backend/host/move/copiers.hpp"
#include "backend/host/move/listed.hpp"
#include "backend/host/move/loop_nest.hpp"

namespace sheaf::host {
namespace {

// A packed and a laid-out address, which serve for both directions.
template <bool packing>
struct Ends {
    std::byte *layout;
    std::byte *packed;

    [[nodiscard]] SHEAF_HOT std::byte *dst() const { return packing ? packed : layout; }
    [[nodiscard]] SHEAF_HOT const std::byte *src() const { return packing ? layout : packed; }
    [[nodiscard]] SHEAF_HOT Ends at(int64_t offset, int64_t position) const {
        return {layout + offset, packed + position};
    }

    static JointAxis axis(int64_t count, int64_t stride, int64_t size) {
        return packing ? JointAxis{count, stride, size} : JointAxis{count, size, stride};
    }

    template <class Copier>
    SHEAF_HOT void operator()(Copier copy) const {
        copy(dst(), src());
    }
};

template <bool packing, class Offset>
struct ListedRuns {
    Runs runs;
    std::byte *packed;
    bool far;

    template <int vector>
    SHEAF_HOT void run() const {
        with_copier<vector>(runs.bytes, *this);
    }

    template <class Copier>
    SHEAF_HOT void operator()(Copier copy) const {
        const Runs own = runs; // a store of bytes could alias the members
        const auto *const offsets = static_cast<const Offset *>(own.offsets.values);
        std::byte *const next = packed;
        int64_t index = 0;
        if (far)
            for (; index < own.count - 2 * prefetch_rows; ++index) {
                prefetch(own.at(offsets[index + 2 * prefetch_rows]), 0);
                Ends<packing>{own.at(offsets[index]), next + index * own.pitch}(copy);
            }
#pragma GCC unroll 4
        for (; index < own.count; ++index)
            Ends<packing>{own.at(offsets[index]), next + index * own.pitch}(copy);
    }
};

template <bool packing>
struct RaggedRuns {
    Ends<packing> ends;
    ColumnView offsets, starts;
    int64_t count;

    template <int vector>
    SHEAF_HOT void run() const {
        const RaggedRuns own = *this;
        for (int64_t index = 0, start = 0; index < own.count; ++index) {
            const int64_t next = own.starts[index + 1];
            with_copier<vector>(next - start, own.ends.at(own.offsets[index], start));
            start = next;
        }
    }
};

template <bool packing>
class Packer {
public:
    // A range of a large layout is likely one step of a pass over all of it, and as cold.
    Packer(Isa isa, const Side &side) : isa_(isa), side_(side), whole_bytes_(side.strip.size()) {}

    void range(int64_t bytes, std::byte *packed) const {
        if (side_.indexed())
            return indexed(bytes, packed);
        if (bytes == whole_bytes_)
            return whole(side_.strip, {side_.pointer(), packed});
        for_each_strip(side_.strip, 0, side_.offset, side_.offset + bytes,
                       [&](const Strip &strip, int64_t offset) {
                           whole(strip, {side_.pointer() + offset, packed});
                           packed += strip.size();
                       });
    }

private:
    using At = Ends<packing>;

    void whole(const Strip &strip, At at) const {
        const Nest nest(strip);
        if (nest.core != nullptr)
            return irregular(strip, at);
        if (nest.rank == 1)
            return copy_rows(isa_, at.dst(), at.src(), nest.core_size,
                             At::axis(nest.axes[0].count, nest.axes[0].stride, nest.core_size),
                             whole_bytes_);
        LoopNest loops;
        loops.run = nest.core_size;
        int64_t size = loops.run;
        for (int level = nest.rank; level-- > 0;) {
            const Axis &axis = nest.axes[static_cast<size_t>(level)];
            loops.axes[static_cast<size_t>(loops.rank++)] = At::axis(axis.count, axis.stride, size);
            size *= axis.count;
        }
        copy_loop_nest(isa_, at.dst(), at.src(), loops, whole_bytes_);
    }

    void irregular(const Strip &strip, At at) const {
        const Node &node = *strip.node;
        if (strip.count >= records_worth_columns && is_record(node))
            return records(strip, at);
        for (int64_t copy = 0; copy < strip.count; ++copy)
            one(node, at.at(copy * strip.stride, copy * node.size));
    }

    void one(const Node &node, At at) const {
        const ColumnView offsets = node.offsets.view();
        if (node.shape == Shape::repeat)
            whole(node.copies(), at);
        else if (node.ragged())
            run_on(isa_, RaggedRuns<packing>{at, offsets, node.starts.view(), node.count});
        else if (node.shape == Shape::list && node.child->shape == Shape::run)
            listed(Runs::of(node, at.layout), at.packed);
        else
            for (int64_t index = 0; index < node.count; ++index)
                whole(node.block(index), at.at(offsets[index], node.block_start(index)));
    }

    void listed(const Runs &runs, std::byte *packed) const {
        const bool far = whole_bytes_ >= far_bytes;
        if (runs.offsets.width == 4)
            run_on(isa_, ListedRuns<packing, int32_t>{runs, packed, far});
        else
            run_on(isa_, ListedRuns<packing, int64_t>{runs, packed, far});
    }

    [[gnu::noinline]] void indexed(int64_t bytes, std::byte *packed) const {
        for_each_listed(
            side_, bytes,
            [&](const Runs &runs, int64_t position) { listed(runs, packed + position); },
            [&](const Side &copy, int64_t length, int64_t position) {
                Packer(isa_, copy).range(length, packed + position);
            });
    }

    static constexpr int64_t records_worth_columns = 4;
    static constexpr int64_t record_span = 512;
    static constexpr int64_t record_batch_bytes = 4096;

    static bool is_record(const Node &node) {
        return node.size <= record_span && node.high - node.low <= record_span &&
               (node.ragged() || (node.shape == Shape::list && node.child->shape == Shape::run));
    }

    // Member by member over a batch that stays in cache, so that each loop has one run length.
    void records(const Strip &strip, At at) const {
        const Node &node = *strip.node;
        const int64_t batch = record_batch_bytes / (node.high - node.low);
        for (int64_t first = 0; first < strip.count; first += batch) {
            const JointAxis rows =
                At::axis(std::min(batch, strip.count - first), strip.stride, node.size);
            for (int64_t member = 0; member < node.count; ++member) {
                const At column = at.at(first * strip.stride + node.offsets[member],
                                        first * node.size + node.block_start(member));
                copy_rows(isa_, column.dst(), column.src(), node.block(member).size(), rows, 0);
            }
        }
    }

    Isa isa_;
    const Side &side_;
    int64_t whole_bytes_;
};

} // namespace

void pack(Isa isa, const Side &src, int64_t bytes, std::byte *packed) {
    Packer<true>(isa, src).range(bytes, packed);
}

void unpack(Isa isa, const std::byte *packed, const Side &dst, int64_t bytes) {
    Packer<false>(isa, dst).range(bytes, const_cast<std::byte *>(packed));
}

} // namespace sheaf::host
