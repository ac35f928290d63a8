#include "backend/host/move/transform.hpp"

#include "backend/host/move/isa.hpp"
#include "backend/interface/arithmetic.hpp"

#include <array>
#include <cstring>

namespace sheaf::host {
namespace {

struct Widen {
    const std::byte *from;
    double *reals;
    int64_t count;

    template <Kind kind>
    SHEAF_HOT void operator()() const {
        for (int64_t index = 0; index < count; ++index) {
            Bits<kind> bits = 0;
            std::memcpy(&bits, from + index * size_of(kind), sizeof bits);
            reals[index] = widen_real<kind>(bits);
        }
    }
};

struct Round {
    const double *reals;
    std::byte *to;
    int64_t count;

    template <Kind kind>
    SHEAF_HOT void operator()() const {
        const Round own = *this; // a store of bytes could alias the members
        for (int64_t index = 0; index < own.count; ++index) {
            const Bits<kind> bits = round_real<kind>(own.reals[index]);
            std::memcpy(own.to + index * size_of(kind), &bits, sizeof bits);
        }
    }
};

template <sheaf_op op>
void apply(const Transform &transform, const double *numbers, double *reals, int64_t count) {
    if (numbers == nullptr)
        return;
    const int64_t period = transform.period;
    for (int64_t index = 0, entry = transform.first % period; index < count; ++index) {
        reals[index] = combine_reals<op>(reals[index], numbers[entry]);
        entry = entry + 1 < period ? entry + 1 : 0;
    }
}

} // namespace

void transform_reals(const Transform &transform, int64_t count, const std::byte *from,
                     std::byte *to) {
    std::array<double, most_transformed_reals> reals;
    with_real_kind(transform.from, Widen{from, reals.data(), count});
    apply<SHEAF_PROD>(transform, transform.scale, reals.data(), count);
    apply<SHEAF_SUM>(transform, transform.shift, reals.data(), count);
    with_real_kind(transform.to, Round{reals.data(), to, count});
}

} // namespace sheaf::host
