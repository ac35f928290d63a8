// Conversions, scales and shifts. The random plans of sums.cpp mix them with layouts and ops.
#include "support/plans.hpp"

#include <cfloat>
#include <cmath>

namespace sheaf::test {
namespace {

using Reals = std::vector<double>;

class Transforms : public AtPlace {
protected:
    Reals converted(const Bytes &bytes, sheaf_type from, sheaf_type to,
                    const sheaf_transform &transform = make_transform()) {
        const int64_t reals = std::ssize(bytes) / part_of(from).size,
                      size = reals * part_of(to).size;
        const Held src(bytes, GetParam().src),
            dst(Bytes(static_cast<size_t>(size), std::byte{0x55}), GetParam().dst);
        sheaf_move move = make_move(src.data(), std::ssize(bytes) / facts_of(from).size, from,
                                    dst.data(), size / facts_of(to).size, to);
        move.transform = &transform;
        run(move, queue_);
        finish();
        return load_reals(to, dst.read());
    }

    void expect_rounded_once(const Bytes &bytes, sheaf_type from) {
        const Reals exact = load_reals(from, bytes);
        for (sheaf_type to : transform_kinds())
            EXPECT_TRUE(
                same_reals(converted(bytes, from, to), load_reals(to, stored_as(to, exact))))
                << facts_of(from).name << " to " << facts_of(to).name;
    }
};
ON_HOST_AND_GPU(Transforms);

Bytes every_16_bits() {
    Bytes bytes;
    for (int bits = 0; bits < 65536; ++bits)
        bytes.insert(bytes.end(),
                     {static_cast<std::byte>(bits & 0xFF), static_cast<std::byte>(bits >> 8)});
    return bytes;
}

TEST_P(Transforms, ConvertEveryValueOfTheShortKinds) {
    for (sheaf_type from : {SHEAF_FLOAT16, SHEAF_BFLOAT16})
        expect_rounded_once(every_16_bits(), from);
}

// A double just beside a tie becomes the tie if it goes through a float first.
TEST_P(Transforms, RoundTiesAndTheirNeighboursOnce) {
    Reals ties{0,
               HUGE_VAL,
               NAN,
               DBL_MAX,
               DBL_MIN,
               DBL_TRUE_MIN,
               FLT_MAX,
               FLT_MIN,
               FLT_TRUE_MIN,
               65520,
               0x1.ffp127,
               0x1.ffffffp127, // between the greatest number and infinity
               0x1p-150,
               0x3p-150,
               0x1.fffffep-127,
               0x1.000001p0,
               0x1.000003p0,
               0x1.ffffffp0};
    for (sheaf_type kind : {SHEAF_FLOAT16, SHEAF_BFLOAT16}) {
        const Reals all = load_reals(kind, every_16_bits());
        for (size_t bits = 1; std::isfinite(all[bits]); bits += bits < 1100 ? 1 : 7)
            ties.push_back((all[bits - 1] + all[bits]) / 2);
    }
    Reals values;
    for (const double tie : ties) {
        const auto single = static_cast<float>(tie);
        for (const double value :
             {tie, std::nextafter(tie, 0.0), std::nextafter(tie, HUGE_VAL),
              double{std::nextafter(single, 0.0F)}, double{std::nextafter(single, HUGE_VALF)}})
            values.insert(values.end(), {value, -value});
    }
    for (sheaf_type from : std::span(transform_kinds()).last(4))
        expect_rounded_once(stored_as(from, values), from);
}

TEST_P(Transforms, GiveTheValuesThatTheFormatsDefine) {
    EXPECT_TRUE(same_reals(converted(stored_as(SHEAF_DOUBLE, {2049, 2051, 2049 + 0x1p-30, 65519.99,
                                                              65520, -0x1p-25, 0x1.0000001p-25}),
                                     SHEAF_DOUBLE, SHEAF_FLOAT16),
                           {2048, 2052, 2050, 65504, HUGE_VAL, -0.0, 0x1p-24}));
    EXPECT_TRUE(same_reals(converted(stored_as(SHEAF_DOUBLE, {257, 259, 257 + 0x1p-30, -0x1.ffp127,
                                                              0x1p-134, 0x3p-134}),
                                     SHEAF_DOUBLE, SHEAF_BFLOAT16),
                           {256, 260, 258, -HUGE_VAL, 0, 0x1p-132}));
}

// Cutting off the low bits of these would leave an infinity.
TEST_P(Transforms, KeepANanWhosePayloadIsLow) {
    for (sheaf_type from : {SHEAF_FLOAT, SHEAF_DOUBLE}) {
        Bytes bytes = stored_as(from, {HUGE_VAL, -HUGE_VAL});
        bytes[0] = bytes[bytes.size() / 2] = std::byte{1};
        expect_rounded_once(bytes, from);
    }
}

TEST_P(Transforms, SkipAbsentStepsAndFuseNone) {
    const auto apply = [&](const Reals &values, const double *scale, const double *shift,
                           sheaf_type kind = SHEAF_DOUBLE) {
        return converted(stored_as(kind, values), kind, kind,
                         make_transform(nullptr, 0, scale, shift));
    };
    const double flip = -1, zero = 0, near_one = 1 + 0x1p-30, vast = 0x1p100, less = -0x1p200;
    EXPECT_TRUE(same_reals(apply({0.0, -0.0}, &flip, nullptr), {-0.0, 0.0}));
    EXPECT_TRUE(same_reals(apply({0.0, -0.0}, nullptr, &zero), {0.0, 0.0}));
    EXPECT_TRUE(same_reals(apply({near_one}, &near_one, &flip), {0x1p-29}));
    // The product overflows a float, but not the double that holds it.
    EXPECT_TRUE(same_reals(apply({vast}, &vast, &less, SHEAF_FLOAT), {0}));
}

TEST_P(Transforms, ReadTheScaleAndTheShiftAtEachRun) {
    for (const int64_t period : {3, 40}) {
        const Reals values = uneven_reals(100, 1);
        Reals shift(static_cast<size_t>(period));
        const Held src(values, GetParam().src), dst(Reals(100), GetParam().dst),
            scale(shift, GetParam().src);
        sheaf_transform transform =
            make_transform(nullptr, period, scale.data<double>(), shift.data());
        sheaf_move move = make_move(src.data(), 100, SHEAF_DOUBLE, dst.data(), 100, SHEAF_DOUBLE);
        move.transform = &transform;
        const Plan plan = Plan::create({move}, queue_);
        transform = {};
        for (const uint64_t seed : {2U, 4U}) {
            const Reals factors = uneven_reals(period, seed);
            scale.write(factors);
            std::ranges::copy(uneven_reals(period, seed + 1), shift.begin());
            plan.run(queue_);
            finish();
            Reals wanted = values;
            for (size_t index = 0; index < wanted.size(); ++index)
                wanted[index] =
                    wanted[index] * factors[index % shift.size()] + shift[index % shift.size()];
            EXPECT_TRUE(same_reals(dst.read<double>(), wanted)) << period;
        }
    }
}

TEST_P(Transforms, CopyHalvesOfComplexNumbersAndFillPartOfAPackedSide) {
    const Held src(Reals{1, 2, 3, 4}, GetParam().src), dst(std::vector<float>(6), GetParam().dst);
    const Reals shift{10, 20};
    sheaf_transform transform = make_transform(nullptr, 2, nullptr, shift.data());
    sheaf_move move =
        make_move(src.data(), 2, SHEAF_COMPLEX_DOUBLE, dst.data(), 3, SHEAF_COMPLEX_FLOAT);
    move.transform = &transform;
    move.src_offset = 8;
    move.dst_offset = 12;
    move.bytes = 16;
    run(move, queue_);
    finish();
    EXPECT_EQ(dst.read<float>(), (std::vector<float>{0, 0, 0, 22, 13, 0}));

    transform.wire = SHEAF_FLOAT;
    move = make_move(src.data(), 2, SHEAF_COMPLEX_DOUBLE, dst.data(), 24, SHEAF_PACKED);
    move.transform = &transform;
    run(move, queue_);
    finish();
    EXPECT_EQ(dst.read<float>(), (std::vector<float>{11, 22, 13, 24, 13, 0}));
}

TEST_P(Transforms, AreRefusedByNameAndTouchNothing) {
    const Held src(Reals(16, 1), GetParam().src), dst(Reals(16, 2), GetParam().dst);
    using Move = sheaf_move;
    using Transform = sheaf_transform;
    const auto expect_refused = [&](const std::string &words,
                                    const std::function<void(Move &, Transform &)> &spoil,
                                    sheaf_status status = SHEAF_ERR_ARGUMENT) {
        Transform transform = make_transform();
        Move move = make_move(src.data(), 4, SHEAF_DOUBLE, dst.data(), 4, SHEAF_FLOAT);
        move.transform = &transform;
        spoil(move, transform);
        sheaf_plan plan = nullptr;
        EXPECT_TRUE(refused(sheaf_move_run(&move, queue_), status, words));
        EXPECT_TRUE(refused(sheaf_plan_create(1, &move, queue_, &plan), status, words));
        EXPECT_EQ(plan, nullptr);
    };
    for (const KindFacts &kind : all_kinds())
        if (std::ranges::count(transform_kinds(), kind.handle) == 0) {
            expect_refused(kind.name, [&](Move &m, Transform &) { m.src_type = kind.handle; });
            expect_refused(kind.name, [&](Move &m, Transform &) { m.dst_type = kind.handle; });
        }
    const Type with_integer = Type::structure({1, 1}, {0, 8}, {SHEAF_DOUBLE, SHEAF_INT64}),
               two_floats = Type::structure({1, 1}, {0, 8}, {SHEAF_DOUBLE, SHEAF_FLOAT});
    expect_refused("SHEAF_INT64",
                   [&](Move &m, Transform &) { m.src_type = with_integer, m.src_count = 2; });
    expect_refused("SHEAF_FLOAT",
                   [&](Move &m, Transform &) { m.src_type = two_floats, m.src_count = 2; });
    expect_refused("reals", [](Move &m, Transform &) { m.dst_count = 8; });
    expect_refused("reals", [](Move &m, Transform &) { m.dst_count = 3; }, SHEAF_ERR_TRUNCATED);
    expect_refused(
        "reals", [](Move &m, Transform &) { m.dst_type = SHEAF_PACKED, m.dst_count = 24; },
        SHEAF_ERR_TRUNCATED);
    expect_refused("bytes", [](Move &m, Transform &) { m.bytes = 12; });
    expect_refused("src_offset", [](Move &m, Transform &) { m.src_offset = 4, m.bytes = 8; });
    expect_refused("dst_offset", [](Move &m, Transform &) { m.dst_offset = 2, m.bytes = 8; });
    expect_refused("dst", [](Move &m, Transform &) { m.dst_offset = 4, m.bytes = 32; });
    expect_refused("SHEAF_FLOAT", [](Move &m, Transform &) { m.op = SHEAF_BXOR; });
    expect_refused("SHEAF_COMPLEX_FLOAT", [](Move &m, Transform &) {
        m.dst_type = SHEAF_COMPLEX_FLOAT, m.dst_count = 2, m.op = SHEAF_MIN;
    });
    expect_refused("period", [](Move &, Transform &t) { t.period = -1; });
    expect_refused("wire", [](Move &m, Transform &t) {
        m.dst_type = SHEAF_PACKED, m.dst_count = 16, t.wire = SHEAF_INT32;
    });
    expect_refused("struct_size", [](Move &, Transform &t) { t.struct_size = 0; });
    expect_refused("flags", [](Move &m, Transform &) { m.flags = 2; });
    finish();
    EXPECT_EQ(dst.read<double>(), Reals(16, 2));
}

TEST_P(Transforms, KeepTheirPeriodOverManyMegabytes) {
    check_long_transforms(GetParam(), GetParam().src, 1300001);
}

TEST(TransformsBesideGpu, CrossEveryPairOfKindsOfMemory) {
    SKIP_WITHOUT_GPU();
    check_transforms_between_memories(1300001);
}

} // namespace
} // namespace sheaf::test
