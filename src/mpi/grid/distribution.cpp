#include "mpi/grid/distribution.hpp"

namespace sheaf::mpi {
namespace {

// Each of the three pairs has the rows' entry first.
enum Entry : uint8_t { form_at = 0, sizes_at = 2, blocks_at = 4, sources_at = 6, leading_at = 8 };

constexpr std::array members{"[0] (DTYPE)", "[1] (CTXT)", "[2] (M)",    "[3] (N)",  "[4] (MB)",
                             "[5] (NB)",    "[6] (RSRC)", "[7] (CSRC)", "[8] (LLD)"};

int entry_within(const int *descriptor, const char *name, size_t index, int64_t least,
                 int64_t most = INT32_MAX) {
    const int value = descriptor[index];
    if (value < least || value > most)
        fail(SHEAF_ERR_ARGUMENT, name, members.at(index), " is ", value, ", and must be ",
             least == most       ? concat(least)
             : most == INT32_MAX ? concat("at least ", least)
                                 : concat("from ", least, " to ", most));
    return value;
}

} // namespace

std::array<CyclicAxis, 2> axes_of(const Shape2d &grid, const int *descriptor, const char *name) {
    if (descriptor == nullptr)
        fail(SHEAF_ERR_ARGUMENT, name, " is null");
    entry_within(descriptor, name, form_at, 1, 1);
    std::array<CyclicAxis, 2> axes = grid;
    for (size_t side = 0; CyclicAxis &axis : axes) {
        axis.length = entry_within(descriptor, name, sizes_at + side, 0);
        axis.block = entry_within(descriptor, name, blocks_at + side, 1);
        axis.phase =
            axis.block * entry_within(descriptor, name, sources_at + side, 0, axis.processes - 1);
        ++side;
    }
    return axes;
}

Distribution distribution_of(const Shape2d &grid, const Submatrix &given,
                             std::array<int64_t, 2> sizes, Arguments &arguments) {
    const char *const name = given.names->descriptor;
    const auto [rows, columns] = axes_of(grid, given.descriptor, name);
    Distribution distribution;
    distribution.leading = entry_within(
        given.descriptor, name, leading_at,
        std::max<int64_t>(columns.count(columns.own) > 0 ? rows.count(rows.own) : 0, 1));
    const bool empty = sizes[0] == 0 || sizes[1] == 0;
    for (size_t side = 0; const CyclicAxis &whole : {rows, columns}) {
        const char *const first_name = given.names->firsts[side];
        const int64_t first = given.firsts[side];
        if (first < 1)
            fail(SHEAF_ERR_ARGUMENT, first_name, " is ", first, ", and must be at least 1");
        if (!empty && sizes[side] > whole.length - (first - 1))
            fail(SHEAF_ERR_ARGUMENT, first_name, " is ", first, ", so that ", sizes[side],
                 side == 0 ? " rows" : " columns", " do not fit ", name,
                 members.at(sizes_at + side), ", which is ", whole.length);
        arguments.add(first_name, first);
        distribution.axes[side] = empty ? whole.part(0, 0) : whole.part(first - 1, sizes[side]);
        if (!empty)
            distribution.offset +=
                whole.before(whole.own, first - 1) * (side == 0 ? 1 : distribution.leading);
        ++side;
    }
    for (size_t index = sizes_at; index < leading_at; ++index)
        arguments.add(name, given.descriptor[index], members.at(index));
    return distribution;
}

} // namespace sheaf::mpi
