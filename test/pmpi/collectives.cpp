// The collectives that only move data. One side has gaps, and the other has none.
#include "forms.hpp"

namespace suite {
namespace {

constexpr int room = 1200; // ints, for up to 8 ranks

// Shares of the v and w forms differ in size, may be empty, and lie apart and in reverse order.
int share(int from, int to) {
    return (from + to + 1) % 4;
}
Numbers places(int count, int unit) {
    return {count, [=](int index) { return (count - 1 - index) * 4 * unit; }};
}

// It is long enough to be cut into segments, whose size follows from the type's.
void broadcast() {
    const Type gappy = shuffled();
    for (const Form form : forms)
        for (const int copies : {2, 6000}) {
            const Array array(copies * shuffled_extent);
            COLLECTIVE(Bcast, Ibcast, array, copies, gappy, copies == 2 ? 0 : 1, world);
        }
}

void gather_and_scatter() {
    const Type gappy = shuffled();
    const Numbers counts(size, [](int from) { return share(from, 2); }), apart = places(size, 1);
    const int mine = 6 * share(rank, 2);
    for (const Form form : forms)
        for (const bool in_place : {false, true}) {
            const int root = in_place ? 1 : size - 1;
            const Array whole(room, 1), part(room, 2);
            int *const all = rank == root ? whole : poison;
            void *const own = in_place && rank == root ? MPI_IN_PLACE : part;
            COLLECTIVE(Gather, Igather, own, 12, MPI_INT, all, 2, gappy, root, world);
            whole.record();
            COLLECTIVE(Gatherv, Igatherv, own, mine, MPI_INT, all, counts, apart, gappy, root,
                       world);
            whole.record();
            whole.fill(3);
            COLLECTIVE(Scatter, Iscatter, all, 12, MPI_INT, own, 2, gappy, root, world);
            part.record();
            COLLECTIVE(Scatterv, Iscatterv, all, counts, apart, gappy, own, mine, MPI_INT, root,
                       world);
        }
    // Only the root has these arrays.
    const Array whole(room, 1), part(room, 2);
    const bool root = rank == 0;
    MPI_Gatherv(part, mine, MPI_INT, root ? whole : poison, root ? counts : poison + 0,
                root ? apart : poison + 0, root ? gappy : MPI_DATATYPE_NULL, 0, world);
}

void among_all() {
    const Type gappy = shuffled();
    const Numbers given(size, [](int from) { return share(from, 2); }),
        copies(size, [](int peer) { return share(rank, peer); }),
        ints(size, [](int peer) { return 6 * share(rank, peer); }),
        mixed(size, [](int peer) { return (peer % 2 == 0 ? 6 : 1) * share(rank, peer); }),
        apart = places(size, 1), ints_apart = places(size, 6),
        bytes_apart = places(size, 4 * shuffled_extent);
    std::vector<MPI_Datatype> all_gappy, in_turn;
    for (int peer = 0; peer < size; ++peer) {
        all_gappy.push_back(gappy);
        in_turn.push_back(peer % 2 == 0 ? MPI_INT : gappy);
    }
    for (const Form form : forms)
        for (const bool in_place : {false, true}) {
            const Array source(room, 1), in(room, 2);
            const void *out = in_place ? MPI_IN_PLACE : source;
            COLLECTIVE(Allgather, Iallgather, out, 12, MPI_INT, in, 2, gappy, world);
            in.record();
            COLLECTIVE(Allgatherv, Iallgatherv, out, 6 * share(rank, 2), MPI_INT, in, given, apart,
                       gappy, world);
            in.record();
            COLLECTIVE(Alltoall, Ialltoall, out, 2, gappy, in, 12, MPI_INT, world);
            in.record();
            COLLECTIVE(Alltoallv, Ialltoallv, out, ints, ints_apart, MPI_INT, in, copies, apart,
                       gappy, world);
            in.record();
            COLLECTIVE(Alltoallw, Ialltoallw, out, mixed, bytes_apart, in_turn.data(), in, copies,
                       bytes_apart, all_gappy.data(), world);
        }
}

void with_neighbours(MPI_Comm comm, int sources, int destinations, bool with_w) {
    const Type gappy = shuffled();
    const auto twelve = [](int) { return 12; };
    const Numbers ints(destinations, twelve), copies(sources, [](int) { return 2; }),
        apart = places(sources, 1), ints_apart = places(destinations, 6),
        bytes_out = places(destinations, 24), bytes_in = places(sources, 4 * shuffled_extent);
    const std::vector<MPI_Datatype> all_ints(8, MPI_INT), all_gappy(8, gappy);
    for (const Form form : forms) {
        const Array out(room, 1), in(room, 2);
        COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, out, 12, MPI_INT, in, 2, gappy, comm);
        in.record();
        COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, out + 1, 12, MPI_INT, in, copies,
                   apart, gappy, comm);
        in.record();
        COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, 2, gappy, in, 12, MPI_INT, comm);
        in.record();
        COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, out, ints, ints_apart, MPI_INT, in,
                   copies, apart, gappy, comm);
        in.record();
        if (with_w || form == Form::large)
            COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, out + 2, ints, bytes_out,
                       all_ints.data(), in, copies, bytes_in, all_gappy.data(), comm);
    }
    MPI_Comm_free(&comm);
}

// The ends of the line have MPI_PROC_NULL for a neighbour, whose share must stay as it is.
void on_a_line() {
    const int periodic = 0;
    MPI_Comm line = MPI_COMM_NULL;
    MPI_Cart_create(world, 1, &size, &periodic, 0, &line);
    with_neighbours(line, 2, 2, true);
}

// Both neighbours are one rank, or the rank itself. MPIs differ in how they pair such shares.
void on_short_rings() {
    const int periodic[] = {1, 1};
    MPI_Comm pair = MPI_COMM_NULL, rings = MPI_COMM_NULL;
    MPI_Comm_split(world, rank / 2, rank, &pair);
    int lengths[] = {0, 1};
    MPI_Comm_size(pair, &lengths[0]);
    MPI_Cart_create(pair, 2, lengths, periodic, 0, &rings);
    constexpr int ints = 20000;
    const Array out(4 * ints, 1), in(4 * ints, 2);
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, out, ints, MPI_INT, in, ints, MPI_INT,
                   rings);
        in.record();
    }
    MPI_Comm_free(&rings);
    MPI_Comm_free(&pair);
}

// Each rank sends to all before it, so it has more sources than destinations, or fewer.
void on_a_graph() {
    const Numbers before(rank + 1, [](int index) { return index; }),
        after(size - rank, [](int index) { return rank + index; }),
        ones(size, [](int) { return 1; });
    MPI_Comm graph = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(world, size - rank, after, ones, rank + 1, before, ones,
                                   MPI_INFO_NULL, 0, &graph);
    // There MPICH 4.0 itself loses messages of the w form, unless the counts are large.
    with_neighbours(graph, size - rank, rank + 1, MPI_VERSION < 4);
}

void between_groups() {
    const Type gappy = shuffled();
    const Bridge bridge;
    const int root = Bridge::root();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        const Array out(room, 1), in(room, 2);
        int *const at_root = root == MPI_ROOT ? in : poison, *const across =
                                                                 root == 0 ? out : poison;
        COLLECTIVE(Bcast, Ibcast, root != MPI_PROC_NULL ? in : poison, 2, gappy, root, bridge);
        COLLECTIVE(Gather, Igather, across, 18, MPI_INT, at_root, 3, gappy, root, bridge);
        in.record();
        COLLECTIVE(Scatter, Iscatter, at_root, 12, MPI_INT, across, 2, gappy, root, bridge);
        COLLECTIVE(Allgather, Iallgather, out, 12, MPI_INT, in, 2, gappy, bridge);
        in.record();
        COLLECTIVE(Alltoall, Ialltoall, out, 2, gappy, in, 12, MPI_INT, bridge);
    }
}

// Only ranks 0 and 1 have data, so the others stage nothing. Every count is 1.
void empty_shares() {
    const Type empty = strided(0, 1, 1);
    const Bridge bridge;
    const Numbers ones(size, [](int) { return 1; }), apart = places(size, 4);
    std::vector<MPI_Datatype> types(static_cast<size_t>(size), empty);
    if (rank < 2)
        types[0] = MPI_INT;
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        const Array out(room, 1), in(room, 2);
        COLLECTIVE(Alltoallw, Ialltoallw, out, ones, apart, types.data(), in, ones, apart,
                   types.data(), bridge);
    }
}

} // namespace

std::vector<Case> collective_cases() {
    return {{"Broadcast", broadcast},         {"GatherAndScatter", gather_and_scatter},
            {"AmongAll", among_all},          {"OnALine", on_a_line},
            {"OnAGraph", on_a_graph},         {"BetweenGroups", between_groups},
            {"OnShortRings", on_short_rings}, {"EmptyShares", empty_shares}};
}

} // namespace suite
