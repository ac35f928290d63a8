// The collectives that apply an op.
#include "forms.hpp"

namespace suite {
namespace {

constexpr int reduction_room = 600, reduced_copies = 4;

MPI_Datatype expected_type;

// It knows the layout of shuffled(). It does not commute: each pair of ints is a map x -> ax + b.
void compose(void *first, void *second, int *count, MPI_Datatype *type) {
    EXPECT(*type == expected_type);
    const auto *in = static_cast<const unsigned *>(first);
    auto *inout = static_cast<unsigned *>(second);
    for (int copy = 0; copy < *count; ++copy, in += shuffled_extent, inout += shuffled_extent)
        for (const auto &[a, b] : {std::pair(8, 9), std::pair(1, 3), std::pair(4, 5)}) {
            inout[b] += inout[a] * in[b];
            inout[a] *= in[a];
        }
}

void reduce_every_way(MPI_Datatype type, MPI_Op op) {
    const Numbers shares(size, [](int of) { return of + 1; });
    for (const Form form : forms)
        for (const bool in_place : {false, true}) {
            const Array source(reduction_room, 1), in(reduction_room, 2);
            const void *out = in_place ? MPI_IN_PLACE : source;
            const bool root = rank == 1;
            COLLECTIVE(Reduce, Ireduce, root ? out : source, root ? in : poison, reduced_copies,
                       type, op, 1, world);
            in.record();
            COLLECTIVE(Allreduce, Iallreduce, out, in, reduced_copies, type, op, world);
            in.record();
            COLLECTIVE(Scan, Iscan, out, in, reduced_copies, type, op, world);
            in.record();
            // What rank 0 gets, and what follows a share that was reduced in place, is undefined.
            COLLECTIVE(Exscan, Iexscan, out, in, reduced_copies, type, op, world);
            if (rank > 0)
                in.record();
            const auto record_share = [&](int count) {
                const Array share(reduction_room, 3);
                MPI_Sendrecv(in, count, type, 0, 0, share, count, type, 0, 0, MPI_COMM_SELF,
                             MPI_STATUS_IGNORE);
                if (!in_place)
                    in.record();
                in.fill(4);
            };
            in.fill(4);
            COLLECTIVE(Reduce_scatter, Ireduce_scatter, out, in, shares, type, op, world);
            record_share(rank + 1);
            COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, type, op, world);
            record_share(2);
        }
    const Array source(reduction_room, 1), target(reduction_room, 2);
    MPI_Reduce_local(source, target, reduced_copies, type, op);
}

void built_in_op() {
    reduce_every_way(MPI_UNSIGNED, MPI_SUM);
}

void own_op() {
    const Type gappy = shuffled();
    expected_type = gappy;
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(compose, 0, &op);
    reduce_every_way(gappy, op);
    MPI_Op_free(&op);
}

// A padded pair. MPI itself may write the padding, so only the members are recorded.
void locations() {
    const Array out(40, 1), in(40, 2), members(40, 3);
    MPI_Allreduce(out, in, 10, MPI_LONG_INT, MPI_MINLOC, world);
    MPI_Sendrecv(in, 10, MPI_LONG_INT, 0, 0, members, 10, MPI_LONG_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    in.fill(0);
}

// Each of MPI's ops, on more elements than ranks can share evenly. None of these depends on the
// order.
void every_op() {
    constexpr int count = 20001;
    const std::pair<MPI_Op, MPI_Datatype> uses[] = {
        {MPI_SUM, MPI_UNSIGNED},  {MPI_PROD, MPI_UNSIGNED}, {MPI_MIN, MPI_INT},
        {MPI_MAX, MPI_FLOAT},     {MPI_LAND, MPI_INT},      {MPI_LOR, MPI_INT},
        {MPI_LXOR, MPI_INT},      {MPI_BAND, MPI_BYTE},     {MPI_BOR, MPI_INT},
        {MPI_BXOR, MPI_UINT64_T}, {MPI_MINLOC, MPI_2INT},   {MPI_MAXLOC, MPI_2INT}};
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(world, rank / 2, rank, &pair);
    const Array out(2 * count, 1), in(2 * count, 2);
    for (const auto &[op, type] : uses) {
        MPI_Allreduce(out, in, count, type, op, world);
        in.record();
        in.fill(3);
        MPI_Allreduce(MPI_IN_PLACE, in, count, type, op, pair);
        in.record();
    }
    MPI_Comm_free(&pair);
}

// Which of two NaNs wins depends on the order, which must be the same on all ranks.
void same_bits() {
    constexpr int count = 20000;
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm_split(world, rank / 2, rank, &pair);
    const std::vector<int> nans(count, 0x7FC00001 + rank);
    const Array out(count), in(count);
    EXPECT(sheaf_pack(nans.data(), count, SHEAF_INT32, 0, 4 * count, out, nullptr) ==
           SHEAF_SUCCESS);
    for (const bool in_place : {false, true}) {
        MPI_Allreduce(in_place ? MPI_IN_PLACE : out, in_place ? out : in, count, MPI_FLOAT, MPI_SUM,
                      pair);
        const int own = (in_place ? out : in).read()[0];
        int first = own;
        MPI_Bcast(&first, 1, MPI_INT, 0, pair);
        EXPECT(own == first);
    }
    out.fill(0);
    in.fill(0);
    MPI_Comm_free(&pair);
}

void reduce_between_groups() {
    const Bridge bridge;
    const int root = Bridge::root();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        const Array out(reduction_room, 1), in(reduction_room, 2);
        COLLECTIVE(Reduce, Ireduce, root == 0 ? out : poison, root == MPI_ROOT ? in : poison, 9,
                   MPI_INT, MPI_MAX, root, bridge);
        in.record();
        COLLECTIVE(Allreduce, Iallreduce, out, in, 20, MPI_INT, MPI_MIN, bridge);
    }
}

} // namespace

std::vector<Case> reduction_cases() {
    return {{"BuiltInOp", built_in_op}, {"OwnOp", own_op},
            {"Locations", locations},   {"EveryOp", every_op},
            {"SameBits", same_bits},    {"ReduceBetweenGroups", reduce_between_groups}};
}

} // namespace suite
