// A program's buffer, as MPI describes it: where it lives, and its layout in sheaf's terms.
#pragma once

#include "compat/pmpi/errors.hpp"

#include <memory>

namespace sheaf::pmpi {

template <class Handle, sheaf_status (*release)(Handle *)>
struct Release {
    void operator()(Handle handle) const { (void)release(&handle); } // a failure only leaks it
};

template <class Handle, sheaf_status (*release)(Handle *)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, release>>;

// Integer arithmetic, since the base may be MPI_BOTTOM.
inline void *moved(const void *base, int64_t bytes) {
    return reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(base) +
                                    static_cast<uint64_t>(bytes));
}

// These fail beyond 64 bits.
int64_t times(int64_t a, int64_t b);
int64_t plus(int64_t a, int64_t b);

struct MemoryType {
    sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
    int device = SHEAF_DEVICE_HOST;
    bool opencl = false; // which no MPI takes

    [[nodiscard]] bool on_gpu() const {
        return kind == SHEAF_MEMORY_DEVICE || kind == SHEAF_MEMORY_MANAGED;
    }
};

// [low, high), in bytes from a buffer.
struct Range {
    int64_t low = 0, high = 0;

    [[nodiscard]] bool empty() const { return low == high; }
};

// A datatype's import. It outlives MPI_Type_free.
struct Layout {
    explicit Layout(MPI_Datatype datatype);

    Owned<sheaf_type, sheaf_type_free> type;
    int64_t size = 0, extent = 0;
    bool one_run = false;
    bool predefined = false;
};

struct TypedBuffer {
    const void *buffer = nullptr;
    int64_t count = 0;
    MPI_Datatype datatype = MPI_DATATYPE_NULL;

    // What it touches. It is empty for MPI_IN_PLACE, and for arguments that MPI will refuse.
    [[nodiscard]] Range range() const;

    // A GPU's, if any part of it is on one.
    [[nodiscard]] MemoryType memory_type(Range range) const;

    // Whether it is on the host and is not to be staged. Every host message pays for this call.
    [[nodiscard]] bool passes() const;

    [[nodiscard]] std::shared_ptr<const Layout> layout() const;
};

inline bool is_datatype(MPI_Datatype datatype) {
    return datatype != MPI_DATATYPE_NULL && datatype != MPI_Datatype{};
}

// Both are 0 for what is no datatype.
int64_t size_of(MPI_Datatype datatype);
int64_t extent_of(MPI_Datatype datatype);

} // namespace sheaf::pmpi
