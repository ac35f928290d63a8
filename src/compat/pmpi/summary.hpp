// What the interposer has moved, for SHEAF_PMPI_SUMMARY.
#pragma once

#include <cstdint>

namespace sheaf::pmpi {

enum class Way : uint8_t {
    staged_on_host,
    staged_on_device,
    sent_by_ipc,
    sent_in_pieces,
    copied,
    reduced
};

void tally(Way way, int64_t bytes);

// With SHEAF_PMPI_ALL_RANKS it is collective, and rank 0 prints the sums.
void print_summary();

} // namespace sheaf::pmpi
