#include "layout/serialize.hpp"

#include "support/checked.hpp"

#include <array>
#include <cstring>
#include <unordered_map>

namespace sheaf {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::array<char, 8> magic{'S', 'H', 'E', 'A', 'F', 'T', 'Y', 'P'};
constexpr uint32_t format_version = 1;
constexpr int64_t preamble_bytes = 24; // magic, version, length and their checksum
constexpr int64_t checksum_bytes = 4;
constexpr int64_t no_node = -1;

// Every level of a sequence comes from one constructor, and every other at least doubles the size.
constexpr int deepest_node = 1024;

uint32_t crc32(const std::byte *bytes, int64_t size) {
    static constexpr auto table = [] {
        std::array<uint32_t, 256> remainders{};
        for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
            uint32_t remainder = byte;
            for (int bit = 0; bit < 8; ++bit)
                remainder = remainder >> 1 ^ ((remainder & 1) != 0 ? 0xEDB88320 : 0);
            remainders[byte] = remainder;
        }
        return remainders;
    }();
    uint32_t crc = UINT32_MAX;
    for (int64_t index = 0; index < size; ++index)
        crc = crc >> 8 ^ table[(crc ^ static_cast<uint32_t>(bytes[index])) & 0xFF];
    return ~crc;
}

class Writer {
public:
    std::vector<std::byte> bytes;

    template <class Value>
    void put(Value value) {
        append(&value, sizeof value);
    }

    void append(const void *data, size_t size) {
        const size_t at = bytes.size();
        bytes.resize(at + size);
        std::memcpy(&bytes[at], data, size);
    }

    void seal() { put(crc32(bytes.data(), std::ssize(bytes))); }

    void reference(const NodeRef &node) { put(node ? numbers_.at(node.get()) : no_node); }

    void node(const Node &node) {
        put(node.shape);
        put(node.shape == Shape::run ? node.size : node.count);
        if (node.shape == Shape::repeat)
            put(node.stride);
        if (node.child)
            reference(node.child);
        if (!node.offsets.empty())
            column(node.offsets);
        if (node.shape == Shape::sequence) {
            column(node.starts);
            put<int64_t>(std::ssize(node.parts));
            for (const Part &part : node.parts) {
                reference(part.node);
                put(part.stride);
            }
            if (node.parts.size() > 1)
                column(node.part_of);
        }
        numbers_.emplace(&node, std::ssize(numbers_));
    }

private:
    void column(const Column &values) {
        const ColumnView view = values.view();
        put(static_cast<uint8_t>(view.width));
        append(view.values, static_cast<size_t>(values.size() * view.width));
    }

    std::unordered_map<const Node *, int64_t> numbers_;
};

void expect(bool condition, const char *otherwise) {
    if (!condition)
        fail(SHEAF_ERR_FORMAT, "bytes is not a serialized type: ", otherwise);
}

class Reader {
public:
    Reader(const std::byte *bytes, int64_t size) : next_(bytes), left_(size) {}

    [[nodiscard]] bool finished() const { return left_ == 0; }

    template <class Value>
    Value get() {
        expect(left_ >= static_cast<int64_t>(sizeof(Value)), "it ends early");
        Value value;
        std::memcpy(&value, next_, sizeof value);
        next_ += sizeof value;
        left_ -= static_cast<int64_t>(sizeof value);
        return value;
    }

    int64_t number() { return narrow(get<int64_t>(), "a stored number"); }

    Form form() {
        const int64_t index = number();
        Form read{index == no_node ? nullptr : earlier(index), number()};
        expect(read.node || read.origin == 0, "an empty layout has an origin");
        return read;
    }

    void node() {
        const auto shape = static_cast<Shape>(get<uint8_t>());
        const int64_t count = number();
        expect(shape <= Shape::sequence, "a node has an unknown shape");
        expect(count >= (shape == Shape::run ? 1 : 2), "a node has too small a count");
        if (shape == Shape::run) {
            nodes_.push_back(make_run(count));
        } else if (shape == Shape::repeat) {
            const int64_t stride = number();
            nodes_.push_back(make_repeat(count, stride, earlier(number())));
            expect(!nodes_.back()->copies().contiguous(), "a repeat is one run");
        } else if (shape == Shape::list) {
            NodeRef child = earlier(number());
            nodes_.push_back(make_list(column_from_zero(count), std::move(child)));
        } else {
            nodes_.push_back(sequence(count));
        }
        expect(nodes_.back()->depth <= deepest_node, "its nodes nest too deep");
    }

private:
    const NodeRef &earlier(int64_t index) {
        expect(index >= 0 && index < std::ssize(nodes_),
               "it refers to a node that does not precede");
        return nodes_[static_cast<size_t>(index)];
    }

    Column column(int64_t count) {
        const auto width = get<uint8_t>();
        expect(width == 4 || width == 8, "a column has an unknown width");
        expect(count <= left_ / width, "a column runs past the end");
        Column values;
        values.reserve(count);
        for (int64_t index = 0; index < count; ++index)
            values.push_back(width == 4 ? get<int32_t>() : number());
        return values;
    }

    Column column_from_zero(int64_t count) {
        Column values = column(count);
        expect(values[0] == 0, "a column does not begin with 0");
        return values;
    }

    NodeRef sequence(int64_t count) {
        Column offsets = column_from_zero(count);
        Column starts = column_from_zero(count + 1);
        const int64_t part_count = number();
        expect(part_count >= 1 && part_count <= count, "a sequence has a wrong number of parts");
        std::vector<Part> parts;
        for (int64_t index = 0; index < part_count; ++index)
            parts.push_back({earlier(number()), number()});
        Column part_of = part_count > 1 ? column(count) : Column();
        for (int64_t index = 0; index < count; ++index) {
            const int64_t part = part_of.empty() ? 0 : part_of[index];
            expect(part >= 0 && part < part_count, "a block refers to no part");
            expect(starts[index + 1] > starts[index] &&
                       (starts[index + 1] - starts[index]) %
                               parts[static_cast<size_t>(part)].node->size ==
                           0,
                   "a block is not whole copies of its part");
        }
        return make_sequence(std::move(offsets), std::move(starts), std::move(part_of),
                             std::move(parts));
    }

    const std::byte *next_;
    int64_t left_;
    std::vector<NodeRef> nodes_;
};

void check_signature(const Type &type) {
    const Signature &signature = type.signature;
    if (type.size() == 0)
        return expect(signature.kinds == 0 && !signature.mixed(), "an empty type has kinds");
    expect(signature.kinds != 0 && signature.kinds % 2 == 0 && signature.kinds >> kind_limit == 0,
           "it holds an unknown kind");
    expect(std::has_single_bit(signature.kinds) != signature.mixed(),
           "its kinds and its kind map disagree");
    expect(type.size() % signature.period() == 0, "its size is not whole elements");
    if (const Form &kind_map = signature.kind_map; signature.mixed())
        expect(kind_map.node->shape != Shape::run &&
                   Int128{kind_map.origin} + kind_map.node->low >= kind_spacing &&
                   Int128{kind_map.origin} + kind_map.node->high <= kind_limit * kind_spacing,
               "its kind map holds an unknown kind");
}

Type read_body(Reader in) {
    Type type;
    type.lb = in.number();
    type.extent = in.number();
    type.signature.kinds = in.get<uint64_t>();
    type.depth = in.get<uint16_t>();
    type.alignment = in.get<uint8_t>();
    const auto sticky = in.get<uint8_t>();
    type.sticky = sticky != 0;
    for (int64_t nodes = in.number(); nodes > 0; --nodes)
        in.node();
    type.data = in.form();
    type.signature.kind_map = in.form();

    expect(in.finished(), "it has bytes to spare");
    expect(sticky <= 1 && type.depth <= SHEAF_MAX_DEPTH &&
               std::has_single_bit(static_cast<unsigned>(type.alignment)),
           "its header holds an impossible value");
    checked_add(type.lb, type.extent, "a bound");
    if (type.data.node) {
        checked_add(type.data.origin, type.data.node->low, "a bound");
        checked_add(type.data.origin, type.data.node->high, "a bound");
    }
    expect(type.sticky || (type.lb == type.true_lb() &&
                           type.extent == Int128{divide_up(type.true_extent(), type.alignment)} *
                                              type.alignment),
           "its bounds and its data disagree");
    check_signature(type);
    return type;
}

} // namespace

std::vector<std::byte> serialize(const Type &type) {
    Writer body;
    body.put(type.lb);
    body.put(type.extent);
    body.put(type.signature.kinds);
    body.put(static_cast<uint16_t>(type.depth));
    body.put(static_cast<uint8_t>(type.alignment));
    body.put(static_cast<uint8_t>(type.sticky));
    const auto nodes = children_first({type.data.node.get(), type.signature.kind_map.node.get()});
    body.put<int64_t>(std::ssize(nodes));
    for (const Node *node : nodes)
        body.node(*node);
    for (const Form *form : {&type.data, &type.signature.kind_map}) {
        body.reference(form->node);
        body.put(form->origin);
    }
    body.seal();

    Writer whole;
    whole.put(magic);
    whole.put(format_version);
    whole.put<int64_t>(preamble_bytes + std::ssize(body.bytes));
    whole.seal();
    whole.append(body.bytes.data(), body.bytes.size());
    return std::move(whole.bytes);
}

Type deserialize(const std::byte *bytes, int64_t available) {
    Reader preamble(bytes, available);
    expect(preamble.get<std::array<char, 8>>() == magic, "it does not begin with SHEAFTYP");
    const auto version = preamble.get<uint32_t>();
    const auto length = preamble.get<int64_t>();
    const auto checksum = preamble.get<uint32_t>();
    expect(checksum == crc32(bytes, preamble_bytes - checksum_bytes), "its preamble is damaged");
    if (version != format_version)
        fail(SHEAF_ERR_FORMAT, "bytes has format version ", version,
             ", and this release reads version ", format_version);
    expect(length >= preamble_bytes + checksum_bytes, "its length is impossible");
    if (length > available)
        fail(SHEAF_ERR_FORMAT, "bytes is cut short: size is ", available, ", and the type takes ",
             length);

    const std::byte *body = bytes + preamble_bytes;
    const int64_t body_bytes = length - preamble_bytes - checksum_bytes;
    expect(Reader(body + body_bytes, checksum_bytes).get<uint32_t>() == crc32(body, body_bytes),
           "its checksum is wrong");
    try {
        return read_body({body, body_bytes});
    } catch (const Failure &failure) {
        expect(failure.status() == SHEAF_ERR_FORMAT, failure.what());
        throw;
    }
}

} // namespace sheaf
