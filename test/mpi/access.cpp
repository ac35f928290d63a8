// Memory that not everyone may touch, on the mock GPU, which fails where a real one would fault.
// gpu/access.cpp has the same kinds from CUDA.
#include "mpi/world.hpp"

#include <list>

namespace sheaf::test {
namespace {

constexpr int64_t array_length = 3 * 1024;
constexpr Protection closed = Protection::against_all_gpus(), read_only{0, UINT64_MAX};

Allocation described(const void *first, int64_t bytes, sheaf_memory kind,
                     Protection protection = {}, const void *reservation_end = nullptr) {
    const auto begin = reinterpret_cast<uintptr_t>(first);
    return {kind,       &mock_backend().device(0),
            begin,      begin + static_cast<uint64_t>(bytes),
            protection, reinterpret_cast<uintptr_t>(reservation_end)};
}

void copy_numbers(const int64_t *src, int64_t *dst, int64_t length, sheaf_queue queue) {
    copy(src, length, SHEAF_INT64, dst, length, SHEAF_INT64, SHEAF_REPLACE, queue);
}

TEST(Access, ARegisteredArrayIsOrderedThoughItSharesAPage) {
    const Queue queue = world().queue();
    alignas(4096) std::array<int64_t, 512> page{};
    const Array<int64_t> seen(Numbers(8, -1));
    const MockRange registered(described(&page[64], 8 * 8, SHEAF_MEMORY_PINNED));
    std::ranges::fill_n(page.begin(), 8, 7);
    // The longer ones end, or begin, in pageable memory.
    for (const auto &[first, length] : {std::pair(64U, 8), {64U, 12}, {60U, 12}}) {
        std::ranges::fill_n(&page[64], 8, 0);
        copy_numbers(&page[64], seen.data(), 8, queue);
        copy_numbers(page.data(), &page.at(first), length, queue);
        EXPECT_EQ(seen.read(), Numbers(8, 0));
        EXPECT_EQ(page[64], 7);
    }
}

TEST(Access, HostMemoryClosedToTheGpuMovesInOrder) {
    const Queue queue = world().queue();
    Numbers host = iota(array_length), pageable(array_length);
    const MockRange pool(described(host.data(), 8 * array_length, SHEAF_MEMORY_PINNED, closed));
    const Array<int64_t> device(stamped(array_length, 1)), other(stamped(array_length, 2)),
        pinned(Numbers(array_length), SHEAF_MEMORY_PINNED);
    copy_numbers(host.data(), device.data(), array_length, queue);
    EXPECT_TRUE(device.read() == iota(array_length));
    copy_numbers(other.data(), host.data(), array_length, nullptr);
    Plan::create({make_move(host.data(), array_length, SHEAF_INT64, pinned.data(), array_length,
                            SHEAF_INT64)},
                 queue)
        .run(queue);
    EXPECT_TRUE(pinned.read() == stamped(array_length, 2));
    queue_copy(queue, host.data(), device.data(), 8 * array_length);
    copy_numbers(host.data(), pageable.data(), array_length, queue);
    EXPECT_TRUE(pageable == iota(array_length));

    const sheaf_indices list = make_indices(host.data(), array_length);
    sheaf_move gather = make_move(other.data(), array_length, SHEAF_INT64, device.data(),
                                  array_length, SHEAF_INT64);
    gather.src_indices = &list;
    run(gather, queue);
    EXPECT_TRUE(device.read() == stamped(array_length, 2));

    Ring::between(host.data(), device.data(), array_length, queue).run(queue);
    EXPECT_TRUE(device.read() == iota(array_length));
}

// As the driver answers for a host pool without access, before the CUDA backend corrects it.
TEST(Access, ARangeThatMissesItsAddressIsAnErrorAndNoHang) {
    const Numbers host = iota(array_length);
    const MockRange pool(described(host.data(), 8 * array_length, SHEAF_MEMORY_PINNED),
                         described(nullptr, 8 * array_length, SHEAF_MEMORY_PINNED, closed));
    const Array<int64_t> device(iota(array_length));
    EXPECT_TRUE(refused(sheaf_pack(host.data(), array_length, SHEAF_INT64, 0, 8 * array_length,
                                   device.data(), nullptr),
                        SHEAF_ERR_DEVICE, "no range"));
}

TEST(Access, HostMemoryClosedToTheGpuIsMultiplied) {
    const Queue queue = world().queue();
    const std::vector<double> a{2, 0, 3, 0}; // rows too short for a copy engine
    const MockRange pool(described(a.data(), 8 * 4, SHEAF_MEMORY_PINNED, closed));
    const Array<double> b({5, 7}), c({0});
    check(sheaf_dgemm('N', 'N', 1, 1, 2, 1, a.data(), 2, b.data(), 2, 0, c.data(), 1, queue));
    EXPECT_EQ(c.read().at(0), 31);
}

TEST(Access, AReadOnlyRegistrationIsWrittenByTheProcessor) {
    const Queue queue = world().queue();
    Numbers host(array_length);
    const MockRange registered(
        described(host.data(), 8 * array_length, SHEAF_MEMORY_PINNED, read_only));
    const Array<int64_t> device(iota(array_length)), back(Numbers(array_length, -1));
    copy_numbers(device.data(), host.data(), array_length, queue);
    stall(queue, 20);
    copy_numbers(host.data(), back.data(), array_length, queue);
    EXPECT_FALSE(queue.done()); // a kernel reads it
    EXPECT_TRUE(back.read() == iota(array_length));
}

TEST(Access, AReadOnlyMappingIsSentButRefusedAsATarget) {
    const Array<int64_t> mapped(iota(array_length)), other(Numbers(array_length, -1));
    const MockRange mapping(
        described(mapped.data(), 8 * array_length, SHEAF_MEMORY_DEVICE, read_only));
    Ring::between(mapped.data(), other.data(), array_length).run();
    EXPECT_TRUE(other.read() == iota(array_length));
    EXPECT_TRUE(refused(sheaf_pack(other.data(), 1, SHEAF_INT64, 0, 8, mapped.data(), nullptr),
                        SHEAF_ERR_ARGUMENT, "dst lies in a mapping that GPU 0 may not write"));
    const auto *const factor = reinterpret_cast<const double *>(other.data());
    EXPECT_TRUE(refused(sheaf_dgemm('N', 'N', 1, 1, 1, 1, factor, 1, factor, 1, 0,
                                    reinterpret_cast<double *>(mapped.data()), 1, nullptr),
                        SHEAF_ERR_ARGUMENT, "c lies in a mapping"));
}

TEST(Access, EveryHostMappingOfAReservationIsAsked) {
    const Queue queue = world().queue();
    constexpr int64_t third = array_length / 3;
    std::vector<double> host(array_length, 1);
    const auto mapping = [&](int64_t index, Protection protection) {
        return described(host.data() + index * third, 8 * third, SHEAF_MEMORY_PINNED, protection,
                         host.data() + array_length);
    };
    const MockRange first(mapping(0, {})), last(mapping(2, {}));
    for (const Protection protection : {Protection{}, closed}) {
        const MockRange middle(mapping(1, protection));
        const Array<double> device(std::vector<double>(array_length, 0)),
            c(std::vector<double>(64, 0));
        copy(host.data(), array_length, SHEAF_DOUBLE, device.data(), array_length, SHEAF_DOUBLE,
             SHEAF_REPLACE, queue);
        check(sheaf_dgemm('N', 'N', 64, 1, 3, 1, host.data(), third, device.data(), 3, 0, c.data(),
                          64, queue));
        EXPECT_TRUE(device.read() == host);
        EXPECT_EQ(c.read(), std::vector<double>(64, 3));
    }
}

// As when an array grows by reserving the addresses that follow it.
TEST(Access, AMatrixMaySpanReservationsOfSeveralMappings) {
    constexpr int64_t leading = 128, columns = array_length / leading, sixth = array_length / 6;
    const Array<double> a(std::vector<double>(array_length, 1)), b(std::vector<double>(columns, 2)),
        c(std::vector<double>(100, 0));
    std::list<MockRange> mappings;
    for (int64_t index = 0; index < 6; ++index)
        mappings.emplace_back(described(a.data() + index * sixth, 8 * sixth, SHEAF_MEMORY_DEVICE,
                                        {},
                                        a.data() + (index < 3 ? array_length / 2 : array_length)));
    check(sheaf_dgemm('N', 'N', 100, 1, columns, 1, a.data(), leading, b.data(), columns, 0,
                      c.data(), 100, nullptr));
    EXPECT_EQ(c.read(), std::vector<double>(100, 2 * columns));
    mock().launches = 0;
    copy(a.data(), 1, Type::vector(columns, 2, leading, SHEAF_DOUBLE), c.data(), 100, SHEAF_DOUBLE);
    EXPECT_EQ(mock().launches, 1);
}

} // namespace
} // namespace sheaf::test
