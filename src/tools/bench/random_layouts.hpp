// Seeded random moves, of the kinds that applications make. Each side is given twice: as a type,
// and as plain numbers for the naive kernel, which thus also checks the result.
#pragma once

#include <sheaf.hpp>

#include <array>

namespace sheaf::bench {

struct RandomSide {
    // A level has either a stride or a table of offsets, in bytes.
    struct Level {
        int64_t count, stride = 0;
        std::vector<int32_t> offsets{};
    };

    Type type; // null for packed bytes
    int64_t count = 1;
    std::vector<int32_t> indices; // of a run-time list, if there is one
    int64_t bound = 0;

    std::vector<Level> levels; // the bytes of an element first
    std::vector<int32_t>
        starts;        // of ragged runs in the packed bytes; then the one level lists them
    int64_t first = 0; // the offset of the first byte
    int64_t shift = 0; // of the buffer, from an aligned address
    int64_t bytes = 0, span = 0;
    int64_t grain = 0; // its lowest bit divides the place and the length of every run
    int64_t table_bytes = 0;
    std::string description;
};

struct RandomMove {
    static constexpr std::array<const char *, 9> families{
        "vector", "subarray", "struct", "ragged", "list", "darray", "permute", "copy", "sum"};
    static constexpr int64_t most_span = (int64_t{2} << 30) - 4096;

    static size_t family_of(int64_t seed);
    explicit RandomMove(int64_t seed);

    RandomSide src, dst;
    sheaf_type summed = nullptr; // the kind of a sum
};

} // namespace sheaf::bench
