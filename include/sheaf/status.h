/* What every call promises.
 *
 * Every call is thread-safe, never aborts, and prints nothing unless SHEAF_LOG asks it to. If it
 * refuses its arguments, it leaves its outputs and buffers untouched. A struct that begins with
 * `struct_size` may grow in a later release: set that member to the struct's sizeof, and zero the
 * members that you do not use. */
#ifndef SHEAF_STATUS_H
#define SHEAF_STATUS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum sheaf_status {
    SHEAF_SUCCESS = 0,
    SHEAF_ERR_ARGUMENT = 1,    /* a bad argument, index or SHEAF_* setting */
    SHEAF_ERR_OVERFLOW = 2,    /* a size or bound does not fit 64 bits */
    SHEAF_ERR_LIMIT = 3,       /* more than SHEAF_MAX_DEPTH levels or SHEAF_MAX_DIMS dimensions */
    SHEAF_ERR_NO_MEMORY = 4,   /* on the host or the GPU; the library stays usable */
    SHEAF_ERR_UNSUPPORTED = 5, /* not in this build, or not during graph capture */
    SHEAF_ERR_DEVICE = 6,      /* the GPU or its driver failed, or is absent */
    SHEAF_ERR_MPI = 7,         /* MPI failed */
    SHEAF_ERR_TRUNCATED = 8,   /* the destination is smaller than the data */
    SHEAF_ERR_FORMAT = 9,      /* the bytes are not a serialized type that this release reads */
    SHEAF_ERR_INTERNAL = 10,   /* a bug in sheaf */
    SHEAF_ERR_TIMEOUT = 11     /* a wait for another rank passed SHEAF_TIMEOUT */
} sheaf_status;

/* Describes this thread's last failure: function, argument, value and cause. Empty before the first
 * failure. */
const char *sheaf_last_error(void);

/* The enumerator's name, such as "SHEAF_ERR_ARGUMENT". */
const char *sheaf_status_name(sheaf_status status);

#ifdef __cplusplus
}
#endif
#endif
