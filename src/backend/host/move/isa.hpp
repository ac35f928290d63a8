// Compiles an inner loop once for each instruction set, and picks one at run time.
#pragma once

#include <cstdint>

#define SHEAF_HOT [[gnu::always_inline]] inline

namespace sheaf::host {

enum class Isa : uint8_t { portable, avx2 };

// `loop` and all that it calls are SHEAF_HOT, so that they take on the caller's instruction set.
template <class Loop>
[[gnu::noinline]] void run_portable(const Loop &loop) {
    loop.template run<16>();
}

#ifdef __x86_64__
template <class Loop>
[[gnu::noinline, gnu::target("avx2")]] void run_avx2(const Loop &loop) {
    loop.template run<32>();
}
#endif

// Calls loop.run<the bytes in a vector register>().
template <class Loop>
void run_on([[maybe_unused]] Isa isa, const Loop &loop) {
#ifdef __x86_64__
    if (isa == Isa::avx2)
        return run_avx2(loop);
#endif
    run_portable(loop);
}

} // namespace sheaf::host
