#include "mpi/grid/redistribution.hpp"

#include "mpi/message.hpp"

namespace sheaf::mpi {

Redistribution::Redistribution(const RedistributionShape &shape, int rank)
    : shape_(shape), rank_(rank), partitions_{Partition::along(shape.to.axes[0], false),
                                              Partition::along(shape.to.axes[1], false)},
      strides_{1, shape.to.leading} {
    if (shape.transposed) {
        std::swap(partitions_[0], partitions_[1]);
        std::swap(strides_[0], strides_[1]);
    }
}

Needs Redistribution::measure() {
    traffic_ = std::make_unique<Traffic>(Traffic::Way::fetch, shape_.from, partitions_,
                                         Partition::along(partitions_[0].base_axis, true), rank_);
    Needs needs{shape_.conjugated && shape_.to.owns_any() ? padded(1) : 0, {}};
    traffic_->add_rooms(needs.rooms, builtin(shape_.kind));
    return needs;
}

bool Redistribution::narrow() {
    return halve_widest(std::array{partitions_.data(), partitions_.data() + 1});
}

void Redistribution::complete() {
    traffic_->make_types(builtin(shape_.kind), strides_);
}

void Redistribution::run(const std::byte *from, std::byte *to, Run &run) const {
    const int64_t element = builtin(shape_.kind).extent;
    for (int64_t across = 0; across < partitions_[1].chunks(); ++across)
        for (int64_t down = 0; down < partitions_[0].chunks(); ++down) {
            const bool receives =
                partitions_[0].extent(down) > 0 && partitions_[1].extent(across) > 0;
            Step exchange;
            traffic_->add_to_step(exchange, {down, across}, from,
                                  receives
                                      ? to + element * (down * partitions_[0].width * strides_[0] +
                                                        across * partitions_[1].width * strides_[1])
                                      : nullptr);
            run.start(std::move(exchange));
            run.finish();
        }
    if (shape_.conjugated && shape_.to.owns_any())
        conjugate(to, run);
}

// Flips the sign bits, which unlike a product keeps zeros and NaNs whole.
void Redistribution::conjugate(std::byte *to, const Run &run) const {
    static constexpr SideNames names{"b", "count", "type", "offset"};
    static constexpr std::byte sign{0x80};
    constexpr bool has_80_bits = std::numeric_limits<long double>::digits == 64;
    const int64_t element = builtin(shape_.kind).extent;
    const int64_t sign_at =
        shape_.kind == Kind::complex_long_double && has_80_bits ? element / 2 + 9 : element - 1;

    const std::array counts{shape_.to.own_count(1), shape_.to.own_count(0)};
    const Type signs = strided(counts, Pair{0, 0}, builtin(Kind::byte));
    const Type targets =
        strided(counts, Pair{shape_.to.leading * element, element}, builtin(Kind::byte));
    run.executor().move(
        std::array{Move(plain(&sign, 1), plain(run.panels(), 1), 0, true, SHEAF_REPLACE),
                   Move({run.panels(), 1, &signs, 0, {}, &names},
                        {to + sign_at, 1, &targets, 0, {}, &names}, 0, true, SHEAF_BXOR)});
}

} // namespace sheaf::mpi
