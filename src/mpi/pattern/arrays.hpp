// The arrays of one call of a pattern, and what a plan that is to serve them depends on.
#pragma once

#include "engine/move.hpp"
#include "engine/pointer_query.hpp"
#include "mpi/pattern/forest.hpp"

namespace sheaf::mpi {

// The roots or the leaves of an array. It borrows the type.
struct ArraySide {
    const void *buffer;
    const Type *type;
    const SideNames *names;

    [[nodiscard]] Operand entries(int64_t count) const {
        return {buffer, count, type, 0, {}, names};
    }
};

struct CallArray {
    ArraySide source, target;
    sheaf_op op = SHEAF_REPLACE;
    GivenTransform transform{};
    bool unordered = false;

    // Of what travels: the kind of its reals, or none without a transform, and the size of an
    // entry.
    [[nodiscard]] Kind wire() const;
    [[nodiscard]] int64_t wire_bytes() const;

    // Refuses what does not depend on the buffers.
    void validate() const;
};

struct CallArrays {
    bool reducing;
    std::span<const CallArray> all;

    [[nodiscard]] int64_t entry_bytes() const;
    [[nodiscard]] EntriesByPeer &sources(Forest &forest) const {
        return reducing ? forest.leaves : forest.roots;
    }
    [[nodiscard]] EntriesByPeer &targets(Forest &forest) const {
        return reducing ? forest.roots : forest.leaves;
    }

    // Calls visit(array), and blames that array for an error if there are several.
    template <class Visit>
    void for_each(const Visit &visit) const {
        for (size_t index = 0; index < all.size(); ++index)
            try {
                visit(all[index]);
            } catch (const Failure &failure) {
                if (all.size() == 1)
                    throw;
                fail(failure.status(), "arrays[", index, "]: ", failure.what());
            }
    }
};

// One plan serves all arrays that have the same key, if they are relocatable.
struct ArrayKey {
    struct Entry {
        Type::Identity type;
        uintptr_t misalignment;
        std::optional<MemoryType> memory; // nothing if it has several kinds
        bool operator==(const Entry &) const = default;
    };
    // A scale or a shift. A plan has its own copy of those that are pageable.
    struct Factors {
        const double *address = nullptr;
        bool pageable = false;
        std::optional<MemoryType> memory = MemoryType{};
        bool operator==(const Factors &) const = default;
    };

    Entry source, target;
    Factors scale, shift;
    int64_t period;
    sheaf_op op;
    Kind wire;
    bool unordered;

    // `query` is null if all memory is pageable. Refuses a buffer that cannot hold its entries.
    static ArrayKey of(const CallArray &array, const EntriesByPeer &sources,
                       const EntriesByPeer &targets, PointerQuery *query);

    // For a plan on this GPU, or on the host.
    [[nodiscard]] bool relocatable(const Device *device) const;

    bool operator==(const ArrayKey &) const = default;
};

} // namespace sheaf::mpi
