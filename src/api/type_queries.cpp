// The functions that look at a type.
#include "api/handles.hpp"
#include "layout/describe.hpp"
#include "layout/serialize.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

const Type &type_with_range(sheaf_type handle, int64_t count, int64_t offset, int64_t bytes) {
    const Type &type = type_of(handle, "type");
    check_range(packed_size(type, count, "count"), offset, bytes, "offset");
    return type;
}

void hand_over(const void *result, size_t size, void *buffer, const char *name, int64_t capacity,
               int64_t *needed) {
    int64_t &length = required(needed, "needed");
    array(static_cast<char *>(buffer), not_negative(capacity, "capacity"), name);
    if (buffer != nullptr) {
        if (static_cast<size_t>(capacity) < size)
            fail(SHEAF_ERR_TRUNCATED, "capacity is ", capacity, ", and ", size,
                 " bytes are needed");
        std::memcpy(buffer, result, size);
    }
    length = static_cast<int64_t>(size);
}

} // namespace

sheaf_status sheaf_type_size(sheaf_type type, int64_t *size) {
    return guarded(__func__, [&] { required(size, "size") = type_of(type, "type").size(); });
}

sheaf_status sheaf_type_extent(sheaf_type type, int64_t *lb, int64_t *extent) {
    return guarded(__func__, [&] {
        const Type &asked = type_of(type, "type");
        std::tie(required(lb, "lb"), required(extent, "extent")) =
            std::pair(asked.lb, asked.extent);
    });
}

sheaf_status sheaf_type_true_extent(sheaf_type type, int64_t *lb, int64_t *extent) {
    return guarded(__func__, [&] {
        const Type &asked = type_of(type, "type");
        std::tie(required(lb, "lb"), required(extent, "extent")) =
            std::pair(asked.true_lb(), asked.true_extent());
    });
}

sheaf_status sheaf_type_whole_elements(sheaf_type type, int64_t count, int64_t offset,
                                       int64_t bytes, int64_t *whole_bytes) {
    return guarded(__func__, [&] {
        int64_t &result = required(whole_bytes, "whole_bytes");
        const Type &asked = type_with_range(type, count, offset, bytes);
        if (asked.size() > 0 && asked.signature.at(offset).phase != 0)
            fail(SHEAF_ERR_ARGUMENT, "offset is ", offset, ", which is inside a ",
                 name_of(asked.signature.at(offset).kind));
        result = bytes == 0 ? 0 : asked.signature.whole_bytes(offset, bytes);
    });
}

sheaf_status sheaf_type_segment_count(sheaf_type type, int64_t count, int64_t offset, int64_t bytes,
                                      int64_t *segments) {
    return guarded(__func__, [&] {
        int64_t &result = required(segments, "segments");
        result = count_runs(type_with_range(type, count, offset, bytes).copies(count), offset,
                            offset + bytes);
    });
}

sheaf_status sheaf_type_segments(sheaf_type type, int64_t count, int64_t offset, int64_t bytes,
                                 sheaf_segment *segments, int64_t capacity, int64_t *written,
                                 int64_t *covered_bytes) {
    return guarded(__func__, [&] {
        const Type &asked = type_with_range(type, count, offset, bytes);
        const auto room = array(segments, not_negative(capacity, "capacity"), "segments");
        int64_t &filled = required(written, "written");
        int64_t &covered = required(covered_bytes, "covered_bytes");
        for (filled = covered = 0; filled < capacity && covered < bytes; ++filled) {
            const Place place = locate(asked.copies(count), offset + covered);
            const int64_t length = std::min(place.left, bytes - covered);
            room[static_cast<size_t>(filled)] = {asked.data.origin + place.offset, length};
            covered += length;
        }
    });
}

sheaf_status sheaf_type_describe(sheaf_type type, char *text, int64_t capacity, int64_t *needed) {
    return guarded(__func__, [&] {
        const std::string result = describe(type_of(type, "type"));
        hand_over(result.c_str(), result.size() + 1, text, "text", capacity, needed);
    });
}

sheaf_status sheaf_type_serialize(sheaf_type type, void *bytes, int64_t capacity, int64_t *needed) {
    return guarded(__func__, [&] {
        const std::vector<std::byte> result = serialize(type_of(type, "type"));
        hand_over(result.data(), result.size(), bytes, "bytes", capacity, needed);
    });
}
