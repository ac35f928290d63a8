// The passes from A and B to their residues, and from the residues of the product to C.
#include "backend/cuda/gemm/common/epilogue.cuh"
#include "backend/cuda/gemm/emulation/patch.cuh"

namespace sheaf::cuda::gemm::emulation {
namespace {

template <int parts>
__global__ void __launch_bounds__(pass_threads, parts == 1 ? 3 : 1)
    reduce(const __grid_constant__ PassParams params, const __grid_constant__ Moduli moduli) {
    constexpr int values = PatchShare::values;
    const int count = params.header->found.moduli;
    if (count == 0)
        return;
    const PatchShare mine(params);
    double numbers[values][parts];
    mine.read(numbers, blockIdx.y);
    const double scale =
        power_of_two(mine.line().scale_exponent(moduli.radii[count - fewest_moduli]));
    const double scales[]{scale, params.from.conjugate ? -scale : scale};
    Integer integers[values][parts];
#pragma unroll
    for (int i = 0; i < values * parts; ++i)
        integers[i / parts][i % parts] =
            nearest_integer(numbers[i / parts][i % parts] * scales[i % parts]);

    char *to = mine.place(blockIdx.y);
#pragma unroll 1
    for (int index = 0; index < count; ++index) {
        uint32_t planes[parts][values];
#pragma unroll
        for (int i = 0; i < values; ++i) {
            uint32_t residues[parts];
            residues_of(integers[i], moduli.each[index], residues);
#pragma unroll
            for (int part = 0; part < parts; ++part)
                planes[part][i] = residues[part];
        }
#pragma unroll
        for (int part = 0; part < parts; ++part, to += params.to.plane_bytes)
            store_low_bytes(to, planes[part]);
    }
}

// Each word holds the residues of four rows in one of two planes.
template <int parts>
SHEAF_DEVICE void add_planes(int32_t (&sums)[result_rows][parts][limbs], uint32_t first,
                             uint32_t second, const uint16_t (&weights)[2][limbs][2]) {
    const uint32_t upper = __byte_perm(first, second, 0x5140),
                   lower = __byte_perm(first, second, 0x7362);
    const auto *words =
        reinterpret_cast<const uint32_t *>(__builtin_assume_aligned(weights, vector_bytes));
#pragma unroll
    for (int at = 0; at < parts * limbs; ++at) {
        const int part = at / limbs, limb = at % limbs;
        add_two_terms<false>(sums[0][part][limb], words[at], upper);
        add_two_terms<true>(sums[1][part][limb], words[at], upper);
        add_two_terms<false>(sums[2][part][limb], words[at], lower);
        add_two_terms<true>(sums[3][part][limb], words[at], lower);
    }
}

// A block takes a run of rows in every gridDim.y-th column.
template <int parts>
__global__ void __launch_bounds__(pass_threads, parts == 1 ? 2 : 1)
    reconstruct(const __grid_constant__ ResultParams params,
                const __grid_constant__ Moduli moduli) {
    constexpr int most_planes = parts * most_moduli, width = Vec<double>::reals / parts;
    __shared__ Reconstruction table;
    const int count = params.header->found.moduli;
    if (count == 0)
        return;
    for (size_t word = threadIdx.x; word < sizeof table / sizeof(uint4); word += pass_threads)
        reinterpret_cast<uint4 *>(&table)[word] =
            reinterpret_cast<const uint4 *>(&params.header->table)[word];
    __syncthreads(); // the table is complete

    const TileScheduler &sizes = params.product.scheduler;
    const int64_t row = (int64_t{blockIdx.x} * pass_threads + threadIdx.x) * result_rows;
    if (row >= sizes.m)
        return;
    const double radius = moduli.radii[count - fewest_moduli];
    int exponents[result_rows];
#pragma unroll
    for (int i = 0; i < result_rows; ++i)
        exponents[i] =
            table.shift + params.of_rows[lesser(row + i, sizes.m - 1)].scale_exponent(radius);

    uint32_t residues[most_planes];
    const auto fetch = [&](int64_t column) SHEAF_INLINED {
        const char *from = params.from.data + column * params.from.column_bytes + row;
#pragma unroll
        for (int plane = 0; plane < most_planes; ++plane, from += params.from.plane_bytes)
            residues[plane] = plane < parts * count && column < sizes.n
                                  ? __ldcs(reinterpret_cast<const uint32_t *>(from))
                                  : 0;
    };
    fetch(blockIdx.y);
#pragma unroll 1
    for (int64_t column = blockIdx.y; column < sizes.n; column += gridDim.y) {
        const int of_column = params.of_columns[column].scale_exponent(radius);
        int32_t sums[result_rows][parts][limbs] = {};
        unrolled<0, most_planes / 2>([&]<int pair>() SHEAF_INLINED {
            if (2 * pair < parts * fewest_moduli || 2 * pair < parts * count)
                add_planes(sums, residues[2 * pair], residues[2 * pair + 1], table.weights[pair]);
        });
        fetch(column + gridDim.y);
        unrolled<0, result_rows / width>([&]<int vector>() SHEAF_INLINED {
            Vec<double> results;
#pragma unroll
            for (int at = 0; at < Vec<double>::reals; ++at) {
                const int i = vector * width + at / parts;
                results.at[at] = reduced_sum(sums[i][at % parts], table) *
                                 power_of_two(-exponents[i] - of_column);
            }
            if (row + vector * width < sizes.m)
                update_vector<parts>(params.product, {row, column, 0, 0, 0, -1}, vector * width, 0,
                                     results);
        });
    }
}

} // namespace

ResidueKernels residue_kernels(bool complex) {
    return {handle(complex ? &reduce<2> : &reduce<1>),
            handle(complex ? &reconstruct<2> : &reconstruct<1>)};
}

} // namespace sheaf::cuda::gemm::emulation
