#include "backend/cuda/runtime/signal.hpp"

namespace sheaf::cuda {
namespace {

__device__ void store_for_all(uint8_t *flag, uint32_t value) {
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

__global__ void run_signals(const __grid_constant__ Signals signals) {
    const Signal &signal = signals.each[threadIdx.x];
    const auto &[cancelled, failed] = signals.cancellation;
    const uint32_t turn = signal.turn != nullptr ? *signal.turn : 0;
    const uint32_t phase = signal.phase != nullptr ? *signal.phase : 0;
    if (failed != nullptr && *static_cast<const volatile uint8_t *>(failed) != 0)
        *cancelled = 1;
    if (*cancelled != 0)
        return;
    if (signal.publishes) // it costs 2 us
        asm volatile("fence.acq_rel.sys;" ::: "memory");
    if (signal.raise != nullptr)
        store_for_all(signal.raise + turn, signal.value);
    if (signal.lower != nullptr)
        store_for_all(
            signal.lower + (signal.turn != nullptr ? (turn + flag_turns - 1) % flag_turns : 0), 0);
    if (signal.turn != nullptr)
        *signal.turn = (turn + 1) % flag_turns;
    if (signal.phase != nullptr)
        *signal.phase = phase ^ 1;
}

} // namespace

const void *signal_kernel() {
    return reinterpret_cast<const void *>(&run_signals);
}

} // namespace sheaf::cuda
