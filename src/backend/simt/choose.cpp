#include "backend/simt/choose.hpp"

#include "backend/simt/tile.hpp"
#include "backend/simt/transposes.hpp"
#include "layout/type.hpp"
#include "support/checked.hpp"

namespace sheaf::simt {
namespace {

// The mean run from which realigning wins: against a list of runs, the byte tiles, and plain narrow
// words.
constexpr int64_t realign_over_segments = 8192;
constexpr int64_t realign_over_simple_segments = 2048; // where an address takes one division
constexpr int64_t realign_over_byte_tiles = 1024;
constexpr int64_t realign_over_words = 128;

// The mean run, in narrow words, from which a list of runs wins: against the byte tiles where an
// address takes one division, and where it takes more.
constexpr int64_t segments_over_simple_tiles = 64, segments_over_byte_tiles = 20;

// Below this a permutation stays in the cache, whatever the order of its accesses.
constexpr int64_t least_permuted_bytes = 32 << 10;

// Below this the atomic kernel has too few blocks.
constexpr int64_t least_atomic_bytes = 1 << 20;

// A move of fewer tiles than this cannot keep every multiprocessor busy, so it takes smaller ones.
constexpr int64_t few_tiles = 1024;

// Stores of runs this short leave memory pages half written, and the more are in flight the more
// often a page is opened again. Four or five blocks to a multiprocessor do best on Hopper.
constexpr int64_t sparse_run = 32;

// With wider gaps, what the resident blocks prefetch does not stay in the cache.
constexpr double widest_spread = 5;

int64_t mean_run(const Side &side) {
    return side.strip.size() / side.strip.runs();
}

// The bytes that a side spans, for each that it holds.
double spread_of(const Side &side) {
    const Strip all = side.footprint();
    return static_cast<double>(all.high() - all.low()) / static_cast<double>(side.strip.size());
}

// Whether a table says where its runs go, which may be anywhere.
bool is_listed(const Side &side) {
    const Node *core = Nest(side.strip).core;
    return side.indexed() || (core != nullptr && core->shape == Shape::list);
}

class Chooser {
public:
    Chooser(const Transfer &transfer, Descriptors &descriptors, KernelSet kernels, Launch &launch)
        : transfer_(transfer), src_(transfer.src.simplified(transfer.bytes)),
          dst_(transfer.dst.simplified(transfer.dst_bytes())), bytes_(transfer.dst_bytes()),
          width_(std::min(src_.word_width(transfer.bytes), dst_.word_width(bytes_))),
          has_all_(kernels == KernelSet::all), descriptors_(descriptors), launch_(launch),
          job_(launch.job) {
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
            if (ragged(Kernel::segmented))
                return;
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
            transfer_.overlap == Overlap::atomic ||
            (repeats ? transfer_.commutes() : choice == Choice::alone && sums_faster_by_atomics());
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
            const bool staged =
                kernel == Kernel::accumulate_listed && !general_only && width_ >= 4 && size <= 8;
            if (LoopNest loops; staged && joined(loops) &&
                                permuted(Kernel::accumulate_permute, loops, std::min(width_, 8))) {
                job_.permute.operation = operation;
                return;
            }
            if (!general_only && runs(kernel, width_, in_plan) && maps()) {
                job_.maps.operation = operation;
                return words(kernel);
            }
            if (staged && ragged(Kernel::accumulate_segmented)) {
                job_.segmented.maps.operation = operation;
                return;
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

    // Where no targets repeat, atomics give the same bits. Their sums need not travel back from the
    // cache, which pays if each goes to another sector.
    [[nodiscard]] bool sums_faster_by_atomics() const {
        const Signature &signature = *transfer_.signature;
        return has_all_ && transfer_.op == SHEAF_SUM && transfer_.atomic_targets &&
               !transfer_.transforms() && !signature.mixed() &&
               has_atomic(signature.only_kind(), SHEAF_SUM, true) &&
               width_ % size_of(signature.only_kind()) == 0 && is_listed(dst_) &&
               dst_.strip.node->size / dst_.strip.node->runs <= 2 * sparse_run &&
               bytes_ >= least_atomic_bytes;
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
            bytes_ / to > most_mapped_words - transfer_.transform.period)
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
        const bool tables = reads_tables(job.src) || reads_tables(job.dst),
                   lookups = has_lookups(job.src) || has_lookups(job.dst);
        words(lookups ? Kernel::listed : Kernel::strided);
        if (!alone)
            return;
        const bool few = launch_.tiles < few_tiles;
        const bool sparse = !few && src_.contiguous() && width_ >= 8 &&
                            mean_run(dst_) <= sparse_run && spread_of(dst_) <= widest_spread;
        const bool whole_sectors = (dst_.grain() | dst_.address) % sector_bytes == 0;
        job.prefetch =
            sparse && !whole_sectors && !tables; // after a table's entry it comes too late
        launch_.resident_blocks = !sparse ? 0 : whole_sectors ? 5 : 4;
        if (lookups || std::max(job.src.rank, job.dst.rank) > SmallIndexMap::max_levels ||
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
        const bool gathers = dst_.contiguous(), near = spread_of(dst_) <= widest_spread;
        const IndexMap &map = gathers ? job_.maps.src : job_.maps.dst;
        job_.narrow.row_words = block_threads;
        if ((gathers || (has_all_ && near)) && map.rank == 2 &&
            map.levels[1].lookup == IndexMapLevel::no_lookup &&
            map.levels[0].count.divisor <= block_threads) {
            const uint32_t record = map.levels[0].count.divisor, records = block_threads / record;
            job_.narrow.row_words = records * record;
            job_.narrow.periodic = true;
            job_.narrow.row_stride = static_cast<int64_t>(
                records * (map.levels[1].weight + record * map.levels[0].weight));
        }
        job_.maps.prefetch = src_.contiguous() && run < 2 * int64_t{sector_bytes} && near;
        const uintptr_t dense = dst_.contiguous() ? dst_.address : src_.address;
        finish(dst_.contiguous() ? Kernel::gather : Kernel::scatter, width_,
               divide_up(bytes_ + static_cast<int64_t>(dense % 16),
                         int64_t{job_.narrow.row_words} * narrow_words_per_thread * width_));
    }

    bool misaligned() {
        const int64_t run = std::min(mean_run(src_), mean_run(dst_));
        const bool has_byte_tiles = (src_.contiguous() || dst_.contiguous()) && maps();
        const IndexMap &map = src_.contiguous() ? job_.maps.dst : job_.maps.src;
        const bool simple =
            has_byte_tiles && map.rank <= 2 && map.levels[0].lookup < IndexMap::max_lookups;
        const int64_t shortest =
            (simple ? segments_over_simple_tiles : segments_over_byte_tiles) * width_;
        if (run >= shortest &&
            run < (simple ? realign_over_simple_segments : realign_over_segments) &&
            segmented(Kernel::segmented, 1, shortest))
            return true;
        if (run < realign_over_byte_tiles && has_byte_tiles && maps()) {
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

    // For sides that are beyond an index map. In long runs the general kernel seldom has to search.
    bool ragged(Kernel kernel) {
        const int64_t run = std::min(mean_run(src_), mean_run(dst_));
        return run < (width_ >= 8 ? 1 << 10 : 16 << 10) &&
               segmented(kernel, width_ < 4 ? 1 : std::min(width_, 8), 4);
    }

    // Unless a side's runs, as the kernel would list them, are shorter than this.
    bool segmented(Kernel kernel, int width, int64_t shortest) {
        if (!has_all_ || src_.indexed() || dst_.indexed() ||
            (src_.contiguous() && dst_.contiguous()))
            return false;
        clear();
        SegmentedJob &job = job_.segmented;
        const int64_t from =
            make_segments(src_, bytes_, width, descriptors_, job.maps.src, job.src);
        const int64_t run = std::min(
            from,
            from > 0 ? make_segments(dst_, bytes_, width, descriptors_, job.maps.dst, job.dst) : 0);
        if (run < shortest)
            return false;
        job.maps.length = static_cast<uint32_t>(bytes_ / width);
        job.maps.prefetch = true;
        if (width == 1 && scatters_short_runs() &&
            bytes_ >= few_tiles * SegmentedJob::most_tile_bytes)
            launch_.resident_blocks = 5;
        // Most tiles should list all their runs at once.
        constexpr int64_t grain = 512, mean_runs = SegmentedJob::listed_runs * 7 / 8;
        const int64_t tile_bytes = std::clamp<int64_t>(
            std::min(run, grain) * mean_runs / grain * grain, grain, SegmentedJob::most_tile_bytes);
        job.tile_bytes = static_cast<uint32_t>(tile_bytes);
        const uintptr_t dense = src_.contiguous()   ? src_.address
                                : dst_.contiguous() ? dst_.address
                                                    : 0;
        finish(kernel, width, divide_up(bytes_ + static_cast<int64_t>(dense % 16), tile_bytes));
        return true;
    }

    // If both sides are whole nests of short runs, which fill a quarter of a tile at least.
    bool joined(LoopNest &loops) const {
        return !src_.indexed() && !dst_.indexed() &&
               bytes_ >= int64_t{block_threads} * transposed_per_thread(width_) / 4 * width_ &&
               std::max(src_.strip.runs(), dst_.strip.runs()) >=
                   bytes_ / PermuteJob::longest_element &&
               bytes_ == src_.strip.size() && bytes_ == dst_.strip.size() &&
               join(Nest(src_.strip), Nest(dst_.strip), loops);
    }

    bool permuted(Kernel kernel, const LoopNest &loops, int width) {
        // In the order of the bytes, whole sectors are read, more or less, from elements of 24
        // bytes. Scattered stores take so long that those of 16 are enough.
        const bool in_order_does =
            width >= 4 &&
            (dst_.contiguous() ? loops.run >= 24 : loops.run >= 16 && scatters_short_runs());
        if (!has_all_ || bytes_ < least_permuted_bytes || in_order_does)
            return false;
        clear();
        const int64_t tiles = make_permute_job(loops, width, job_.permute);
        job_.permute.prefetch = spread_of(dst_) > 1;
        finish(kernel, width, tiles);
        return tiles > 0;
    }

    [[nodiscard]] bool scatters_short_runs() const {
        return mean_run(dst_) <= 4 * int64_t{sector_bytes} && spread_of(dst_) >= 2;
    }

    // The transposing tile does less for each word, so it serves wherever it is full enough.
    bool transposed() {
        LoopNest loops;
        if (!joined(loops))
            return false;
        const auto fills = [&](int64_t percent) {
            clear();
            const int64_t tiles = make_transpose_job(loops, width_, job_.transpose);
            finish(Kernel::transpose, width_, tiles);
            return tiles > 0 && bytes_ / tiles * 100 >= percent * block_threads *
                                                            transposed_per_thread(width_) * width_;
        };
        return fills(width_ >= 8  ? 40
                     : width_ > 1 ? 55
                                  : 80) ||
               permuted(Kernel::permute, loops, width_ < 4 ? 1 : width_) || fills(25);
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
    bool has_all_;
    Descriptors &descriptors_;
    Launch &launch_;
    Job &job_;
};

} // namespace

Launch choose(const Transfer &transfer, Descriptors &descriptors, Choice choice,
              KernelSet kernels) {
    Launch launch;
    launch.selector = transfer.selector != nullptr ? *transfer.selector : Selector{};
    launch.relocation = transfer.relocation;
    launch.ordering = {};
    launch.loop = {};
    launch.resident_blocks = 0;
    Chooser chooser(transfer, descriptors, kernels, launch);
    if (transfer.plain())
        chooser.replace(choice);
    else
        chooser.update(choice);
    return launch;
}

uint32_t scratch_bytes_of(int variant) {
    uint32_t bytes = 0;
    with_constant<0, Variant::limit>(variant, [&]<int code>() { bytes = scratch_bytes<code>(); });
    return bytes;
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
                               "permute",
                               "segmented",
                               "accumulate-listed",
                               "accumulate-general",
                               "accumulate-permute",
                               "accumulate-segmented",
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
