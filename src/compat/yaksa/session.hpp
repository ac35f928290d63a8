// What the library keeps between calls: hints, queues and requests.
#pragma once

#include "compat/yaksa/boundary.hpp"

namespace sheaf::yaksa {

struct Hints {
    bool host_only;   // the processor reaches both buffers
    bool wait_kernel; // a kernel in one of the caller's streams may be waiting for this call
};

// Those of a call's info, and for the keys that it lacks, those of yaksa_init.
Hints hints_of(yaksa_info_t info);

const Queue &host_queue();

// Made at first need. Its stream follows the legacy default stream, and none of the caller's
// others.
const Queue &queue_of(int device);

// Completes with the work that the queue holds now.
yaksa_request_t request_for(const Queue &queue);

} // namespace sheaf::yaksa
