#include "gemm/tiling.hpp"

#include "support/checked.hpp"

#include <algorithm>

namespace sheaf {
namespace {

constexpr int64_t slot_alignment = 256;
constexpr int64_t kernel_side = 128; // a multiple of it leaves the kernels no ragged tiles

// A launch reads and writes its strip of C, which only a panel with a large k repays. A tile that
// is too large makes the first upload and the last download, which nothing hides, take too long.
struct StepSizes {
    int64_t least_k, ample_k, large_tile_bytes;
};
constexpr StepSizes plain_steps{512, 2048, 128 << 20};
constexpr StepSizes emulated_steps{2048, 4096, 1 << 30}; // they must also repay its passes

// A smaller tile does not repay the calls that move it.
constexpr int64_t small_tile_bytes = 4 << 20;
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
    Tiler(const Product &product, Streamed streamed, int64_t workspace_bytes)
        : product_(product), streamed_(streamed), workspace_bytes_(workspace_bytes),
          element_(element_bytes(product.precision)),
          sizes_(product.math == Math::emulated ? emulated_steps : plain_steps) {}

    // Traffic falls as the block of C grows, so it takes the room first.
    [[nodiscard]] Tiling run() const {
        int64_t rows = product_.m(), columns = product_.n();
        int64_t panel_k = std::min(product_.k(), sizes_.least_k);
        while (!fits(rows, columns, panel_k, 1)) {
            const int64_t height = streamed_.a || streamed_.c ? rows : 0;
            const int64_t width = streamed_.b || streamed_.c ? columns : 0;
            if (panel_k > std::max(height, width))
                panel_k = even_part(product_.k(), a_little_under(panel_k));
            else if (height >= width)
                rows = even_part(product_.m(), a_little_under(rows));
            else
                columns = even_part(product_.n(), a_little_under(columns));
        }

        const int64_t step_bytes =
            tile_bytes_among(Int128{rows + columns} * product_.k() * element_);
        const int64_t wanted = std::max(std::min(sizes_.ample_k, product_.k() / least_steps),
                                        step_bytes / ((rows + columns) * element_));
        panel_k = grown(panel_k, product_.k(), wanted,
                        [&](int64_t larger_k) { return fits(rows, columns, larger_k, 1); });

        int64_t matrices = 1;
        if (rows == product_.m() && columns == product_.n() && panel_k == product_.k()) {
            const Int128 each =
                (Int128{rows + columns} * panel_k + Int128{rows} * columns) * element_;
            matrices = grown(1, product_.batch(),
                             static_cast<int64_t>(
                                 tile_bytes_among(std::min<Int128>(each, sizes_.large_tile_bytes) *
                                                  product_.batch()) /
                                 each),
                             [&](int64_t more) {
                                 return fits(rows, columns, panel_k, more) &&
                                        (more == product_.batch() ||
                                         fits(rows, columns, panel_k, 2 * more));
                             });
        }

        Tiling tiling = laid_out(rows, columns, panel_k, matrices);
        // What is left lets the next block begin before this one has left.
        if (streamed_.c &&
            (rows < product_.m() || columns < product_.n() || matrices < product_.batch()))
            tiling.c.slots +=
                std::min(tiling.c.slots, (workspace_bytes_ - tiling.bytes()) / tiling.c.slot_bytes);
        return tiling;
    }

private:
    [[nodiscard]] int64_t tile_bytes_among(Int128 all_bytes) const {
        return static_cast<int64_t>(
            std::clamp<Int128>(all_bytes / least_steps, small_tile_bytes, sizes_.large_tile_bytes));
    }

    // The largest even part of `whole`, from `least` to about `wanted`, that is allowed.
    template <class Allowed>
    static int64_t grown(int64_t least, int64_t whole, int64_t wanted, const Allowed &allowed) {
        for (int64_t most = std::min(wanted, whole); most > least; most = a_little_under(most))
            if (const int64_t part = even_part(whole, most); allowed(part))
                return part;
        return least;
    }

    [[nodiscard]] bool fits(int64_t rows, int64_t columns, int64_t panel_k,
                            int64_t matrices) const {
        const Int128 elements = (streamed_.a ? Int128{rows} * panel_k : 0) +
                                (streamed_.b ? Int128{columns} * panel_k : 0) +
                                (streamed_.c ? Int128{rows} * columns : 0);
        constexpr int64_t beyond_any_gpu = int64_t{1} << 48; // and safe from overflow
        return elements <= beyond_any_gpu / matrices &&
               laid_out(rows, columns, panel_k, matrices).bytes() <= workspace_bytes_;
    }

    [[nodiscard]] Tiling laid_out(int64_t rows, int64_t columns, int64_t panel_k,
                                  int64_t matrices) const {
        const Int128 column_bytes =
            Int128{std::max(streamed_.c ? rows : 0, streamed_.b ? panel_k : 0)} * matrices *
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
                               panel_k == product_.k() && matrices == product_.batch();
        const int64_t panels = one_panel ? 1 : panels_in_flight;
        // The area of an operand that stays may pass 64 bits.
        const auto ring = [&](bool is_streamed, int64_t slots, int64_t height, int64_t width,
                              Precision precision) {
            if (!is_streamed)
                return Tiling::Slots{};
            const int64_t bytes = height * width * matrices * element_bytes(precision);
            return Tiling::Slots{slots, divide_up(bytes, slot_alignment) * slot_alignment};
        };
        return {rows,
                columns,
                matrices,
                strip,
                panel_k,
                ring(streamed_.a, panels, rows, panel_k, product_.input_precision),
                ring(streamed_.b, panels * strips, panel_k, strip, product_.input_precision),
                ring(streamed_.c, strips, rows, strip, product_.precision)};
    }

    const Product &product_;
    Streamed streamed_;
    int64_t workspace_bytes_;
    int64_t element_;
    StepSizes sizes_;
};

// Room for partial sums, and on the tensor cores for copies of the input operands.
int64_t scratch_for(const Product &product, int64_t workspace_bytes) {
    constexpr int64_t ample_for_sums = 32 << 20, ample_for_copies = 256 << 20;
    const int64_t for_sums = std::min(workspace_bytes / 32, ample_for_sums);
    if (product.math == Math::plain && product.input_precision == product.precision)
        return for_sums;
    if (product.math == Math::emulated) { // 20 bytes for each real of all three, which are padded
        const double m = static_cast<double>(product.m()) + 256,
                     n = static_cast<double>(product.n()) + 256;
        const double planes = 2.5 * element_bytes(product.precision) *
                              ((m + n) * (static_cast<double>(product.k()) + 256) + m * n);
        return for_sums +
               static_cast<int64_t>(std::min(planes, static_cast<double>(workspace_bytes) / 3));
    }
    const double copies = 2 * static_cast<double>(product.m() + product.n()) *
                          static_cast<double>(product.k()) * static_cast<double>(product.batch()) *
                          element_bytes(product.input_precision);
    return for_sums + std::min(workspace_bytes / 8,
                               static_cast<int64_t>(std::min<double>(copies, ample_for_copies)));
}

} // namespace

Tiling tile(const Product &product, Streamed streamed, int64_t workspace_bytes) {
    const int64_t scratch_bytes = scratch_for(product, workspace_bytes);
    Tiling tiling = Tiler(product, streamed, workspace_bytes - scratch_bytes).run();
    tiling.scratch_bytes = scratch_bytes;
    return tiling;
}

} // namespace sheaf
