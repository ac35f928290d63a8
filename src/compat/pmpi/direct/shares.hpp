// Takes the long shares out of a collective that only moves data. MPI is still called, with a count
// of 0 for each of those, so it checks the arguments and moves the rest.
#pragma once

#include "compat/pmpi/call.hpp"

#include <algorithm>

namespace sheaf::pmpi {

// One buffer of a collective: where each peer's share lies, and how long it is.
struct EvenShares {
    const void *buffer;
    int64_t count;
    MPI_Datatype datatype;
    bool apart = true; // or all peers have the same one

    TypedBuffer operator[](int index) const {
        return {moved(buffer, apart ? times(index, times(count, extent_of(datatype))) : 0), count,
                datatype};
    }
};

struct VariedShares {
    const void *buffer;
    Numbers counts, displacements;
    MPI_Datatype datatype;

    TypedBuffer operator[](int index) const {
        return {moved(buffer, times(displacements[index], extent_of(datatype))), counts[index],
                datatype};
    }
};

struct TypedShares {
    const void *buffer;
    Numbers counts, displacements;
    const MPI_Datatype *datatypes;

    TypedBuffer operator[](int index) const {
        return {moved(buffer, displacements[index]), counts[index], datatypes[index]};
    }
};

// MPI refuses a null array.
bool given(auto... arguments) {
    return ((arguments != decltype(arguments){}) && ...);
}

// Null if the collective must stay with the MPI. All ranks must ask, or none.
inline Schedule *schedule_for(Call &call, bool of_neighbours, bool in_place) {
    Schedule *const schedule = call.schedule(!in_place);
    return schedule != nullptr && !(of_neighbours && schedule->neighbours_repeat()) ? schedule
                                                                                    : nullptr;
}

inline Round *new_round(Call &call, bool of_neighbours = false, bool in_place = false) {
    Schedule *const schedule = schedule_for(call, of_neighbours, in_place);
    return schedule != nullptr ? &schedule->add_round() : nullptr;
}

inline std::vector<Round::Share> &list_for(Round &round, Access access) {
    return access == Access::write ? round.receives : round.sends;
}

// Adds the shares of `peers` to `list`, if they are long.
inline void take_long(std::vector<Round::Share> &list, const Peers &peers, const auto &shares) {
    for (int index = 0; index < peers.count; ++index) {
        if (const int peer = peers.rank_at(index); peer != MPI_PROC_NULL)
            if (const TypedBuffer share = shares[index]; is_long(share.count, share.datatype))
                list.push_back({peer, share});
    }
}

// Leaves MPI what take_long does not take. The datatype is one, or an array.
inline void leave_short(auto &count, MPI_Datatype datatype) {
    if (is_long(count, datatype))
        count = 0;
}

template <class Count, class Datatypes>
void leave_short(Call &call, const Peers &peers, const Count *&counts, Datatypes datatypes) {
    std::vector<Count> left(counts, counts + peers.count);
    for (size_t index = 0; index < left.size(); ++index)
        if constexpr (std::is_same_v<Datatypes, MPI_Datatype>)
            leave_short(left[index], datatypes);
        else
            leave_short(left[index], datatypes[index]);
    if (!std::equal(left.begin(), left.end(), counts))
        call.replace(counts, left);
}

// A rank's own share of a gather or a scatter, after the root's were taken.
void take_own(Round &round, Access at_root, const void *own, auto &count, MPI_Datatype datatype,
              int root) {
    if (own == MPI_IN_PLACE) {
        std::erase_if(list_for(round, at_root),
                      [&](const auto &share) { return share.peer == root; });
    } else if (is_long(count, datatype)) {
        (at_root == Access::write ? round.sends : round.receives)
            .push_back({root, {own, count, datatype}});
        count = 0;
    }
}

// In place, each share that a rank receives is also the one that it sends.
inline void send_in_place(Round &round) {
    round.sends = round.receives;
    round.in_place = true;
}

std::vector<TypedBuffer> listed(const Peers &peers, const auto &shares) {
    std::vector<TypedBuffer> all;
    for (int index = 0; index < peers.count; ++index)
        all.push_back(shares[index]);
    return all;
}

// These two send one buffer to many ranks, which an MPI does better across nodes, or on the host.
// They return whether the call's schedule now does all the work, which is the same on all ranks.
bool broadcast_directly(Call &call, const TypedBuffer &typed, int root);
bool gather_all_directly(Call &call, const TypedBuffer &own, const std::vector<TypedBuffer> &all);

} // namespace sheaf::pmpi
