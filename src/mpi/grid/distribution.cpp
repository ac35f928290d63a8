#include "mpi/grid/distribution.hpp"

namespace sheaf::mpi {
namespace {

// A descriptor of type 1 has nine entries. One of type 2 adds the sizes of the first block.
class Descriptor {
public:
    // Each pair has the rows' entry first.
    static constexpr size_t sizes_at = 2, first_blocks_at = 4;

    Descriptor(const int *entries, const char *name) : entries_(entries), name_(name) {
        if (entries == nullptr)
            fail(SHEAF_ERR_ARGUMENT, name, " is null");
        long_ = within(0, 1, 2) == 2;
    }

    [[nodiscard]] size_t blocks_at() const { return long_ ? 6 : 4; }
    [[nodiscard]] size_t sources_at() const { return blocks_at() + 2; }
    [[nodiscard]] size_t leading_at() const { return blocks_at() + 4; }

    [[nodiscard]] const char *member(size_t index) const {
        static constexpr std::array nine{"[0] (DTYPE)", "[1] (CTXT)", "[2] (M)",
                                         "[3] (N)",     "[4] (MB)",   "[5] (NB)",
                                         "[6] (RSRC)",  "[7] (CSRC)", "[8] (LLD)"};
        static constexpr std::array added{"[4] (IMB)",  "[5] (INB)",  "[6] (MB)",  "[7] (NB)",
                                          "[8] (RSRC)", "[9] (CSRC)", "[10] (LLD)"};
        return long_ && index >= first_blocks_at ? added.at(index - first_blocks_at)
                                                 : nine.at(index);
    }

    [[nodiscard]] int within(size_t index, int64_t least, int64_t most = INT32_MAX) const {
        const int value = entries_[index];
        if (value < least || value > most)
            fail(SHEAF_ERR_ARGUMENT, name_, member(index), " is ", value, ", and must be ",
                 least == most       ? concat(least)
                 : most == INT32_MAX ? concat("at least ", least)
                                     : concat("from ", least, " to ", most));
        return value;
    }

private:
    const int *entries_;
    const char *name_;
    bool long_ = false;
};

} // namespace

std::array<CyclicAxis, 2> axes_of(const Shape2d &grid, const int *descriptor, const char *name) {
    const Descriptor entries(descriptor, name);
    std::array<CyclicAxis, 2> axes = grid;
    for (size_t side = 0; CyclicAxis &axis : axes) {
        axis.length = entries.within(Descriptor::sizes_at + side, 0);
        axis.block = entries.within(entries.blocks_at() + side, 1);
        // A short first block is the end of a whole one.
        axis.phase =
            axis.block *
                (entries.within(entries.sources_at() + side, 0, axis.processes - 1) + int64_t{1}) -
            entries.within(Descriptor::first_blocks_at + side, 1, axis.block);
        ++side;
    }
    return axes;
}

Distribution distribution_of(const Shape2d &grid, const Submatrix &given,
                             std::array<int64_t, 2> sizes, Arguments &arguments) {
    const char *const name = given.names->descriptor;
    const auto [rows, columns] = axes_of(grid, given.descriptor, name);
    Distribution distribution;
    const Descriptor entries(given.descriptor, name);
    distribution.leading = entries.within(
        entries.leading_at(),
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
                 entries.member(Descriptor::sizes_at + side), ", which is ", whole.length);
        arguments.add(first_name, first);
        distribution.axes[side] = empty ? whole.part(0, 0) : whole.part(first - 1, sizes[side]);
        if (!empty)
            distribution.offset +=
                whole.before(whole.own, first - 1) * (side == 0 ? 1 : distribution.leading);
        ++side;
    }
    // Both types list as many, so that the ranks can compare them.
    for (const size_t pair : {Descriptor::sizes_at, entries.blocks_at(), entries.sources_at(),
                              Descriptor::first_blocks_at})
        for (const size_t index : {pair, pair + 1})
            arguments.add(name, given.descriptor[index], entries.member(index));
    return distribution;
}

} // namespace sheaf::mpi
