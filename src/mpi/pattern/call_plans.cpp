#include "mpi/pattern/call_plans.hpp"

#include "layout/overlap.hpp"
#include "mpi/message.hpp"
#include "support/checked.hpp"

#include <numeric>

namespace sheaf::mpi {
namespace {

// One peer's entries of an array. Lists lie on `device`, or on the host.
Operand operand_of(const ArraySide &side, uintptr_t address, EntriesByPeer &all, size_t peer,
                   Device *device) {
    const Entries &entries = all.lists[peer];
    Operand operand = side.entries(entries.count());
    if (entries.consecutive())
        address += static_cast<uint64_t>(entries[0] * side.type->extent);
    else
        operand.indices = all.index_list(peer, device);
    operand.buffer = reinterpret_cast<const void *>(address);
    return operand;
}

int64_t in_spill_buffer(int64_t bytes) {
    return divide_up(bytes, 256) * 256;
}

} // namespace

CallPlans::CallPlans(Setting setting, const CallArrays &arrays, std::vector<ArrayKey> keys,
                     bool on_host, Addresses sources, Addresses targets)
    : setting_(setting), reducing_(arrays.reducing),
      relocatable_(std::ranges::all_of(
          keys,
          [&](const ArrayKey &key) { return key.relocatable(setting.steps.channel.device()); })),
      keys_(std::move(keys)), host_queue_(on_host ? Queue::naming(nullptr) : nullptr) {
    arrays.for_each([&](const CallArray &given) {
        given.validate();
        const Kind wire = given.transform && given.wire_bytes() > 0 ? given.wire() : Kind::byte;
        Array &array = arrays_.emplace_back(
            Array{static_cast<int32_t>(arrays_.size()),
                  *given.source.type,
                  *given.target.type,
                  vector(1, given.wire_bytes() / size_of(wire), 0, 0, builtin(wire)),
                  given,
                  {},
                  {},
                  0});
        array.given.source.type = &array.source;
        array.given.target.type = &array.target;
        const ArrayKey &key = keys_[static_cast<size_t>(array.number)];
        const auto own = [&](std::vector<double> &copy, const double *&numbers) {
            copy.resize(static_cast<size_t>(key.period));
            numbers = copy.data();
        };
        if (key.scale.pageable && array.packed.size() > 0)
            own(array.scale, array.given.transform.scale);
        if (key.shift.pageable && array.packed.size() > 0)
            own(array.shift, array.given.transform.shift);
    });
    const auto alignment = [](const Array &array) { return std::gcd(array.packed.size(), 16); };
    arrays_.sort(
        [&](const Array &one, const Array &other) { return alignment(one) > alignment(other); });
    for (Array &array : arrays_)
        array.offset = std::exchange(entry_bytes_, entry_bytes_ + array.packed.size());
    for (const Entries &entries : arriving().lists)
        received_bytes_ += entries.count() * entry_bytes_;

    pack_ = prepare(pack_moves(sources), true, sources);
    unpack_ = prepare(unpack_moves(targets, false), false, targets);
    only_launches_ = (!pack_.plan || pack_.plan->only_launches()) &&
                     (!unpack_.plan || unpack_.plan->only_launches());
}

Steps::Run CallPlans::Relocatable::run(Addresses addresses) {
    displacements.resize(made_for.size());
    for (size_t index = 0; index < made_for.size(); ++index)
        displacements[index] = static_cast<int64_t>(addresses[index] - made_for[index]);
    return {plan.get(), displacements};
}

Steps::Run CallPlans::pack(const CallArrays &arrays, Addresses sources) {
    for (Array &array : arrays_) {
        const GivenTransform &given = arrays.all[static_cast<size_t>(array.number)].transform;
        std::copy_n(given.scale, array.scale.size(), array.scale.begin());
        std::copy_n(given.shift, array.shift.size(), array.shift.begin());
    }
    return pack_.run(sources);
}

int64_t CallPlans::spill_bytes() const {
    int64_t bytes = 0;
    for (const Entries &entries : arriving().lists)
        bytes += in_spill_buffer(entries.count() * entry_bytes_);
    return bytes;
}

Steps::Run CallPlans::spill(Addresses targets, const MessageBuffer &buffer) {
    if (unpack_.plan && !spill_.plan) {
        PackedMoves moves;
        const std::byte *next = buffer.data();
        for (size_t peer = 0; peer < arriving().lists.size(); ++peer) {
            const int64_t bytes = arriving().lists[peer].count() * entry_bytes_;
            if (bytes == 0)
                continue;
            Link *const link = link_to(peer);
            Move move{plain(link->receive_buffer(1), bytes), plain(next, bytes), 0, true,
                      SHEAF_REPLACE};
            move.selector = setting_.steps.channel.links().selector(link, false);
            move.relocation.dst = static_cast<int32_t>(arrays_.size());
            moves.add(move, link, 0);
            next += in_spill_buffer(bytes);
        }
        unpack_spilled_ = prepare(unpack_moves(targets, true), false, targets, &buffer);
        spill_ = prepare(std::move(moves), false, targets, &buffer);
    }
    return spill_.run(targets);
}

CallPlans::Relocatable CallPlans::prepare(PackedMoves moves, bool packing, Addresses addresses,
                                          const MessageBuffer *spill) const {
    std::vector<Allocation> buffers = setting_.buffers;
    if (spill != nullptr)
        buffers.push_back(spill->allocation());
    return {setting_.steps.plan(std::move(moves), packing, buffers, host_queue_.get()),
            {addresses.begin(), addresses.end()}};
}

Link *CallPlans::link_to(size_t peer) const {
    return setting_.steps.channel.links().by_peer().at(setting_.forest.peers[peer]).get();
}

// The processor reads the lists of arrays that no kernel can access.
Device *CallPlans::lists_for(const ArrayKey::Entry &side) const {
    return side.memory && side.memory != MemoryType{} ? setting_.steps.channel.device() : nullptr;
}

PackedMoves CallPlans::pack_moves(Addresses sources) const {
    EntriesByPeer &leaving = reducing_ ? setting_.forest.leaves : setting_.forest.roots;
    PackedMoves moves;
    for (size_t peer = 0; peer < leaving.lists.size(); ++peer)
        for (const Array &array : arrays_) {
            const int64_t count = leaving.lists[peer].count(), begin = count * array.offset;
            if (count == 0 || array.packed.size() == 0)
                continue;
            const auto number = static_cast<size_t>(array.number);
            Link *const link = link_to(peer);
            Move move{operand_of(array.given.source, sources[number], leaving, peer,
                                 lists_for(keys_[number].source)),
                      plain(link->send_buffer(0) + begin, count * array.packed.size()), 0, true,
                      SHEAF_REPLACE};
            move.transform = array.given.transform;
            move.selector = setting_.steps.channel.links().selector(link, true);
            move.relocation.src = array.number;
            moves.add(move, link, begin);
        }
    return moves;
}

// The peers are in the order of their ranks, which is that of a reduce.
PackedMoves CallPlans::unpack_moves(Addresses targets, bool spilled) const {
    PackedMoves moves;
    const bool distinct = !reducing_ || setting_.forest.last_leaves() == nullptr;
    std::vector<bool> apart;
    for (const Array &array : arrays_)
        apart.push_back(distinct && array.given.op != SHEAF_REPLACE &&
                        !may_overlap(array.target.copies(arriving().bound)));
    uintptr_t next = spilled ? targets.back() : 0;
    for (size_t peer = 0; peer < arriving().lists.size(); ++peer) {
        const int64_t count = arriving().lists[peer].count();
        Link *const link = spilled ? nullptr : link_to(peer);
        for (size_t index = 0; const Array &array : arrays_) {
            auto [move, begin] = unpacking(array, peer, targets,
                                           spilled ? reinterpret_cast<const std::byte *>(next)
                                                   : link->receive_buffer(1));
            move.apart = apart[index++];
            if (spilled)
                move.relocation.src = static_cast<int32_t>(arrays_.size());
            else
                move.selector = setting_.steps.channel.links().selector(link, false);
            if (move.dst.count > 0 && array.packed.size() > 0)
                moves.add(move, link, begin);
        }
        next += static_cast<uint64_t>(in_spill_buffer(count * entry_bytes_));
    }
    return moves;
}

// Where the last leaf wins, the others are left out, so the moves need no order.
std::pair<Move, int64_t> CallPlans::unpacking(const Array &array, size_t peer, Addresses targets,
                                              const std::byte *packed) const {
    const auto number = static_cast<size_t>(array.number);
    const CallArray &given = array.given;
    const int64_t count = arriving().lists[peer].count(), size = array.packed.size();
    Forest::LastLeaves *const repeats = reducing_ ? setting_.forest.last_leaves() : nullptr;
    Forest::LastLeaves *const last = given.op == SHEAF_REPLACE ? repeats : nullptr;
    Device *const lists = lists_for(keys_[number].target);

    int64_t begin = count * array.offset;
    Operand src = plain(packed + begin, count * size);
    if (last != nullptr) {
        src = operand_of({nullptr, &array.packed, src.names},
                         reinterpret_cast<uintptr_t>(src.buffer), last->positions, peer, lists);
        src.indices.bound = count;
        begin += (count - src.count) * size; // so that it counts as ending with the last entry
    }
    Move move{src,
              operand_of(given.target, targets[number], last != nullptr ? last->roots : arriving(),
                         peer, lists),
              0, true, given.op};
    move.dst.indices.unique = repeats == last;
    move.unordered = given.unordered;
    if (given.transform && size > 0 &&
        given.wire() != real_part(array.target.signature.only_kind()))
        move.transform = {.period = 1, .wire = given.wire()};
    move.relocation.dst = array.number;
    return {move, begin};
}

} // namespace sheaf::mpi
