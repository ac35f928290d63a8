#include "gemm/tiling.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf {
namespace {

constexpr int64_t slot_alignment = 256;
constexpr int64_t kernel_side = 128; // a multiple of it leaves the kernels no ragged tiles

// A launch reads and writes its strip of C, which only a deep panel repays.
constexpr int64_t least_depth = 512, ample_depth = 2048;

// Below the first, a tile does not repay the calls that move it. Above the second, the first upload
// and the last download, which nothing hides, take too long.
constexpr int64_t small_tile_bytes = 4 << 20, large_tile_bytes = 128 << 20;
constexpr int64_t least_steps = 4;

// The length of the fewest even parts of at most `most`.
int64_t even_part(int64_t length, int64_t most) {
    if (most >= length)
        return length;
    const int64_t grain = most >= 2 * kernel_side ? kernel_side : 1;
    const int64_t parts = divide_up(length, std::max<int64_t>(most / grain, 1) * grain);
    return divide_up(divide_up(length, parts), grain) * grain;
}

int64_t a_little_under(int64_t length) {
    return length - divide_up(length, 16);
}

class Tiler {
public:
    Tiler(const Product &product, Travellers travellers, int64_t workspace_bytes)
        : product_(product), travellers_(travellers), workspace_bytes_(workspace_bytes),
          element_(element_bytes(product.precision)) {}

    // Traffic falls as the block of C grows, so it takes the room first.
    [[nodiscard]] Tiling run() const {
        int64_t rows = product_.m(), columns = product_.n();
        int64_t depth = std::min(product_.k(), least_depth);
        while (!fits(rows, columns, depth, 1)) {
            const int64_t height = travellers_.a || travellers_.c ? rows : 0;
            const int64_t width = travellers_.b || travellers_.c ? columns : 0;
            if (depth > std::max(height, width))
                depth = even_part(product_.k(), a_little_under(depth));
            else if (height >= width)
                rows = even_part(product_.m(), a_little_under(rows));
            else
                columns = even_part(product_.n(), a_little_under(columns));
        }

        const int64_t step_bytes =
            tile_bytes_among(Int128{rows + columns} * product_.k() * element_);
        const int64_t wanted = std::max(std::min(ample_depth, product_.k() / least_steps),
                                        step_bytes / ((rows + columns) * element_));
        depth = grown(depth, product_.k(), wanted,
                      [&](int64_t deeper) { return fits(rows, columns, deeper, 1); });

        int64_t matrices = 1;
        if (rows == product_.m() && columns == product_.n() && depth == product_.k()) {
            const Int128 each =
                (Int128{rows + columns} * depth + Int128{rows} * columns) * element_;
            matrices = grown(
                1, product_.batch(),
                static_cast<int64_t>(
                    tile_bytes_among(std::min<Int128>(each, large_tile_bytes) * product_.batch()) /
                    each),
                [&](int64_t more) {
                    return fits(rows, columns, depth, more) &&
                           (more == product_.batch() || fits(rows, columns, depth, 2 * more));
                });
        }

        Tiling tiling = laid_out(rows, columns, depth, matrices);
        // What is left lets the next block begin before this one has left.
        if (travellers_.c &&
            (rows < product_.m() || columns < product_.n() || matrices < product_.batch()))
            tiling.c.slots +=
                std::min(tiling.c.slots, (workspace_bytes_ - tiling.bytes()) / tiling.c.slot_bytes);
        return tiling;
    }

private:
    static int64_t tile_bytes_among(Int128 all_bytes) {
        return static_cast<int64_t>(
            std::clamp<Int128>(all_bytes / least_steps, small_tile_bytes, large_tile_bytes));
    }

    // The largest even part of `whole`, from `least` to about `wanted`, that is allowed.
    template <class Allowed>
    static int64_t grown(int64_t least, int64_t whole, int64_t wanted, const Allowed &allowed) {
        for (int64_t most = std::min(wanted, whole); most > least; most = a_little_under(most))
            if (const int64_t part = even_part(whole, most); allowed(part))
                return part;
        return least;
    }

    [[nodiscard]] bool fits(int64_t rows, int64_t columns, int64_t depth, int64_t matrices) const {
        const Int128 elements = (travellers_.a ? Int128{rows} * depth : 0) +
                                (travellers_.b ? Int128{columns} * depth : 0) +
                                (travellers_.c ? Int128{rows} * columns : 0);
        constexpr int64_t beyond_any_gpu = int64_t{1} << 48; // and safe from overflow
        return elements <= beyond_any_gpu / matrices &&
               laid_out(rows, columns, depth, matrices).bytes() <= workspace_bytes_;
    }

    [[nodiscard]] Tiling laid_out(int64_t rows, int64_t columns, int64_t depth,
                                  int64_t matrices) const {
        const Int128 column_bytes =
            Int128{std::max(travellers_.c ? rows : 0, travellers_.b ? depth : 0)} * matrices *
            element_;
        const int64_t strip =
            column_bytes == 0
                ? columns
                : even_part(columns,
                            std::max(static_cast<int64_t>(tile_bytes_among(column_bytes * columns) /
                                                          column_bytes),
                                     kernel_side));
        const int64_t strips = divide_up(columns, strip);
        const bool one_panel = rows == product_.m() && columns == product_.n() &&
                               depth == product_.k() && matrices == product_.batch();
        const int64_t panels = one_panel ? 1 : panels_in_flight;
        // The area of an operand that stays may pass 64 bits.
        const auto ring = [&](bool travels, int64_t slots, int64_t height, int64_t width,
                              Precision precision) {
            if (!travels)
                return Tiling::Ring{};
            const int64_t bytes = height * width * matrices * element_bytes(precision);
            return Tiling::Ring{slots, divide_up(bytes, slot_alignment) * slot_alignment};
        };
        return {rows,
                columns,
                matrices,
                strip,
                depth,
                ring(travellers_.a, panels, rows, depth, product_.factors),
                ring(travellers_.b, panels * strips, depth, strip, product_.factors),
                ring(travellers_.c, strips, rows, strip, product_.precision)};
    }

    const Product &product_;
    Travellers travellers_;
    int64_t workspace_bytes_;
    int64_t element_;
};

// Room for partial sums, and on the tensor cores for copies of the factors.
int64_t scratch_for(const Product &product, int64_t workspace_bytes) {
    constexpr int64_t ample_for_sums = 32 << 20, ample_for_copies = 256 << 20;
    const int64_t for_sums = std::min(workspace_bytes / 32, ample_for_sums);
    if (product.math == Math::plain && product.factors == product.precision)
        return for_sums;
    const double copies = 2 * static_cast<double>(product.m() + product.n()) *
                          static_cast<double>(product.k()) * static_cast<double>(product.batch()) *
                          element_bytes(product.factors);
    return for_sums + std::min(workspace_bytes / 8,
                               static_cast<int64_t>(std::min<double>(copies, ample_for_copies)));
}

} // namespace

Tiling tile(const Product &product, Travellers travellers, int64_t workspace_bytes) {
    const int64_t scratch_bytes = scratch_for(product, workspace_bytes);
    Tiling tiling = Tiler(product, travellers, workspace_bytes - scratch_bytes).run();
    tiling.scratch_bytes = scratch_bytes;
    return tiling;
}

} // namespace sheaf
