// The stored form of a type.
#include "support/scenario.hpp"

#include <cstring>
#include <fstream>

namespace sheaf::test {
namespace {

using namespace model;

// Every shape of node, both widths of column, a shared child, several kinds and set bounds.
Model sample() {
    const Model listed = indexed_block(2, {0, 7, 3}, basic(SHEAF_INT16));
    const Model far = hindexed({1, 2}, {0, int64_t{1} << 33}, basic(SHEAF_DOUBLE));
    return resized(structure({2, 1, 1, 3}, {-8, 100, 200, 300},
                             {listed, vector(3, 1, -2, listed), far, basic(SHEAF_SHORT_INT)}),
                   -16, 400);
}

Bytes stored_sample() {
    const char *directory = std::getenv("SHEAF_TEST_DATA");
    std::ifstream file(std::string(directory != nullptr ? directory : "test/data") +
                       "/type-v1.hex");
    Bytes bytes;
    for (unsigned byte = 0; file >> std::hex >> byte;)
        bytes.push_back(static_cast<std::byte>(byte));
    return bytes;
}

// Writes the checksum of [begin, end) at `end`, as doc/format.md defines it.
void seal(Bytes &bytes, size_t begin, size_t end) {
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 8 * begin; bit < 8 * end; ++bit)
        crc =
            crc >> 1 ^
            (((crc ^ static_cast<uint32_t>(bytes[bit / 8] >> bit % 8)) & 1) != 0 ? 0xEDB88320 : 0);
    crc = ~crc;
    std::memcpy(&bytes[end], &crc, sizeof crc);
}

sheaf_status load(const Bytes &bytes, Type &into) {
    sheaf_type type = nullptr;
    const sheaf_status status = sheaf_type_deserialize(bytes.data(), std::ssize(bytes), &type);
    into = Type(type);
    return status;
}

void expect_same(const Model &original, Type loaded) {
    Model copy = original;
    copy.type = std::make_shared<Type>(std::move(loaded));
    // Alignment and set bounds show only in a parent.
    const Model parent = structure({1, 1}, {1, 0}, {copy, basic(SHEAF_BYTE)});
    for (const Model *type : std::initializer_list<const Model *>{&copy, &parent}) {
        EXPECT_EQ(type->type->bounds().lb, type->bounds().lb) << type->text;
        EXPECT_EQ(type->type->bounds().extent, type->bounds().extent) << type->text;
    }
    Numbers addresses;
    for (const sheaf_segment &segment : copy.type->segments(1, 0, copy.size()))
        for (int64_t byte = 0; byte < segment.bytes; ++byte)
            addresses.push_back(segment.offset + byte);
    EXPECT_EQ(addresses, original.addresses()) << original.text;
    int64_t position = 0;
    for (const Element &element : original.elements) {
        int64_t whole = -1;
        check(sheaf_type_whole_elements(copy, 1, position, element.kind->size - 1, &whole));
        ASSERT_EQ(whole, 0) << original.text;
        position += element.kind->size;
    }
}

TEST(Serialization, KeepsRandomTypes) {
    for (uint64_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
        const Model original = Random(seed).type();
        const Bytes bytes = original.type->serialize();
        EXPECT_EQ(Type::deserialize(bytes).serialize(), bytes);
        expect_same(original, Type::deserialize(bytes));
    }
}

TEST(Serialization, LoadsTheStoredSampleOfVersion1) {
    ASSERT_FALSE(stored_sample().empty());
    const Type loaded = Type::deserialize(stored_sample());
    EXPECT_NE(loaded.describe().find("SHEAF_INT16, SHEAF_DOUBLE, SHEAF_SHORT_INT"),
              std::string::npos);
    expect_same(sample(), Type::deserialize(stored_sample()));
}

TEST(Serialization, NeedsNoAlignmentAndNoExactSize) {
    const Model original = sample();
    Bytes buffer(4096);
    int64_t size = 0;
    check(sheaf_type_serialize(original, &buffer[1], 4000, &size));
    std::memmove(&buffer[4], &buffer[1], static_cast<size_t>(size));
    expect_same(original, Type::deserialize(std::span(buffer).subspan(4)));
}

TEST(Serialization, RefusesEveryTruncationAndEveryFlippedBit) {
    const Bytes good = sample().type->serialize();
    Type type;
    for (auto end = good.begin(); end != good.end(); ++end)
        ASSERT_EQ(load({good.begin(), end}, type), SHEAF_ERR_FORMAT);
    for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
        Bytes damaged = good;
        damaged[bit / 8] ^= std::byte{1} << bit % 8;
        ASSERT_EQ(load(damaged, type), SHEAF_ERR_FORMAT) << "bit " << bit;
    }
}

TEST(Serialization, NamesALaterVersion) {
    Bytes later = sample().type->serialize();
    later[8] = std::byte{2};
    seal(later, 0, 20);
    Type type;
    EXPECT_TRUE(refused(load(later, type), SHEAF_ERR_FORMAT, "format version 2"));
}

// With the checksum made right again, a mutant is refused or is some type that keeps to its bounds.
TEST(Serialization, SurvivesMutantsWithRightChecksums) {
    Random random(9);
    int accepted = 0;
    for (int round = 0; round < 400; ++round) {
        const Bytes good = (round % 4 == 0 ? sample() : random.type()).type->serialize();
        for (int mutant = 0; mutant < 20; ++mutant) {
            Bytes bytes = good;
            const auto value = random.pick<int64_t>(
                {0, 1, 2, -1, 64, INT32_MAX, INT64_MAX, INT64_MIN, random.between(0, 255)});
            const auto at = static_cast<size_t>(random.between(24, std::ssize(bytes) - 12));
            std::memcpy(&bytes[at], &value, random.one_in(2) ? 1 : 8);
            seal(bytes, 24, bytes.size() - 4);
            Type type;
            if (const sheaf_status status = load(bytes, type); status != SHEAF_SUCCESS) {
                ASSERT_EQ(status, SHEAF_ERR_FORMAT) << sheaf_last_error();
                continue;
            }
            ++accepted;
            const Bounds data = type.true_bounds();
            const int64_t size = std::min<int64_t>(type.size(), 2000);
            for (const sheaf_segment &segment : type.segments(1, type.size() - size, size))
                ASSERT_TRUE(segment.offset >= data.lb &&
                            segment.offset + segment.bytes <= data.lb + data.extent);
            if (data.extent < 100000 && std::abs(data.lb) < 100000) {
                Bytes packed(static_cast<size_t>(size)), memory(static_cast<size_t>(data.extent));
                void *base =
                    reinterpret_cast<void *>(reinterpret_cast<intptr_t>(memory.data()) - data.lb);
                const sheaf_status status =
                    sheaf_unpack(packed.data(), base, 1, type, 0, size, SHEAF_SUM, nullptr);
                ASSERT_TRUE(status == SHEAF_SUCCESS || status == SHEAF_ERR_ARGUMENT)
                    << sheaf_last_error();
            }
        }
    }
    EXPECT_GT(accepted, 100);
}

} // namespace
} // namespace sheaf::test
