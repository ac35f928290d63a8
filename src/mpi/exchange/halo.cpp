#include "mpi/exchange/halo.hpp"

#include "support/checked.hpp"

#include <set>

namespace sheaf::mpi {
namespace {

constexpr size_t most_axes_with_corners = 8; // 6,560 neighbours
constexpr int64_t most_messages = 1 << 20;   // for one region of ghosts

// Planes of this rank's array, which mirror or are mirrored by the rank at a distance.
struct Planes {
    int64_t distance, first, count;
};

// Cuts one side of an array by the ranks that own its planes. With `of_ghosts` that array is this
// rank's. Otherwise this rank is the owner, and they are those of all who mirror it. Both ends list
// their planes in the same order.
std::vector<Planes> planes_of(const NeighbourParts &line, int side, bool of_ghosts) {
    std::vector<Planes> all;
    Int128 start = 0; // of the other rank's interior, from this one's
    for (const AxisPart &part : line.below)
        start -= part.cells;
    for (int64_t distance = -std::ssize(line.below); distance <= std::ssize(line.above);
         start += line.at(distance++).cells) {
        const AxisPart &mirror = of_ghosts ? line.own : line.at(distance),
                       &owner = of_ghosts ? line.at(distance) : line.own;
        if (mirror.staggered != owner.staggered)
            fail(SHEAF_ERR_ARGUMENT, "it is staggered along dimension ", line.dimension,
                 " on some ranks only");
        // These count from the mirror's interior.
        const Int128 owned = of_ghosts ? start : -start;
        const Int128 begin = std::max<Int128>(owned, side < 0    ? -mirror.low
                                                     : side == 0 ? 0
                                                                 : mirror.interior());
        const Int128 end = std::min<Int128>(
            owned + owner.owned(), side < 0 ? 0 : mirror.interior() + (side > 0 ? mirror.high : 0));
        if (begin < end)
            all.push_back({distance,
                           line.own.low + static_cast<int64_t>(of_ghosts ? begin : begin - owned),
                           static_cast<int64_t>(end - begin)});
        else if (distance ==
                 (of_ghosts ? side : -side)) // a neighbour is a peer even if nothing travels
            all.push_back({distance, 0, 0});
    }
    if (!of_ghosts)
        std::ranges::reverse(all);
    return all;
}

// A message's shape comes from this rank's own lines, so the ranks that it crosses to must have the
// same.
void require_same_shape(std::span<const NeighbourParts> lines, std::span<const int> sides,
                        std::span<const int64_t> distances) {
    for (const NeighbourParts &line : lines)
        for (const auto &[other, theirs] : line.beside)
            if (const int side = sides[line.dimension];
                distances[other] != 0 && (theirs.interior() != line.own.interior() ||
                                          (side < 0 && theirs.low != line.own.low) ||
                                          (side > 0 && theirs.high != line.own.high)))
                fail(SHEAF_ERR_ARGUMENT, "its interior or its ghosts along dimension ",
                     line.dimension, " differ from those of a neighbour along dimension ", other);
}

AxisPart part_of(const sheaf_field &field, size_t axis) {
    const int64_t size = field.sizes[axis], low = field.ghosts[axis],
                  high = (field.ghosts_high != nullptr ? field.ghosts_high : field.ghosts)[axis];
    const int32_t staggered = field.staggered != nullptr ? field.staggered[axis] : 0;
    if (low < 0 || high < 0)
        fail(SHEAF_ERR_ARGUMENT, low < 0 ? "ghosts[" : "ghosts_high[", axis, "] is ",
             low < 0 ? low : high, ", and must not be negative");
    if (staggered != 0 && staggered != 1)
        fail(SHEAF_ERR_ARGUMENT, "staggered[", axis, "] is ", staggered, ", and must be 0 or 1");
    if (Int128{low} + high + staggered > size)
        fail(SHEAF_ERR_ARGUMENT, "sizes[", axis, "] is ", size, ", too small for ", low, " and ",
             high, " ghosts", staggered != 0 ? " and a face" : "");
    return {size - low - high - staggered, low, high, staggered};
}

// The order decides that of the sums in reverse, and so their bits.
std::vector<std::vector<int>> faces_or_corners(size_t ndims, bool corners) {
    std::vector<std::vector<int>> all{std::vector<int>(ndims)};
    for (size_t d = 0; d < ndims; ++d)
        for (size_t index = 0, known = corners ? all.size() : 1; index < known; ++index)
            for (const int side : {1, -1}) {
                std::vector<int> sides = all[index];
                sides[d] = side;
                all.push_back(std::move(sides));
            }
    all.erase(all.begin());
    return all;
}

} // namespace

Halo::Halo(MPI_Comm cartesian, sheaf_order order, int flags)
    : grid_(cartesian), order_(order), corners_((flags & SHEAF_HALO_CORNERS) != 0),
      reverse_((flags & SHEAF_HALO_REVERSE) != 0) {
    if ((flags & ~(SHEAF_HALO_CORNERS | SHEAF_HALO_REVERSE)) != 0)
        fail(SHEAF_ERR_ARGUMENT, "flags is ", flags, ", which is no sum of SHEAF_HALO_ constants");
    if (const size_t most = corners_ ? most_axes_with_corners : SHEAF_MAX_DIMS;
        grid_.ndims() > most)
        fail(SHEAF_ERR_LIMIT, "comm has ", grid_.ndims(), " dimensions, and the limit ",
             corners_ ? "with corners " : "", "is ", most);
}

std::vector<Halo::FieldAxis> Halo::axes_of(const sheaf_field &field, const Type &cell) const {
    const auto dims = static_cast<int>(grid_.ndims());
    if (field.ndims < 0 || field.ndims > SHEAF_MAX_DIMS)
        fail(field.ndims < 0 ? SHEAF_ERR_ARGUMENT : SHEAF_ERR_LIMIT, "ndims is ", field.ndims,
             ", and must be from 0 to ", SHEAF_MAX_DIMS);
    const int ndims = field.ndims != 0 ? field.ndims : dims;
    if (ndims > 0 && (field.sizes == nullptr || field.ghosts == nullptr))
        fail(SHEAF_ERR_ARGUMENT, field.sizes == nullptr ? "sizes" : "ghosts", " is null");
    std::vector<FieldAxis> axes;
    for (int axis = 0; axis < ndims; ++axis) {
        const int dimension = field.axes != nullptr ? field.axes[axis] : axis < dims ? axis : -1;
        if (dimension < -1 || dimension >= dims)
            fail(SHEAF_ERR_ARGUMENT, "axes[", axis, "] is ", dimension, ", and must be from -1 to ",
                 dims - 1);
        if (const auto same = std::ranges::find(axes, dimension, &FieldAxis::dimension);
            dimension >= 0 && same != axes.end())
            fail(SHEAF_ERR_ARGUMENT, "axes[", same - axes.begin(), "] and axes[", axis,
                 "] are both ", dimension);
        AxisPart part = part_of(field, static_cast<size_t>(axis));
        if (dimension < 0 || !grid_.reaches(static_cast<size_t>(dimension), 1))
            part.owns_last_plane = part.staggered;
        axes.push_back({dimension,
                        field.strides != nullptr ? narrow(field.strides[axis], "a stride") : 0,
                        part});
    }
    int64_t unit = cell.extent;
    for (int step = 0; field.strides == nullptr && step < ndims; ++step) {
        const int axis = order_ == SHEAF_ORDER_C ? ndims - 1 - step : step;
        axes[static_cast<size_t>(axis)].stride = unit;
        unit = checked_mul(unit, field.sizes[axis], "the array's extent");
    }
    return axes;
}

std::vector<Halo::Sides> Halo::regions_of(const sheaf_field &field,
                                          std::span<const FieldAxis> axes) const {
    if (field.direction_count < 0 || field.direction_count >= INT32_MAX)
        fail(SHEAF_ERR_ARGUMENT, "direction_count is ", field.direction_count,
             ", and must be from 0 to ", INT32_MAX - 1);
    if (field.directions == nullptr && field.direction_count > 0)
        fail(SHEAF_ERR_ARGUMENT, "directions is null, but must hold ", field.direction_count,
             " directions");
    std::vector<Sides> regions;
    if (field.directions == nullptr)
        regions = faces_or_corners(grid_.ndims(), corners_);
    std::set<Sides> seen;
    const int32_t *next = field.directions;
    for (int64_t direction = 0; direction < field.direction_count; ++direction) {
        const Sides given(next, next + axes.size());
        next += axes.size();
        if (!std::ranges::all_of(given, [](int side) { return side >= -1 && side <= 1; }) ||
            given == Sides(axes.size()))
            fail(SHEAF_ERR_ARGUMENT, "direction ", direction,
                 " must hold -1, 0 or 1 for each axis, and not only 0");
        if (!seen.insert(given).second)
            fail(SHEAF_ERR_ARGUMENT, "direction ", direction, " is listed twice");
        Sides sides(grid_.ndims());
        bool has_neighbours = true;
        for (size_t axis = 0; axis < axes.size(); ++axis)
            if (axes[axis].dimension >= 0)
                sides[static_cast<size_t>(axes[axis].dimension)] = given[axis];
            else
                has_neighbours &= given[axis] == 0;
        if (has_neighbours)
            regions.push_back(std::move(sides));
    }
    regions.emplace_back(grid_.ndims()); // the last planes of a staggered interior
    return regions;
}

void Halo::add(const sheaf_field &field, const Type &cell, Kind wire) {
    if (field.reserved != 0)
        fail(SHEAF_ERR_ARGUMENT, "reserved is ", field.reserved, ", and must be 0");
    Field &added = fields_.emplace_back();
    added.axes = axes_of(field, cell);
    added.regions = regions_of(field, added.axes);
    for (size_t d = 0; d < grid_.ndims(); ++d) {
        const auto along =
            std::ranges::find(added.axes, static_cast<int>(d), &FieldAxis::dimension);
        lines_.push_back({d, along != added.axes.end() ? along->part : AxisPart{}});
    }
    if (order_ == SHEAF_ORDER_FORTRAN)
        std::ranges::reverse(added.axes);

    Message &one = added.cell;
    one.buffer = this; // any address stands in, while it is checked
    one.count = 1;
    one.type = cell;
    one.op = reverse_ ? SHEAF_SUM : SHEAF_REPLACE;
    one.slot = fields_.size() - 1;
    if (wire != Kind::none)
        one.transform = {.period = 1, .wire = wire};
    one.validate();
    one.buffer = field.buffer;
}

void Halo::meet_neighbours(const Group &group) {
    std::array counts{std::ssize(fields_), -std::ssize(fields_)};
    group.take_largest(counts);
    if (counts[0] != -counts[1])
        fail(SHEAF_ERR_ARGUMENT, "count is ", -counts[1], " on one rank, and ", counts[0],
             " on another");
    learn_neighbours(group, grid_, lines_);
}

// One message for each choice of planes along every axis.
void Halo::add_messages(size_t field, size_t region, bool of_ghosts,
                        std::vector<Message> &messages) const {
    const Field &given = fields_[field];
    Sides unused = given.regions[region];
    std::vector<std::vector<Planes>> choices;
    std::vector<int64_t> strides;
    int64_t count = 1;
    for (const FieldAxis &axis : given.axes) {
        const auto d = static_cast<size_t>(axis.dimension);
        choices.push_back(axis.dimension < 0
                              ? std::vector<Planes>{{0, axis.part.low, axis.part.interior()}}
                              : planes_of(lines_[field * grid_.ndims() + d],
                                          std::exchange(unused[d], 0), of_ghosts));
        strides.push_back(axis.stride);
        count *= std::ssize(choices.back());
        if (count > most_messages)
            fail(SHEAF_ERR_LIMIT, "its ghosts reach over more than ", most_messages,
                 " ranks in one direction");
    }
    if (unused != Sides(unused.size())) // it has no axis along that dimension
        return;
    for (int64_t number = 0; number < count; ++number) {
        std::vector<int64_t> distances(grid_.ndims()), shape;
        int64_t offset = 0, rest = number;
        for (size_t axis = 0; axis < choices.size(); rest /= std::ssize(choices[axis++])) {
            const Planes &planes =
                choices[axis][static_cast<size_t>(rest % std::ssize(choices[axis]))];
            if (const int dimension = given.axes[axis].dimension; dimension >= 0)
                distances[static_cast<size_t>(dimension)] = planes.distance;
            shape.push_back(planes.count);
            offset =
                checked_add(offset, checked_mul(planes.first, strides[axis], "the array's extent"),
                            "the array's extent");
        }
        if (std::ranges::count(distances, 0) == std::ssize(distances))
            continue;
        if (std::ranges::count(shape, 0) == 0)
            require_same_shape(std::span(lines_).subspan(field * grid_.ndims(), grid_.ndims()),
                               given.regions[region], distances);
        Message &message = messages.emplace_back(given.cell);
        message.type = indexed_block(1, {&offset, 1}, 1,
                                     strided(shape, strides, message.type.value_or(Type{})));
        message.peer = grid_.rank_at(distances);
        message.tag = static_cast<int>(region);
        message.op = of_ghosts ? SHEAF_REPLACE : given.cell.op;
        message.validate();
    }
}

Description Halo::description() const {
    Description all;
    for (MessageList *list : {&all.sends, &all.receives}) {
        list->slots = std::ssize(fields_);
        list->of_halo = true;
        for (size_t field = 0; field < fields_.size(); ++field)
            try {
                for (size_t region = 0; region < fields_[field].regions.size(); ++region)
                    add_messages(field, region, (list == &all.receives) != reverse_,
                                 list->messages);
            } catch (const Failure &failure) {
                fail(failure.status(), "fields[", field, "]: ", failure.what());
            }
    }
    return all;
}

} // namespace sheaf::mpi
