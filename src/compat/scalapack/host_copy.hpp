// Lets ScaLAPACK work on a submatrix that lies on a GPU.
#pragma once

#include <sheaf.hpp>

#include <array>

namespace sheaf::scalapack {

constexpr int context_at = 1; // in a descriptor

bool on_host(const void *pointer);

struct Submatrix {
    const void *values;
    std::array<int, 2> firsts, sizes; // the rows' first; `firsts` count from 1
    const int *descriptor;
};

// A copy of this rank's part, with the same leading dimension. A matrix on the host is not copied.
class HostCopy {
public:
    HostCopy(const Submatrix &given, size_t element_bytes);

    // In place of the caller's pointer.
    [[nodiscard]] void *values() const { return values_; }
    void copy_back() const;

private:
    void *values_;
    void *first_ = nullptr; // the part's first element on the GPU
    Type part_;
    Buffer<char> copy_{0, SHEAF_MEMORY_PAGEABLE};
};

} // namespace sheaf::scalapack
