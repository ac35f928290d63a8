// What a request's handle points to: a one-off message, or a call of a pattern.
#pragma once

#include "mpi/message.hpp"

#include <sheaf_mpi.h>

struct sheaf_request_s : sheaf::Interface {
    // Refuses what would keep the request from ending, and leaves it alive.
    virtual void admit() const = 0;
    // An envelope once it has ended, as it has after a wait.
    virtual std::optional<sheaf_envelope> end(bool wait) = 0;
};

namespace sheaf::api {

// One without a list, an op or a transform.
mpi::Message plain_message(const void *buffer, int64_t count, sheaf_type type, int peer, int tag);

} // namespace sheaf::api
