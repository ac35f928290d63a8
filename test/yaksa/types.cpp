// Bounds, segments and flattened types, and what the interface refuses.
#include "yaksa/oracle.hpp"

namespace sheaf::test {
namespace {

using namespace twin;

constexpr int refusal = YAKSA_ERR__NOT_SUPPORTED;

// The size, the bounds and the true bounds.
Numbers measures(yaksa_type_t type) {
    uintptr_t size = 0;
    Numbers found(5);
    succeed(yaksa_type_get_size(type, &size));
    found[0] = static_cast<int64_t>(size);
    succeed(yaksa_type_get_extent(type, &found[1], &found[2]));
    succeed(yaksa_type_get_true_extent(type, &found[3], &found[4]));
    return found;
}

Numbers expected_measures(const Twin &type) {
    const Numbers all = type.addresses(1);
    const int64_t low = all.empty() ? 0 : std::ranges::min(all);
    return {std::ssize(all), type.bounds.lb, type.bounds.extent, low,
            all.empty() ? 0 : std::ranges::max(all) + 1 - low};
}

using Segments = std::vector<std::pair<int64_t, int64_t>>;

uintptr_t segment_count(uintptr_t count, yaksa_type_t type) {
    uintptr_t segments = 0;
    succeed(yaksa_iov_len(count, type, &segments));
    return segments;
}

Segments segments_of(uintptr_t count, yaksa_type_t type, uintptr_t skip, uintptr_t capacity,
                     const char *base = nullptr) {
    std::vector<iovec> room(capacity);
    uintptr_t written = 0;
    succeed(yaksa_iov(base, count, type, skip, room.data(), capacity, &written));
    Segments found;
    for (size_t index = 0; index < written; ++index)
        found.emplace_back(reinterpret_cast<intptr_t>(room.at(index).iov_base) -
                               reinterpret_cast<intptr_t>(base),
                           room[index].iov_len);
    return found;
}

Numbers addresses_of(uintptr_t count, yaksa_type_t type) {
    Numbers all;
    for (const auto &[offset, bytes] : segments_of(count, type, 0, segment_count(count, type)))
        for (int64_t byte = 0; byte < bytes; ++byte)
            all.push_back(offset + byte);
    return all;
}

// At an odd address, and ending where its allocation ends.
Bytes flattened(yaksa_type_t type) {
    uintptr_t size = 0;
    succeed(yaksa_flatten_size(type, &size));
    Bytes bytes(1 + size);
    succeed(yaksa_flatten(type, &bytes[1]));
    return bytes;
}

class YaksaTypes : public testing::Test {
    Started started_;
};

TEST_F(YaksaTypes, BuiltInsHaveTheirNumbersAndCSizesAndCannotBeFreed) {
    ASSERT_EQ(all_builtins().size(), 56U);
    for (yaksa_type_t number = 0; number <= 56; ++number) {
        EXPECT_EQ(number == 0 ? YAKSA_TYPE__NULL : all_builtins()[number - 1].handle, number);
        succeed(yaksa_type_free(number));
        EXPECT_EQ(measures(number), expected_measures(basic(number))) << number;
    }
}

TEST_F(YaksaTypes, BoundsDoNotStickAndOnlyStructsArePadded) {
    const Twin real = basic(YAKSA_TYPE__DOUBLE), integer = basic(YAKSA_TYPE__INT);
    EXPECT_EQ(measures(structure({1, 1}, {0, 16}, {resized(integer, 0, 4), real})),
              (Numbers{12, 0, 24, 0, 24}));
    EXPECT_EQ(measures(vector(2, 1, 9, real, true)), (Numbers{16, 0, 17, 0, 17}));
    EXPECT_EQ(measures(structure({1, 1}, {0, 9}, {real, real})), (Numbers{16, 0, 24, 0, 17}));
    EXPECT_EQ(measures(structure({1, 1}, {0, 99}, {integer, basic(YAKSA_TYPE__NULL)})),
              (Numbers{4, 0, 4, 0, 4}));
}

TEST_F(YaksaTypes, RandomTypesMatchTheOracleBeforeAndAfterFlattening) {
    Random random(81);
    for (int round = share_of(600); round > 0 && !HasFailure(); --round) {
        const Twin type = draw(random, 1 + round % 3);
        SCOPED_TRACE(type.text);
        Twin loaded = type;
        loaded.handle =
            adopt([&](auto *out) { return yaksa_unflatten(out, &flattened(type)[1]); }, "").handle;
        // The padding of a struct around it shows that it kept its alignment.
        for (const Twin &same :
             {type, loaded, structure({1, 1}, {0, 101}, {loaded, basic(YAKSA_TYPE__CHAR)})}) {
            EXPECT_EQ(measures(same), expected_measures(same));
            EXPECT_EQ(addresses_of(2, same), same.addresses(2));
        }
    }
}

TEST_F(YaksaTypes, SegmentsMergeOnlyAcrossCopiesOfAContiguousType) {
    const Twin integer = basic(YAKSA_TYPE__INT);
    const std::array<char, 24> base{};
    EXPECT_EQ(segments_of(2, vector(2, 1, 2, integer), 0, 9, base.data()),
              (Segments{{0, 4}, {8, 4}, {12, 4}, {20, 4}}));
    EXPECT_EQ(segment_count(2, vector(2, 1, 2, integer)), 4U);
    EXPECT_EQ(segment_count(2, vector(2, 1, 1, integer)), 1U);
    EXPECT_EQ(segment_count(2, YAKSA_TYPE__FLOAT_INT), 1U);
    EXPECT_EQ(segment_count(2, YAKSA_TYPE__DOUBLE_INT), 2U);
    EXPECT_EQ(segment_count(2, YAKSA_TYPE__NULL), 0U);
    EXPECT_EQ(segments_of(uintptr_t{1} << 40, resized(integer, 0, 8), (uintptr_t{1} << 40) - 1, 2),
              (Segments{{(int64_t{8} << 40) - 8, 4}}));
}

TEST_F(YaksaTypes, SegmentsCanBeSkippedAndLimited) {
    Random random(82);
    for (int round = share_of(600); round > 0 && !HasFailure(); --round) {
        const Twin type = draw(random, 1 + round % 3);
        SCOPED_TRACE(type.text);
        const auto up_to = [&](size_t most) {
            return static_cast<uintptr_t>(random.between(0, static_cast<int64_t>(most)));
        };
        const uintptr_t count = up_to(3), length = segment_count(count, type);
        const Segments all = segments_of(count, type, 0, length + 1);
        ASSERT_EQ(all.size(), length);

        const uintptr_t skip = up_to(length + 1), capacity = up_to(length + 1);
        const auto window = all | std::views::drop(skip) | std::views::take(capacity);
        EXPECT_EQ(segments_of(count, type, skip, capacity), Segments(window.begin(), window.end()));

        const uintptr_t limit =
            round % 9 == 0 ? UINTPTR_MAX : up_to(count * type.addresses(1).size());
        std::pair<uintptr_t, uintptr_t> found, whole;
        for (; whole.first < length &&
               whole.second + static_cast<uintptr_t>(all[whole.first].second) <= limit;
             ++whole.first)
            whole.second += static_cast<uintptr_t>(all[whole.first].second);
        succeed(yaksa_iov_len_max(count, type, limit, &found.first, &found.second));
        EXPECT_EQ(found, whole) << "limit " << limit;
    }
}

TEST_F(YaksaTypes, AnyDamageToAFlattenedTypeIsRefused) {
    Bytes bytes = flattened(vector(3, 1, 2, basic(YAKSA_TYPE__SHORT_INT)));
    yaksa_type_t type = 7;
    for (size_t bit = 8; bit < 8 * bytes.size(); ++bit) {
        bytes[bit / 8] ^= std::byte{1} << bit % 8;
        EXPECT_EQ(yaksa_unflatten(&type, &bytes[1]), refusal) << "bit " << bit;
        bytes[bit / 8] ^= std::byte{1} << bit % 8;
    }
    EXPECT_EQ(type, 7U);
}

TEST_F(YaksaTypes, NestAtLeast128Deep) {
    Twin type = basic(YAKSA_TYPE__DOUBLE);
    for (int level = 0; level < 128; ++level)
        type = level % 2 == 0
                   ? structure({1, 1}, {0, type.bounds.extent}, {type, basic(YAKSA_TYPE__CHAR)})
                   : vector(1, 1, 0, type);
    EXPECT_EQ(measures(type), expected_measures(type));
}

TEST_F(YaksaTypes, BadArgumentsAreRefusedAndChangeNothing) {
    const yaksa_type_t real = YAKSA_TYPE__DOUBLE, unknown = 57;
    const intptr_t one = 1, two = 2, negative = -1, vast = INTPTR_MAX;
    const auto replace = YAKSA_OP__REPLACE;
    yaksa_type_t type = 7;
    uintptr_t out = 7;
    intptr_t lb = 7;
    int completed = 7;
    const std::array<double, 2> from{1, 2};
    std::array<double, 2> to{7, 7};
    const std::array codes{
        yaksa_type_create_contig(-1, real, nullptr, &type),
        yaksa_type_create_contig(vast, real, nullptr, &type),
        yaksa_type_create_contig(1, real, nullptr, nullptr),
        yaksa_type_create_dup(unknown, nullptr, &type),
        yaksa_type_create_vector(vast, 1, vast, real, nullptr, &type),
        yaksa_type_create_indexed_block(1, 1, nullptr, real, nullptr, &type),
        yaksa_type_create_hindexed(1, &negative, &one, real, nullptr, &type),
        yaksa_type_create_struct(1, &one, &one, &unknown, nullptr, &type),
        yaksa_type_create_struct(-1, &one, &one, &real, nullptr, &type),
        yaksa_type_create_resized(real, vast, 1, nullptr, &type),
        yaksa_type_create_subarray(1, &one, &two, &one, YAKSA_SUBARRAY_ORDER__C, real, nullptr,
                                   &type),
        yaksa_type_get_size(unknown, &out),
        yaksa_type_get_extent(real, &lb, nullptr),
        yaksa_type_free(unknown),
        yaksa_iov_len(UINTPTR_MAX, real, &out),
        yaksa_iov_len_max(1, real, 8, &out, nullptr),
        yaksa_iov(nullptr, 1, real, 0, nullptr, 1, &out),
        yaksa_flatten(real, nullptr),
        yaksa_unflatten(&type, nullptr),
        yaksa_pack(nullptr, 2, real, 0, to.data(), 16, &out, nullptr, replace),
        yaksa_pack(from.data(), 2, real, 17, to.data(), 16, &out, nullptr, replace),
        yaksa_pack(from.data(), 2, real, 4, to.data(), 16, &out, nullptr, YAKSA_OP__SUM),
        yaksa_pack(from.data(), 2, real, 0, to.data(), 16, &out, nullptr, YAKSA_OP__LAST),
        yaksa_pack(from.data(), 2, real, 0, to.data(), 16, nullptr, nullptr, replace),
        yaksa_ipack(from.data(), 2, real, 0, to.data(), 16, &out, nullptr, replace, nullptr),
        yaksa_iunpack(nullptr, 16, to.data(), 2, real, 0, &out, nullptr, replace, &out),
        yaksa_unpack_stream(from.data(), 16, to.data(), 2, real, 0, &out, nullptr, replace,
                            nullptr),
        yaksa_request_wait(UINT64_MAX),
        yaksa_request_test(UINT64_MAX, &completed),
        yaksa_request_test(YAKSA_REQUEST__NULL, nullptr),
        yaksa_info_create(nullptr),
        yaksa_info_keyval_append(nullptr, "key", "", 1),
        yaksa_info_keyval_append(Hint(), nullptr, "", 1),
        yaksa_info_keyval_append(Hint(), "yaksa_gpu_driver", nullptr, 1)};
    for (size_t call = 0; call < codes.size(); ++call)
        EXPECT_EQ(codes[call], refusal) << "call " << call;
    EXPECT_TRUE(type == 7 && out == 7 && lb == 7 && completed == 7 && to[0] == 7 && to[1] == 7);
}

TEST(YaksaStart, FollowsInfoObjectsAndNests) {
    const Hint early("yaksa_gpu_driver", "nogpu"), unknown(std::string(999, 'k').c_str());
    {
        const Started outer(early), inner(unknown);
    }
    EXPECT_EQ(yaksa_finalize(), refusal);
    EXPECT_EQ(yaksa_info_free(nullptr), YAKSA_SUCCESS);
}

} // namespace
} // namespace sheaf::test
