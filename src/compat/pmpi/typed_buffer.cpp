#include "compat/pmpi/typed_buffer.hpp"

#include "compat/pmpi/settings.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace sheaf::pmpi {
namespace {

// No kind of memory is mapped in smaller units than a page, and only a wide gap can hide a GPU's
// allocation between two of the host's.
constexpr uintptr_t page_bytes = 4096;
constexpr int64_t wide_gap = int64_t{1} << 20;

MemoryType memory_type_at(const void *address) {
    MemoryType found;
    check(sheaf_pointer_query(address, &found.kind, &found.device));
    if (found.kind == SHEAF_MEMORY_DEVICE) {
        void *buffer = nullptr;
        int64_t offset = 0;
        check(sheaf_memory_opencl_buffer(address, &buffer, &offset));
        found.opencl = buffer != nullptr;
    }
    return found;
}

// Where a layout lands after a wide gap. A leap that repeats is a stride within one array.
std::vector<int64_t> landings_of(const Layout &layout) {
    std::map<int64_t, int64_t> by_stretch;
    std::array<sheaf_segment, 256> segments{};
    int64_t previous = 0, previous_leap = 0, written = 0, covered = 0;
    for (int64_t done = 0; done < layout.size; done += covered) {
        check(sheaf_type_segments(layout.type.get(), 1, done, layout.size - done, segments.data(),
                                  std::ssize(segments), &written, &covered));
        for (size_t index = 0; index < static_cast<size_t>(written); ++index) {
            const int64_t offset = segments[index].offset, leap = offset - previous;
            if (by_stretch.empty() || (std::abs(leap) >= wide_gap && leap != previous_leap))
                by_stretch.try_emplace(offset / wide_gap, offset);
            previous = offset;
            previous_leap = leap;
        }
    }
    std::vector<int64_t> landings;
    for (const auto &[stretch, offset] : by_stretch)
        landings.push_back(offset);
    return landings;
}

// What is kept on a datatype. An import borrows MPI_COMM_WORLD's error handler for a moment, which
// other threads could see, so it is done only once.
struct Known {
    std::shared_ptr<const Layout> layout;
    std::optional<std::vector<int64_t>> landings;
};

std::mutex known_mutex;

// Under known_mutex.
Known &known(MPI_Datatype datatype) {
    static int key = MPI_KEYVAL_INVALID;
    const auto drop = [](MPI_Datatype, int, void *kept, void *) -> int {
        delete static_cast<Known *>(kept);
        return MPI_SUCCESS;
    };
    if (key == MPI_KEYVAL_INVALID)
        check_mpi(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, drop, &key, nullptr));
    Known *kept = nullptr;
    int found = 0;
    check_mpi(PMPI_Type_get_attr(datatype, key, static_cast<void *>(&kept), &found));
    if (found != 0)
        return *kept;
    auto made = std::make_unique<Known>(Known{std::make_shared<Layout>(datatype), std::nullopt});
    check_mpi(PMPI_Type_set_attr(datatype, key, made.get()));
    return *made.release();
}

// None for a type that sheaf cannot import, which must still work on the host.
const std::vector<int64_t> *landings_of(MPI_Datatype datatype) try {
    const std::scoped_lock lock(known_mutex);
    Known &entry = known(datatype);
    if (!entry.landings)
        entry.landings = landings_of(*entry.layout);
    return &*entry.landings;
} catch (const Failure &) {
    return nullptr;
}

// For a buffer that begins and ends on the host.
[[gnu::noinline]] MemoryType memory_type_between(const TypedBuffer &typed) {
    MPI_Count size = 0, lb = 0, true_extent = 0;
    check_mpi(PMPI_Type_size_x(typed.datatype, &size));
    check_mpi(PMPI_Type_get_true_extent_x(typed.datatype, &lb, &true_extent));
    if (true_extent - size >= wide_gap)
        if (const std::vector<int64_t> *landings = landings_of(typed.datatype))
            for (const int64_t offset : *landings)
                if (const MemoryType found = memory_type_at(moved(typed.buffer, offset));
                    found.on_gpu())
                    return found;
    return {};
}

bool is_predefined(MPI_Datatype datatype) {
    int combiner = 0;
#if MPI_VERSION >= 4 // the other form refuses a type of large counts
    std::array<MPI_Count, 4> n{};
    check_mpi(PMPI_Type_get_envelope_c(datatype, &n[0], &n[1], &n[2], &n[3], &combiner));
#else
    std::array<int, 3> n{};
    check_mpi(PMPI_Type_get_envelope(datatype, &n[0], &n[1], &n[2], &combiner));
#endif
    return combiner == MPI_COMBINER_NAMED;
}

// The extent of a predefined type never changes, and no other type ever gets its handle. Types that
// meet in this table only lose the short way.
struct KnownExtent {
    MPI_Datatype datatype;
    int64_t extent; // 0 unless it is predefined
};

std::array<std::atomic<const KnownExtent *>, 251> known_extents;

[[gnu::noinline]] void learn_extent(std::atomic<const KnownExtent *> &place,
                                    MPI_Datatype datatype) {
    if (!is_datatype(datatype) || settings().stage_host)
        return;
    auto made = std::make_unique<KnownExtent>(
        KnownExtent{datatype, is_predefined(datatype) ? extent_of(datatype) : 0});
    if (const KnownExtent *none = nullptr; place.compare_exchange_strong(none, made.get()))
        std::ignore = made.release();
}

constexpr const char *too_large = "the size or the extent of a buffer does not fit 64 bits";

} // namespace

int64_t times(int64_t a, int64_t b) {
    if (__builtin_mul_overflow(a, b, &a))
        fail(too_large);
    return a;
}

int64_t plus(int64_t a, int64_t b) {
    if (__builtin_add_overflow(a, b, &a))
        fail(too_large);
    return a;
}

int64_t length_of(const MPI_Status &status) {
    MPI_Count bytes = 0;
    check_mpi(PMPI_Get_elements_x(&status, MPI_PACKED, &bytes));
    return bytes;
}

int64_t size_of(MPI_Datatype datatype) {
    MPI_Count size = 0;
    if (is_datatype(datatype))
        check_mpi(PMPI_Type_size_x(datatype, &size));
    return size;
}

int64_t extent_of(MPI_Datatype datatype) {
    MPI_Count lb = 0, extent = 0;
    if (is_datatype(datatype))
        check_mpi(PMPI_Type_get_extent_x(datatype, &lb, &extent));
    return extent;
}

Layout::Layout(MPI_Datatype datatype) {
    sheaf_type imported = nullptr;
    check(sheaf_type_from_mpi(datatype, &imported));
    type.reset(imported);
    int64_t lb = 0, runs = 0;
    check(sheaf_type_size(imported, &size));
    check(sheaf_type_extent(imported, &lb, &extent));
    check(sheaf_type_segment_count(imported, 1, 0, size, &runs));
    one_run = runs == 1;
    predefined = is_predefined(datatype);
}

Range TypedBuffer::range() const {
    if (count <= 0 || buffer == MPI_IN_PLACE || !is_datatype(datatype))
        return {};
    MPI_Count lb = 0, true_extent = 0;
    check_mpi(PMPI_Type_get_true_extent_x(datatype, &lb, &true_extent));
    // Open MPI says that some empty types have one byte, at the highest offset.
    if (true_extent <= 0 || lb == INT64_MAX || (buffer == nullptr && lb == 0))
        return {};
    const int64_t last = count > 1 ? times(count - 1, extent_of(datatype)) : 0;
    return {plus(lb, std::min<int64_t>(last, 0)),
            plus(lb + true_extent, std::max<int64_t>(last, 0))};
}

MemoryType TypedBuffer::memory_type(Range range) const {
    const void *first = moved(buffer, range.low), *last = moved(buffer, range.high - 1);
    MemoryType found = memory_type_at(first);
    if (!found.on_gpu() && reinterpret_cast<uintptr_t>(first) / page_bytes !=
                               reinterpret_cast<uintptr_t>(last) / page_bytes)
        found = memory_type_at(last);
    return found.on_gpu() || range.high - range.low < wide_gap ? found : memory_type_between(*this);
}

bool TypedBuffer::is_short_on_host() const {
    auto &place = known_extents[std::hash<MPI_Datatype>{}(datatype) % known_extents.size()];
    const KnownExtent *const entry = place.load(std::memory_order_acquire);
    if (entry == nullptr) {
        learn_extent(place, datatype);
        return false;
    }
    const auto room =
        static_cast<int64_t>(page_bytes - reinterpret_cast<uintptr_t>(buffer) % page_bytes);
    MemoryType found;
    return entry->datatype == datatype && entry->extent > 0 && count >= 0 && count <= room &&
           count * entry->extent <= room &&
           sheaf_pointer_query(buffer, &found.kind, &found.device) == SHEAF_SUCCESS &&
           !found.on_gpu();
}

[[gnu::flatten]] bool TypedBuffer::passes() const {
    if (settings().stage_host)
        return false;
    const Range touched = range();
    return touched.empty() || !memory_type(touched).on_gpu();
}

int64_t TypedBuffer::bytes() const {
    return count > 0 ? times(count, size_of(datatype)) : 0;
}

std::shared_ptr<const Layout> TypedBuffer::layout() const {
    const std::scoped_lock lock(known_mutex);
    return known(datatype).layout;
}

} // namespace sheaf::pmpi
