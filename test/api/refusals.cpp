// Bad input gets its status and a message that names the argument, and nothing is touched.
#include "support/place.hpp"
#include "support/reference.hpp"

namespace sheaf::test {
namespace {

constexpr sheaf_status argument = SHEAF_ERR_ARGUMENT, overflow = SHEAF_ERR_OVERFLOW;
constexpr int64_t huge = INT64_MAX / 2;

class Refusal : public testing::Test {
protected:
    void TearDown() override {
        EXPECT_EQ(out_, SHEAF_BOOL);
        EXPECT_EQ(src_, Numbers(8, 1));
        EXPECT_EQ(dst_, Numbers(8, 2));
    }

    sheaf_type out_ = SHEAF_BOOL;
    sheaf_type int_ = SHEAF_INT32;
    Numbers src_ = Numbers(8, 1), dst_ = Numbers(8, 2);
    const int64_t *ones_ = src_.data(), *twos_ = dst_.data();
};

TEST_F(Refusal, OfNegativeCounts) {
    const Numbers lengths{1, -3};
    EXPECT_TRUE(refused(sheaf_type_contiguous(-1, int_, &out_), argument,
                        "sheaf_type_contiguous: count is -1"));
    EXPECT_TRUE(refused(sheaf_type_vector(-2, 1, 1, int_, &out_), argument, "count is -2"));
    EXPECT_TRUE(refused(sheaf_type_hvector(1, -1, 1, int_, &out_), argument, "length is -1"));
    EXPECT_TRUE(refused(sheaf_type_indexed(2, lengths.data(), ones_, int_, &out_), argument,
                        "lengths[1] is -3"));
    EXPECT_TRUE(
        refused(sheaf_type_hindexed_block(-1, 1, ones_, int_, &out_), argument, "count is -1"));
    EXPECT_TRUE(
        refused(sheaf_type_indexed_block(1, -1, ones_, int_, &out_), argument, "length is -1"));
    EXPECT_TRUE(
        refused(sheaf_type_struct(-1, ones_, ones_, &int_, &out_), argument, "count is -1"));
    EXPECT_TRUE(refused(sheaf_type_strided(2, lengths.data(), ones_, int_, &out_), argument,
                        "shape[1] is -3"));
    EXPECT_TRUE(
        refused(sheaf_pack(ones_, -1, int_, 0, 0, dst_.data(), nullptr), argument, "count is -1"));
    EXPECT_TRUE(
        refused(sheaf_pack(ones_, 1, int_, 0, -1, dst_.data(), nullptr), argument, "bytes is -1"));
    EXPECT_TRUE(refused(sheaf_unpack(ones_, dst_.data(), 1, int_, -1, 1, SHEAF_REPLACE, nullptr),
                        argument, "offset is -1"));
    EXPECT_TRUE(refused(sheaf_copy(ones_, 1, int_, dst_.data(), -4, int_, SHEAF_REPLACE, nullptr),
                        argument, "dst_count is -4"));
}

TEST_F(Refusal, OfNulls) {
    const std::array<sheaf_type, 2> members{int_, nullptr};
    int64_t number = 5;
    EXPECT_TRUE(refused(sheaf_type_contiguous(1, nullptr, &out_), argument, "old is null"));
    EXPECT_TRUE(
        refused(sheaf_type_contiguous(1, SHEAF_PACKED, &out_), argument, "old is SHEAF_PACKED"));
    EXPECT_TRUE(refused(sheaf_type_dup(int_, nullptr), argument, "out is null"));
    EXPECT_TRUE(
        refused(sheaf_type_indexed(1, nullptr, ones_, int_, &out_), argument, "lengths is null"));
    EXPECT_TRUE(
        refused(sheaf_type_hindexed(1, ones_, nullptr, int_, &out_), argument, "offsets is null"));
    EXPECT_TRUE(
        refused(sheaf_type_struct(1, ones_, ones_, nullptr, &out_), argument, "types is null"));
    EXPECT_TRUE(refused(sheaf_type_struct(2, ones_, ones_, members.data(), &out_), argument,
                        "types[1] is null"));
    EXPECT_TRUE(refused(sheaf_type_size(nullptr, &number), argument, "type is null"));
    EXPECT_TRUE(refused(sheaf_type_extent(int_, &number, nullptr), argument, "extent is null"));
    EXPECT_TRUE(refused(sheaf_type_free(nullptr), argument, "type is null"));
    EXPECT_TRUE(
        refused(sheaf_pack(nullptr, 1, int_, 0, 4, dst_.data(), nullptr), argument, "src is null"));
    EXPECT_TRUE(
        refused(sheaf_pack(ones_, 1, int_, 0, 4, nullptr, nullptr), argument, "packed is null"));
    EXPECT_TRUE(refused(sheaf_unpack(ones_, nullptr, 1, int_, 0, 4, SHEAF_REPLACE, nullptr),
                        argument, "dst is null"));
    EXPECT_TRUE(refused(sheaf_move_run(nullptr, nullptr), argument, "move is null"));
    EXPECT_TRUE(refused(sheaf_queue_wait(nullptr), argument, "queue is null"));
    EXPECT_TRUE(refused(sheaf_event_wait(nullptr), argument, "event is null"));
    EXPECT_TRUE(refused(sheaf_plan_run(nullptr, nullptr), argument, "plan is null"));
    EXPECT_EQ(number, 5);
}

TEST_F(Refusal, OfOverflows) {
    const Numbers far{-huge - 5, huge + 5}, vast{huge, huge};
    EXPECT_TRUE(refused(sheaf_type_contiguous(huge, int_, &out_), overflow, "count"));
    EXPECT_TRUE(refused(sheaf_type_vector(huge, huge, 0, int_, &out_), overflow, "length"));
    EXPECT_TRUE(refused(sheaf_type_vector(2, 1, huge, int_, &out_), overflow, "stride"));
    EXPECT_TRUE(refused(sheaf_type_hvector(2, 1, INT64_MIN, int_, &out_), overflow, "stride"));
    EXPECT_TRUE(refused(sheaf_type_hvector(2, 1, INT64_MAX - 5, int_, &out_), overflow, "extent"));
    EXPECT_TRUE(
        refused(sheaf_type_hindexed(2, ones_, far.data(), int_, &out_), overflow, "offsets"));
    EXPECT_TRUE(
        refused(sheaf_type_hindexed_block(2, 1, far.data(), int_, &out_), overflow, "offsets"));
    EXPECT_TRUE(
        refused(sheaf_type_indexed_block(1, 1, far.data(), int_, &out_), overflow, "offsets"));
    EXPECT_TRUE(
        refused(sheaf_type_subarray(2, vast.data(), ones_, ones_, SHEAF_ORDER_C, int_, &out_),
                overflow, "sizes"));
    EXPECT_TRUE(refused(sheaf_type_resized(int_, INT64_MAX, 1, &out_), overflow, "lb"));
    EXPECT_TRUE(
        refused(sheaf_pack(ones_, huge, int_, 0, 4, dst_.data(), nullptr), overflow, "count is"));
    EXPECT_TRUE(
        refused(sheaf_pack(ones_, 4, Type::resized(int_, 0, huge), 0, 4, dst_.data(), nullptr),
                overflow, "count is 4"));
}

// Under a sanitizer, this also shows that no arithmetic overflows on the way to the answer.
TEST_F(Refusal, OrExactSizesForExtremeArguments) {
    const Numbers extremes{0,
                           1,
                           2,
                           3,
                           -1,
                           -7,
                           INT32_MAX,
                           int64_t{1} << 40,
                           huge,
                           -huge,
                           INT64_MAX,
                           INT64_MIN,
                           INT64_MAX - 8,
                           -INT64_MAX};
    Random random(3);
    for (int round = 0; round < 4000; ++round) {
        Type type = Type::dup(SHEAF_SHORT_INT);
        for (int level = 0; level < 4; ++level) {
            const Numbers n{random.pick(extremes),
                            random.pick(extremes),
                            random.pick(extremes),
                            random.pick(extremes),
                            1,
                            2,
                            1};
            const std::array<sheaf_type, 3> members{type, int_, type};
            sheaf_type made = nullptr;
            const int64_t which = random.between(0, 6);
            const sheaf_status status =
                which == 0   ? sheaf_type_hvector(n[0], n[1], n[2], type, &made)
                : which == 1 ? sheaf_type_hindexed(3, &n[3], n.data(), type, &made)
                : which == 2 ? sheaf_type_hindexed_block(3, n[3], n.data(), type, &made)
                : which == 3 ? sheaf_type_struct(3, &n[4], n.data(), members.data(), &made)
                : which == 4
                    ? sheaf_type_subarray(1, n.data(), &n[1], &n[2], SHEAF_ORDER_C, type, &made)
                : which == 5 ? sheaf_type_strided(2, n.data(), &n[2], type, &made)
                             : sheaf_type_resized(type, n[0], n[1], &made);
            ASSERT_TRUE(status == SHEAF_SUCCESS || status == argument || status == overflow)
                << sheaf_last_error();
            if (status != SHEAF_SUCCESS)
                continue;
            const int64_t before = type.size();
            type = Type(made);
            if (which == 0 && before > 0) {
                ASSERT_EQ(type.size(), n[0] * n[1] * before);
            }
            ASSERT_EQ(Type::deserialize(type.serialize()).describe(), type.describe());
        }
    }
}

TEST_F(Refusal, OfWindowsOutsideTheirArray) {
    const int block = SHEAF_DISTRIBUTE_BLOCK, none = SHEAF_DISTRIBUTE_NONE, unknown = 9, two = 2;
    const int64_t eight = 8;
    EXPECT_TRUE(refused(sheaf_type_subarray(1, twos_, twos_, ones_, SHEAF_ORDER_C, int_, &out_),
                        argument, "starts[0] is 1 and subsizes[0] is 2"));
    EXPECT_TRUE(refused(sheaf_type_subarray(0, twos_, ones_, ones_, SHEAF_ORDER_C, int_, &out_),
                        argument, "ndims is 0"));
    EXPECT_TRUE(refused(
        sheaf_type_darray(2, 2, 1, &eight, &block, &eight, &two, SHEAF_ORDER_C, int_, &out_),
        argument, "rank is 2"));
    EXPECT_TRUE(refused(
        sheaf_type_darray(4, 0, 1, &eight, &block, &eight, &two, SHEAF_ORDER_C, int_, &out_),
        argument, "grid[0] is 2"));
    EXPECT_TRUE(
        refused(sheaf_type_darray(2, 0, 1, &eight, &block, twos_, &two, SHEAF_ORDER_C, int_, &out_),
                argument, "blocks[0] is 2"));
    EXPECT_TRUE(
        refused(sheaf_type_darray(2, 0, 1, &eight, &none, twos_, &two, SHEAF_ORDER_C, int_, &out_),
                argument, "grid[0] is 2"));
    EXPECT_TRUE(refused(
        sheaf_type_darray(2, 0, 1, &eight, &unknown, twos_, &two, SHEAF_ORDER_C, int_, &out_),
        argument, "distributions[0] is 9"));
}

TEST_F(Refusal, OfWhatIsPastTheLimits) {
    const Numbers many(SHEAF_MAX_DIMS + 1, 1);
    EXPECT_TRUE(
        refused(sheaf_type_strided(SHEAF_MAX_DIMS + 1, many.data(), many.data(), int_, &out_),
                SHEAF_ERR_LIMIT, "ndims is 65"));
    Type type = Type::strided(Numbers(SHEAF_MAX_DIMS, 1), Numbers(SHEAF_MAX_DIMS, 1), int_);
    for (int depth = 1; depth < SHEAF_MAX_DEPTH; ++depth)
        type = Type::contiguous(1, type);
    EXPECT_TRUE(
        refused(sheaf_type_contiguous(1, type, &out_), SHEAF_ERR_LIMIT, "256 constructors deep"));
}

TEST_F(Refusal, OfRangesPastTheEnd) {
    EXPECT_TRUE(refused(sheaf_pack(ones_, 2, int_, 1, 8, dst_.data(), nullptr), argument,
                        "offset 1 plus bytes 8 is past the end"));
    EXPECT_TRUE(
        refused(sheaf_unpack(ones_, dst_.data(), 2, int_, INT64_MAX, 1, SHEAF_REPLACE, nullptr),
                argument, "past the end"));
    EXPECT_TRUE(refused(sheaf_copy(ones_, 3, int_, dst_.data(), 2, int_, SHEAF_REPLACE, nullptr),
                        SHEAF_ERR_TRUNCATED, "src holds 12 bytes, and dst has room for 8"));
    std::array<char, 4> text{};
    int64_t needed = 0;
    EXPECT_TRUE(refused(sheaf_type_describe(int_, text.data(), 4, &needed), SHEAF_ERR_TRUNCATED,
                        "capacity is 4"));
}

TEST_F(Refusal, OfOpsThatMpiDoesNotDefine) {
    const std::array names{"REPLACE", "SUM",  "PROD", "MIN",  "MAX",    "LAND",  "LOR",
                           "LXOR",    "BAND", "BOR",  "BXOR", "MINLOC", "MAXLOC"};
    for (const KindFacts &kind : all_kinds())
        for (size_t number = SHEAF_SUM; number < names.size(); ++number)
            if (const auto op = static_cast<sheaf_op>(number); !mpi_defines(op, kind)) {
                EXPECT_TRUE(refused(
                    sheaf_copy(ones_, 1, kind.handle, dst_.data(), 1, kind.handle, op, nullptr),
                    argument,
                    std::string("SHEAF_") + names.at(number) + ", which is not defined on " +
                        kind.name));
            }
    EXPECT_TRUE(refused(
        sheaf_copy(ones_, 1, int_, dst_.data(), 1, int_, static_cast<sheaf_op>(13), nullptr),
        argument, "op is 13"));
}

TEST_F(Refusal, OfArithmeticOnPartsOrOtherKinds) {
    const Type mixed = Type::structure({2, 1}, {0, 8}, {int_, SHEAF_FLOAT}),
               other = Type::structure({1, 1}, {0, 4}, {int_, SHEAF_FLOAT});
    EXPECT_TRUE(refused(sheaf_unpack(ones_, dst_.data(), 2, int_, 2, 4, SHEAF_SUM, nullptr),
                        argument, "whole elements, but offset"));
    EXPECT_TRUE(refused(sheaf_unpack(ones_, dst_.data(), 2, int_, 4, 3, SHEAF_SUM, nullptr),
                        argument, "whole elements, but bytes"));
    EXPECT_TRUE(refused(sheaf_copy(ones_, 1, int_, dst_.data(), 1, SHEAF_FLOAT, SHEAF_SUM, nullptr),
                        argument, "SHEAF_INT32 and dst_type has SHEAF_FLOAT"));
    EXPECT_TRUE(refused(sheaf_copy(ones_, 2, mixed, dst_.data(), 3, other, SHEAF_SUM, nullptr),
                        argument, "4 bytes into the move"));
    EXPECT_TRUE(refused(sheaf_unpack(ones_, dst_.data(), 1, mixed, 0, 12, SHEAF_BOR, nullptr),
                        argument, "not defined on SHEAF_FLOAT"));
    EXPECT_TRUE(refused(
        sheaf_copy(ones_, 4, SHEAF_PACKED, dst_.data(), 4, SHEAF_PACKED, SHEAF_BOR, nullptr),
        argument, "both types are SHEAF_PACKED"));
}

TEST_F(Refusal, OfBadMoveStructs) {
    sheaf_indices list = make_indices(ones_, 8);
    std::array moves{make_move(ones_, 1, int_, dst_.data(), 1, int_),
                     make_move(ones_, 1, int_, dst_.data(), -1, int_)};
    sheaf_plan plan = nullptr;
    EXPECT_TRUE(refused(sheaf_plan_create(2, moves.data(), nullptr, &plan), argument,
                        "moves[1]: dst_count is -1"));
    sheaf_move &move = moves[0];
    move.src_indices = &list;
    list.type = SHEAF_INT16;
    EXPECT_TRUE(refused(sheaf_move_run(&move, nullptr), argument, "src_indices->type"));
    list = make_indices<int64_t>(nullptr, 8);
    EXPECT_TRUE(refused(sheaf_move_run(&move, nullptr), argument, "src_indices->values is null"));
    list = make_indices(ones_, -1);
    EXPECT_TRUE(refused(sheaf_move_run(&move, nullptr), argument, "src_indices->bound is -1"));
    move.struct_size = 0;
    EXPECT_TRUE(refused(sheaf_move_run(&move, nullptr), argument, "struct_size is 0"));
    EXPECT_EQ(plan, nullptr);
}

TEST_F(Refusal, OfGpusThatAreNotThere) {
    sheaf_queue queue = nullptr;
    void *memory = nullptr;
    EXPECT_TRUE(refused(sheaf_queue_create(-2, &queue), argument, "device is -2"));
    EXPECT_NE(sheaf_queue_create(4096, &queue), SHEAF_SUCCESS);
    EXPECT_NE(sheaf_alloc(8, SHEAF_MEMORY_DEVICE, 4096, &memory), SHEAF_SUCCESS);
    EXPECT_TRUE(
        refused(sheaf_queue_cuda_stream(Queue::host(), &memory), argument, "has no stream"));
    EXPECT_EQ(queue, nullptr);
    EXPECT_EQ(memory, nullptr);
}

} // namespace
} // namespace sheaf::test
