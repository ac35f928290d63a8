// Runs one product on a queue, in tiles that suit the device's limits.
#include "backend/interface/workspace.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/sources.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

namespace sheaf::opencl {
namespace {

// A work-group of threads_m x threads_n work-items, each with own_m x own_n elements of C.
struct GemmTile {
    int threads_m, threads_n, own_m, own_n, depth;

    [[nodiscard]] int threads() const { return threads_m * threads_n; }
    [[nodiscard]] int64_t rows() const { return int64_t{threads_m} * own_m; }
    [[nodiscard]] int64_t columns() const { return int64_t{threads_n} * own_n; }
    [[nodiscard]] int64_t count(const Product &product) const {
        return divide_up(product.m(), rows()) * divide_up(product.n(), columns()) * product.batch();
    }
    [[nodiscard]] uint64_t local_bytes(int element) const {
        return static_cast<uint64_t>(2 * int64_t{depth} * ((rows() + columns()) * element + 32));
    }
};

// Every usable device holds it, and it alone takes matrices that are smaller than itself.
constexpr GemmTile least_tile{16, 8, 2, 4, 8};

// The largest first. A work-item's sums take 256 bytes of registers, or 512 in the first for the
// wider elements.
std::array<GemmTile, 2> large_tiles(int element) {
    if (element == 4)
        return {{{16, 16, 8, 8, 8}, {16, 8, 4, 8, 8}}};
    if (element == 8)
        return {{{16, 8, 8, 8, 8}, {16, 16, 4, 4, 8}}};
    return {{{16, 8, 4, 8, 8}, {16, 16, 4, 2, 8}}};
}

// The largest that fits the device and the matrices, and gives every compute unit work.
GemmTile choose_tile(const Product &product, const Limits &limits) {
    const int element = element_bytes(product.precision);
    for (const GemmTile &tile : large_tiles(element))
        if (static_cast<size_t>(tile.threads()) <= limits.work_group &&
            tile.local_bytes(element) <= limits.local_bytes && tile.rows() <= product.m() &&
            tile.columns() <= product.n() && tile.count(product) >= limits.compute_units)
            return tile;
    return least_tile;
}

// A product of few tiles cuts its k, so that every compute unit has work.
int64_t choose_slices(const Product &product, const GemmTile &tile, const Limits &limits,
                      int64_t most) {
    constexpr int64_t groups_of_unit = 4, least_k = 256;
    return std::max<int64_t>(1,
                             std::min({groups_of_unit * limits.compute_units / tile.count(product),
                                       product.k() / least_k, most}));
}

std::span<Kernel> gemm_kernels(Context &context, const Product &product, const GemmTile &tile) {
    const bool clamps = tile.rows() == least_tile.rows();
    const bool doubles = real_bytes(product.precision) == 8;
    const int input = product.input_precision == Precision::h   ? 1
                      : product.input_precision == Precision::b ? 2
                                                                : 0;
    const Context::Key key{UINT64_MAX, static_cast<uint64_t>(product.input_precision),
                           static_cast<uint64_t>(tile.rows() << 16 | tile.columns())};
    return context.kernels(key, [&] {
        return Source{concat("#define DOUBLES ", doubles, "\n#define REAL ",
                             doubles ? "double" : "float", "\n#define PARTS ",
                             is_complex(product.precision) ? 2 : 1, "\n#define INPUT ", input,
                             "\n#define FUSES ", doubles || context.limits.fuses_floats,
                             "\n#define THREADS_M ", tile.threads_m, "\n#define THREADS_N ",
                             tile.threads_n, "\n#define OWN_M ", tile.own_m, "\n#define OWN_N ",
                             tile.own_n, "\n#define DEPTH ", tile.depth, "\n#define CLAMPS ",
                             clamps, '\n', sources::gemm),
                      {"multiply", "add_slices"}};
    });
}

// As in gemm.cl.
struct GemmOperand {
    int64_t offset, mn, k, batch;
    int32_t k_major, conjugate;
};

struct GemmSizes {
    int64_t m, n, k, slice_k;
    uint32_t tiles_m, tiles_n, batches;
    int32_t alpha_is_real, beta_is_real, beta_is_zero;
};

// The last arguments of both kernels.
KernelCall &add_scalars(KernelCall &call, GemmSizes sizes, Precision precision,
                        std::complex<double> alpha, std::complex<double> beta) {
    sizes.alpha_is_real = alpha.imag() == 0 ? 1 : 0;
    sizes.beta_is_real = beta.imag() == 0 ? 1 : 0;
    sizes.beta_is_zero = beta == 0.0 ? 1 : 0;
    return real_bytes(precision) == 8
               ? call.add(sizes, alpha, beta)
               : call.add(sizes, std::complex<float>(alpha), std::complex<float>(beta));
}

void launch_product(const Product &product, CommandQueue &queue, Allowance allowed) {
    Context &context = queue.context();
    const GemmTile tile = choose_tile(product, context.limits);
    if (settings().log)
        log_line(letter(product.input_precision), "gemm of ", product.m(), " x ", product.n(),
                 " x ", product.k(), ": kernel portable, in tiles of ", tile.rows(), " x ",
                 tile.columns(), ", on GPU ", context.device.number());
    std::array<std::shared_ptr<Buffer>, 3> buffers;
    std::array<GemmOperand, 3> operands{};
    for (size_t index = 0; const Matrix &matrix : {product.a, product.b.transposed(), product.c}) {
        // Without a k, C stands in for the factors, which nothing reads.
        const auto address =
            reinterpret_cast<uintptr_t>(product.k() > 0 ? matrix.data : product.c.data);
        buffers[index] = device_buffer_at(address, context);
        operands[index] = {static_cast<int64_t>(address - buffers[index]->where().begin),
                           matrix.rows.stride,
                           matrix.columns.stride,
                           matrix.batch.stride,
                           matrix.row_major() ? 1 : 0,
                           matrix.conjugate ? 1 : 0};
        ++index;
    }
    const int64_t element = element_bytes(product.precision);
    const int64_t elements = product.m() * product.n() * product.batch();
    const int64_t slice_k = divide_up(
        product.k(),
        choose_slices(product, tile, context.limits,
                      allowed.data != nullptr ? allowed.bytes / (elements * element) : INT64_MAX));
    const GemmSizes sizes{product.m(),
                          product.n(),
                          product.k(),
                          slice_k,
                          static_cast<uint32_t>(divide_up(product.m(), tile.rows())),
                          static_cast<uint32_t>(divide_up(product.n(), tile.columns())),
                          static_cast<uint32_t>(product.batch()),
                          0,
                          0,
                          0};
    const std::span<Kernel> kernels = gemm_kernels(context, product, tile);
    const auto multiply = [&](cl_mem c, const GemmOperand &of_c, int64_t slices,
                              std::complex<double> alpha, std::complex<double> beta) {
        KernelCall call(kernels[0]);
        call.add(buffers[0]->handle(), buffers[1]->handle(), c, operands[0], operands[1], of_c);
        queue.launch(add_scalars(call, sizes, product.precision, alpha, beta),
                     tile.count(product) * slices, static_cast<size_t>(tile.threads()));
    };
    if (slice_k == product.k())
        return multiply(buffers[2]->handle(), operands[2], 1, product.alpha, product.beta);

    const int64_t slices = divide_up(product.k(), slice_k);
    const std::unique_ptr<PoolBuffer> borrowed =
        allowed.data == nullptr ? borrow_workspace(slices * elements * element, queue) : nullptr;
    const auto sums =
        reinterpret_cast<uintptr_t>(borrowed ? borrowed->bytes().data() : allowed.data);
    const std::shared_ptr<Buffer> workspace = device_buffer_at(sums, context);
    const auto offset = static_cast<int64_t>(sums - workspace->where().begin);
    multiply(workspace->handle(),
             {offset, element, product.m() * element, product.m() * product.n() * element, 0, 0},
             slices, 1, 0);
    KernelCall call(kernels[1]);
    call.add(workspace->handle(), offset, buffers[2]->handle(), operands[2]);
    queue.launch(add_scalars(call, sizes, product.precision, product.alpha, product.beta),
                 divide_up(elements, int64_t{Limits::least_work_group}), Limits::least_work_group);
}

class OpenClMultiplier final : public Multiplier {
public:
    // Every math mode runs as the plain one, which is within their bounds.
    void run(const Product &given, Stream &stream, Allowance allowed) const override {
        auto &queue = static_cast<CommandQueue &>(stream);
        if (real_bytes(given.precision) == 8 && !queue.context().limits.doubles)
            fail(SHEAF_ERR_UNSUPPORTED, "GPU ", queue.device().number(),
                 " has no FP64, so it cannot multiply doubles");
        // A device may count its work-items in 32 bits.
        constexpr int64_t most_tiles = int64_t{1} << 23, most_k = int64_t{1} << 30;
        const Product product = given.c.row_major() ? given.transposed() : given;
        const int64_t m = std::min(product.m(), most_tiles * least_tile.rows());
        const int64_t down = divide_up(m, least_tile.rows());
        const int64_t n = std::min(product.n(), most_tiles / down * least_tile.columns());
        product.for_each_part(m, n, most_k,
                              most_tiles / (down * divide_up(n, least_tile.columns())),
                              [&](const Product &part) { launch_product(part, queue, allowed); });
    }
};

} // namespace

const Multiplier &multiplier() {
    static const auto *const once = new OpenClMultiplier;
    return *once;
}

} // namespace sheaf::opencl
