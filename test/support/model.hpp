// The oracle: a type as the MPI standard defines it, a plain list of elements, beside sheaf's own.
#pragma once

#include <sheaf.hpp>

#include <memory>
#include <optional>

namespace sheaf::test {

using Numbers = std::vector<int64_t>;

struct KindFacts {
    enum class Family : uint8_t {
        byte,
        boolean,
        signed_integer,
        unsigned_integer,
        real,
        complex,
        pair
    };

    sheaf_type handle;
    const char *name;
    Family family;
    int size;
    int alignment;
};

const std::vector<KindFacts> &all_kinds();
const KindFacts &facts_of(sheaf_type kind);

struct Element {
    int64_t at;
    const KindFacts *kind;

    [[nodiscard]] int64_t address(int byte) const {
        return at + byte + (kind->handle == SHEAF_SHORT_INT && byte >= 2 ? 2 : 0);
    }
};

struct Model {
    std::shared_ptr<Type> type;
    std::string text; // how it was made
    std::vector<Element> elements{};
    std::optional<std::pair<int64_t, int64_t>>
        markers{}; // the least lb marker and the greatest ub marker

    operator sheaf_type() const { return *type; }

    [[nodiscard]] int64_t size() const;
    [[nodiscard]] Bounds bounds() const;
    [[nodiscard]] Bounds true_bounds() const;

    // The address of each packed byte of the given copies.
    [[nodiscard]] Numbers addresses(const Numbers &copies) const;
    [[nodiscard]] Numbers addresses(int64_t count = 1) const;
};

Numbers iota(int64_t count);

namespace model {

Model basic(sheaf_type kind);
Model contiguous(int64_t count, const Model &old);
Model vector(int64_t count, int64_t length, int64_t stride, const Model &old);
Model hvector(int64_t count, int64_t length, int64_t stride, const Model &old);
Model indexed(const Numbers &lengths, const Numbers &offsets, const Model &old);
Model hindexed(const Numbers &lengths, const Numbers &offsets, const Model &old);
Model indexed_block(int64_t length, const Numbers &offsets, const Model &old);
Model hindexed_block(int64_t length, const Numbers &offsets, const Model &old);
Model structure(const Numbers &lengths, const Numbers &offsets, const std::vector<Model> &members);
Model subarray(const Numbers &sizes, const Numbers &subsizes, const Numbers &starts,
               sheaf_order order, const Model &old);
Model darray(int rank, const Numbers &sizes, const std::vector<int> &distributions,
             const Numbers &blocks, const std::vector<int> &grid, sheaf_order order,
             const Model &old);
Model strided(const Numbers &shape, const Numbers &strides, const Model &old);
Model resized(const Model &old, int64_t lb, int64_t extent);
Model dup(const Model &old);

} // namespace model
} // namespace sheaf::test
