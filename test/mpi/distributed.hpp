// Block-cyclic matrices whose every element any rank can compute, from the definition alone.
#pragma once

#include "mpi/world.hpp"

#include <optional>

namespace sheaf::test {

struct Ranks {
    int rows, columns;
    char order;

    // Any shape, now and then of fewer ranks than there are.
    static Ranks random(Random &random);

    // Its row and column, which are -1 outside the grid.
    [[nodiscard]] std::array<int, 2> position() const;
    [[nodiscard]] Grid create() const { return Grid::create(MPI_COMM_WORLD, rows, columns, order); }
};

// A submatrix, and this rank's indices of the whole.
struct Placement {
    std::array<int, 9> desc;
    std::array<int, 2> firsts; // from 1
    std::array<int, 2> sizes;
    std::array<std::vector<int>, 2> own;

    Placement(const Ranks &ranks, std::array<int, 2> wanted, std::array<int, 2> blocks,
              std::array<int, 2> sources = {}, std::array<int, 2> before = {}, int after = 0);

    // With `block` above 0 it is aligned, so that matrices need not move.
    static Placement random(Random &random, const Ranks &ranks, std::array<int, 2> wanted,
                            int block);

    // This rank's array: inside(i, j) in the submatrix, and `outside` round it.
    template <class T, class Inside>
    [[nodiscard]] std::vector<T> local(T outside, const Inside &inside) const {
        const auto leading = static_cast<size_t>(desc[8]);
        std::vector<T> values(leading * own[1].size(), outside);
        for (size_t across = 0; across < own[1].size(); ++across)
            for (size_t down = 0; down < own[0].size(); ++down)
                if (const int i = own[0][down] - firsts[0] + 1, j = own[1][across] - firsts[1] + 1;
                    i >= 0 && i < sizes[0] && j >= 0 && j < sizes[1])
                    values[across * leading + down] = inside(i, j);
        return values;
    }
};

// Small whole numbers, so that a product is exact in any order.
template <class T>
T entry(int i, int j, int salt) {
    const auto part = [&](uint32_t which) {
        const uint32_t mixed = (uint32_t(i) * 7919 + uint32_t(j) * 104729 + which) * 2654435761U;
        return static_cast<float>(int((mixed ^ mixed >> 15) * 2246822519U >> 29) - 4);
    };
    if constexpr (std::is_arithmetic_v<T>)
        return static_cast<T>(part(uint32_t(salt)));
    else
        return {part(uint32_t(salt)), part(uint32_t(salt) + 77)};
}

template <class T>
T conjugate(T value) {
    if constexpr (std::is_arithmetic_v<T>)
        return value;
    else
        return std::conj(value);
}

// Mostly the test's own kind. On a GPU, ranks and matrices differ at times.
sheaf_memory random_memory(Random &random, bool mixed);

// SHEAF_GRID_WORKSPACE.
int64_t workspace_cap();

} // namespace sheaf::test
