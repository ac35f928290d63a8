#include "yaksa/oracle.hpp"

namespace sheaf::test {
namespace {

template <class T>
Builtin plain(yaksa_type_t handle) {
    return {handle, &facts_of(builtin<T>()), 0, sizeof(T), alignof(T)};
}

template <class Value>
Builtin pair(yaksa_type_t handle) {
    struct Pair {
        Value value;
        int location;
    };
    return {handle, &facts_of(builtin<Value>()), offsetof(Pair, location), sizeof(Pair),
            alignof(Pair)};
}

template <class... Arguments>
std::string call(const std::string &name, const std::string &inner, const Arguments &...arguments) {
    return name + '(' + ((testing::PrintToString(arguments) + ", ") + ... + inner) + ')';
}

// Block i holds lengths[i] copies of olds[i], or of the only one, from offsets[i] units.
Twin filled(Twin made, const Numbers &lengths, const Numbers &offsets, int64_t unit,
            const std::vector<Twin> &olds) {
    Numbers lbs, ubs;
    for (size_t block = 0; block < offsets.size(); ++block) {
        const Twin &old = olds[olds.size() == 1 ? 0 : block];
        if (old.elements.empty() && old.bounds == Bounds{0, 0})
            continue;
        for (int64_t copy = 0; copy < lengths[block]; ++copy) {
            const int64_t at = offsets[block] * unit + copy * old.bounds.extent;
            lbs.push_back(at + old.bounds.lb);
            ubs.push_back(lbs.back() + old.bounds.extent);
            for (const Element &element : old.elements) {
                made.elements.push_back({at + element.at, element.kind});
                made.alignment = std::max(made.alignment, old.alignment);
            }
        }
    }
    if (!lbs.empty())
        made.bounds = {std::ranges::min(lbs), std::ranges::max(ubs) - std::ranges::min(lbs)};
    return made;
}

Twin draw_blocks(Random &random, const Twin &old) {
    const bool in_bytes = random.one_in(2), equal = random.one_in(2);
    const int64_t count = random.between(0, old.elements.size() < 3 ? 90 : 4),
                  length = random.between(0, 3);
    const Numbers lengths =
        equal ? Numbers(static_cast<size_t>(count), length) : random.numbers(count, 0, 3);
    const Numbers offsets =
        in_bytes ? random.numbers(count, -99, 99) : random.numbers(count, -9, 9);
    const auto create = [&](yaksa_type_t *out) {
        return equal ? (in_bytes ? yaksa_type_create_hindexed_block
                                 : yaksa_type_create_indexed_block)(count, length, offsets.data(),
                                                                    old, nullptr, out)
                     : (in_bytes ? yaksa_type_create_hindexed : yaksa_type_create_indexed)(
                           count, lengths.data(), offsets.data(), old, nullptr, out);
    };
    return filled(
        twin::adopt(create, call(in_bytes ? "hindexed" : "indexed", old.text, lengths, offsets)),
        lengths, offsets, in_bytes ? 1 : old.bounds.extent, {old});
}

Twin draw_subarray(Random &random, const Twin &old) {
    const Numbers subsizes = random.numbers(2, 0, 3), starts = random.numbers(2, 0, 1);
    const Numbers sizes{random.between(4, 5), random.between(4, 5)};
    const auto order = random.one_in(2) ? YAKSA_SUBARRAY_ORDER__C : YAKSA_SUBARRAY_ORDER__FORTRAN;
    const size_t fast = order == YAKSA_SUBARRAY_ORDER__C ? 1 : 0, slow = 1 - fast;
    Numbers rows;
    for (int64_t row = starts[slow]; row < starts[slow] + subsizes[slow]; ++row)
        rows.push_back(row * sizes[fast] + starts[fast]);
    const auto create = [&](yaksa_type_t *out) {
        return yaksa_type_create_subarray(2, sizes.data(), subsizes.data(), starts.data(), order,
                                          old, nullptr, out);
    };
    Twin made =
        filled(twin::adopt(create, call("subarray", old.text, sizes, subsizes, starts, fast)),
               Numbers(rows.size(), subsizes[fast]), rows, old.bounds.extent, {old});
    made.bounds = {0, sizes[0] * sizes[1] * old.bounds.extent};
    return made;
}

} // namespace

const std::vector<Builtin> &all_builtins() {
    // clang-format off
    static const std::vector<Builtin> all{
        plain<bool>(YAKSA_TYPE___BOOL), plain<char>(YAKSA_TYPE__CHAR),
        plain<signed char>(YAKSA_TYPE__SIGNED_CHAR),
        plain<unsigned char>(YAKSA_TYPE__UNSIGNED_CHAR), plain<wchar_t>(YAKSA_TYPE__WCHAR_T),
        plain<int8_t>(YAKSA_TYPE__INT8_T), plain<int16_t>(YAKSA_TYPE__INT16_T),
        plain<int32_t>(YAKSA_TYPE__INT32_T), plain<int64_t>(YAKSA_TYPE__INT64_T),
        plain<uint8_t>(YAKSA_TYPE__UINT8_T), plain<uint16_t>(YAKSA_TYPE__UINT16_T),
        plain<uint32_t>(YAKSA_TYPE__UINT32_T), plain<uint64_t>(YAKSA_TYPE__UINT64_T),
        plain<int>(YAKSA_TYPE__INT), plain<unsigned>(YAKSA_TYPE__UNSIGNED),
        plain<short>(YAKSA_TYPE__SHORT), plain<unsigned short>(YAKSA_TYPE__UNSIGNED_SHORT),
        plain<long>(YAKSA_TYPE__LONG), plain<unsigned long>(YAKSA_TYPE__UNSIGNED_LONG),
        plain<long long>(YAKSA_TYPE__LONG_LONG),
        plain<unsigned long long>(YAKSA_TYPE__UNSIGNED_LONG_LONG),
        plain<int_fast8_t>(YAKSA_TYPE__INT_FAST8_T), plain<int_fast16_t>(YAKSA_TYPE__INT_FAST16_T),
        plain<int_fast32_t>(YAKSA_TYPE__INT_FAST32_T),
        plain<int_fast64_t>(YAKSA_TYPE__INT_FAST64_T),
        plain<uint_fast8_t>(YAKSA_TYPE__UINT_FAST8_T),
        plain<uint_fast16_t>(YAKSA_TYPE__UINT_FAST16_T),
        plain<uint_fast32_t>(YAKSA_TYPE__UINT_FAST32_T),
        plain<uint_fast64_t>(YAKSA_TYPE__UINT_FAST64_T),
        plain<int_least8_t>(YAKSA_TYPE__INT_LEAST8_T),
        plain<int_least16_t>(YAKSA_TYPE__INT_LEAST16_T),
        plain<int_least32_t>(YAKSA_TYPE__INT_LEAST32_T),
        plain<int_least64_t>(YAKSA_TYPE__INT_LEAST64_T),
        plain<uint_least8_t>(YAKSA_TYPE__UINT_LEAST8_T),
        plain<uint_least16_t>(YAKSA_TYPE__UINT_LEAST16_T),
        plain<uint_least32_t>(YAKSA_TYPE__UINT_LEAST32_T),
        plain<uint_least64_t>(YAKSA_TYPE__UINT_LEAST64_T), plain<unsigned char>(YAKSA_TYPE__BYTE),
        plain<intmax_t>(YAKSA_TYPE__INTMAX_T), plain<uintmax_t>(YAKSA_TYPE__UINTMAX_T),
        plain<size_t>(YAKSA_TYPE__SIZE_T), plain<intptr_t>(YAKSA_TYPE__INTPTR_T),
        plain<uintptr_t>(YAKSA_TYPE__UINTPTR_T), plain<ptrdiff_t>(YAKSA_TYPE__PTRDIFF_T),
        plain<float>(YAKSA_TYPE__FLOAT), plain<double>(YAKSA_TYPE__DOUBLE),
        plain<long double>(YAKSA_TYPE__LONG_DOUBLE),
        plain<std::complex<float>>(YAKSA_TYPE__C_COMPLEX),
        plain<std::complex<double>>(YAKSA_TYPE__C_DOUBLE_COMPLEX),
        plain<std::complex<long double>>(YAKSA_TYPE__C_LONG_DOUBLE_COMPLEX),
        pair<float>(YAKSA_TYPE__FLOAT_INT), pair<double>(YAKSA_TYPE__DOUBLE_INT),
        pair<long>(YAKSA_TYPE__LONG_INT), pair<int>(YAKSA_TYPE__2INT),
        pair<short>(YAKSA_TYPE__SHORT_INT), pair<long double>(YAKSA_TYPE__LONG_DOUBLE_INT)};
    // clang-format on
    return all;
}

Numbers Twin::addresses(int64_t count) const {
    Numbers all;
    for (int64_t copy = 0; copy < count; ++copy)
        for (const Element &element : elements)
            for (int byte = 0; byte < element.kind->size; ++byte)
                all.push_back(copy * bounds.extent + element.at + byte);
    return all;
}

namespace twin {

Twin adopt(const std::function<int(yaksa_type_t *)> &create, const std::string &text) {
    const std::shared_ptr<yaksa_type_t> handle(new yaksa_type_t{}, [](const yaksa_type_t *owned) {
        EXPECT_EQ(yaksa_type_free(*owned), YAKSA_SUCCESS);
        delete owned;
    });
    succeed(create(handle.get()));
    return {handle, text};
}

Twin basic(yaksa_type_t handle) {
    Twin made{std::make_shared<yaksa_type_t>(handle), "type " + std::to_string(handle)};
    if (handle == YAKSA_TYPE__NULL)
        return made;
    const Builtin &facts = all_builtins().at(handle - 1);
    made.elements.push_back({0, facts.kind});
    if (facts.int_offset != 0)
        made.elements.push_back({facts.int_offset, &facts_of(SHEAF_INT32)});
    made.bounds = {0, facts.extent};
    made.alignment = facts.alignment;
    return made;
}

Twin vector(int64_t count, int64_t length, int64_t stride, const Twin &old, bool in_bytes) {
    const auto create = [&](yaksa_type_t *out) {
        return (in_bytes ? yaksa_type_create_hvector
                         : yaksa_type_create_vector)(count, length, stride, old, nullptr, out);
    };
    return filled(
        adopt(create, call(in_bytes ? "hvector" : "vector", old.text, count, length, stride)),
        Numbers(static_cast<size_t>(count), length), iota(count),
        stride * (in_bytes ? 1 : old.bounds.extent), {old});
}

Twin resized(const Twin &old, int64_t lb, int64_t extent) {
    const auto create = [&](yaksa_type_t *out) {
        return yaksa_type_create_resized(old, lb, extent, nullptr, out);
    };
    Twin made = filled(adopt(create, call("resized", old.text, lb, extent)), {1}, {0}, 1, {old});
    made.bounds = {lb, extent};
    return made;
}

Twin structure(const Numbers &lengths, const Numbers &offsets, const std::vector<Twin> &members) {
    const std::vector<yaksa_type_t> types(members.begin(), members.end());
    std::string inner;
    for (const Twin &member : members)
        inner += member.text + "; ";
    const auto create = [&](yaksa_type_t *out) {
        return yaksa_type_create_struct(std::ssize(types), lengths.data(), offsets.data(),
                                        types.data(), nullptr, out);
    };
    Twin made = filled(adopt(create, call("struct", inner, lengths, offsets)), lengths, offsets, 1,
                       members);
    while (made.bounds.extent % made.alignment != 0)
        ++made.bounds.extent;
    return made;
}

Twin draw(Random &random, int depth) {
    if (depth == 0)
        return basic(static_cast<yaksa_type_t>(random.between(0, std::ssize(all_builtins()))));
    Twin old = draw(random, depth - 1);
    const int64_t count = random.one_in(12) ? 0 : random.between(1, 3);
    const Numbers distances = random.numbers(2, -30, 70);
    switch (random.between(0, 9)) {
    case 0:
        return filled(
            adopt([&](auto *out) { return yaksa_type_create_contig(count, old, nullptr, out); },
                  call("contig", old.text, count)),
            {count}, {0}, 1, {old});
    case 1:
        return filled(adopt([&](auto *out) { return yaksa_type_create_dup(old, nullptr, out); },
                            call("dup", old.text)),
                      {1}, {0}, 1, {old});
    case 2:
        return vector(count, random.between(0, 3), distances[0] / 8, old);
    case 3:
        return vector(count, random.between(1, 3), distances[0], old, true);
    case 4:
        return resized(old, distances[0], distances[1]);
    case 5:
        return draw_subarray(random, old);
    case 6:
    case 7:
        return draw_blocks(random, old);
    default:
        return structure({count, random.between(0, 2)}, distances, {old, draw(random, depth - 1)});
    }
}

} // namespace twin
} // namespace sheaf::test
