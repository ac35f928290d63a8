// Runs one product on a stream.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/gemm/emulation/launch.hpp"
#include "backend/cuda/gemm/launch.hpp"
#include "backend/cuda/gemm/mixed/launch.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

namespace sheaf::cuda {
namespace {

// The kernels count tiles and k in 32 bits.
template <class Visit>
void for_each_countable(const Product &product, const Visit &visit) {
    constexpr int64_t most = int64_t{1} << 30, least_side = 32;
    const int64_t m = std::min(product.m(), most * least_side), down = divide_up(m, least_side);
    const int64_t n = std::min(product.n(), most / down * least_side);
    product.for_each_part(m, n, most, most / (down * divide_up(n, least_side)), visit);
}

void run_part(const Product &part, const gemm::HardwareInfo &hardware, CudaStream &stream,
              Allowance allowed) {
    const gemm::GemmLaunch plain = gemm::in_one_launch(part, hardware);
    if (const auto plan =
            gemm::mixed::faster_plan(part, plain.config.microseconds, hardware, allowed.bytes))
        gemm::mixed::start(part, *plan, hardware, stream, allowed.data);
    else if (const auto emulated =
                 gemm::emulation::faster_plan(part, plain.config.microseconds, hardware,
                                              allowed.bytes, settings().always_emulates))
        gemm::emulation::start(part, *emulated, hardware, stream, allowed.data);
    else
        gemm::start(gemm::with_edges(part, plain, hardware), hardware, stream, allowed.data);
}

class CudaMultiplier final : public Multiplier {
public:
    void run(const Product &product, Stream &on, Allowance allowed) const override {
        auto &stream = static_cast<CudaStream &>(on);
        const Scope scope = stream.enter();
        gemm::HardwareInfo hardware = gemm::current_hardware(product.precision);
        // A graph would get a kind of edge that older calls of the CUDA runtime refuse to list.
        hardware.overlaps_launches = hardware.overlaps_launches && !stream.capturing();
        if (allowed.data != nullptr)
            hardware.most_partial_bytes = allowed.bytes;
        for_each_countable(product.c.row_major() ? product.transposed() : product,
                           [&](const Product &part) { run_part(part, hardware, stream, allowed); });
    }

    [[nodiscard]] double predicted_us(const Product &given, Stream &on,
                                      int64_t bytes) const override {
        const Scope scope = static_cast<CudaStream &>(on).enter();
        const Product product = given.c.row_major() ? given.transposed() : given;
        gemm::HardwareInfo hardware = gemm::current_hardware(product.precision);
        hardware.most_partial_bytes = bytes;
        const double plain_us = gemm::in_one_launch(product, hardware).config.microseconds;
        const auto emulated =
            gemm::emulation::faster_plan(product, plain_us, hardware, bytes, false);
        return emulated ? emulated->microseconds * static_cast<double>(product.batch()) : plain_us;
    }

    void load_kernels() const override {
        for (const Precision precision : {Precision::s, Precision::d, Precision::c, Precision::z})
            gemm::current_hardware(precision);
    }
};

} // namespace

const Multiplier &multiplier() {
    static const auto *const once = new CudaMultiplier;
    return *once;
}

} // namespace sheaf::cuda
