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

// A buffer that holds its layout, and so may be used after its datatype is freed.
struct View {
    void *buffer;
    int64_t count;
    std::shared_ptr<const Layout> layout;
    MemoryType where;

    [[nodiscard]] sheaf_type type() const { return layout->type.get(); }
    [[nodiscard]] int64_t bytes() const { return count * layout->size; }
    [[nodiscard]] int gpu() const { return where.on_gpu() ? where.device : SHEAF_DEVICE_HOST; }

    // The most bytes, up to a limit, at which an op could cut it.
    [[nodiscard]] int64_t whole_elements_in(int64_t limit) const {
        return layout->predefined ? limit / layout->size * layout->size : limit;
    }
};

struct TypedBuffer {
    const void *buffer = nullptr;
    int64_t count = 0;
    MPI_Datatype datatype = MPI_DATATYPE_NULL;

    // What it touches. It is empty for MPI_IN_PLACE, and for arguments that MPI will refuse.
    [[nodiscard]] Range range() const;

    // A GPU's, if any part of it is on one.
    [[nodiscard]] MemoryType memory_type(Range range) const;

    // The short way for most small messages: a predefined type, within one page of the host's. Such
    // a message is neither staged nor sent directly.
    [[nodiscard]] bool is_short_on_host() const;

    // Whether it is on the host and is not to be staged.
    [[nodiscard]] bool passes() const;

    [[nodiscard]] std::shared_ptr<const Layout> layout() const;
    [[nodiscard]] View view() const {
        return {moved(buffer, 0), count, layout(), memory_type(range())};
    }

    // Packed. It is 0 for arguments that MPI will refuse.
    [[nodiscard]] int64_t bytes() const;
};

inline bool is_datatype(MPI_Datatype datatype) {
    return datatype != MPI_DATATYPE_NULL && datatype != MPI_Datatype{};
}

// Of a message, in bytes.
int64_t length_of(const MPI_Status &status);

// Both are 0 for what is no datatype.
int64_t size_of(MPI_Datatype datatype);
int64_t extent_of(MPI_Datatype datatype);

} // namespace sheaf::pmpi
