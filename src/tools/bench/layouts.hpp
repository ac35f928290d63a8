// The layouts that are timed. Each is given twice: as constructors, for sheaf and MPI, and as plain
// numbers, for the hand-written peers, which thus also check the results.
#pragma once

#include <sheaf.hpp>

#include <functional>

namespace sheaf::bench {

struct Recipe {
    enum class Step : uint8_t {
        builtin,
        vector,
        hvector,
        indexed,
        indexed_block,
        structure,
        subarray,
        resized
    };

    Step step = Step::builtin;
    sheaf_type element = SHEAF_DOUBLE;
    std::vector<std::vector<int64_t>> numbers{}; // the constructor's arguments, in order
    std::vector<Recipe> inner{};

    [[nodiscard]] Type make() const;
};

struct Stride {
    int64_t count;
    int64_t bytes;
};

// Runs of `run` bytes along each axis, the innermost first.
struct Strides {
    int64_t offset;
    int64_t run;
    std::vector<Stride> axes;

    [[nodiscard]] int64_t size() const;
};

struct Layout {
    enum class Peer : uint8_t { nests, transpose, atoms, triangle, records };

    Recipe recipe;
    Peer peer = Peer::nests;
    int64_t count = 1;
    int64_t base = 0;              // bytes from an aligned address to the buffer
    std::vector<Strides> nests{};  // for Peer::nests, in packed order
    int64_t n = 0;                 // the matrix's order, or the number of records
    std::vector<int32_t> chosen{}; // atoms

    struct Sizes {
        int64_t packed;
        int64_t buffer; // from the aligned address, with room for a peer's last wide load
    };
    [[nodiscard]] Sizes sizes(const Type &type) const;
};

struct Workload {
    const char *name;
    double pack_target; // on the GPU, over the time of a copy
    double unpack_target;
    // At about this many packed bytes, or for 0 at the GPU's size.
    std::function<Layout(int64_t)> at;
};

const std::vector<Workload> &workloads();
Layout layout_named(const std::string &name, int64_t bytes = 0);

// A window of a C array.
Layout window(const std::vector<int64_t> &sizes, const std::vector<int64_t> &shape,
              const std::vector<int64_t> &starts, sheaf_type element);

// What a block of n^3 doubles sends to its 26 neighbours.
std::vector<Layout> halo_boxes(int64_t n, int64_t width);

// The layouts as members of a struct, `spacing` bytes apart.
Layout together(const std::vector<Layout> &members, int64_t spacing);

} // namespace sheaf::bench
