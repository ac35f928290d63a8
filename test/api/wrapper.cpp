// What sheaf.hpp adds to the C interface.
#include "support/model.hpp"
#include "support/place.hpp"

namespace sheaf::test {
namespace {

struct Atom {
    std::string name; // not trivial, and not packed
    double position[3];
    enum class Charge : int8_t { negative = -1, none } charge;
    std::array<int32_t, 2> bonds;
};

// The part of std::mdspan that Type::view uses.
struct Transposed {
    using element_type = const int16_t;
    static size_t rank() { return 2; }
    static size_t extent(size_t r) { return r == 0 ? 3 : 2; }
    static size_t stride(size_t r) { return r == 0 ? 1 : 3; }
};

TEST(Wrapper, MakesATypeFromMemberPointers) {
    const Type type = Type::members(&Atom::bonds, &Atom::position, &Atom::charge);
    EXPECT_EQ(type.size(), 33);
    EXPECT_EQ(type.bounds().extent, static_cast<int64_t>(sizeof(Atom)));
    const std::vector<Atom> from(2, {"from", {1, 2, 3}, Atom::Charge::negative, {4, 5}});
    std::vector<Atom> to(2, {"to", {10, 10, 10}, {}, {1, 1}});
    copy(from.data(), 2, type, to.data(), 2, type, SHEAF_SUM);
    EXPECT_EQ(to[1].name, "to");
    EXPECT_EQ(to[1].position[2], 13);
    EXPECT_EQ(to[1].charge, Atom::Charge::negative);
    EXPECT_EQ(to[1].bonds, (std::array{5, 6}));
}

TEST(Wrapper, TakesASpanForAList) {
    const std::array<int64_t, 2> offsets{0, 5};
    EXPECT_EQ(Type::indexed_block(1, std::span<const int64_t>(offsets), SHEAF_INT32).size(), 8);
}

TEST(Wrapper, PacksAViewIntoASpan) {
    std::array<int16_t, 6> matrix{1, 2, 3, 4, 5, 6};
    std::vector<int16_t> packed(6);
    const Type columns = Type::view(Transposed{});
    pack(matrix.data(), 1, columns, packed);
    EXPECT_EQ(packed, (std::vector<int16_t>{1, 4, 2, 5, 3, 6}));
    unpack(std::span(packed).first(2), matrix.data(), 1, columns, SHEAF_SUM, nullptr, 4);
    EXPECT_EQ(matrix, (std::array<int16_t, 6>{1, 3, 3, 4, 9, 6}));
}

TEST(Wrapper, ThrowsTheStatusAndTheMessage) {
    try {
        Type::contiguous(-1, builtin<double>());
        FAIL();
    } catch (const Error &error) {
        EXPECT_EQ(error.status(), SHEAF_ERR_ARGUMENT);
        EXPECT_STREQ(error.what(), "sheaf_type_contiguous: count is -1, and must not be negative");
    }
    EXPECT_THROW(Type::indexed({1, 2}, {0}, SHEAF_BYTE), Error);
}

// Programs that were compiled against an earlier header count on these.
TEST(Abi, KeepsItsStructs) {
    EXPECT_EQ((std::vector{offsetof(sheaf_move, src), offsetof(sheaf_move, src_indices),
                           offsetof(sheaf_move, dst), offsetof(sheaf_move, bytes),
                           offsetof(sheaf_move, op), sizeof(sheaf_move)}),
              (std::vector<size_t>{8, 40, 48, 88, 96, 120}));
    EXPECT_EQ(
        (std::vector{offsetof(sheaf_indices, count), offsetof(sheaf_indices, type),
                     sizeof(sheaf_indices), sizeof(sheaf_device_info), sizeof(sheaf_setting_info)}),
        (std::vector<size_t>{16, 32, 64, 320, 64}));
}

TEST(Abi, AcceptsALongerStructThatAsksForNothingNew) {
    struct Later {
        sheaf_move move;
        int64_t addition;
    };
    const Numbers from{1, 2};
    Numbers to{0, 0};
    std::array<Later, 2> moves{};
    for (size_t index = 0; index < 2; ++index) {
        moves[index].move = make_move(&from[index], 1, SHEAF_INT64, &to[index], 1, SHEAF_INT64);
        moves[index].move.struct_size = sizeof(Later);
    }
    sheaf_plan plan = nullptr;
    check(sheaf_plan_create(2, &moves[0].move, nullptr, &plan));
    Plan(plan).run();
    EXPECT_EQ(to, from);
    moves[0].addition = 1;
    EXPECT_TRUE(
        refused(sheaf_move_run(&moves[0].move, nullptr), SHEAF_ERR_UNSUPPORTED, "byte 120"));
}

TEST(Abi, ReadsNothingBeyondTheStructsOfAnEarlierRelease) {
    const Numbers from{1, 2}, picks{1, 0};
    Numbers to{0, 0};
    const sheaf_transform unfit = make_transform();
    sheaf_indices list = make_indices(picks.data(), 2);
    list.struct_size = 48;
    list.first = picks.data();
    sheaf_move move = make_move(from.data(), 2, SHEAF_INT64, to.data(), 2, SHEAF_INT64);
    move.struct_size = 104;
    move.src_indices = &list;
    move.transform = &unfit;
    move.flags = -1;
    run(move);
    EXPECT_EQ(to, (Numbers{2, 1}));
}

TEST(Wrapper, RefusesARebindWhoseListsDifferInLength) {
    int64_t from = 1, to = 0;
    const Plan plan = Plan::create({make_move(&from, 1, SHEAF_INT64, &to, 1, SHEAF_INT64)});
    const std::vector<const sheaf_indices *> none, two(2);
    EXPECT_THROW(plan.rebind({&from}, {&to}, none, two), Error);
}

TEST(Wrapper, SetsAndReadsAQueuesOptions) {
    const Queue queue = Queue::host();
    queue.set_option(SHEAF_QUEUE_ORDER_PAGEABLE, 1);
    EXPECT_TRUE(refused(sheaf_queue_set_option(queue, SHEAF_QUEUE_ORDER_PAGEABLE, 2),
                        SHEAF_ERR_ARGUMENT, "value is 2"));
    EXPECT_TRUE(refused(sheaf_queue_set_option(nullptr, SHEAF_QUEUE_ORDER_PAGEABLE, 0),
                        SHEAF_ERR_ARGUMENT, "queue is null"));
    EXPECT_EQ(queue.option(SHEAF_QUEUE_ORDER_PAGEABLE), 1);
}

} // namespace
} // namespace sheaf::test
