#include "support/plans.hpp"

#include <cmath>
#include <cstring>
#include <deque>
#include <set>

namespace sheaf::test {
namespace {

constexpr int64_t nowhere = INT64_MIN;

// Appends bytes to an image, and returns where they begin.
int64_t append(Bytes &image, const Bytes &bytes, int64_t misalignment = 0) {
    const int64_t at = (std::ssize(image) + 15) / 16 * 16 + misalignment;
    image.resize(static_cast<size_t>(at));
    image.insert(image.end(), bytes.begin(), bytes.end());
    return at;
}

struct DrawnList {
    Numbers values; // 0, 1, 2... if they are implied
    int64_t bound = 0;
    std::optional<int64_t> used = std::nullopt, first = std::nullopt;
    bool implied = false, wide = false, unique = false, constant = false, bad = false;
    int64_t at = 0; // in its image: the count, `first`, and the values

    void store(Bytes &image) {
        Numbers all{used.value_or(0), first.value_or(0)};
        all.insert(all.end(), values.begin(), values.end());
        const size_t width = wide ? 8 : 4;
        Bytes bytes(all.size() * width);
        for (size_t index = 0; index < all.size(); ++index)
            std::memcpy(&bytes[index * width], &all[index], width);
        at = append(image, bytes);
    }

    [[nodiscard]] sheaf_indices in(const Held &image) const {
        const std::byte *const start = image.data() + at;
        const int64_t width = wide ? 8 : 4;
        return {sizeof(sheaf_indices),
                implied ? nullptr : start + 2 * width,
                used ? start : nullptr,
                bound,
                wide ? SHEAF_INT64 : SHEAF_INT32,
                unique ? 1 : 0,
                first ? start + width : nullptr,
                constant ? 1 : 0};
    }
};

struct DrawnSide {
    Model model;
    int64_t count = 1;
    int64_t base = 0; // of the buffer, in its image
    std::optional<DrawnList> list = std::nullopt;
    bool packed = false;
    int64_t offset = 0;

    // In packed order. Those of a copy that does not move are nowhere.
    [[nodiscard]] std::vector<Element> elements(bool split_complex) const {
        const int64_t extent = packed ? model.size() : model.bounds().extent;
        const int64_t used = list ? list->used.value_or(count) : count;
        std::vector<Element> all;
        for (int64_t entry = 0; entry < count; ++entry) {
            const int64_t index =
                list ? list->values[static_cast<size_t>(entry)] + list->first.value_or(0) : entry;
            const bool moves =
                entry < used && used <= count && index >= 0 && (!list || index < list->bound);
            int64_t position = 0;
            for (const Element &element : model.elements) {
                const KindFacts *part =
                    split_complex ? &part_of(element.kind->handle) : element.kind;
                const int64_t at = base + index * extent + (packed ? position : element.at);
                for (int within = 0; within < element.kind->size; within += part->size)
                    all.push_back({moves ? at + within : nowhere, part});
                position += element.kind->size;
            }
        }
        return all;
    }

    [[nodiscard]] sheaf_type type() const { return packed ? SHEAF_PACKED : sheaf_type{model}; }
    [[nodiscard]] int64_t given_count() const { return packed ? count * model.size() : count; }

    [[nodiscard]] std::string text() const {
        std::ostringstream out;
        out << count << " x " << (packed ? "packed " : "") << model.text << " at " << base
            << " from " << offset;
        if (list)
            out << (list->constant ? ", constant" : ",") << (list->unique ? " unique" : "")
                << " list " << (list->implied ? "null" : testing::PrintToString(list->values))
                << " below " << list->bound << ", count " << testing::PrintToString(list->used)
                << ", first " << testing::PrintToString(list->first);
        return out.str();
    }
};

// A scale or a shift.
struct DrawnTable {
    std::vector<double> numbers; // none if it is absent
    int64_t at = nowhere;        // in the source's image, unless it is pageable

    [[nodiscard]] const double *in(const Held &image) const {
        return numbers.empty() ? nullptr
               : at == nowhere ? numbers.data()
                               : reinterpret_cast<const double *>(image.data() + at);
    }
};

struct DrawnMove {
    DrawnSide src, dst;
    int64_t bytes = 0;
    sheaf_op op = SHEAF_REPLACE;
    bool unordered = false, transforms = false;
    int64_t period = 0;
    sheaf_type wire = nullptr;
    DrawnTable scale, shift;
};

int64_t bytes_of(std::span<const Element> elements) {
    int64_t bytes = 0;
    for (const Element &element : elements)
        bytes += element.kind->size;
    return bytes;
}

using ElementBytes = std::array<std::byte, 32>;

ElementBytes fetch(const Bytes &image, const Element &element, bool packed = false) {
    ElementBytes value{};
    for (int at = 0; at < element.kind->size; ++at)
        value[static_cast<size_t>(at)] =
            image[static_cast<size_t>(packed ? element.at + at : element.address(at))];
    return value;
}

void deposit(Bytes &image, const Element &element, const ElementBytes &value, bool packed = false) {
    for (int at = 0; at < element.kind->size; ++at)
        image[static_cast<size_t>(packed ? element.at + at : element.address(at))] =
            value[static_cast<size_t>(at)];
}

// Moves onto one array of cells. Each is applied to `wanted_` as it is drawn.
class DrawnPlan {
public:
    explicit DrawnPlan(Random &random)
        : random_(random), cell_(draw_cell()), extent_(cell_.bounds().extent) {
        const bool large = random.one_in(16);
        const int64_t axes = random.between(1, 3);
        const int64_t longest = axes == 1   ? (large ? 9000 : 300)
                                : axes == 2 ? (large ? 120 : 20)
                                            : (large ? 24 : 8);
        sizes_ = random.numbers(axes, large ? longest / 2 : 2, longest);
        for (const int64_t size : sizes_)
            cells_ *= size;
        draw_style();

        origin_ = 64 + (random.one_in(5) ? random.between(1, 15) : 0);
        before_ = random.bytes(origin_ + cells_ * extent_ + 64);
        for (const Element &element : whole_array())
            deposit(before_, element, draw_value(*element.kind));
        wanted_ = before_;
        replaced_.resize(before_.size());
        hits_.resize(before_.size());
        for (int64_t left = random.between(1, large ? 4 : random.pick<int64_t>({2, 6, 30}));
             left > 0; --left)
            draw_move();
    }

    testing::AssertionResult holds_on(const Place &place, const PlanRunner &run) {
        const Held src(sources_, place.src, place.src_device),
            dst(before_, place.dst, place.dst_device),
            dst_lists(dst_lists_, place.dst, place.dst_device);
        std::deque<sheaf_indices> lists;
        std::deque<sheaf_transform> transforms;
        std::vector<sheaf_move> moves;
        for (const DrawnMove &drawn : moves_) {
            sheaf_move &move = moves.emplace_back(make_move(
                src.data() + drawn.src.base, drawn.src.given_count(), drawn.src.type(),
                dst.data() + drawn.dst.base, drawn.dst.given_count(), drawn.dst.type(), drawn.op));
            move.src_offset = drawn.src.offset;
            move.dst_offset = drawn.dst.offset;
            move.bytes = drawn.bytes;
            move.flags = drawn.unordered && sums_are_exact_ ? SHEAF_MOVE_UNORDERED : 0;
            if (drawn.src.list)
                move.src_indices = &lists.emplace_back(drawn.src.list->in(src));
            if (drawn.dst.list)
                move.dst_indices = &lists.emplace_back(drawn.dst.list->in(dst_lists));
            if (drawn.transforms)
                move.transform = &transforms.emplace_back(make_transform(
                    drawn.wire, drawn.period, drawn.scale.in(src), drawn.shift.in(src)));
        }
        if (const sheaf_status status = run(moves);
            status != (bad_ ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS))
            return testing::AssertionFailure()
                   << sheaf_status_name(status) << ' '
                   << (status == SHEAF_SUCCESS ? "despite a bad list" : sheaf_last_error())
                   << text();
        if (src.read() != sources_)
            return testing::AssertionFailure() << "a source changed" << text();

        const Bytes got = dst.read();
        if (got != wanted_)
            for (const Element &element : whole_array()) // any payload will do for a NaN
                if (const ElementBytes value = fetch(got, element);
                    same_element(*element.kind, value.data(), fetch(wanted_, element).data()))
                    deposit(wanted_, element, value);
        if (const auto [wrong, right] = std::ranges::mismatch(got, wanted_); wrong != got.end())
            return testing::AssertionFailure()
                   << "byte " << wrong - got.begin() << " is " << static_cast<int>(*wrong)
                   << ", not " << static_cast<int>(*right) << text();
        return testing::AssertionSuccess();
    }

private:
    enum class Shape : uint8_t { window, turned, rows, irregular, listed, crowded };
    enum class Values : uint8_t { tame, wild, exact };

    Model draw_cell() {
        if (random_.one_in(2))
            return model::basic(random_.pick(transform_kinds()));
        if (random_.one_in(5))
            return model::resized(
                model::structure(
                    {1, 2, 1}, {0, 8, 18},
                    {model::basic(random_.pick<sheaf_type>({SHEAF_DOUBLE, SHEAF_INT64})),
                     model::basic(random_.pick<sheaf_type>({SHEAF_FLOAT, SHEAF_UINT32})),
                     model::basic(random_.pick<sheaf_type>({SHEAF_FLOAT16, SHEAF_INT8}))}),
                0, 24);
        for (;;)
            if (const KindFacts kind = random_.pick(all_kinds());
                kind.alignment < 16 || kind.handle == SHEAF_INT128)
                return model::basic(kind.handle);
    }

    // The library picks its method by what all moves have in common, so many plans are uniform.
    void draw_style() {
        using enum Shape;
        shapes_ = random_.pick<std::vector<Shape>>(
            {{window},
             {window, turned, rows},
             {listed},
             {window, irregular, listed},
             {window, window, turned, turned, rows, rows, irregular, irregular, listed, listed,
              listed, crowded}});
        known_ = random_.one_in(2);
        const KindFacts &kind = *cell_.elements[0].kind;
        transforming_ = cell_.elements.size() == 1 &&
                        std::ranges::count(transform_kinds(), kind.handle) > 0 && random_.one_in(2);
        for (int number = SHEAF_SUM; number <= SHEAF_MAXLOC; ++number)
            if (const auto op = static_cast<sheaf_op>(number);
                std::ranges::all_of(cell_.elements, [&](const Element &element) {
                    return mpi_defines(op, *element.kind);
                }))
                ops_.push_back(op);
        values_ = random_.one_in(5) ? Values::wild : Values::tame;
        if (kind.family != KindFacts::Family::pair && random_.one_in(5)) {
            values_ = Values::exact;
            subnormal_ = !transforming_ && random_.one_in(2);
            std::erase(ops_, SHEAF_PROD);
        }
        if (values_ == Values::exact || random_.one_in(2))
            ops_ = {random_.one_in(2) ? ops_[0] : random_.pick(ops_)};
        else
            replacing_ = true;
    }

    // Near 1 in size, so that long sums and products stay finite and show their order.
    double draw_real() {
        if (values_ == Values::exact)
            return static_cast<double>(random_.between(-2, 2));
        return static_cast<double>(random_.between(800000, 1210000)) /
               (random_.one_in(2) ? 999983 : -999983);
    }

    ElementBytes draw_value(const KindFacts &kind) {
        ElementBytes value{};
        const bool floating =
            kind.family == KindFacts::Family::real || kind.family == KindFacts::Family::complex;
        if (!floating || values_ == Values::wild) {
            draw_element(random_, kind, value.data());
            if (values_ == Values::tame && ops_ == std::vector{SHEAF_PROD})
                value[0] |= std::byte{1}; // or a product of integers soon is 0
            return value;
        }
        const ElementBytes least{std::byte{1}};
        const double unit = subnormal_ ? load_real(kind.handle, least.data()) : 1;
        for (int at = 0; at < kind.size; at += part_of(kind.handle).size)
            store_real(kind.handle, value.data() + at, draw_real() * unit);
        return value;
    }

    DrawnList draw_list(int64_t count, int64_t bound, bool may_be_bad) {
        DrawnList list{iota(count), bound};
        list.wide = random_.one_in(2);
        if (random_.one_in(3))
            list.used = random_.between(0, count);
        list.implied = count <= bound && random_.one_in(5);
        if (!known_ && random_.one_in(3))
            list.first = random_.between(0, bound - (list.implied ? count : 1));
        if (list.implied && !list.first && !list.used)
            list.used = count;
        const int64_t room = bound - list.first.value_or(0);
        if (!list.implied) {
            list.values = random_.numbers(count, 0, room - 1);
            if (count <= room && random_.one_in(2)) {
                list.values = iota(room);
                for (int64_t entry = 0; entry < count; ++entry)
                    std::swap(list.values[static_cast<size_t>(entry)],
                              list.values[static_cast<size_t>(random_.between(entry, room - 1))]);
                list.values.resize(static_cast<size_t>(count));
                list.unique = random_.one_in(2);
            }
            list.constant = known_ || random_.one_in(3);
            if (list.used.value_or(count) < count && random_.one_in(3))
                list.values.back() = room + 1000; // not in use, so no error
        }
        if (may_be_bad && random_.one_in(20)) {
            list.bad = true;
            const int64_t used = list.used.value_or(count);
            if (list.implied || used == 0 || random_.one_in(4))
                list.used = random_.one_in(2) ? -1 : count + 1;
            else
                list.values[static_cast<size_t>(random_.between(0, used - 1))] =
                    random_.one_in(2) ? room : room - bound - 1;
        }
        return list;
    }

    DrawnSide draw_window(bool turned) {
        Numbers widths, starts, strides(sizes_.size());
        for (const int64_t size : sizes_) {
            widths.push_back(random_.pick<int64_t>(
                {1, size, random_.between(1, size), random_.between(1, size)}));
            starts.push_back(random_.between(0, size - widths.back()));
        }
        if (!turned)
            return {model::subarray(sizes_, widths, starts, SHEAF_ORDER_C, cell_), 1, origin_};
        int64_t base = origin_, stride = extent_;
        for (size_t d = sizes_.size(); d-- > 0; stride *= sizes_[d]) {
            const bool reversed = random_.one_in(3);
            base += (starts[d] + (reversed ? widths[d] - 1 : 0)) * stride;
            strides[d] = reversed ? -stride : stride;
        }
        const auto other = static_cast<size_t>(random_.between(0, std::ssize(sizes_) - 1));
        std::swap(widths.back(), widths[other]);
        std::swap(strides.back(), strides[other]);
        return {model::strided(widths, strides, cell_), 1, base};
    }

    // Runs that begin anywhere, and so may wrap round the rows or overlap each other.
    DrawnSide draw_rows() {
        const int64_t start = random_.between(0, cells_ - 1), room = cells_ - start,
                      base = origin_ + start * extent_;
        if (random_.one_in(3))
            return {cell_, random_.between(1, room), base};
        const int64_t row = sizes_.back(),
                      stride = random_.one_in(3) ? random_.between(1, row + 1) : row;
        const int64_t length = random_.between(1, std::min({room, row, 2 * stride}));
        const int64_t runs = random_.between(1, (room - length) / stride + 1);
        if (random_.one_in(2))
            return {model::resized(model::contiguous(length, cell_), 0, stride * extent_), runs,
                    base};
        return {model::vector(runs, length, stride, cell_), 1, base};
    }

    DrawnSide draw_target(bool may_be_bad) {
        const Shape shape = random_.pick(shapes_);
        if (shape == Shape::window || shape == Shape::turned)
            return draw_window(shape == Shape::turned);
        if (shape == Shape::rows)
            return draw_rows();
        const int64_t width = random_.between(1, std::min<int64_t>(cells_, 3));
        int64_t count = random_.between(1, random_.one_in(2) ? 20 : cells_), bound = cells_ / width;
        if (shape == Shape::irregular) {
            Numbers lengths = random_.numbers(count, 0, width);
            lengths[0] = width;
            return {model::indexed(lengths, random_.numbers(count, 0, cells_ - width), cell_), 1,
                    origin_};
        }
        if (shape == Shape::crowded) {
            count = random_.between(1000, 3000);
            if (random_.one_in(3))
                return {model::hvector(count, width, 0, cell_), 1, origin_};
            bound = std::min<int64_t>(bound, 2);
        }
        // A copy is neighbouring cells, or a cell of each of several planes.
        const Model copy = random_.one_in(3)
                               ? model::resized(model::vector(width, 1, bound, cell_), 0, extent_)
                           : width == 1 ? cell_
                                        : model::contiguous(width, cell_);
        return {copy, count, origin_, draw_list(count, bound, may_be_bad)};
    }

    // At least `count` copies of `cell`, in bytes of their own.
    DrawnSide draw_source(const Model &cell, int64_t count, const DrawnSide &dst, bool listed,
                          bool may_be_bad) {
        DrawnSide side{cell, count};
        const int64_t extent = cell.bounds().extent, style = random_.between(0, 5);
        int64_t copies = count;
        if (listed) {
            copies = random_.between(1, 2 * count);
            side.list = draw_list(count, copies, may_be_bad);
            side.list->store(sources_);
        } else if (style < 3) {
            side.packed = style < 2 && !dst.packed;
        } else {
            const int64_t columns = count % 3 == 0 ? 3 : count % 2 == 0 ? 2 : 1;
            side.model = style == 3
                             ? model::strided({count / columns, columns},
                                              {extent, count / columns * extent}, cell)
                             : model::hvector(count, 1, style == 4 ? 2 * extent : -extent, cell);
            side.count = copies = 1;
        }
        const Bounds data = side.model.true_bounds();
        side.base = append(sources_, random_.bytes(data.extent + (copies - 1) * extent),
                           random_.one_in(6) ? random_.between(1, 15) : 0) -
                    data.lb;
        return side;
    }

    DrawnTable draw_table(int64_t period, bool is_scale) {
        DrawnTable table;
        if (random_.one_in(3))
            return table;
        for (int64_t left = std::max<int64_t>(period, 1); left > 0; --left)
            table.numbers.push_back(is_scale && (values_ == Values::exact || random_.one_in(4))
                                        ? random_.pick<double>({1, -1})
                                        : draw_real());
        if (random_.one_in(2))
            table.at = append(sources_, stored_as(SHEAF_DOUBLE, table.numbers));
        return table;
    }

    // A target that is replaced twice in a row has no one right answer.
    [[nodiscard]] bool may_replace(std::span<const Element> targets) const {
        std::set<int64_t> seen;
        return std::ranges::all_of(targets, [&](const Element &target) {
            return target.at == nowhere ||
                   (!replaced_[static_cast<size_t>(target.at)] && seen.insert(target.at).second);
        });
    }

    void draw_move() {
        DrawnMove &move = moves_.emplace_back();
        const bool whole = !random_.one_in(4), src_listed = random_.one_in(6);
        // Whether a bad index counts where nothing would move anyway is left open.
        move.dst = draw_target(whole && !src_listed);
        move.transforms = transforming_ && !random_.one_in(4);
        move.dst.packed = move.transforms && !move.dst.list && move.dst.model.type == cell_.type;
        if (move.dst.list)
            move.dst.list->store(dst_lists_);
        const std::vector<Element> all_targets = move.dst.elements(false);
        const int64_t first = whole ? 0 : random_.between(0, std::ssize(all_targets) - 1);
        const int64_t room = std::ssize(all_targets) - first,
                      count = whole ? room : random_.between(1, room);
        const auto targets =
            std::span(all_targets).subspan(static_cast<size_t>(first), static_cast<size_t>(count));
        move.dst.offset = bytes_of(std::span(all_targets).first(static_cast<size_t>(first)));
        move.op = replacing_ && random_.one_in(transforming_ ? 2 : 4) && may_replace(targets)
                      ? SHEAF_REPLACE
                      : random_.pick(ops_);
        move.unordered = values_ == Values::exact && !random_.one_in(8);

        // With a transform the source is counted in reals, of which a target takes `parts`.
        Model cell = cell_;
        int64_t per_cell = std::ssize(cell.elements), parts = 1, skipped = first % per_cell;
        sheaf_type to = cell_.elements[0].kind->handle, from = to;
        if (move.transforms) {
            from = random_.pick(transform_kinds());
            parts = facts_of(to).size / part_of(to).size;
            per_cell = facts_of(from).size / part_of(from).size;
            cell = model::basic(from);
            if (src_listed && parts > per_cell) { // so that no half of a target is skipped
                cell = model::contiguous(parts, cell);
                per_cell = parts;
            }
        }
        if (!whole)
            skipped += random_.between(0, 5) * (move.transforms && !src_listed ? 1 : per_cell);
        const int64_t end = skipped + count * parts;
        move.src = draw_source(cell, (end + per_cell - 1) / per_cell, move.dst, src_listed,
                               whole && !move.dst.list);
        const std::vector<Element> all_sources = move.src.elements(move.transforms);
        const auto sources =
            std::span(all_sources)
                .subspan(static_cast<size_t>(skipped), static_cast<size_t>(end - skipped));
        move.src.offset = bytes_of(std::span(all_sources).first(static_cast<size_t>(skipped)));
        const bool to_the_end = end == std::ssize(all_sources) &&
                                (count == room || !move.transforms || move.dst.packed);
        move.bytes = to_the_end && random_.one_in(2) ? SHEAF_ALL_BYTES : bytes_of(sources);
        for (const Element &source : sources)
            if (source.at != nowhere)
                deposit(sources_, source, draw_value(*source.kind), move.src.packed);

        if (move.transforms) {
            move.period = random_.pick<int64_t>({0, 1, 2, 3, 3, 4, 7, 32, 33, 50});
            move.scale = draw_table(move.period, true);
            move.shift = draw_table(move.period, false);
            if ((move.src.packed || move.dst.packed) && (from != to || random_.one_in(2)))
                move.wire = move.src.packed ? from : to;
        }
        bad_ =
            bad_ || (move.src.list && move.src.list->bad) || (move.dst.list && move.dst.list->bad);
        apply(move, sources, skipped, targets);
    }

    void apply(const DrawnMove &move, std::span<const Element> sources, int64_t skipped,
               std::span<const Element> targets) {
        const size_t parts = sources.size() / targets.size();
        for (size_t index = 0; index < targets.size(); ++index) {
            const Element &target = targets[index];
            if (target.at == nowhere || sources[index * parts].at == nowhere)
                continue;
            ElementBytes value = fetch(sources_, sources[index * parts], move.src.packed);
            for (size_t part = 0; move.transforms && part < parts; ++part) {
                const Element &source = sources[index * parts + part];
                const size_t entry = (static_cast<size_t>(skipped) + index * parts + part) %
                                     static_cast<size_t>(std::max<int64_t>(move.period, 1));
                double number = load_real(source.kind->handle, fetch(sources_, source).data());
                if (!move.scale.numbers.empty())
                    number *= move.scale.numbers[entry];
                if (!move.shift.numbers.empty())
                    number += move.shift.numbers[entry];
                store_real(target.kind->handle,
                           &value[part * static_cast<size_t>(target.kind->size / 2)], number);
            }
            ElementBytes result = move.op == SHEAF_REPLACE ? value : fetch(wanted_, target);
            if (move.op != SHEAF_REPLACE)
                reference_combine(*target.kind, move.op, result.data(), value.data());
            deposit(wanted_, target, result);

            const auto at = static_cast<size_t>(target.at);
            replaced_[at] = move.op == SHEAF_REPLACE;
            // A bfloat16 holds the integers up to 256, and a source adds at most 4.
            if (++hits_[at] > 60 && target.kind->family == KindFacts::Family::real &&
                target.kind->size == 2)
                sums_are_exact_ = false;
        }
    }

    [[nodiscard]] std::vector<Element> whole_array() const {
        return DrawnSide{cell_, cells_, origin_}.elements(false);
    }

    [[nodiscard]] std::string text() const {
        std::ostringstream out;
        out << "\nan array of " << testing::PrintToString(sizes_) << ' ' << cell_.text << " at "
            << origin_;
        for (const DrawnMove &move : moves_) {
            out << "\nop " << move.op << (move.unordered && sums_are_exact_ ? ", unordered," : "")
                << " on " << move.bytes << " bytes";
            if (move.transforms)
                out << ", period " << move.period << ", " << move.scale.numbers.size()
                    << " scales, " << move.shift.numbers.size() << " shifts, wire "
                    << (move.wire != nullptr ? facts_of(move.wire).name : "null");
            out << "\n  src " << move.src.text() << "\n  dst " << move.dst.text();
        }
        return out.str();
    }

    Random &random_;
    Model cell_;
    int64_t extent_, cells_ = 1, origin_ = 0;
    Numbers sizes_;

    std::vector<Shape> shapes_;
    std::vector<sheaf_op> ops_;
    Values values_ = Values::tame;
    bool known_ = false; // all lists are constant, and have no `first`
    bool transforming_ = false, replacing_ = false, subnormal_ = false;

    std::vector<DrawnMove> moves_;
    Bytes sources_, dst_lists_ = Bytes(1), before_, wanted_;
    std::vector<bool> replaced_; // by the last move onto the element at each byte
    std::vector<int> hits_;
    bool bad_ = false, sums_are_exact_ = true;
};

// The wait comes even after an error, so that it leaves none behind for the next plan.
sheaf_status first_error(sheaf_status status, sheaf_queue queue) {
    const sheaf_status waited = queue != nullptr ? sheaf_queue_wait(queue) : SHEAF_SUCCESS;
    return status != SHEAF_SUCCESS ? status : waited;
}

} // namespace

PlanRunner library_plan_runner(sheaf_queue queue) {
    return [queue](std::span<const sheaf_move> moves) {
        sheaf_plan handle = nullptr;
        if (const sheaf_status status =
                sheaf_plan_create(std::ssize(moves), moves.data(), queue, &handle);
            status != SHEAF_SUCCESS) {
            ADD_FAILURE() << sheaf_last_error();
            return status;
        }
        const Plan plan(handle);
        return first_error(sheaf_plan_run(plan, queue), queue);
    };
}

PlanRunner move_by_move_runner(sheaf_queue queue) {
    return [queue](std::span<const sheaf_move> moves) {
        sheaf_status status = SHEAF_SUCCESS;
        for (const sheaf_move &move : moves)
            if (const sheaf_status own = sheaf_move_run(&move, queue); status == SHEAF_SUCCESS)
                status = own;
        return first_error(status, queue);
    };
}

void check_random_plans(const Place &place, const PlanRunner &run, uint64_t seed, int rounds) {
    for (int round = 0; round < share_of(rounds); ++round) {
        Random random(seed << 32 | static_cast<uint64_t>(round));
        ASSERT_TRUE(DrawnPlan(random).holds_on(place, run))
            << "seed " << seed << ", round " << round;
    }
}

void check_long_transforms(const Place &place, sheaf_memory scale_memory, int64_t reals) {
    // No chunk holds whole periods, so each must know where it begins.
    constexpr size_t period = 7, skipped = 5;
    const auto total = static_cast<size_t>(reals);
    const int64_t moved = reals - static_cast<int64_t>(skipped);
    const std::vector<double> wide = uneven_reals(reals, 1), scale = uneven_reals(period, 2),
                              shift = uneven_reals(period, 3);
    const std::vector<float> narrow(wide.begin(), wide.end());
    std::vector<float> sums(2 * total, 1);
    std::vector<double> copies(total, 1);
    const Held wide_src(wide, place.src, place.src_device),
        narrow_src(narrow, place.src, place.src_device), summed(sums, place.dst, place.dst_device),
        copied(copies, place.dst, place.dst_device), held_scale(scale, scale_memory);
    for (size_t index = skipped; index < total; ++index) {
        sums[2 * (index - skipped)] +=
            static_cast<float>(wide[index] * scale[index % period] + shift[index % period]);
        copies[index - skipped] = narrow[index] * scale[index % period] + shift[index % period];
    }

    const Queue queue = place.queue();
    const sheaf_transform transform =
        make_transform(nullptr, period, held_scale.data<double>(), shift.data());
    const Type spaced = Type::vector(moved, 1, 2, SHEAF_FLOAT);
    sheaf_move narrowing = make_move(wide_src.data(), reals, SHEAF_DOUBLE, summed.data(), 1, spaced,
                                     SHEAF_SUM),
               widening = make_move(narrow_src.data(), reals, SHEAF_FLOAT, copied.data(), moved,
                                    SHEAF_DOUBLE);
    narrowing.transform = widening.transform = &transform;
    narrowing.src_offset = skipped * sizeof(double);
    widening.src_offset = skipped * sizeof(float);
    EXPECT_EQ(move_by_move_runner(queue)({&narrowing, 1}), SHEAF_SUCCESS) << sheaf_last_error();
    EXPECT_EQ(library_plan_runner(queue)({&widening, 1}), SHEAF_SUCCESS) << sheaf_last_error();
    EXPECT_TRUE(summed.read<float>() == sums);
    EXPECT_TRUE(same_reals(copied.read<double>(), copies));
}

void check_transforms_between_memories(int64_t reals) {
    const std::array kinds{SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE,
                           managed_or_device()};
    for (size_t from = 0; from < kinds.size(); ++from)
        for (size_t to = 0; to < kinds.size(); ++to) {
            // Data that is all pageable gets its scale from the device, and the other way round.
            const sheaf_memory scale_memory =
                kinds[(from + 2 + (to == from ? 0 : to % 2)) % kinds.size()];
            SCOPED_TRACE(testing::Message() << "memory " << kinds[from] << " to " << kinds[to]
                                            << ", scale in " << scale_memory);
            check_long_transforms(
                {"", kinds[from], kinds[to], from < to ? Place::Queued::no : Place::Queued::gpu},
                scale_memory, reals);
        }
}

} // namespace sheaf::test
