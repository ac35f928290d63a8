// A mesh of triangles, as a partitioner would hand it out. A rank has some triangles, owns some
// nodes, and knows the other corners of its triangles only by their global ids.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <vector>

class Mesh {
public:
    std::vector<int64_t> ids; // of its nodes: those that it owns, and then its ghosts
    int64_t owned = 0;
    // Its triangles' part of the matrix of -laplace(u) + u, with linear elements and lumped masses.
    std::vector<int64_t> row_starts{0}, columns;
    std::vector<double> values;

    // A square of `side`^2 jittered nodes, which the ranks share as the slices of a pie.
    Mesh(int64_t side, int rank, int ranks) : side_(side), ranks_(ranks) {
        for (int64_t id = 0; id < side * side; ++id)
            if (rank_at(position(id)) == rank)
                local(id);
        owned = std::ssize(ids);
        for (int64_t id = 0; id < side * (side - 1); ++id) {
            if (id % side == side - 1 || rank_at(position(id)) != rank)
                continue;
            const std::array around{id, id + 1, id + side + 1, id + side};
            const size_t turn = noise(id, 2) < 0 ? 0 : 1; // which diagonal cuts the square
            add_triangle({around[turn], around[turn + 1], around[turn + 2]});
            add_triangle({around[turn], around[turn + 2], around[(turn + 3) % 4]});
        }
        for (const std::map<int64_t, double> &row : rows_) {
            for (const auto &[column, value] : row) {
                columns.push_back(column);
                values.push_back(value);
            }
            row_starts.push_back(std::ssize(columns));
        }
    }

    // From -0.5 to 0.5, and the same on every rank.
    static double noise(int64_t id, uint64_t series) {
        uint64_t bits = (static_cast<uint64_t>(id) * 4 + series + 1) * 0x9E3779B97F4A7C15U;
        bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15U;
        return std::ldexp(static_cast<double>(bits >> 11), -53) - 0.5;
    }

private:
    using Position = std::array<double, 2>;

    [[nodiscard]] Position position(int64_t id) const {
        const int64_t column = id % side_ - side_ / 2, row = id / side_ - side_ / 2;
        return {static_cast<double>(column) + noise(id, 0) / 3,
                static_cast<double>(row) + noise(id, 1) / 3};
    }

    [[nodiscard]] int rank_at(Position at) const {
        return static_cast<int>((std::atan2(at[1], at[0]) / (2 * std::numbers::pi) + 0.5) *
                                ranks_) %
               ranks_;
    }

    int64_t local(int64_t id) {
        const auto [known, added] = numbers_.try_emplace(id, std::ssize(ids));
        if (added) {
            ids.push_back(id);
            rows_.emplace_back();
        }
        return known->second;
    }

    void add_triangle(const std::array<int64_t, 3> &corners) {
        std::array<Position, 3> edges{}; // each lies opposite its corner
        for (size_t corner = 0; corner < 3; ++corner) {
            const Position from = position(corners[(corner + 1) % 3]),
                           to = position(corners[(corner + 2) % 3]);
            edges[corner] = {to[0] - from[0], to[1] - from[1]};
        }
        const double area = std::abs(edges[0][0] * edges[1][1] - edges[0][1] * edges[1][0]) / 2;
        const std::array nodes{local(corners[0]), local(corners[1]), local(corners[2])};
        for (size_t i = 0; i < 3; ++i)
            for (size_t j = 0; j < 3; ++j)
                rows_[static_cast<size_t>(nodes[i])][nodes[j]] +=
                    (edges[i][0] * edges[j][0] + edges[i][1] * edges[j][1]) / (4 * area) +
                    (i == j ? area / 3 : 0);
    }

    int64_t side_;
    int ranks_;
    std::map<int64_t, int64_t> numbers_; // of the local nodes, by id
    std::vector<std::map<int64_t, double>> rows_;
};
