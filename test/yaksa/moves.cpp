// Packing and unpacking, in each manner of ordering and each kind of memory.
#include "support/reference.hpp"
#include "yaksa/oracle.hpp"

#include <thread>

namespace sheaf::test {
namespace {

using namespace twin;

enum class Manner : uint8_t { blocking, beside_wait_kernel, waited, tested, streamed };
constexpr int manners = 5;

struct Call {
    bool packs;
    void *base;
    int64_t count;
    yaksa_type_t type;
    int64_t offset;
    void *packed;
    int64_t room;
    yaksa_op_t op = YAKSA_OP__REPLACE;
};

// A place's `src` is the memory of the layout, and its `dst` that of the packed bytes.
class YaksaMoves : public AtPlace {
protected:
    // The bytes moved, once they are complete, or minus the error code.
    [[nodiscard]] int64_t perform(const Call &call, int number) const {
        const auto manner = static_cast<Manner>(number % manners);
        const Hint info(manner == Manner::beside_wait_kernel       ? "yaksa_has_wait_kernel"
                        : GetParam().queued == Place::Queued::host ? "yaksa_gpu_driver"
                                                                   : "unknown",
                        "nogpu");
        uintptr_t done = UINTPTR_MAX;
        const auto start = [&](auto pack, auto unpack, auto... last) {
            const auto count = static_cast<uintptr_t>(call.count),
                       offset = static_cast<uintptr_t>(call.offset),
                       room = static_cast<uintptr_t>(call.room);
            return call.packs ? pack(call.base, count, call.type, offset, call.packed, room, &done,
                                     info, call.op, last...)
                              : unpack(call.packed, room, call.base, count, call.type, offset,
                                       &done, info, call.op, last...);
        };
        yaksa_request_t request = YAKSA_REQUEST__NULL;
        void *stream = GetParam().queued == Place::Queued::gpu ? queue_.cuda_stream() : nullptr;
        const int code = manner == Manner::streamed
                             ? start(yaksa_pack_stream, yaksa_unpack_stream, &stream)
                         : manner >= Manner::waited ? start(yaksa_ipack, yaksa_iunpack, &request)
                                                    : start(yaksa_pack, yaksa_unpack);
        EXPECT_TRUE(GetParam().needs_gpu() || request == YAKSA_REQUEST__NULL);
        for (int completed = 0; manner == Manner::tested && completed == 0;)
            succeed(yaksa_request_test(request, &completed));
        succeed(yaksa_request_wait(request));
        if (manner == Manner::streamed)
            finish();
        return code == YAKSA_SUCCESS ? static_cast<int64_t>(done) : -code;
    }

    void move_a_random_range(Random &random, int manner) const {
        const Twin type = draw(random, static_cast<int>(random.between(0, 3)));
        const int64_t count = random.between(0, 3);
        const Numbers addresses = type.addresses(count);
        Numbers boundaries{0};
        for (int64_t copy = 0; copy < count; ++copy)
            for (const Element &element : type.elements)
                boundaries.push_back(boundaries.back() + element.kind->size);
        const int64_t total = boundaries.back();
        const int64_t offset = random.one_in(5)   ? random.between(0, total)
                               : random.one_in(2) ? 0
                                                  : random.pick(boundaries);
        const int64_t room = random.between(0, total - offset + 9);
        const int64_t bytes =
            std::max<int64_t>(std::ranges::upper_bound(boundaries, offset + room)[-1] - offset, 0);
        SCOPED_TRACE(type.text + testing::PrintToString(Numbers{count, offset, room, manner}));

        // A target that repeats gets the same byte each time, since all come from `image`.
        const int64_t low = (total > 0 ? std::ranges::min(addresses) : 0) - 3;
        const Bytes image = random.bytes((total > 0 ? std::ranges::max(addresses) : 0) + 4 - low);
        Bytes stream = random.bytes(room + 1), target = random.bytes(std::ssize(image));
        const Held from(image, GetParam().src), to(target, GetParam().src),
            packed(stream, GetParam().dst);
        for (int64_t byte = 0; byte < bytes; ++byte) {
            const auto at =
                static_cast<size_t>(addresses[static_cast<size_t>(offset + byte)] - low);
            target[at] = stream[static_cast<size_t>(byte)] = image[at];
        }
        for (const Held *layout : {&from, &to}) {
            void *const base =
                reinterpret_cast<void *>(reinterpret_cast<intptr_t>(layout->data()) - low);
            EXPECT_EQ(
                perform({layout == &from, base, count, type, offset, packed.data(), room}, manner),
                bytes);
        }
        EXPECT_TRUE(packed.read() == stream && to.read() == target && from.read() == image);
    }

private:
    Started started_;
};

TEST_P(YaksaMoves, MoveAsManyWholeElementsAsFit) {
    Random random(83);
    for (int round = share_of(500); round > 0 && !HasFailure(); --round)
        move_a_random_range(random, round);
}

TEST_P(YaksaMoves, RunFromManyThreads) {
    std::vector<std::jthread> threads;
    for (uint64_t seed = 0; seed < 4; ++seed)
        threads.emplace_back([this, seed] {
            const Started again;
            Random random(seed);
            for (int round = 0; round < 25; ++round)
                EXPECT_NO_THROW(move_a_random_range(random, round));
        });
}

TEST_P(YaksaMoves, EachOpAppliesToEachTypeInBothDirections) {
    const std::array<std::pair<yaksa_op_t, sheaf_op>, 10> ops{{{YAKSA_OP__MAX, SHEAF_MAX},
                                                               {YAKSA_OP__MIN, SHEAF_MIN},
                                                               {YAKSA_OP__SUM, SHEAF_SUM},
                                                               {YAKSA_OP__PROD, SHEAF_PROD},
                                                               {YAKSA_OP__LAND, SHEAF_LAND},
                                                               {YAKSA_OP__BAND, SHEAF_BAND},
                                                               {YAKSA_OP__LOR, SHEAF_LOR},
                                                               {YAKSA_OP__BOR, SHEAF_BOR},
                                                               {YAKSA_OP__LXOR, SHEAF_LXOR},
                                                               {YAKSA_OP__BXOR, SHEAF_BXOR}}};
    Random random(84);
    const Held layout(Bytes(512), GetParam().src), packed(Bytes(512), GetParam().dst);
    for (const Builtin &element : all_builtins()) {
        const Twin type = vector(8, 1, 2, basic(element.handle));
        const int64_t total = std::ssize(type.addresses(1)), skipped = element.kind->size;
        for (size_t round = 0; round < 2 * ops.size() && !HasFailure(); ++round) {
            const auto [op, meaning] = ops[round / 2];
            const bool packs = round % 2 == 0;
            const bool defined =
                std::ranges::all_of(type.elements, [&, what = meaning](const Element &part) {
                    return mpi_defines(what, *part.kind);
                });
            SCOPED_TRACE(type.text + testing::PrintToString(std::pair(op, packs)));
            Bytes spread = random.bytes(512), dense = random.bytes(512);
            std::vector<std::tuple<const KindFacts *, size_t, size_t>> meetings;
            for (size_t index = 1, position = 0; index < type.elements.size(); ++index) {
                const auto [at, kind] = type.elements[index];
                meetings.emplace_back(kind, at, position);
                draw_element(random, *kind, spread.data() + at);
                draw_element(random, *kind, &dense[position]);
                position += static_cast<size_t>(kind->size);
            }
            layout.write(spread);
            packed.write(dense);
            EXPECT_EQ(perform({packs, layout.data(), 1, type, skipped, packed.data(), 512, op},
                              static_cast<int>(random.between(1, manners))),
                      defined ? total - skipped : -YAKSA_ERR__NOT_SUPPORTED);

            Bytes &wanted = packs ? dense : spread;
            const Bytes got = (packs ? packed : layout).read();
            for (const auto &[kind, at, position] : defined ? meetings : decltype(meetings){}) {
                const size_t target = packs ? position : at;
                reference_combine(*kind, meaning, &wanted[target],
                                  packs ? &spread[at] : &dense[position]);
                if (same_element(*kind, &wanted[target], &got[target])) // any NaN will do
                    std::copy_n(&got[target], kind->size, &wanted[target]);
            }
            EXPECT_TRUE(layout.read() == spread && packed.read() == dense);
        }
    }
}

TEST_P(YaksaMoves, ANullBaseTakesAbsoluteAddressesInSeveralMemories) {
    const Twin pair = vector(1, 2, 0, basic(YAKSA_TYPE__INT64_T));
    for (int manner = 0; manner < manners; ++manner) {
        const Held first(Numbers{1, 2}, GetParam().src),
            second(Numbers{3, 4}, SHEAF_MEMORY_PAGEABLE), packed(Numbers(4), GetParam().dst);
        const Twin both = structure(
            {1, 1},
            {reinterpret_cast<intptr_t>(first.data()), reinterpret_cast<intptr_t>(second.data())},
            {pair, pair});
        EXPECT_EQ(perform({true, nullptr, 1, both, 0, packed.data(), 32}, manner), 32);
        EXPECT_EQ(packed.read<int64_t>(), (Numbers{1, 2, 3, 4}));
        EXPECT_EQ(perform({false, nullptr, 1, both, 0, packed.data(), 32, YAKSA_OP__SUM}, manner),
                  32);
        EXPECT_EQ(first.read<int64_t>(), (Numbers{2, 4}));
        EXPECT_EQ(second.read<int64_t>(), (Numbers{6, 8}));
        EXPECT_EQ(perform({true, nullptr, 0, both, 0, nullptr, -1}, manner), 0);
    }
}

INSTANTIATE_TEST_SUITE_P(
    On, YaksaMoves,
    testing::Values(
        on_host, Place{"unhinted", SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PAGEABLE, Place::Queued::no},
        on_device,
        Place{"gpu_and_pageable", SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_PAGEABLE, Place::Queued::gpu},
        Place{"pinned_and_gpu", SHEAF_MEMORY_PINNED, SHEAF_MEMORY_DEVICE, Place::Queued::gpu}),
    place_name);

} // namespace
} // namespace sheaf::test
