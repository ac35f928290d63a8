// Messages and halos that convert, scale and shift on their way.
#include "mpi/world.hpp"
#include "support/reference.hpp"

#include <deque>

namespace sheaf::test {
namespace {

struct Conversion {
    // Whether an end has no transform, one that only converts, or one with a scale and a shift.
    enum End : uint8_t { plain, converts, scales };

    sheaf_type from, wire, to;
    End send, receive;
    sheaf_op op = SHEAF_REPLACE;
    bool varies = false;
};

// Each conversion is one message to the next rank, and one to the rank itself.
void check_conversions(const std::vector<Conversion> &conversions, int flags) {
    constexpr int64_t reals = 1200, used = 500;
    const Queue queue = world().queue();
    const auto sent_by = [](int rank) { return uneven_reals(reals, static_cast<uint64_t>(rank)); };
    const std::vector<double> before = uneven_reals(reals, 99);
    // The sends take entries 0 to 2 of each, and the receives 3 and 4.
    std::vector<double> shift(5);
    const Array<double> scale(shift);
    const Array<int32_t> count(std::vector<int32_t>{used});
    const sheaf_indices some = make_range<int32_t>(nullptr, reals, count.data());
    std::deque<Array<std::byte>> outs, ins;
    std::deque<sheaf_transform> transforms;
    std::vector<sheaf_message> sends, receives;
    for (const Conversion &way : conversions) {
        const auto message = [&](int peer, const Array<std::byte> &array, sheaf_type kind,
                                 Conversion::End end, size_t entry) {
            sheaf_message made = make_message(
                peer, 0, array.data(), reals * part_of(kind).size / facts_of(kind).size, kind);
            sheaf_type wire = kind == way.wire ? nullptr : way.wire;
            if (end != Conversion::plain)
                made.transform = &transforms.emplace_back(
                    end == Conversion::converts
                        ? make_transform(wire)
                        : make_transform(wire, entry == 0 ? 3 : 2, scale.data() + entry,
                                         &shift[entry]));
            return made;
        };
        outs.emplace_back(stored_as(way.from, sent_by(world().rank)));
        for (const int distance : {1, 0}) {
            sends.push_back(message(world().ahead(distance), outs.back(), way.from, way.send, 0));
            sends.back().indices = way.varies ? &some : nullptr;
            receives.push_back(message(world().ahead(-distance),
                                       ins.emplace_back(stored_as(way.to, before)), way.to,
                                       way.receive, 3));
            receives.back().op = way.op;
        }
    }
    const Exchange exchange =
        Exchange::create(MPI_COMM_WORLD, sends, receives, queue, make_exchange_options(flags));

    for (const bool enqueued : {false, true}) {
        const std::vector<double> factors = uneven_reals(5, enqueued ? 101 : 102);
        scale.write(factors);
        std::ranges::copy(uneven_reals(5, enqueued ? 103 : 104), shift.begin());
        EXPECT_EQ(step_and_wait(exchange, queue, enqueued), SHEAF_SUCCESS);
        for (size_t index = 0; index < ins.size(); ++index) {
            const Conversion &way = conversions[index / 2];
            std::vector<double> values = sent_by(receives[index].peer);
            values.resize(way.varies ? used : reals);
            for (size_t at = 0; double &value : values) {
                value = rounded_to(way.from, value);
                if (way.send == Conversion::scales)
                    value = value * factors[at % 3] + shift[at % 3];
                value = rounded_to(way.wire, value);
                if (way.receive == Conversion::scales)
                    value = value * factors[3 + at % 2] + shift[3 + at % 2];
                ++at;
            }
            const Bytes sources = stored_as(way.to, values);
            const KindFacts &kind = facts_of(way.to);
            Bytes wanted = stored_as(way.to, before);
            if (way.op == SHEAF_REPLACE)
                std::ranges::copy(sources, wanted.begin());
            else
                for (size_t at = 0; at < sources.size(); at += static_cast<size_t>(kind.size))
                    reference_combine(kind, way.op, &wanted[at], &sources[at]);
            EXPECT_TRUE(
                same_reals(load_reals(way.to, ins[index].read()), load_reals(way.to, wanted)))
                << "receive " << index << ", flags " << flags << ", enqueued " << enqueued;
            ins[index].write(stored_as(way.to, before));
        }
    }
}

TEST(Transform, MessagesRoundToTheirWireAndAgainToTheirTarget) {
    using enum Conversion::End;
    for (const int flags : {0, int{SHEAF_EXCHANGE_DIRECT_COPY}})
        check_conversions(
            {{SHEAF_DOUBLE, SHEAF_DOUBLE, SHEAF_DOUBLE, scales, plain},
             {SHEAF_DOUBLE, SHEAF_FLOAT, SHEAF_FLOAT, converts, plain, SHEAF_SUM},
             {SHEAF_FLOAT16, SHEAF_FLOAT16, SHEAF_DOUBLE, plain, scales},
             {SHEAF_DOUBLE, SHEAF_FLOAT, SHEAF_DOUBLE, converts, converts},
             {SHEAF_DOUBLE, SHEAF_BFLOAT16, SHEAF_FLOAT, scales, scales, SHEAF_SUM},
             {SHEAF_FLOAT, SHEAF_DOUBLE, SHEAF_FLOAT16, scales, converts, SHEAF_MAX},
             {SHEAF_COMPLEX_DOUBLE, SHEAF_FLOAT16, SHEAF_COMPLEX_FLOAT, scales, scales, SHEAF_PROD},
             {SHEAF_DOUBLE, SHEAF_FLOAT16, SHEAF_DOUBLE, scales, scales, SHEAF_REPLACE, true},
             {SHEAF_FLOAT, SHEAF_FLOAT, SHEAF_FLOAT, scales, plain, SHEAF_SUM, true},
             {SHEAF_FLOAT, SHEAF_FLOAT, SHEAF_FLOAT, plain, plain}},
            flags);
}

TEST(Transform, HalosRoundToTheirWireForwardAndInReverse) {
    constexpr int64_t size = 10, ghosts = 2;
    constexpr size_t reals = 3 * size, layer = 3 * ghosts;
    const Queue queue = world().queue();
    const Type cell = Type::contiguous(3, SHEAF_DOUBLE);
    const auto field_of = [](int rank) { return uneven_reals(reals, static_cast<uint64_t>(rank)); };
    const std::vector<double> own = field_of(world().rank), below = field_of(world().ahead(-1)),
                              above = field_of(world().ahead());
    const std::array<sheaf_type, 3> wires{SHEAF_FLOAT, nullptr, SHEAF_BFLOAT16};
    const std::array arrays{Array(own), Array(own), Array(own)};
    std::vector<sheaf_field> fields;
    for (size_t index = 0; index < wires.size(); ++index)
        fields.emplace_back(make_field(arrays[index].data(), cell, &size, &ghosts)).wire =
            wires[index];
    MPI_Comm ring = MPI_COMM_NULL;
    const int periodic = 1;
    barrier();
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world().size, &periodic, 0, &ring);

    for (const int flags : {0, int{SHEAF_EXCHANGE_DIRECT_COPY}})
        for (const bool reverse : {false, true}) {
            const Exchange halo =
                Exchange::halo(ring, fields, SHEAF_ORDER_C, reverse ? SHEAF_HALO_REVERSE : 0, queue,
                               make_exchange_options(flags));
            for (const bool enqueued : {false, true}) {
                EXPECT_EQ(step_and_wait(halo, queue, enqueued), SHEAF_SUCCESS);
                for (size_t index = 0; index < wires.size(); ++index) {
                    sheaf_type wire = wires[index] != nullptr ? wires[index] : SHEAF_DOUBLE;
                    std::vector<double> wanted = own;
                    for (size_t low = 0, high = reals - layer; low < layer; ++low, ++high)
                        if (reverse) {
                            wanted[low + layer] += rounded_to(wire, below[high]);
                            wanted[high - layer] += rounded_to(wire, above[low]);
                        } else {
                            wanted[low] = rounded_to(wire, below[high - layer]);
                            wanted[high] = rounded_to(wire, above[low + layer]);
                        }
                    EXPECT_TRUE(same_reals(arrays[index].read(), wanted))
                        << "field " << index << ", flags " << flags << ", reverse " << reverse;
                    arrays[index].write(own);
                }
            }
        }

    if (world().rank == 0)
        fields[0].type = SHEAF_INT64;
    sheaf_exchange unmade = nullptr;
    EXPECT_TRUE(refused(sheaf_halo_create(ring, 1, fields.data(), SHEAF_ORDER_C, 0, queue, &unmade),
                        SHEAF_ERR_ARGUMENT, "SHEAF_INT64"));
    MPI_Comm_free(&ring);
}

TEST(Transform, ADisagreementFailsOnAllRanks) {
    const Array<double> out(std::vector<double>(8, 1)), in(std::vector<double>(8, 2));
    // All send four reals as float16, and the last rank alone takes them as given here.
    const auto create = [&](int64_t count, sheaf_type kind, sheaf_type wire) {
        const bool last = world().ahead() == 0;
        const sheaf_transform usual = make_transform(SHEAF_FLOAT16), other = make_transform(wire);
        sheaf_message send = make_message(world().ahead(), 0, out.data(), 4, SHEAF_DOUBLE),
                      receive = make_message(world().ahead(-1), 0, in.data(), last ? count : 4,
                                             last ? kind : SHEAF_DOUBLE);
        send.transform = &usual;
        receive.transform = !last ? &usual : wire != nullptr ? &other : nullptr;
        sheaf_exchange exchange = nullptr;
        const sheaf_status status =
            sheaf_exchange_create(MPI_COMM_WORLD, 1, &send, 1, &receive, nullptr, &exchange);
        EXPECT_EQ(exchange, nullptr);
        return status;
    };
    // The bytes agree in these three.
    EXPECT_TRUE(refused(create(4, SHEAF_DOUBLE, SHEAF_BFLOAT16), SHEAF_ERR_ARGUMENT, "wire"));
    EXPECT_TRUE(refused(create(4, SHEAF_BFLOAT16, nullptr), SHEAF_ERR_ARGUMENT, "wire"));
    EXPECT_TRUE(refused(create(2, SHEAF_DOUBLE, SHEAF_FLOAT), SHEAF_ERR_ARGUMENT, "wire"));

    const sheaf_status status = create(5, SHEAF_DOUBLE, SHEAF_FLOAT16);
    EXPECT_TRUE(refused(status, SHEAF_ERR_ARGUMENT, "reals") ||
                refused(status, SHEAF_ERR_ARGUMENT, "bytes"))
        << sheaf_last_error();
    EXPECT_TRUE(refused(create(4, SHEAF_INT32, SHEAF_FLOAT16), SHEAF_ERR_ARGUMENT, "SHEAF_INT32"));
    EXPECT_EQ(in.read(), std::vector<double>(8, 2));
}

} // namespace
} // namespace sheaf::test
