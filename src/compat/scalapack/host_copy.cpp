#include "compat/scalapack/host_copy.hpp"

#include "compat/scalapack/blacs.hpp"

#include <algorithm>

namespace sheaf::scalapack {
namespace {

// One dimension of a matrix. A negative source gives every process all of it.
struct Axis {
    int64_t first_block, block, source, processes, own;

    // How many of the indices below `end` this process has.
    [[nodiscard]] int64_t below(int64_t end) const {
        if (source < 0)
            return end;
        // After the first block, it is an ordinary distribution from the next process on.
        const int64_t rest = std::max<int64_t>(end - first_block, 0), period = block * processes,
                      place = (own + processes - source - 1) % processes;
        return (own == source ? std::min(end, first_block) : 0) + rest / period * block +
               std::clamp<int64_t>(rest % period - place * block, 0, block);
    }
};

} // namespace

bool on_host(const void *pointer) {
    sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
    int device = SHEAF_DEVICE_HOST;
    check(sheaf_pointer_query(pointer, &kind, &device));
    return kind == SHEAF_MEMORY_PAGEABLE || kind == SHEAF_MEMORY_PINNED;
}

// What has a bad argument is not copied, since ScaLAPACK refuses it before it reads any element.
HostCopy::HostCopy(const Submatrix &given, size_t element_bytes)
    : values_(const_cast<void *>(given.values)) {
    const int *const entries = given.descriptor;
    if (on_host(given.values) || (entries[0] != 1 && entries[0] != 2))
        return;
    const size_t blocks_at = entries[0] == 2 ? 6 : 4;
    std::array<int, 2> processes{}, own{};
    Cblacs_gridinfo(entries[context_at], processes.data(), &processes[1], own.data(), &own[1]);
    std::array<int64_t, 2> starts{}, counts{};
    for (size_t side = 0; side < 2; ++side) {
        const Axis axis{entries[4 + side], entries[blocks_at + side], entries[blocks_at + 2 + side],
                        processes[side], own[side]};
        const int64_t first = given.firsts[side] - int64_t{1}, end = first + given.sizes[side];
        if (axis.own < 0 || axis.first_block < 1 || axis.block < 1 ||
            axis.source >= axis.processes || first < 0 || end > entries[2 + side])
            return;
        starts[side] = axis.below(first);
        counts[side] = axis.below(end) - starts[side];
    }
    const int64_t leading = entries[blocks_at + 4], element = static_cast<int64_t>(element_bytes);
    if (counts[0] <= 0 || counts[1] <= 0 || starts[0] + counts[0] > leading)
        return;
    const auto offset = static_cast<uintptr_t>((starts[0] + starts[1] * leading) * element);
    part_ = Type::vector(counts[1], counts[0] * element, leading * element, SHEAF_BYTE);
    copy_ = Buffer<char>(static_cast<size_t>(counts[1] * leading * element), SHEAF_MEMORY_PAGEABLE);
    first_ = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(given.values) + offset);
    values_ = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(copy_.data()) - offset);
    check(sheaf_copy(first_, 1, part_, copy_.data(), 1, part_, SHEAF_REPLACE, nullptr));
}

void HostCopy::copy_back() const {
    if (first_ != nullptr)
        check(sheaf_copy(copy_.data(), 1, part_, first_, 1, part_, SHEAF_REPLACE, nullptr));
}

} // namespace sheaf::scalapack
