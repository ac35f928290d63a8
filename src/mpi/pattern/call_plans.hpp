// The plans that pack and unpack the arrays of a call on one channel. They serve all later calls
// whose arrays have the same keys.
#pragma once

#include "mpi/exchange/steps.hpp"
#include "mpi/pattern/arrays.hpp"

#include <list>

namespace sheaf::mpi {

// Where one side of each of a call's arrays lies. The targets end with the call's spill buffer, or
// with 0.
using Addresses = std::span<const uintptr_t>;

// A peer's packed bytes hold all entries of one array, and then those of the next. The arrays whose
// entries have the most alignment come first, so none needs padding.
class CallPlans {
public:
    // What the plans are made for. All of it outlives them.
    struct Setting {
        Forest &forest;
        const Steps &steps;
        const std::vector<Allocation> &buffers;
    };

    // `on_host`: the caller has promised that the processor can access the arrays.
    CallPlans(Setting setting, const CallArrays &arrays, std::vector<ArrayKey> keys, bool on_host,
              Addresses sources, Addresses targets);

    [[nodiscard]] bool serves(bool reducing, const std::vector<ArrayKey> &keys) const {
        return relocatable_ && reducing == reducing_ && keys == keys_;
    }

    // It takes the call's pageable scales and shifts. Each result lasts until the next.
    Steps::Run pack(const CallArrays &arrays, Addresses sources);
    Steps::Run unpack(Addresses targets) { return unpack_.run(targets); }

    // In place of that, from the receive buffers to a spill buffer, and later on to the targets.
    [[nodiscard]] int64_t spill_bytes() const;
    Steps::Run spill(Addresses targets, const MessageBuffer &buffer);
    Steps::Run unpack_spilled(Addresses targets) { return unpack_spilled_.run(targets); }

    [[nodiscard]] bool moves_data() const { return pack_.plan || unpack_.plan; }
    [[nodiscard]] bool only_launches() const { return only_launches_; }
    [[nodiscard]] int64_t received_bytes() const { return received_bytes_; }

    // For its cache.
    std::shared_ptr<Event> last_use;
    bool captured = false;

private:
    struct Relocatable {
        std::unique_ptr<PackPlan> plan;
        std::vector<uintptr_t> made_for;
        std::vector<int64_t> displacements{};

        Steps::Run run(Addresses addresses);
    };

    struct Array {
        int32_t number; // in the call
        Type source, target, packed;
        CallArray given; // with the types above, and the numbers below
        std::vector<double> scale, shift;
        int64_t offset; // in a packed entry of all arrays
    };

    [[nodiscard]] Relocatable prepare(PackedMoves moves, bool packing, Addresses addresses,
                                      const MessageBuffer *spill = nullptr) const;
    [[nodiscard]] PackedMoves pack_moves(Addresses sources) const;
    [[nodiscard]] PackedMoves unpack_moves(Addresses targets, bool spilled) const;
    // With the place that its source counts as beginning at.
    [[nodiscard]] std::pair<Move, int64_t>
    unpacking(const Array &array, size_t peer, Addresses targets, const std::byte *packed) const;
    [[nodiscard]] Link *link_to(size_t peer) const;
    [[nodiscard]] Device *lists_for(const ArrayKey::Entry &side) const;
    [[nodiscard]] EntriesByPeer &arriving() const {
        return reducing_ ? setting_.forest.roots : setting_.forest.leaves;
    }

    Setting setting_;
    bool reducing_, relocatable_, only_launches_ = false;
    std::vector<ArrayKey> keys_;
    std::unique_ptr<Queue> host_queue_;
    std::list<Array> arrays_; // in the order of the packed bytes
    int64_t entry_bytes_ = 0, received_bytes_ = 0;
    Relocatable pack_, unpack_, spill_, unpack_spilled_;
};

} // namespace sheaf::mpi
