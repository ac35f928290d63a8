#include "backend/simt/transposes.hpp"

#include "backend/simt/maps.hpp"
#include "support/checked.hpp"

#include <cmath>
#include <tuple>
#include <utility>

namespace sheaf::simt {
namespace {

Divider<uint32_t> divider_of(int64_t count) {
    return Divider<uint32_t>::by(static_cast<uint32_t>(count));
}

void set(TransposeJob::Outer &outer, const JointAxis &axis) {
    outer.count = divider_of(axis.count); // member by member, so that the padding stays zero
    outer.src_stride = axis.src_stride;
    outer.dst_stride = axis.dst_stride;
}

int64_t elements_of(const LoopNest &loops) {
    int64_t elements = 1;
    for (const JointAxis &axis : std::span(loops.axes).first(static_cast<size_t>(loops.rank)))
        elements *= axis.count;
    return elements;
}

// Lays a block's threads over rows of so many elements. Returns the share of its turns that do
// work, if it takes `rows` of them in batches of eight.
double lay_threads(PermuteJob::Group &group, int64_t side, int64_t words, int64_t rows) {
    const int64_t passes = std::max<int64_t>(divide_up(side * words, block_threads), 1),
                  lanes = divide_up(side * words, passes);
    group.side = static_cast<uint32_t>(side);
    group.lanes.divisor = static_cast<uint32_t>(lanes);
    group.rows = block_threads / group.lanes.divisor;
    return static_cast<double>(side * words * rows) /
           static_cast<double>(passes * block_threads * divide_up(rows, 8 * int64_t{group.rows}) *
                               8);
}

// Picks a patch that keeps the threads busy, and whose rows are long on both sides.
void choose_sides(PermuteJob &job, int64_t words, int width) {
    const int64_t area = PermuteJob::tile_bytes / (words * width);
    std::pair<int64_t, int64_t> best(2, 2);
    double least_cost = HUGE_VAL;
    const auto sides_of = [&](int64_t count, const auto &visit) {
        int64_t last = 0;
        for (const int64_t row_words : {16, 32, 42, 64, 128, 256, 384}) {
            const int64_t side = std::clamp<int64_t>(
                row_words / words, 2, std::min<int64_t>(count, PermuteJob::most_lines));
            if (side != std::exchange(last, side))
                visit(count < 4 * side
                          ? std::max<int64_t>(divide_up(count, divide_up(count, side)), 2)
                          : side);
        }
    };
    sides_of(job.along_src.span, [&](int64_t src_side) {
        sides_of(job.along_dst.span, [&](int64_t dst_side) {
            if ((src_side | 1) * dst_side > area || src_side + dst_side > PermuteJob::most_lines)
                return;
            const auto bytes = [&](int64_t side) {
                return static_cast<double>(side * words * width);
            };
            // The instructions for each word, those of the tile itself, and the sectors at the
            // rows' ends.
            const double cost = (1 / lay_threads(job.along_src, src_side, words, dst_side) +
                                 1 / lay_threads(job.along_dst, dst_side, words, src_side) +
                                 2500 / static_cast<double>(src_side * dst_side * words)) /
                                    width +
                                48 / bytes(src_side) + 96 / bytes(dst_side);
            if (cost < least_cost)
                std::tie(least_cost, best) = std::pair(cost, std::pair(src_side, dst_side));
        });
    });
    lay_threads(job.along_src, best.first, words, best.second);
    lay_threads(job.along_dst, best.second, words, best.first);
    for (PermuteJob::Group *group : {&job.along_src, &job.along_dst})
        group->lanes = divider_of(group->lanes.divisor);
}

// The elements that a group's first axes hold without a gap.
int64_t contiguous_span(const PermuteJob::Group &group, int64_t TransposeJob::Outer::*stride,
                        int64_t element) {
    int64_t span = 1;
    for (int depth = 0; depth < group.rank && group.axes[depth].*stride == span * element; ++depth)
        span *= group.axes[depth].count.divisor;
    return span;
}

// The patches and lines of the misaligned tile. Where a side's rows are short but follow each
// other, a line takes several.
class LineChooser {
public:
    LineChooser(PermuteJob &job, int64_t element) : job_(job), element_(element) {
        const TransposeJob::Outer &of_src = job.along_src.axes[0], &of_dst = job.along_dst.axes[0];
        src_span_ = contiguous_span(job.along_src, &TransposeJob::Outer::src_stride, element);
        dst_span_ = contiguous_span(job.along_dst, &TransposeJob::Outer::dst_stride, element);
        const auto merges = [&](int64_t span, int64_t other_span, int64_t next_stride) {
            return span * element < short_row && span < other_span && next_stride == span * element;
        };
        merges_src_ = merges(src_span_, dst_span_, of_dst.src_stride);
        merges_dst_ = merges(dst_span_, src_span_, of_src.dst_stride);
        dst_span_ = merges_src_ ? of_dst.count.divisor : dst_span_;
        src_span_ = merges_dst_ ? of_src.count.divisor : src_span_;
    }

    // False if the best patch is too small to pay.
    bool choose() {
        Shape best;
        for (const int64_t lanes : {16, 21, 25, 32, 42, 64, 128})
            if (const Shape shape = shape_for((4 * lanes + 3) / element_); shape.cost < best.cost)
                best = shape;
        if (best.cost > most_cost)
            return false;
        const auto fill = [&](PermuteJob::Group &group, PermuteJob::Lines &lines, int64_t along_src,
                              int64_t along_dst) {
            const int64_t bytes = along_src * along_dst * element_;
            lines = {divider_of(along_src), divider_of(along_dst),
                     divider_of(divide_up(best.src_side, along_src)), static_cast<uint32_t>(bytes)};
            group.lanes = divider_of(lanes_for(bytes));
            group.rows = block_threads / group.lanes.divisor;
        };
        fill(job_.along_src, job_.src_lines, best.src_side, merges_src_ ? best.dst_side : 1);
        fill(job_.along_dst, job_.dst_lines, best.line_rows, best.line_length);
        job_.along_src.span = static_cast<uint32_t>(src_span_);
        job_.along_dst.span = static_cast<uint32_t>(dst_span_);
        job_.along_src.side = static_cast<uint32_t>(best.src_side);
        job_.along_dst.side = static_cast<uint32_t>(best.dst_side);
        job_.pitch = (job_.src_lines.bytes + 7) / 4 * 4 | 4;
        return true;
    }

private:
    static constexpr int64_t short_row = 96;
    static constexpr int64_t room = PermuteJob::tile_bytes - 32, padding = 11; // of a line
    static constexpr double most_cost = 2;

    struct Shape {
        int64_t src_side = 0, dst_side = 0;
        int64_t line_rows = 1, line_length = 0; // of the destination, in elements
        double cost = HUGE_VAL;                 // about a warp's instructions for each byte
    };

    static int64_t lanes_for(int64_t bytes) {
        const int64_t words = std::max<int64_t>(bytes / 4, 1);
        return divide_up(words, divide_up(words, block_threads));
    }

    static int64_t even_part(int64_t all, int64_t most) {
        return divide_up(all, divide_up(all, std::max<int64_t>(most, 1)));
    }

    // The destination's lines have at most so many elements.
    [[nodiscard]] Shape shape_for(int64_t elements) const {
        constexpr int64_t most_lines = PermuteJob::Lines::most;
        Shape shape;
        if (elements < (merges_dst_ ? dst_span_ : 1))
            return shape;
        if (merges_src_) {
            shape.src_side = src_span_;
            shape.dst_side =
                even_part(dst_span_, std::min((room - padding) / (src_span_ * element_),
                                              (most_lines - 1) / src_span_ * elements));
            shape.line_length = even_part(shape.dst_side, elements);
        } else {
            shape.dst_side = shape.line_length = even_part(dst_span_, elements);
            shape.line_rows = merges_dst_ ? elements / dst_span_ : 1;
            const int64_t most = std::min((room / shape.dst_side - padding) / element_,
                                          (most_lines - shape.dst_side) * shape.line_rows);
            if (most < 1)
                return shape;
            shape.src_side = even_part(src_span_, most);
        }
        const auto turns = [&](int64_t lines, int64_t bytes) {
            return divide_up(lines, block_threads / lanes_for(bytes)) *
                   divide_up(std::max<int64_t>(bytes / 4, 1), block_threads);
        };
        const int64_t bytes = shape.src_side * shape.dst_side * element_;
        const int64_t src_lines = merges_src_ ? 1 : shape.dst_side,
                      dst_lines = divide_up(shape.src_side, shape.line_rows) *
                                  divide_up(shape.dst_side, shape.line_length);
        shape.cost =
            static_cast<double>(
                600 + 18 * src_lines + 50 * dst_lines + 32 * turns(src_lines, bytes / src_lines) +
                100 * turns(dst_lines, shape.line_rows * shape.line_length * element_)) /
            static_cast<double>(bytes);
        return shape;
    }

    PermuteJob &job_;
    int64_t element_, src_span_, dst_span_;
    bool merges_src_, merges_dst_;
};

} // namespace

int64_t make_transpose_job(const LoopNest &loops, int width, TransposeJob &job) {
    LoopNest::Crossing crossing{};
    if (loops.run != width || !loops.crosses(crossing) || loops.rank > TransposeJob::max_outer + 2)
        return 0;
    const JointAxis &a = loops.axes[static_cast<size_t>(crossing.along_src)];
    const JointAxis &b = loops.axes[static_cast<size_t>(crossing.along_dst)];

    // As square as the two counts allow.
    const int64_t area = int64_t{block_threads} * transposed_per_thread(width);
    const auto bits = [](int64_t count) {
        return static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1)));
    };
    const int a_shift =
        std::min(bits(a.count), bits(area) - std::min(bits(b.count), (bits(area) + 1) / 2));
    const int b_shift = bits(area) - a_shift;
    const int64_t a_tiles = divide_up(a.count, int64_t{1} << a_shift);
    const int64_t b_tiles = divide_up(b.count, int64_t{1} << b_shift);
    const int64_t tiles = a_tiles * b_tiles * (elements_of(loops) / a.count / b.count);
    if (tiles > INT32_MAX)
        return 0;

    job.along_src = {a, divider_of(a_tiles), static_cast<uint32_t>(a_shift)};
    job.along_dst = {b, divider_of(b_tiles), static_cast<uint32_t>(b_shift)};
    for (int index = 0; index < loops.rank; ++index)
        if (const JointAxis &axis = loops.axes[static_cast<size_t>(index)];
            &axis != &a && &axis != &b)
            set(job.outer[job.rank++], axis);
    return tiles;
}

int64_t make_permute_job(const LoopNest &loops, int width, PermuteJob &job) {
    if (loops.rank < 2 || loops.run > PermuteJob::longest_element)
        return 0;
    auto axes = loops.axes;
    const auto end = axes.begin() + loops.rank;
    const auto densest = [&](auto from, int64_t JointAxis::*stride) {
        // A stride of 0 wraps round, since nothing is gained along a repeated element.
        return std::ranges::min_element(from, end, {}, [&](const JointAxis &axis) {
            return static_cast<uint64_t>(std::abs(axis.*stride)) - 1;
        });
    };
    const auto of_src = densest(axes.begin(), &JointAxis::src_stride),
               of_dst = densest(axes.begin(), &JointAxis::dst_stride);
    if (of_src == of_dst ||
        std::max(std::abs(of_src->src_stride), std::abs(of_dst->dst_stride)) > 2 * loops.run)
        return 0;

    // The shorter group takes its densest among the axes that are left.
    int64_t src_count = 1, dst_count = 1;
    for (auto next = axes.begin(); next != end; ++next) {
        const bool for_src = src_count < dst_count;
        PermuteJob::Group &group = for_src ? job.along_src : job.along_dst;
        int64_t &count = for_src ? src_count : dst_count;
        std::iter_swap(next,
                       densest(next, for_src ? &JointAxis::src_stride : &JointAxis::dst_stride));
        count *= next->count;
        if (group.rank == PermuteJob::max_rank || count > most_mapped_words)
            return 0;
        set(group.axes[group.rank++], *next);
    }

    job.words = divider_of(loops.run / width);
    if (width == 1) {
        if (!LineChooser(job, loops.run).choose())
            return 0;
    } else {
        // A thin patch has few words for each of its offsets. The order of the bytes suits it
        // better, unless that would write each sector in several passes.
        if (src_count < 8 || dst_count < (loops.run < sector_bytes ? 3 : 8))
            return 0;
        job.along_src.span = static_cast<uint32_t>(src_count);
        job.along_dst.span = static_cast<uint32_t>(dst_count);
        choose_sides(job, loops.run / width, width);
    }
    const auto cut = [](PermuteJob::Group &group, int64_t count) {
        group.tiles_of_span = divider_of(divide_up(group.span, group.side));
        return count / group.span * group.tiles_of_span.divisor;
    };
    const int64_t down = cut(job.along_dst, dst_count),
                  tiles = down * cut(job.along_src, src_count);
    job.tiles_along_dst = divider_of(down);
    return tiles <= INT32_MAX ? tiles : 0;
}

} // namespace sheaf::simt
