// The built-in types, the handles of created ones, and the functions that look at a type.
#include "compat/yaksa/layout.hpp"

#include <bit>
#include <cstring>

namespace sheaf::yaksa {
namespace {

// Handles below this are numbers, not addresses.
constexpr yaksa_type_t first_created = 4096;

template <class... T>
void add_elements(std::vector<Layout> &table) {
    (table.emplace_back(Type(builtin<T>()), alignof(T)), ...);
}

// Not sheaf's pairs, which are one element each: a message may end between a value and its int.
template <class... Value>
void add_pairs(std::vector<Layout> &table) {
    const auto add = [&]<class First>(First) {
        struct Pair {
            First value;
            int location;
        };
        table.emplace_back(Type::members(&Pair::value, &Pair::location), alignof(Pair));
    };
    (add(Value{}), ...);
}

// In the order of their numbers.
std::vector<Layout> make_builtins() {
    std::vector<Layout> table;
    table.emplace_back(Type::contiguous(0, SHEAF_BYTE), 1);
    add_elements<bool, char, signed char, unsigned char, wchar_t>(table);
    add_elements<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(table);
    add_elements<int, unsigned, short, unsigned short>(table);
    add_elements<long, unsigned long, long long, unsigned long long>(table);
    add_elements<int_fast8_t, int_fast16_t, int_fast32_t, int_fast64_t>(table);
    add_elements<uint_fast8_t, uint_fast16_t, uint_fast32_t, uint_fast64_t>(table);
    add_elements<int_least8_t, int_least16_t, int_least32_t, int_least64_t>(table);
    add_elements<uint_least8_t, uint_least16_t, uint_least32_t, uint_least64_t>(table);
    add_elements<uint8_t>(table); // BYTE takes every integer op, which SHEAF_BYTE does not
    add_elements<intmax_t, uintmax_t, size_t, intptr_t, uintptr_t, ptrdiff_t>(table);
    add_elements<float, double, long double>(table);
    add_elements<std::complex<float>, std::complex<double>, std::complex<long double>>(table);
    add_pairs<float, double, long, int, short, long double>(table);
    return table;
}

// A flattened type is this, and then sheaf's serialized one, which knows its own length.
struct Heading {
    std::array<char, 6> magic{'S', 'H', 'E', 'A', 'F', 'Y'};
    uint8_t alignment = 1;
    uint8_t complement = 0; // of the alignment, which sheaf's checksums do not cover

    static Heading of(int64_t alignment) {
        return {.alignment = static_cast<uint8_t>(alignment),
                .complement = static_cast<uint8_t>(~alignment)};
    }
    bool operator==(const Heading &) const = default;
};

void report(Bounds bounds, intptr_t *lb, intptr_t *extent) {
    required(extent);
    *required(lb) = bounds.lb;
    *extent = bounds.extent;
}

} // namespace

Layout::Layout(Type adopted, int64_t strictest)
    : type(std::move(adopted)), alignment(strictest), size(type.size()), bounds(type.bounds()),
      true_bounds(type.true_bounds()) {}

const Layout &layout_of(yaksa_type_t handle) {
    if (handle >= first_created)
        return *reinterpret_cast<const Layout *>(handle);
    // Never destroyed: it may hold tables on a GPU, and MPI may be finalized by an exit handler.
    static const auto *const builtins = new std::vector<Layout>(make_builtins());
    if (handle >= builtins->size())
        refuse();
    return (*builtins)[handle];
}

yaksa_type_t publish(Layout layout) {
    return reinterpret_cast<yaksa_type_t>(new Layout(std::move(layout)));
}

} // namespace sheaf::yaksa

using namespace sheaf::yaksa;

int yaksa_type_get_size(yaksa_type_t type, uintptr_t *size) {
    return guarded([&] { *required(size) = static_cast<uintptr_t>(layout_of(type).size); });
}

int yaksa_type_get_extent(yaksa_type_t type, intptr_t *lb, intptr_t *extent) {
    return guarded([&] { report(layout_of(type).bounds, lb, extent); });
}

int yaksa_type_get_true_extent(yaksa_type_t type, intptr_t *lb, intptr_t *extent) {
    return guarded([&] { report(layout_of(type).true_bounds, lb, extent); });
}

int yaksa_type_free(yaksa_type_t type) {
    return guarded([&] {
        const Layout &layout = layout_of(type);
        if (type >= first_created)
            delete &layout;
    });
}

int yaksa_flatten_size(yaksa_type_t type, uintptr_t *bytes) {
    return guarded(
        [&] { *required(bytes) = sizeof(Heading) + layout_of(type).type.serialize().size(); });
}

int yaksa_flatten(yaksa_type_t type, void *flattened) {
    return guarded([&] {
        const Layout &layout = layout_of(type);
        const Heading heading = Heading::of(layout.alignment);
        int64_t written = 0;
        sheaf::check(sheaf_type_serialize(
            layout.type, address_in(required(flattened), sizeof heading), INT64_MAX, &written));
        std::memcpy(flattened, &heading, sizeof heading);
    });
}

int yaksa_unflatten(yaksa_type_t *type, const void *flattened) {
    return guarded([&] {
        required(type);
        Heading heading;
        std::memcpy(&heading, required(flattened), sizeof heading);
        if (heading != Heading::of(heading.alignment) || !std::has_single_bit(heading.alignment))
            refuse();
        // sheaf reads on only after a checksum has vouched for the stored length, and stops there.
        sheaf_type loaded = SHEAF_TYPE_NULL;
        sheaf::check(
            sheaf_type_deserialize(address_in(flattened, sizeof heading), INT64_MAX, &loaded));
        *type = publish({sheaf::Type(loaded), heading.alignment});
    });
}
