// Every GEMM kernel, whatever the cost model would pick, and the model's own promises.
#include "backend/cuda/gemm/architectures.hpp"
#include "backend/cuda/gemm/common/make_params.hpp"
#include "backend/cuda/gemm/direct/model.hpp"
#include "backend/cuda/gemm/direct/params.hpp"
#include "backend/cuda/gemm/launch.hpp"

#include "internal/product.hpp"

#include <map>

namespace sheaf::test {
namespace {

using namespace cuda::gemm;

constexpr std::array precisions{Precision::s, Precision::d, Precision::c, Precision::z};

void run_with_tile(const sheaf_gemm &gemm, std::span<const Tile> tiles, size_t index,
                   Random &random) {
    GemmLaunch launch{product_of(gemm), {index}, tiles};
    if (random.one_in(2)) {
        launch.config.split_k_tiles = random.between(1, tile_count(launch.product, launch.tile()));
        launch.config.split_k_size = launch.tile().k * random.between(1, 2);
    }
    cuda::CudaStream stream(nullptr, 0, nullptr);
    const cuda::Scope scope = stream.enter();
    // With one SM a block takes many work tiles, as it does in a large product.
    HardwareInfo hardware = current_hardware(launch.product.precision);
    hardware.sm_count = random.one_in(2) ? 1 : hardware.sm_count;
    start({&launch, 1}, hardware, stream);
    stream.wait();
}

void check_edges(std::span<const Tile> tiles, const GemmMode &mode) {
    for (size_t index = 0; index < tiles.size(); ++index) {
        const Tile &tile = tiles[index];
        const size_t number = tile.family == Family::portable ? 0 : index + 1;
        SCOPED_TRACE("tile " + std::to_string(number));
        Random configs(number);
        const GemmSite site{
            SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
            [&](const sheaf_gemm &gemm) { run_with_tile(gemm, tiles, index, configs); }};
        check_random_gemms(site, 720 + number, 50, [&](Random &random) {
            const auto size = [&](int64_t side, int64_t most) {
                return random.one_in(4) ? random.between(1, most * side)
                                        : random.between(1, most) * side + random.between(-2, 2);
            };
            const int64_t m = size(tile.rows, 2), n = size(tile.columns, 2);
            const int64_t k = size(tile.k, random.one_in(8) ? 20 : 7);
            GemmCase gemm = mode.of(random_gemm(random, mode.type, m, n, k, random.between(1, 2)));
            gemm.alpha = gemm.alpha == 0.0 ? 2 : gemm.alpha;
            if (m * n * k > 1000000)
                gemm.data = GemmCase::Data::whole;
            return gemm;
        });
    }
}

TEST(GpuGemmKernels, AreRightRoundEveryEdge) {
    SKIP_WITHOUT_GPU();
    const cuda::Scope scope(0);
    for (const Precision precision : precisions)
        for (const Family family : {Family::portable, Family::pipelined})
            check_edges(current_hardware(precision).architecture->tiles(family, precision),
                        {gemm_types[static_cast<size_t>(precision)], nullptr, SHEAF_MATH_PLAIN});
}

TEST(GpuGemmKernels, OfHalvesAndTf32AreRightRoundEveryEdge) {
    SKIP_WITHOUT_GPU();
    const cuda::Scope scope(0);
    const Architecture &architecture = *current_hardware(Precision::s).architecture;
    if (architecture.mma_of_tf32.empty())
        GTEST_SKIP() << "they need code for sm_80 or later";
    check_edges(architecture.mma_of_halves, gemm_modes[0]);
    check_edges(architecture.mma_of_halves, gemm_modes[1]);
    check_edges(architecture.mma_of_tf32, gemm_modes[2]);
}

// Each matrix follows the one before, by rows or by columns. A batch may also share its A.
GemmCase without_gaps(GemmCase gemm, Random &random) {
    const auto dense = [&](Storage &storage, int64_t rows, int64_t columns) {
        storage.strides = random.one_in(2) ? sheaf_strides{1, rows, rows * columns}
                                           : sheaf_strides{columns, 1, rows * columns};
    };
    dense(gemm.a, gemm.m, gemm.k);
    dense(gemm.b, gemm.k, gemm.n);
    dense(gemm.c, gemm.m, gemm.n);
    gemm.a.strides.batch *= random.one_in(5) ? 0 : 1;
    return gemm;
}

// Any arrangement that the kernels allow. Products that suit neither take the portable kernel.
GemmLaunch any_arrangement(const Product &product, Random &random) {
    const auto tiles_of = [&](Family family) {
        return sm90_architecture.tiles(family, product.precision);
    };
    if (!suits_direct_kernel(product))
        return {product, {}, tiles_of(Family::portable)};
    for (;;) {
        const bool batched = suits_batched_kernel(product) && !random.one_in(4);
        GemmLaunch launch{product, {}, tiles_of(batched ? Family::batched : Family::direct)};
        launch.config.tile = static_cast<size_t>(random.between(0, std::ssize(launch.tiles) - 1));
        const Tile &own = launch.tiles[launch.config.tile];
        const auto count = [&] {
            return static_cast<int>(random.between(1, 1 << random.between(0, 7)));
        };
        DirectThreads &threads = launch.config.threads;
        threads = {count(), count(), batched ? 1 : count(), 1, random.one_in(2)};
        if (batched || random.one_in(3)) {
            threads.m = static_cast<int>((product.m() - 1) / own.rows + 1);
            threads.n = static_cast<int>((product.n() - 1) / own.columns + 1);
            threads.matrices = count();
        }
        if (threads.matrices == 1 && !batched && launch.tile().rows % 4 == 0 &&
            product.k() > launch.tile().k && random.one_in(2)) {
            launch.config.split_k_tiles = tile_count(product, launch.tile());
            launch.config.split_k_size =
                launch.tile().k * random.between(1, (product.k() - 1) / launch.tile().k);
        }
        if (threads.in_whole_warps() <= most_direct_threads(own) &&
            direct_shared_bytes(launch) <= 48 << 10)
            return launch;
    }
}

TEST(GpuGemmKernels, AreRightInAnyArrangementOfThreads) {
    SKIP_WITHOUT_GPU();
    const cuda::Scope scope(0);
    Random configs(74);
    std::map<Family, int> seen;
    const GemmSite site{SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_DEVICE,
                        [&](const sheaf_gemm &gemm) {
                            const GemmLaunch launch = any_arrangement(product_of(gemm), configs);
                            ++seen[launch.tile().family];
                            cuda::CudaStream stream(nullptr, 0, nullptr);
                            const cuda::Scope entered = stream.enter();
                            start({&launch, 1}, current_hardware(launch.product.precision), stream);
                            stream.wait();
                        }};
    check_random_gemms(site, 74, 1500, [&](Random &random) {
        const bool of_many = random.one_in(2);
        const auto side = [&] {
            return random.between(1, 1 << random.between(0, of_many ? 4 : 7));
        };
        const GemmMode mode = random.one_in(5)
                                  ? gemm_modes[static_cast<size_t>(random.between(0, 1))]
                                  : GemmMode{random.pick(gemm_types), nullptr, SHEAF_MATH_PLAIN};
        const int64_t m = side(), n = side(), k = side() * (of_many ? 1 : random.between(1, 9));
        GemmCase gemm =
            mode.of(random_gemm(random, mode.type, m, n, k, random.between(1, of_many ? 70 : 2)));
        gemm.alpha = gemm.alpha == 0.0 ? 2 : gemm.alpha;
        return of_many && !random.one_in(4) ? without_gaps(gemm, random) : gemm;
    });
    EXPECT_GT(seen[Family::direct], 0);
    EXPECT_GT(seen[Family::batched], 0);
}

// Strides of 16, 2^20 and 2^40 let a corner's address tell its place.
TEST(GemmModel, CoversEveryElementAndKOnce) {
    Random random(73);
    const auto up_to = [&](int64_t bits) {
        return random.between(1, 1 << random.between(0, bits));
    };
    for (int round = 0; round < 1500; ++round) {
        const int64_t m = up_to(12), n = up_to(12), k = up_to(18), batch = up_to(3);
        const auto matrix = [&](int64_t rows, int64_t columns) {
            return Matrix{reinterpret_cast<std::byte *>(4096),
                          {rows, 16},
                          {columns, 1 << 20},
                          {batch, int64_t{1} << 40}};
        };
        const Product product{precisions[static_cast<size_t>(round % 4)],
                              matrix(m, k),
                              matrix(k, n),
                              matrix(m, n),
                              1,
                              0};
        const auto sm_count = static_cast<int>(random.between(1, 200));
        const HardwareInfo hardware{
            all_architectures[static_cast<size_t>(round / 4) % all_architectures.size()], sm_count,
            up_to(30)};
        const bool tuned = hardware.architecture->generation != Generation::portable;
        int64_t area = 0;
        std::vector<std::array<Range, 2>> blocks;
        for (const GemmLaunch &launch :
             with_edges(product, in_one_launch(product, hardware), hardware)) {
            const Tile &tile = launch.tile();
            ASSERT_TRUE(is_arranged(tile.family)
                            ? launch.config.threads.in_whole_warps() <=
                                      most_direct_threads(launch.tiles[launch.config.tile]) &&
                                  direct_shared_bytes(launch) <= 48 << 10
                            : tile.family == (tuned ? Family::pipelined : Family::portable));
            ASSERT_LE(launch.partial_bytes(), hardware.sm_count * (int64_t{512} << 10));
            ASSERT_LE(launch.partial_bytes(), hardware.most_partial_bytes);
            const int64_t corner = launch.product.c.data - product.c.data;
            const Matrix &c = launch.product.c;
            const Matrix upright = c.rows.stride == 16 ? c : c.transposed();
            const std::array block{Range{corner % (1 << 20) / 16, upright.rows.count},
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
                            work.matrix * tile.matrices < batch && work.k > 0);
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
