#include "mpi/exchange/halo.hpp"

namespace sheaf::mpi {
namespace {

constexpr size_t most_axes_with_corners = 8; // 6,560 neighbours

struct HaloAxis {
    int64_t size, low, high;

    [[nodiscard]] int64_t interior() const { return size - low - high; }

    // What travels by `step` fills the ghosts on the side that it comes from.
    [[nodiscard]] int64_t width(int step) const {
        return step > 0 ? low : step < 0 ? high : interior();
    }
    [[nodiscard]] Share mirrored(int step) const {
        return {size, step > 0 ? interior() : low, width(step), size};
    }
    [[nodiscard]] Share ghosts(int step) const {
        return {size, step > 0 ? 0 : step < 0 ? size - high : low, width(step), size};
    }
};

std::vector<HaloAxis> axes_of(const sheaf_field &field, size_t count) {
    if (count > 0 && (field.sizes == nullptr || field.ghosts == nullptr))
        fail(SHEAF_ERR_ARGUMENT, field.sizes == nullptr ? "sizes" : "ghosts", " is null");
    std::vector<HaloAxis> axes;
    for (size_t d = 0; d < count; ++d) {
        const HaloAxis axis{field.sizes[d], field.ghosts[d],
                            (field.ghosts_high != nullptr ? field.ghosts_high : field.ghosts)[d]};
        if (axis.low < 0 || axis.high < 0)
            fail(SHEAF_ERR_ARGUMENT, axis.low < 0 ? "ghosts[" : "ghosts_high[", d, "] is ",
                 axis.low < 0 ? axis.low : axis.high, ", and must not be negative");
        if (Int128{axis.low} + axis.high + std::max(axis.low, axis.high) > axis.size)
            fail(SHEAF_ERR_ARGUMENT, "sizes[", d, "] is ", axis.size, ", too small for ", axis.low,
                 " and ", axis.high, " ghosts and an interior at least as wide");
        axes.push_back(axis);
    }
    return axes;
}

std::vector<std::vector<int>> steps_in(size_t axes, bool corners) {
    std::vector<std::vector<int>> steps{std::vector<int>(axes)};
    for (size_t d = 0; d < axes; ++d)
        for (size_t index = 0, known = corners ? steps.size() : 1; index < known; ++index)
            for (const int sign : {-1, 1}) {
                std::vector<int> step = steps[index];
                step[d] = sign;
                steps.push_back(std::move(step));
            }
    steps.erase(steps.begin());
    return steps;
}

} // namespace

Halo::Halo(MPI_Comm cartesian, sheaf_order order, int flags)
    : order_(order), reverse_((flags & SHEAF_HALO_REVERSE) != 0) {
    description_.sends.of_halo = description_.receives.of_halo = true;
    if ((flags & ~(SHEAF_HALO_CORNERS | SHEAF_HALO_REVERSE)) != 0)
        fail(SHEAF_ERR_ARGUMENT, "flags is ", flags, ", which is no sum of SHEAF_HALO_ constants");
    int topology = MPI_UNDEFINED, ndims = 0;
    check(PMPI_Topo_test(cartesian, &topology), "MPI_Topo_test");
    if (topology != MPI_CART)
        fail(SHEAF_ERR_ARGUMENT, "comm is not Cartesian: make it with MPI_Cart_create");
    check(PMPI_Cartdim_get(cartesian, &ndims), "MPI_Cartdim_get");
    const auto axes = static_cast<size_t>(ndims);
    const bool corners = (flags & SHEAF_HALO_CORNERS) != 0;
    if (const size_t most = corners ? most_axes_with_corners : SHEAF_MAX_DIMS; axes > most)
        fail(SHEAF_ERR_LIMIT, "comm has ", axes, " dimensions, and the limit ",
             corners ? "with corners " : "", "is ", most);
    dims_ = periodic_ = coordinates_ = std::vector<int>(axes);
    if (axes > 0)
        check(PMPI_Cart_get(cartesian, ndims, dims_.data(), periodic_.data(), coordinates_.data()),
              "MPI_Cart_get");
    steps_ = steps_in(axes, corners);
}

// The standard numbers a grid's ranks in row-major order.
int Halo::neighbour(const Step &step, int sign) const {
    int rank = 0;
    for (size_t d = 0; d < dims_.size(); ++d) {
        const int at = coordinates_[d] + sign * step[d];
        if (periodic_[d] == 0 && (at < 0 || at >= dims_[d]))
            return MPI_PROC_NULL;
        rank = rank * dims_[d] + (at + dims_[d]) % dims_[d];
    }
    return rank;
}

void Halo::add(const sheaf_field &field, const Type &cell, Kind wire) {
    const std::vector<HaloAxis> axes = axes_of(field, dims_.size());
    const auto slot = static_cast<size_t>(description_.sends.slots++);
    ++description_.receives.slots;
    for (size_t tag = 0; tag < steps_.size(); ++tag)
        for (const bool ghosts : {false, true}) {
            const Step &step = steps_[tag];
            std::vector<Share> window;
            for (size_t d = 0; d < axes.size(); ++d)
                window.push_back(ghosts ? axes[d].ghosts(step[d]) : axes[d].mirrored(step[d]));
            if (order_ == SHEAF_ORDER_C)
                std::ranges::reverse(window);
            const bool receiving = ghosts != reverse_;
            Message message{field.buffer,
                            1,
                            array_share(window, cell),
                            {},
                            nullptr,
                            neighbour(step, ghosts ? -1 : 1),
                            static_cast<int>(tag),
                            receiving && reverse_ ? SHEAF_SUM : SHEAF_REPLACE,
                            slot};
            if (wire != Kind::none)
                message.transform = {.period = 1, .wire = wire};
            message.validate();
            if (message.peer != MPI_PROC_NULL)
                (receiving ? description_.receives : description_.sends)
                    .messages.push_back(std::move(message));
        }
}

} // namespace sheaf::mpi
