// Runs one product on a stream.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "support/checked.hpp"

namespace sheaf::cuda {
namespace {

// The kernels count tiles and depths in 32 bits.
template <class Visit>
void for_each_countable(const Product &product, const Visit &visit) {
    constexpr int64_t most = int64_t{1} << 30, least_side = 32;
    const int64_t m = std::min(product.m(), most * least_side), down = divide_up(m, least_side);
    const int64_t n = std::min(product.n(), most / down * least_side);
    for_each_range(product.batch(), most / (down * divide_up(n, least_side)), [&](Range matrices) {
        for_each_range(product.n(), n, [&](Range columns) {
            for_each_range(product.m(), m, [&](Range rows) {
                for_each_range(product.k(), most, [&](Range deep) {
                    visit(product.part(rows, columns, deep, matrices));
                });
            });
        });
    });
}

class CudaMultiplier final : public Multiplier {
public:
    void run(const Product &product, Stream &on,
             std::optional<std::span<std::byte>> scratch) const override {
        auto &stream = static_cast<CudaStream &>(on);
        const Scope scope = stream.enter();
        gemm::Chip chip = gemm::current_chip(product.precision);
        if (scratch)
            chip.most_partial_bytes = std::ssize(*scratch);
        for_each_countable(product.c.row_major() ? product.transposed() : product,
                           [&](const Product &part) {
                               gemm::start(gemm::choose(part, chip), chip, stream,
                                           scratch ? scratch->data() : nullptr);
                           });
    }
};

} // namespace

const Multiplier &multiplier() {
    static const auto *const once = new CudaMultiplier;
    return *once;
}

} // namespace sheaf::cuda
