// The collectives that only move data. Each shape serves the blocking, nonblocking and persistent
// forms, and reads no argument that is insignificant on this rank.
#include "compat/pmpi/direct/shares.hpp"
#include "compat/pmpi/exports.hpp"
#include "compat/pmpi/settings.hpp"

namespace sheaf::pmpi {
namespace {

using enum Access;

// With MPI_IN_PLACE, the receive buffer also holds the input.
Access result_of(const void *out) {
    return out == MPI_IN_PLACE ? both : write;
}

void broadcast(Call &call, auto &buffer, auto &count, MPI_Datatype &datatype, int root,
               MPI_Comm comm, auto...) {
    const Group group(call.on(comm));
    if (job != nullptr && group.has(root) &&
        broadcast_directly(call, {buffer, count, datatype}, root))
        count = 0;
    if (root != MPI_PROC_NULL)
        call.shares(buffer, count, datatype, {}, group.is_root(root) ? read : write);
}

// A gather or a scatter. The root has `all`, and each rank its `own` share, which the root may
// leave in place.
void rooted(Call &call, Access at_root, auto &all, auto &all_count, MPI_Datatype &all_type,
            auto &own, auto &own_count, MPI_Datatype &own_type, int root, MPI_Comm comm) {
    const Group group(call.on(comm));
    const bool is_root = group.is_root(root);
    if (job != nullptr && group.has(root) &&
        (is_root ? is_long(all_count, all_type) : is_long(own_count, own_type)))
        if (Round *round = new_round(call)) {
            if (is_root) {
                take_long(list_for(*round, at_root), group.peers,
                          EvenShares{all, all_count, all_type});
                all_count = 0;
            }
            take_own(*round, at_root, own, own_count, own_type, root);
        }
    if (is_root)
        call.shares(all, all_count, all_type, group.peers,
                    at_root == write && !group.inter ? result_of(own) : at_root);
    if (group.meets(root))
        call.shares(own, own_count, own_type, {}, at_root == write ? read : write);
}

void rooted_v(Call &call, Access at_root, auto &all, auto &counts, auto &places,
              MPI_Datatype &all_type, auto &own, auto &own_count, MPI_Datatype &own_type, int root,
              MPI_Comm comm) {
    const Group group(call.on(comm));
    const bool is_root = group.is_root(root);
    if (job != nullptr && group.has(root) && (!is_root || given(counts, places)))
        if (Round *round = new_round(call)) {
            if (is_root) {
                take_long(list_for(*round, at_root), group.peers,
                          VariedShares{all, counts, places, all_type});
                leave_short(call, group.peers, counts, all_type);
            }
            take_own(*round, at_root, own, own_count, own_type, root);
        }
    if (is_root)
        call.shares(all, counts, places, all_type, group.peers,
                    at_root == write && !group.inter ? result_of(own) : at_root);
    if (group.meets(root))
        call.shares(own, own_count, own_type, {}, at_root == write ? read : write);
}

void gather(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
            auto &in_count, MPI_Datatype &in_type, int root, MPI_Comm comm, auto...) {
    rooted(call, write, in, in_count, in_type, out, out_count, out_type, root, comm);
}

void gather_v(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
              auto &in_counts, auto &in_places, MPI_Datatype &in_type, int root, MPI_Comm comm,
              auto...) {
    rooted_v(call, write, in, in_counts, in_places, in_type, out, out_count, out_type, root, comm);
}

void scatter(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
             auto &in_count, MPI_Datatype &in_type, int root, MPI_Comm comm, auto...) {
    rooted(call, read, out, out_count, out_type, in, in_count, in_type, root, comm);
}

void scatter_v(Call &call, auto &out, auto &out_counts, auto &out_places, MPI_Datatype &out_type,
               auto &in, auto &in_count, MPI_Datatype &in_type, int root, MPI_Comm comm, auto...) {
    rooted_v(call, read, out, out_counts, out_places, out_type, in, in_count, in_type, root, comm);
}

// Among all ranks. The shapes below take this or Neighbours.
struct Everyone {
    explicit Everyone(MPI_Comm comm) : sources(Group(comm).peers), destinations(sources) {}

    Peers sources, destinations;
};

template <class Among>
constexpr bool among_all = std::is_same_v<Among, Everyone>;

// To each neighbour, of a gather.
void take_same(Round &round, const Peers &destinations, const void *out, auto &count,
               MPI_Datatype datatype) {
    take_long(round.sends, destinations, EvenShares{out, count, datatype, false});
    if (destinations.count > 0)
        leave_short(count, datatype);
}

template <class Among>
void gather_all(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
                auto &in_count, MPI_Datatype &in_type, MPI_Comm comm, auto...) {
    const Among among(call.on(comm));
    const EvenShares all{in, in_count, in_type};
    if constexpr (among_all<Among>) {
        if (is_long(in_count, in_type) &&
            gather_all_directly(call, {out, out_count, out_type}, listed(among.sources, all)))
            out_count = in_count = 0;
    } else if (Round *round = new_round(call, true)) {
        take_long(round->receives, among.sources, all);
        take_same(*round, among.destinations, out, out_count, out_type);
        if (among.sources.count > 0)
            leave_short(in_count, in_type);
    }
    const void *const own = in;
    call.shares(in, in_count, in_type, among.sources, result_of(out));
    // Intel MPI 2021.18 gathers wrong bytes into a dense type whose size is not the sent type's.
    // Only Open MPI needs the sizes kept.
    if (in != own && out != MPI_IN_PLACE && among.destinations.count > 0 && !on_open_mpi())
        call.recount(in_count, in_type, out_count, out_type);
    if (among.destinations.count > 0)
        call.shares(out, out_count, out_type, {}, read);
}

template <class Among>
void gather_all_v(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
                  auto &in_counts, auto &in_places, MPI_Datatype &in_type, MPI_Comm comm, auto...) {
    const Among among(call.on(comm));
    const VariedShares all{in, in_counts, in_places, in_type};
    if constexpr (among_all<Among>) {
        if (job != nullptr && given(in_counts, in_places) &&
            is_long(*std::max_element(in_counts, in_counts + among.sources.count), in_type) &&
            gather_all_directly(call, {out, out_count, out_type}, listed(among.sources, all))) {
            out_count = 0;
            call.replace(in_counts, std::vector<int>(static_cast<size_t>(among.sources.count)));
        }
    } else if (Round *round = new_round(call, true)) {
        if (given(in_counts, in_places)) {
            take_long(round->receives, among.sources, all);
            leave_short(call, among.sources, in_counts, in_type);
        }
        take_same(*round, among.destinations, out, out_count, out_type);
    }
    call.shares(in, in_counts, in_places, in_type, among.sources, result_of(out));
    if (among.destinations.count > 0)
        call.shares(out, out_count, out_type, {}, read);
}

template <class Among>
void all_to_all(Call &call, auto &out, auto &out_count, MPI_Datatype &out_type, auto &in,
                auto &in_count, MPI_Datatype &in_type, MPI_Comm comm, auto...) {
    const Among among(call.on(comm));
    // Among all ranks, an MPI may know a better order for host buffers, if it may block.
    const int size = among.sources.count;
    Schedule *const schedule = !among_all<Among> || is_long(in_count, in_type)
                                   ? schedule_for(call, !among_all<Among>, out == MPI_IN_PLACE)
                                   : nullptr;
    if (schedule != nullptr &&
        (!among_all<Among> || call.makes_request() ||
         schedule->any_on_gpu({{out, times(out_count, out != MPI_IN_PLACE ? size : 0), out_type},
                               {in, times(in_count, size), in_type}}))) {
        Round &round = schedule->add_round();
        take_long(round.receives, among.sources, EvenShares{in, in_count, in_type});
        if (among.sources.count > 0)
            leave_short(in_count, in_type);
        if (out == MPI_IN_PLACE) {
            send_in_place(round);
        } else if (among.destinations.count > 0) {
            take_long(round.sends, among.destinations, EvenShares{out, out_count, out_type});
            leave_short(out_count, out_type);
        }
    }
    call.shares(in, in_count, in_type, among.sources, result_of(out));
    if (out != MPI_IN_PLACE)
        call.shares(out, out_count, out_type, among.destinations, read);
}

// Of the v and w forms, which have one datatype and an array of them.
template <class Shares, class Among>
void take_all_to_all(Call &call, const Among &among, const void *out, auto &out_counts,
                     auto out_places, auto out_types, const void *in, auto &in_counts,
                     auto in_places, auto in_types) {
    Round *const round = new_round(call, !among_all<Among>, out == MPI_IN_PLACE);
    if (round == nullptr)
        return;
    if (given(in_counts, in_places, in_types)) {
        take_long(round->receives, among.sources, Shares{in, in_counts, in_places, in_types});
        leave_short(call, among.sources, in_counts, in_types);
    }
    if (out == MPI_IN_PLACE) {
        send_in_place(*round);
    } else if (given(out_counts, out_places, out_types)) {
        take_long(round->sends, among.destinations, Shares{out, out_counts, out_places, out_types});
        leave_short(call, among.destinations, out_counts, out_types);
    }
}

template <class Among>
void all_to_all_v(Call &call, auto &out, auto &out_counts, auto &out_places, MPI_Datatype &out_type,
                  auto &in, auto &in_counts, auto &in_places, MPI_Datatype &in_type, MPI_Comm comm,
                  auto...) {
    const Among among(call.on(comm));
    take_all_to_all<VariedShares>(call, among, out, out_counts, out_places, out_type, in, in_counts,
                                  in_places, in_type);
    call.shares(in, in_counts, in_places, in_type, among.sources, result_of(out));
    if (out != MPI_IN_PLACE)
        call.shares(out, out_counts, out_places, out_type, among.destinations, read);
}

template <class Among>
void all_to_all_w(Call &call, auto &out, auto &out_counts, auto &out_places, auto &out_types,
                  auto &in, auto &in_counts, auto &in_places, auto &in_types, MPI_Comm comm,
                  auto...) {
    const Among among(call.on(comm));
    take_all_to_all<TypedShares>(call, among, out, out_counts, out_places, out_types, in, in_counts,
                                 in_places, in_types);
    call.typed_shares(in, in_counts, in_places, in_types, among.sources, result_of(out));
    if (out != MPI_IN_PLACE)
        call.typed_shares(out, out_counts, out_places, out_types, among.destinations, read);
}

} // namespace

SHEAF_COLLECTIVE(Bcast, 5, Ibcast, 6, 7, broadcast)
SHEAF_COLLECTIVE(Gather, 8, Igather, 9, 10, gather)
SHEAF_COLLECTIVE(Gatherv, 9, Igatherv, 10, 11, gather_v)
SHEAF_COLLECTIVE(Scatter, 8, Iscatter, 9, 10, scatter)
SHEAF_COLLECTIVE(Scatterv, 9, Iscatterv, 10, 11, scatter_v)

SHEAF_COLLECTIVE(Allgather, 7, Iallgather, 8, 9, gather_all<Everyone>)
SHEAF_COLLECTIVE(Allgatherv, 8, Iallgatherv, 9, 10, gather_all_v<Everyone>)
SHEAF_COLLECTIVE(Alltoall, 7, Ialltoall, 8, 9, all_to_all<Everyone>)
SHEAF_COLLECTIVE(Alltoallv, 9, Ialltoallv, 10, 11, all_to_all_v<Everyone>)
SHEAF_COLLECTIVE(Alltoallw, 9, Ialltoallw, 10, 11, all_to_all_w<Everyone>)

SHEAF_COLLECTIVE(Neighbor_allgather, 7, Ineighbor_allgather, 8, 9, gather_all<Neighbours>)
SHEAF_COLLECTIVE(Neighbor_allgatherv, 8, Ineighbor_allgatherv, 9, 10, gather_all_v<Neighbours>)
SHEAF_COLLECTIVE(Neighbor_alltoall, 7, Ineighbor_alltoall, 8, 9, all_to_all<Neighbours>)
SHEAF_COLLECTIVE(Neighbor_alltoallv, 9, Ineighbor_alltoallv, 10, 11, all_to_all_v<Neighbours>)
SHEAF_COLLECTIVE(Neighbor_alltoallw, 9, Ineighbor_alltoallw, 10, 11, all_to_all_w<Neighbours>)

} // namespace sheaf::pmpi
