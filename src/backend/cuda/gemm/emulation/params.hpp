// The parameters and handles of the emulation's kernels.
#pragma once

#include "backend/cuda/gemm/common/kernels.hpp"
#include "backend/cuda/gemm/common/params.hpp"
#include "backend/cuda/gemm/emulation/guard.hpp"
#include "backend/cuda/gemm/emulation/reconstruction.hpp"

namespace sheaf::cuda::gemm::emulation {

// A block of a pass reads a patch of so many lines and values of k.
constexpr int patch_lines = 32, patch_k = 128, pass_threads = 256;

// Planes are padded to whole patches along k, and to whole tiles along their other sides.
constexpr int padded_side = 256;

// The workspace begins with this.
struct Header {
    Findings found;
    Reconstruction table;
};

// A plane of A or B is a row of stages of the main loop. A stage holds `stage_bytes` of each line.
struct OperandPlanes {
    char *data;
    int64_t plane_bytes;
    int32_t lines, stage_bytes;
};

// The planes of C are column-major.
struct ResultPlanes {
    char *data;
    int64_t plane_bytes, column_bytes;
};

// A pass over a block of A, or of B transposed.
struct PassParams {
    OperandView from;
    int64_t mn_count, k;
    bool is_b;
    Line *lines;
    Sums *pieces; // of the lines, one for each row of the measuring grid
    int32_t piece_count;
    OperandPlanes to;
    Header *header;
};

struct ChoiceParams {
    Header *header;
    const uint32_t *least_sums; // of each block of k, with their bits inverted
    int64_t k_blocks, k;
    int32_t most_moduli;
};

// The second parameter of the INT8 kernels, whose batch is the planes.
struct Int8Params {
    const Findings *found;
    uint32_t *least_sum; // for the guard's product; else the sums go to `to`
    ResultPlanes to;
    bool adds;               // to the residues of earlier blocks of k
    uint32_t first_tile = 0; // of a wgmma launch, which ends at the scheduler's `work_tiles`
};

struct ResultParams {
    Params<double> product;
    ResultPlanes from;
    const Line *of_rows, *of_columns;
    const Header *header;
};

// A thread rebuilds so many rows of one column.
constexpr int result_rows = 4;

// Each takes its own parameters, and then Moduli.
struct GuardKernels {
    const void *measure, *finish_lines, *count_steps; // PassParams
    const void *choose;                               // ChoiceParams; one warp
};
GuardKernels guard_kernels(bool complex);

struct ResidueKernels {
    const void *reduce;      // PassParams
    const void *reconstruct; // ResultParams
};
ResidueKernels residue_kernels(bool complex);

// These count k in words of four bytes. They take Params<float> or wgmma::MainLoopParams, and then
// Int8Params and Moduli.
GemmKernel sm80_int8_kernel();
GemmKernel sm90_int8_kernel();

} // namespace sheaf::cuda::gemm::emulation
