// Temperatures as a BMP file.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

// From black through red and yellow to white at the hottest of `side` by `side` cells.
inline void write_picture(const std::string &path, const std::vector<double> &cells, int64_t side) {
    const int64_t zoom = std::max<int64_t>(512 / side, 1), pixels = side * zoom;
    const double hottest = std::ranges::max(cells);
    std::ofstream file(path, std::ios::binary);
    const auto put = [&](int64_t word) {
        for (int shift = 0; shift < 32; shift += 8)
            file.put(static_cast<char>(word >> shift));
    };
    constexpr int64_t header = 54, one_plane_of_32_bits = 32 << 16 | 1;
    file << "BM";
    for (const int64_t word :
         std::initializer_list<int64_t>{header + 4 * pixels * pixels, 0, header, 40, pixels, pixels,
                                        one_plane_of_32_bits, 0, 0, 0, 0, 0, 0})
        put(word);
    for (int64_t pixel = 0; pixel < pixels * pixels; ++pixel) {
        const double heat =
            cells[static_cast<size_t>(pixel / pixels / zoom * side + pixel % pixels / zoom)];
        const double level = hottest > 0 ? 3 * std::sqrt(heat / hottest) : 0;
        const auto channel = [&](int dark) {
            return std::lround(255 * std::clamp(level - dark, 0.0, 1.0));
        };
        put(channel(0) << 16 | channel(1) << 8 | channel(2));
    }
    if (!file.flush())
        throw std::runtime_error("cannot write " + path);
}
