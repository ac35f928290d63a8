#include "tools/bench/hand_loops.hpp"

#include <cstring>

namespace sheaf::bench {
namespace {

template <bool packing>
void piece(std::byte *array, std::byte *&packed, int64_t bytes) {
    std::memcpy(packing ? packed : array, packing ? array : packed, static_cast<size_t>(bytes));
    packed += bytes;
}

// `known` is the run's length where an application would have it as a constant.
template <bool packing, int64_t known>
std::byte *nest(const Strides &strides, size_t rank, std::byte *array, std::byte *packed) {
    const Stride axis = strides.axes[rank - 1];
    const int64_t run = known != 0 ? known : strides.run;
    if (rank == 1)
        for (int64_t index = 0; index < axis.count; ++index)
            piece<packing>(array + index * axis.bytes, packed, run);
    else
        for (int64_t index = 0; index < axis.count; ++index)
            packed = nest<packing, known>(strides, rank - 1, array + index * axis.bytes, packed);
    return packed;
}

template <bool packing>
auto nest_for(int64_t run) {
    switch (run) {
    case 8:
        return nest<packing, 8>;
    case 13:
        return nest<packing, 13>;
    case 16:
        return nest<packing, 16>;
    case 24:
        return nest<packing, 24>;
    case 32:
        return nest<packing, 32>;
    case 256:
        return nest<packing, 256>;
    default:
        return nest<packing, 0>;
    }
}

template <bool packing>
void loop(const Layout &layout, std::byte *array, std::byte *packed) {
    const int64_t n = layout.n;
    switch (layout.peer) {
    case Layout::Peer::transpose:
        for (int64_t column = 0; column < n; ++column)
            for (int64_t row = 0; row < n; ++row)
                piece<packing>(array + 8 * (row * n + column), packed, 8);
        break;
    case Layout::Peer::atoms:
        for (const int64_t atom : layout.chosen)
            piece<packing>(array + 24 * atom, packed, 24);
        break;
    case Layout::Peer::triangle:
        for (int64_t row = 0; row < n; ++row)
            piece<packing>(array + 8 * row * n, packed, 8 * (row + 1));
        break;
    case Layout::Peer::records:
        for (int64_t record = 0; record < n; ++record) {
            piece<packing>(array + 64 * record, packed, 24);
            piece<packing>(array + 64 * record + 48, packed, 4);
            piece<packing>(array + 64 * record + 56, packed, 1);
        }
        break;
    default:
        for (const Strides &strides : layout.nests)
            packed = nest_for<packing>(strides.run)(strides, strides.axes.size(),
                                                    array + strides.offset, packed);
    }
}

template <int64_t width>
void list_loop(std::span<const int32_t> indices, bool gathering, double *__restrict__ array,
               double *__restrict__ packed) {
    if (gathering)
        for (const int64_t index : indices) {
            std::memcpy(packed, array + width * index, 8 * width);
            packed += width;
        }
    else
        for (const int64_t index : indices) {
            array[width * index] += packed[0];
            if constexpr (width == 3) { // written out, since -O2 may keep a loop
                array[width * index + 1] += packed[1];
                array[width * index + 2] += packed[2];
            }
            packed += width;
        }
}

} // namespace

void hand_list_loop(std::span<const int32_t> indices, int64_t width, bool gathering, double *array,
                    double *packed) {
    (width == 1 ? list_loop<1> : list_loop<3>)(indices, gathering, array, packed);
}

void hand_loop(const Layout &layout, bool packing, std::byte *array, std::byte *packed) {
    packing ? loop<true>(layout, array, packed) : loop<false>(layout, array, packed);
}

} // namespace sheaf::bench
