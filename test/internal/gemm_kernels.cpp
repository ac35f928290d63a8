// Every GEMM kernel, whatever the cost model would pick, and the model's own promises.
#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/launch.hpp"

#include "internal/product.hpp"

#include <map>

namespace sheaf::test {
namespace {

using namespace cuda::gemm;

constexpr std::array precisions{Precision::s, Precision::d, Precision::c, Precision::z};

void run_with_tile(const sheaf_gemm &gemm, Precision precision, size_t index, Random &random) {
    GemmLaunch launch{product_of(gemm), {index}};
    if (random.one_in(2)) {
        launch.config.split_k_tiles = random.between(1, tile_count(launch.product, launch.tile()));
        launch.config.split_k_size = launch.tile().k * random.between(1, 2);
    }
    cuda::CudaStream stream(nullptr, 0, nullptr);
    const cuda::Scope scope = stream.enter();
    // With one SM a block takes many work tiles, as it does in a large product.
    start({&launch, 1}, {random.one_in(2) ? 1 : current_hardware(precision).sm_count, true},
          stream);
    stream.wait();
}

TEST(GpuGemmKernels, AreRightRoundEveryEdge) {
    SKIP_WITHOUT_GPU();
    const cuda::Scope scope(0);
    for (const Precision precision : precisions)
        for (size_t index = 0; index < tiles_of(precision).size(); ++index) {
            const Tile &tile = tiles_of(precision)[index];
            if (!current_hardware(precision).pipelined && !tile.portable())
                continue;
            SCOPED_TRACE("tile " + std::to_string(index));
            Random configs(index);
            const GemmSite site{
                SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
                [&](const sheaf_gemm &gemm) { run_with_tile(gemm, precision, index, configs); }};
            check_random_gemms(site, 720 + index, 50, [&](Random &random) {
                const auto size = [&](int64_t side, int64_t most) {
                    return random.one_in(4)
                               ? random.between(1, most * side)
                               : random.between(1, most) * side + random.between(-2, 2);
                };
                const int64_t m = size(tile.rows, 2), n = size(tile.columns, 2);
                const int64_t k = size(tile.k, random.one_in(8) ? 20 : 7);
                GemmCase gemm = random_gemm(random, gemm_types[static_cast<size_t>(precision)], m,
                                            n, k, random.between(1, 2));
                gemm.alpha = gemm.alpha == 0.0 ? 2 : gemm.alpha;
                if (m * n * k > 1000000)
                    gemm.data = GemmCase::Data::whole;
                return gemm;
            });
        }
}

// Strides of 1, 2^20 and 2^40 let a corner's address tell its place.
TEST(GemmModel, CoversEveryElementAndKOnce) {
    Random random(73);
    const auto up_to = [&](int64_t bits) {
        return random.between(1, 1 << random.between(0, bits));
    };
    for (int round = 0; round < 1500; ++round) {
        const int64_t m = up_to(12), n = up_to(12), k = up_to(18), batch = up_to(3);
        const auto matrix = [&](int64_t rows, int64_t columns) {
            return Matrix{reinterpret_cast<std::byte *>(4096),
                          {rows, 1},
                          {columns, 1 << 20},
                          {batch, int64_t{1} << 40}};
        };
        const Product product{precisions[static_cast<size_t>(round % 4)],
                              matrix(m, k),
                              matrix(k, n),
                              matrix(m, n),
                              1,
                              0};
        const HardwareInfo hardware{static_cast<int>(random.between(1, 200)), !random.one_in(4),
                                    up_to(30)};
        int64_t area = 0;
        std::vector<std::array<Range, 2>> blocks;
        for (const GemmLaunch &launch :
             with_edges(product, in_one_launch(product, hardware), hardware)) {
            const Tile &tile = launch.tile();
            ASSERT_NE(tile.portable(), hardware.pipelined);
            ASSERT_LE(launch.partial_bytes(), hardware.sm_count * (int64_t{512} << 10));
            ASSERT_LE(launch.partial_bytes(), hardware.most_partial_bytes);
            const int64_t corner = launch.product.c.data - product.c.data;
            const Matrix &c = launch.product.c;
            const Matrix upright = c.rows.stride == 1 ? c : c.transposed();
            const std::array block{Range{corner % (1 << 20), upright.rows.count},
                                   Range{corner >> 20, upright.columns.count}};
            const auto apart = [](Range one, Range other) {
                return one.first + one.count <= other.first ||
                       other.first + other.count <= one.first;
            };
            ASSERT_TRUE(apart(block[0], {m, m}) && apart(block[1], {n, n}));
            for (const auto &other : blocks)
                ASSERT_TRUE(apart(block[0], other[0]) || apart(block[1], other[1]));
            blocks.push_back(block);
            area += block[0].count * block[1].count;

            const TileScheduler scheduler = scheduler_of(launch);
            std::map<std::array<int64_t, 3>, int64_t> reached;
            for (uint32_t index = 0; index < scheduler.work_tiles; ++index) {
                const WorkTile work = scheduler.work_tile(index, tile.rows, tile.columns);
                ASSERT_TRUE(work.row < scheduler.m && work.column < scheduler.n &&
                            work.matrix < batch && work.k > 0);
                int64_t &k_end = reached[{work.row, work.column, work.matrix}];
                ASSERT_EQ(k_end, work.first_k);
                k_end += work.k;
            }
            ASSERT_EQ(std::ssize(reached), tile_count(launch.product, tile));
            ASSERT_TRUE(std::ranges::all_of(reached, [&](auto &each) { return each.second == k; }));
        }
        ASSERT_EQ(area, m * n);
    }
}

} // namespace
} // namespace sheaf::test
