// The processor has no arithmetic in 16 bits, and floats hold such numbers exactly.
#include "backend/host/gemm/kernels.hpp"
#include "backend/interface/floats.hpp"

#include <algorithm>
#include <vector>

namespace sheaf::host {
namespace {

constexpr int64_t block_side = 1024;

// The copy is dense along the same side.
Matrix widened(const Matrix &matrix, Precision precision, std::vector<float> &room) {
    const Matrix from = matrix.row_major() ? matrix.transposed() : matrix;
    const auto widen = precision == Precision::h ? &from_float16 : &from_bfloat16;
    float *to = room.data();
    for (int64_t j = 0; j < from.columns.count; ++j)
        for (int64_t i = 0; i < from.rows.count; ++i)
            *to++ = widen(*element_at<uint16_t>(from, i, j));
    constexpr int64_t element = sizeof(float);
    const Matrix copy{reinterpret_cast<std::byte *>(room.data()),
                      {from.rows.count, element},
                      {from.columns.count, from.rows.count * element},
                      from.batch};
    return matrix.row_major() ? copy.transposed() : copy;
}

} // namespace

void multiply_widened(const Product &product, void (*kernel)(const Product &)) {
    const auto room = [&](int64_t mn_count) {
        return std::vector<float>(static_cast<size_t>(std::min(mn_count, block_side) *
                                                      std::min(product.k(), block_side)));
    };
    std::vector<float> a = room(product.m()), b = room(product.n());
    product.for_each_part(block_side, block_side, block_side, 1, [&](const Product &block) {
        kernel({block.precision, widened(block.a, block.input_precision, a),
                widened(block.b, block.input_precision, b), block.c, block.alpha, block.beta});
    });
}

} // namespace sheaf::host
