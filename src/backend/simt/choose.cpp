#include "backend/simt/choose.hpp"

#include "layout/type.hpp"
#include "support/checked.hpp"

namespace sheaf::simt {
namespace {

// The mean run from which realigning wins, against the byte tiles and against plain narrow words.
constexpr int64_t realign_over_byte_tiles = 1024;
constexpr int64_t realign_over_words = 128;

// A move of fewer tiles than this cannot keep every multiprocessor busy, so it takes smaller ones.
constexpr int64_t few_tiles = 1024;

// Stores of runs this short leave memory pages half written, and the more are in flight the more
// often a page is opened again. Four or five blocks to a multiprocessor do best on Hopper.
constexpr int64_t sparse_run = 32;

// The unit of the GPU's cache. One that is written in part must be filled from memory, which goes
// faster if it is prefetched.
constexpr int64_t sector_bytes = 32;

// Leaves room for the last tile's threads to count past the end.
constexpr int64_t most_mapped_reals = INT32_MAX - (1 << 16);

int64_t mean_run(const Side &side) {
    return side.strip.size() / side.strip.runs();
}

class Chooser {
public:
    Chooser(const Transfer &transfer, Descriptors &descriptors, Launch &launch)
        : transfer_(transfer), src_(transfer.src.simplified(transfer.bytes)),
          dst_(transfer.dst.simplified(transfer.dst_bytes())), bytes_(transfer.dst_bytes()),
          width_(std::min(src_.word_width(transfer.bytes), dst_.word_width(bytes_))),
          descriptors_(descriptors), launch_(launch), job_(launch.job) {
        launch.src = src_.address;
        launch.dst = dst_.address;
    }

    void replace(Choice choice) {
        if (extended(choice))
            return replace_extended(choice == Choice::general);
        if (choice == Choice::alone || choice == Choice::in_plan) {
            if (!src_.indexed() && !dst_.indexed() &&
                (transposed() || (width_ <= 2 && misaligned())))
                return;
            if (maps())
                return mapped(choice == Choice::alone);
        }
        views();
        words(Kernel::general);
    }

    // With arithmetic, a transform or both.
    void update(Choice choice) {
        const bool general_only = choice == Choice::general, in_plan = choice == Choice::extended;
        const Signature &signature = *transfer_.signature;
        const bool repeats = transfer_.arithmetic() &&
                             transfer_.overlap == Overlap::own_targets_may && transfer_.repeats();
        const bool atomic =
            transfer_.overlap == Overlap::atomic || (repeats && transfer_.commutes());
        const Kind kind = atomic ? real_part(signature.only_kind()) : signature.only_kind();
        const int size = size_of(kind), operation = Operation::code(kind, transfer_.op);
        const bool transforms = transfer_.transforms(),
                   in_table = transfer_.overlap == Overlap::in_table;
        const bool aligned = !signature.mixed() && width_ % size == 0;

        if (transforms && !atomic && !repeats && !general_only && transformed(operation, in_plan))
            return;
        if (aligned && !transforms && (atomic || !repeats) && !in_table) {
            const Kernel kernel = atomic             ? Kernel::atomic
                                  : extended(choice) ? Kernel::extended_accumulate
                                                     : Kernel::accumulate_listed;
            if (kernel != Kernel::accumulate_listed)
                width_ = atomic ? size : std::max(std::min(width_, 8), size);
            if (!general_only && runs(kernel, width_, in_plan) && maps()) {
                job_.maps.operation = operation;
                return words(kernel);
            }
            if (kernel == Kernel::accumulate_listed) {
                views();
                job_.elements.views.operation = operation;
                return words(Kernel::accumulate_general);
            }
        }

        views();
        job_.elements.views.operation = operation;
        job_.elements.atomic = atomic;
        kinds(atomic ? builtin(kind).signature : signature);
        if (transforms)
            conversion(job_.elements.conversion);
        const int64_t step = job_.elements.kinds.step;
        if (atomic || !repeats)
            return tiles_of(atomic || transforms || extended(choice) ? Kernel::extended_elements
                                                                     : Kernel::accumulate_elements,
                            1, step * block_threads * elements_per_thread);
        ordering(aligned && size <= 8 ? size : 0);
        tiles_of(Kernel::ordered, 1, step);
    }

private:
    [[nodiscard]] bool extended(Choice choice) const {
        const auto is_simple = [](const Side &side) {
            const IndexList &list = side.indices;
            return !side.indexed() || (!list.consecutive() && list.starts_at_zero() &&
                                       (list.message == nullptr || list.message->value == nullptr));
        };
        return choice == Choice::extended || !is_simple(src_) || !is_simple(dst_);
    }

    static bool runs(Kernel kernel, int width, bool in_extended_plan) {
        const int variant = Variant::code(kernel, width);
        return in_extended_plan ? ExtendedVariants<false>::hold(variant) : Variant::exists(variant);
    }

    void replace_extended(bool general_only) {
        if (!general_only && maps())
            return words(Kernel::extended_listed);
        constexpr std::array word_kinds{Kind::int8, Kind::int16, Kind::int32, Kind::int64,
                                        Kind::int128};
        views();
        kinds(builtin(word_kinds.at(
                          static_cast<size_t>(std::countr_zero(static_cast<unsigned>(width_)))))
                  .signature);
        tiles_of(Kernel::extended_elements, 1,
                 int64_t{width_} * block_threads * elements_per_thread);
    }

    void finish(Kernel kernel, int width, int64_t tiles) {
        if (tiles > INT32_MAX && kernel != Kernel::ordered)
            fail(SHEAF_ERR_LIMIT, "a move of ", bytes_,
                 " bytes needs more blocks than one launch holds");
        job_.variant = Variant::code(kernel, width);
        launch_.tiles = tiles;
    }

    // For kernels whose tile is a range of so many of the destination's bytes.
    void tiles_of(Kernel kernel, int width, int64_t tile_bytes) {
        finish(kernel, width, divide_up(bytes_, tile_bytes));
        if (const Side *side = counted_side())
            launch_.loop = {side->count(),
                            side->strip.node->size,
                            side->offset,
                            std::countr_zero(static_cast<uint64_t>(
                                side == &src_ ? transfer_.in_src(tile_bytes) : tile_bytes)),
                            static_cast<uint32_t>(launch_.tiles),
                            0};
    }

    // The side whose count ends the move, if there is one. With two counts, a loop that ends at one
    // could miss an error in the other, unless they are the same, as in a direct copy.
    [[nodiscard]] const Side *counted_side() const {
        const auto has_count = [](const Side &side) {
            return side.indexed() && side.count().value != nullptr;
        };
        if (!has_count(src_) || !has_count(dst_))
            return has_count(src_) ? &src_ : has_count(dst_) ? &dst_ : nullptr;
        const ListCount from = src_.count(), to = dst_.count();
        const bool same = from.value == to.value && from.width == to.width &&
                          from.capacity == to.capacity &&
                          src_.strip.node->size == transfer_.in_src(dst_.strip.node->size) &&
                          src_.offset == transfer_.in_src(dst_.offset);
        return same ? &dst_ : nullptr;
    }

    void words(Kernel kernel) {
        tiles_of(kernel, width_, int64_t{block_threads} * words_per_thread(width_) * width_);
    }

    template <class Index>
    void conversion(PeriodicConversion<Index> &result) {
        const Transform &transform = transfer_.transform;
        const auto shift_of = [](Kind kind) {
            return static_cast<uint8_t>(std::countr_zero(static_cast<unsigned>(size_of(kind))));
        };
        const auto place = [&](const double *numbers, bool pageable) -> uintptr_t {
            if (!pageable)
                return reinterpret_cast<uintptr_t>(numbers);
            return static_cast<uintptr_t>(descriptors_.pageable.place(
                       {numbers, static_cast<size_t>(transform.period)})) *
                       sizeof(double) +
                   1;
        };
        result.from = transform.from;
        result.to = transform.to;
        result.from_shift = shift_of(transform.from);
        result.to_shift = shift_of(transform.to);
        result.scale = place(transform.scale, transform.pageable_scale);
        result.shift = place(transform.shift, transform.pageable_shift);
        result.first = static_cast<Index>(transform.first % transform.period);
        result.period = Divider<Index>::by(static_cast<Index>(transform.period));
    }

    bool transformed(int operation, bool in_extended_plan) {
        const int from = size_of(transfer_.transform.from), to = size_of(transfer_.transform.to);
        const int lanes =
            std::min({src_.word_width(transfer_.bytes) / from, dst_.word_width(bytes_) / to,
                      !in_extended_plan        ? 4
                      : transfer_.arithmetic() ? 1
                                               : 2});
        if (lanes * to < transfer_.signature->step() ||
            bytes_ / to > most_mapped_reals - transfer_.transform.period)
            return false;
        clear();
        WordJob<IndexMap> &job = job_.transform.maps;
        job.length = static_cast<uint32_t>(bytes_ / to / lanes);
        job.operation = operation;
        if (!make_index_map(src_, transfer_.bytes, lanes * from, descriptors_, job.src) ||
            !make_index_map(dst_, bytes_, lanes * to, descriptors_, job.dst))
            return false;
        conversion(job_.transform.conversion);
        tiles_of(transfer_.arithmetic() ? Kernel::accumulate_transform : Kernel::transform, lanes,
                 int64_t{block_threads} * transformed_words_per_thread(lanes) * lanes * to);
        return true;
    }

    void clear() { std::memset(&job_, 0, sizeof job_); }

    bool maps() {
        clear();
        job_.maps.length = static_cast<uint32_t>(bytes_ / width_);
        return make_index_map(src_, bytes_, width_, descriptors_, job_.maps.src) &&
               make_index_map(dst_, bytes_, width_, descriptors_, job_.maps.dst);
    }

    void views() {
        clear();
        job_.elements.views.length = bytes_;
        make_view(src_, descriptors_, job_.elements.views.src);
        make_view(dst_, descriptors_, job_.elements.views.dst);
    }

    void mapped(bool alone) {
        WordJob<IndexMap> &job = job_.maps;
        const bool tables = reads_tables(job.src) || reads_tables(job.dst);
        words(tables ? Kernel::listed : Kernel::strided);
        if (!alone)
            return;
        const bool few = launch_.tiles < few_tiles;
        const bool sparse =
            !few && width_ >= 8 && src_.contiguous() && mean_run(dst_) <= sparse_run;
        const bool whole_sectors = (dst_.grain() | dst_.address) % sector_bytes == 0;
        job.prefetch =
            sparse && !whole_sectors && !tables; // after a table's entry it comes too late
        launch_.resident_blocks = !sparse ? 0 : whole_sectors ? 5 : 4;
        if (tables || std::max(job.src.rank, job.dst.rank) > SmallIndexMap::max_levels ||
            (!few && !sparse))
            return;
        const auto shorten = [](const IndexMap &map) {
            SmallIndexMap copy{map.first, map.rank, {}};
            std::copy_n(map.levels, SmallIndexMap::max_levels, copy.levels);
            return copy;
        };
        job_.small_maps = {job.length, 0, job.prefetch, shorten(job.src), shorten(job.dst)};
        finish(Kernel::small_strided, width_,
               divide_up(bytes_ / width_, int64_t{block_threads} * small_words_per_thread(width_)));
    }

    void narrow(int64_t run) {
        job_.narrow.row_words = block_threads;
        if (const IndexMap &src = job_.maps.src; src.rank == 2 &&
                                                 src.levels[1].lookup == IndexMapLevel::no_lookup &&
                                                 src.levels[0].count.divisor <= block_threads) {
            const uint32_t record = src.levels[0].count.divisor, records = block_threads / record;
            job_.narrow.row_words = records * record;
            job_.narrow.periodic = true;
            job_.narrow.row_stride = static_cast<int64_t>(
                records * (src.levels[1].weight + record * src.levels[0].weight));
        }
        job_.maps.prefetch = src_.contiguous() && run < 2 * sector_bytes;
        const uintptr_t dense = dst_.contiguous() ? dst_.address : src_.address;
        finish(dst_.contiguous() ? Kernel::gather : Kernel::scatter, width_,
               divide_up(bytes_ + static_cast<int64_t>(dense % 16),
                         int64_t{job_.narrow.row_words} * narrow_words_per_thread * width_));
    }

    bool misaligned() {
        const int64_t run = std::min(mean_run(src_), mean_run(dst_));
        if (run < realign_over_byte_tiles && (src_.contiguous() || dst_.contiguous()) && maps()) {
            narrow(run);
            return true;
        }
        if (run < realign_over_words)
            return false;
        views();
        finish(Kernel::realign, 1,
               divide_up(bytes_, int64_t{16} * block_threads * words_per_thread(16)));
        return true;
    }

    bool transposed() {
        // A tile is at least a quarter full, and its elements are whole runs.
        if (bytes_ < int64_t{block_threads} * transposed_per_thread(width_) / 4 * width_ ||
            std::max(src_.strip.runs(), dst_.strip.runs()) < bytes_ / width_)
            return false;
        if (bytes_ != src_.strip.size() || bytes_ != dst_.strip.size())
            return false;
        LoopNest loops;
        LoopNest::Crossing crossing{};
        if (!join(Nest(src_.strip), Nest(dst_.strip), loops) || loops.run != width_ ||
            !loops.crosses(crossing) || loops.rank > TransposeJob::max_outer + 2)
            return false;
        const JointAxis &a = loops.axes[static_cast<size_t>(crossing.along_src)];
        const JointAxis &b = loops.axes[static_cast<size_t>(crossing.along_dst)];

        // As square as the two counts allow.
        const int64_t area = int64_t{block_threads} * transposed_per_thread(width_);
        const auto bits = [](int64_t count) {
            return static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1)));
        };
        const int a_shift =
            std::min(bits(a.count), bits(area) - std::min(bits(b.count), (bits(area) + 1) / 2));
        const int b_shift = bits(area) - a_shift;
        const int64_t a_tiles = divide_up(a.count, int64_t{1} << a_shift);
        const int64_t b_tiles = divide_up(b.count, int64_t{1} << b_shift);
        const int64_t tiles = a_tiles * b_tiles * (bytes_ / width_ / a.count / b.count);
        if (tiles > INT32_MAX || tiles * area / 4 > bytes_ / width_)
            return false; // mostly empty tiles

        clear();
        const auto divider = [](int64_t count) {
            return Divider<uint32_t>::by(static_cast<uint32_t>(count));
        };
        TransposeJob &job = job_.transpose;
        job.along_src = {a, divider(a_tiles), static_cast<uint32_t>(a_shift)};
        job.along_dst = {b, divider(b_tiles), static_cast<uint32_t>(b_shift)};
        for (int index = 0; index < loops.rank; ++index)
            if (const JointAxis &axis = loops.axes[static_cast<size_t>(index)];
                &axis != &a && &axis != &b) {
                TransposeJob::Outer &outer = job.outer[job.rank++];
                outer.count = divider(axis.count);
                outer.src_stride = axis.src_stride;
                outer.dst_stride = axis.dst_stride;
            }
        finish(Kernel::transpose, width_, tiles);
        return true;
    }

    void kinds(const Signature &signature) {
        Kinds &kinds = job_.elements.kinds;
        kinds.only = signature.only_kind();
        kinds.op = transfer_.op;
        kinds.step = signature.step();
        kinds.first = transfer_.signature_offset % signature.period();
        kinds.period = Divider<uint64_t>::by(static_cast<uint64_t>(signature.period()));
        kinds.kind_map = signature.mixed() ? descriptors_.of(*signature.kind_map.node) : nullptr;
        kinds.origin = signature.kind_map.origin;
    }

    void ordering(int value_width) {
        const Signature &signature = *transfer_.signature;
        const Strip footprint = dst_.footprint();
        Ordering &order = launch_.ordering;
        order.low = footprint.low();
        order.key_shift = std::countr_zero(dst_.grain() | static_cast<uint64_t>(signature.step()));
        order.no_key = static_cast<uint64_t>(footprint.high() - order.low) >> order.key_shift;
        order.value_width = value_width;
        order.may_straddle =
            signature.mixed() || 1 << order.key_shift != reach_of(signature.only_kind());
    }

    const Transfer &transfer_;
    Side src_, dst_;
    int64_t bytes_; // of the destination
    int width_;
    Descriptors &descriptors_;
    Launch &launch_;
    Job &job_;
};

} // namespace

Launch choose(const Transfer &transfer, Descriptors &descriptors, Choice choice) {
    Launch launch;
    launch.selector = transfer.selector != nullptr ? *transfer.selector : Selector{};
    launch.relocation = transfer.relocation;
    launch.ordering = {};
    launch.loop = {};
    launch.resident_blocks = 0;
    Chooser chooser(transfer, descriptors, launch);
    if (transfer.plain())
        chooser.replace(choice);
    else
        chooser.update(choice);
    return launch;
}

const char *name_of(Kernel kernel) {
    constexpr std::array names{"strided",
                               "small-strided",
                               "listed",
                               "general",
                               "gather",
                               "scatter",
                               "realign",
                               "transpose",
                               "accumulate-listed",
                               "accumulate-general",
                               "accumulate-elements",
                               "extended-listed",
                               "extended-accumulate",
                               "transform",
                               "accumulate-transform",
                               "atomic",
                               "extended-elements",
                               "ordered"};
    return names.at(static_cast<size_t>(kernel));
}

} // namespace sheaf::simt
