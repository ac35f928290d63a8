#include "layout/digest.hpp"

namespace sheaf {
namespace {

constexpr uint64_t prime = (uint64_t{1} << 61) - 1, base = 0x1234'5678'9ABC'DEF1;

uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t c) {
    return static_cast<uint64_t>((__uint128_t{a} * b + c) % prime);
}

// The polynomial in `base` whose coefficients are the kind-map addresses of some bytes.
struct Digest {
    uint64_t value = 0;
    uint64_t ones = 0;  // the value if every coefficient were 1
    uint64_t power = 1; // base, to the number of bytes

    [[nodiscard]] Digest moved(int64_t offset) const {
        const auto residue = static_cast<uint64_t>(offset % int64_t{prime} + int64_t{prime});
        return {multiply_add(ones, residue, value), ones, power};
    }

    [[nodiscard]] Digest then(const Digest &next) const {
        return {multiply_add(power, next.value, value), multiply_add(power, next.ones, ones),
                multiply_add(power, next.power, 0)};
    }

    [[nodiscard]] Digest repeated(int64_t count, int64_t stride) const {
        if (count <= 1)
            return count == 1 ? *this : Digest{};
        const Digest half = repeated(count / 2, stride);
        const Digest even = half.then(half.moved(count / 2 * stride));
        return count % 2 == 0 ? even : even.then(moved((count - 1) * stride));
    }
};

Digest of_run(int64_t bytes) {
    return Digest{0, 1, base}.repeated(bytes, 1);
}

Digest of_period(const Signature &signature) {
    if (!signature.mixed())
        return of_run(signature.period())
            .moved(static_cast<int64_t>(signature.only_kind()) * kind_spacing);
    std::map<const Node *, Digest> known;
    const auto of_strip = [&](const Strip &strip) {
        return known.at(strip.node).repeated(strip.count, strip.stride);
    };
    for (const Node *node : children_first({signature.kind_map.node.get()})) {
        Digest &digest = known[node];
        if (node->shape == Shape::run)
            digest = of_run(node->size);
        else if (node->shape == Shape::repeat)
            digest = of_strip(node->copies());
        else
            for (int64_t index = 0; index < node->count; ++index)
                digest = digest.then(of_strip(node->block(index)).moved(node->offsets[index]));
    }
    return known.at(signature.kind_map.node.get()).moved(signature.kind_map.origin);
}

} // namespace

uint64_t digest_of_kinds(const Signature &signature, int64_t bytes) {
    return bytes > 0 ? of_period(signature).repeated(bytes / signature.period(), 0).value : 0;
}

} // namespace sheaf
