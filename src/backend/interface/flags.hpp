// Flags in host memory, by which streams wait for each other and for threads of the host.
#pragma once

#include <cstdint>

namespace sheaf {

// A graph repeats its waits with the same value, so a flag cannot count steps, and is lowered after
// each. A peer may be one step ahead, so steps take turns at several bytes of the flag. With three,
// no byte is raised again before the peer has seen the signal after the one that lowered it.
constexpr uint32_t flag_turns = 3;

// What a stream does to one link's flags. Every pointer may be null.
struct Signal {
    uint8_t *raise = nullptr; // becomes `value`
    uint8_t *lower = nullptr; // becomes 0
    // In device memory. It selects the byte to raise, and the byte before it to lower, and
    // advances.
    uint32_t *turn = nullptr;
    uint32_t *phase = nullptr; // in device memory; it flips
    uint8_t value = 1;
    bool publishes = false; // whoever sees the flag also sees the stream's earlier writes
};

// Signals do nothing once `cancelled`, in device memory, is not 0. If `failed` is given, it is
// first copied there from host memory: so all blocks of a later kernel come to the same decision.
struct Cancellation {
    uint32_t *cancelled = nullptr;
    const uint8_t *failed = nullptr;
};

struct FlagWait {
    const void *flag; // of 32 bits
    uint32_t least;
};

} // namespace sheaf
