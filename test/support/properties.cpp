// The scenarios that every way of running a move is put through.
#include "support/scenario.hpp"

#include <algorithm>

namespace sheaf::test {
namespace {

using namespace model;

// A position at or before `position` where an element begins.
int64_t boundary(const Model &type, int64_t position) {
    int64_t start = position - position % type.size();
    for (const Element &element : type.elements) {
        if (start + element.kind->size > position)
            break;
        start += element.kind->size;
    }
    return start;
}

// `faulty`: the list may hold a mistake. That is sure to be met only in a whole move with one list.
void add_indices(SideCase &side, Random &random, bool faulty) {
    SideCase::Indices list{{}, random.between(1, 2 * side.count + 1)};
    list.values = random.numbers(side.count, 0, list.bound - 1);
    list.wide = random.one_in(2);
    if (random.one_in(3)) {
        list.bound = side.count + 2;
        for (int64_t entry = 0; entry < side.count; ++entry)
            list.values[static_cast<size_t>(entry)] = (entry + 5) % list.bound;
        list.unique = true;
    }
    if (random.one_in(3))
        list.used = random.between(0, side.count);
    if (faulty && random.one_in(5))
        list.values[static_cast<size_t>(random.between(0, side.count - 1))] =
            random.pick<int64_t>({-1, list.bound, INT32_MAX, INT32_MIN});
    else if (faulty && random.one_in(12))
        list.used = random.pick<int64_t>({-1, side.count + 1});
    side.indices = list;
}

} // namespace

Scenario random_scenario(Random &random, bool arithmetic, bool with_indices) {
    const std::vector<sheaf_type> integers{SHEAF_INT8, SHEAF_UINT16, SHEAF_INT32, SHEAF_UINT64,
                                           SHEAF_INT128};
    const std::vector<sheaf_type> pairs{SHEAF_SHORT_INT, SHEAF_LONG_INT, SHEAF_2INT};
    const bool locating = random.one_in(5), one_kind = random.one_in(2);
    std::vector<sheaf_type> kinds;
    if (arithmetic)
        kinds = one_kind   ? std::vector{random.pick(locating ? pairs : integers)}
                : locating ? pairs
                           : integers;
    const auto draw = [&](bool filled) {
        for (;;)
            if (Model type = random.type(kinds);
                !filled || (type.size() > 0 && type.size() < 40000))
                return type;
    };
    const auto misalignment = [&] {
        return random.one_in(2) ? 0 : random.pick<int64_t>({1, 2, 3, 4, 7, 8, 12, 15});
    };

    SideCase typed{draw(arithmetic || with_indices)};
    const int64_t weight = typed.model.size() + std::abs(typed.model.bounds().extent) + 1;
    typed.count = random.between(with_indices || !random.one_in(20) ? 1 : 0,
                                 random.one_in(with_indices ? 2 : 6) ? 20000 / weight + 1 : 3);
    typed.misalignment = misalignment();
    const int64_t size = typed.count * typed.model.size();
    int64_t bytes = size;
    if (size > 0 && random.one_in(3)) {
        const int64_t grain = random.pick<int64_t>({1, 16});
        const auto cut = [&](int64_t least) {
            const int64_t position = std::max(least, random.between(least, size) / grain * grain);
            return arithmetic ? boundary(typed.model, position) : position;
        };
        typed.offset = cut(0);
        bytes = cut(typed.offset) - typed.offset;
    }

    SideCase other = SideCase::dense(bytes, misalignment());
    if (random.one_in(3) && (!arithmetic || one_kind)) {
        other = {draw(true), 0, 0, other.misalignment};
        other.offset =
            random.one_in(2) ? 0 : boundary(other.model, random.between(0, other.model.size()));
        other.count = (other.offset + bytes + other.model.size() - 1) / other.model.size();
        if (other.count * std::abs(other.model.bounds().extent) > 1000000)
            other = SideCase::dense(bytes);
    } else if (random.one_in(6)) {
        other = {resized(typed.model, 0, typed.model.true_bounds().extent + 16), typed.count,
                 typed.offset, other.misalignment};
    }
    if (with_indices && bytes > 0) {
        const bool both = !other.packed && random.one_in(2);
        add_indices(typed, random, !both && bytes == size);
        if (both)
            add_indices(other, random, false);
    }

    const auto op =
        !arithmetic ? SHEAF_REPLACE
                    : static_cast<sheaf_op>(locating ? random.between(SHEAF_MINLOC, SHEAF_MAXLOC)
                                                     : random.between(SHEAF_SUM, SHEAF_BXOR));
    return random.one_in(2) ? Scenario{typed, other, bytes, op} : Scenario{other, typed, bytes, op};
}

void check_random_moves(const Place &place, const Runner &run, uint64_t seed, int rounds,
                        bool arithmetic, bool with_indices) {
    for (int round = 0; round < share_of(rounds); ++round) {
        Random random(seed << 32 | static_cast<uint64_t>(round));
        ASSERT_TRUE(holds(random_scenario(random, arithmetic, with_indices), place, run, random))
            << "seed " << seed << ", round " << round;
    }
}

void check_transposes(const Place &place, const Runner &run) {
    Random random(6);
    for (sheaf_type kind :
         {SHEAF_BYTE, SHEAF_INT16, SHEAF_FLOAT, SHEAF_DOUBLE, SHEAF_COMPLEX_DOUBLE})
        for (const auto &[rows, columns] :
             {std::pair(131, 70), std::pair(3, 3000), std::pair(2500, 4)}) {
            const Model element = basic(kind);
            const Model column = resized(vector(rows, 1, columns + 1, element), 0, element.size());
            for (const Scenario &scenario :
                 {Scenario::pack(column, columns), Scenario::unpack(column, columns),
                  Scenario{{column, columns},
                           {vector(columns, rows, rows + 2, element)},
                           column.size() * columns}})
                ASSERT_TRUE(holds(scenario, place, run, random));
        }
    // Elements of several of the widest words.
    const Model triple = contiguous(3, basic(SHEAF_COMPLEX_DOUBLE));
    ASSERT_TRUE(
        holds(Scenario::unpack(strided({37, 29}, {48, 48 * 37}, triple)), place, run, random));
}

void check_all_arithmetic(const Place &place, const Runner &run, bool with_host_only_kinds) {
    Random random(7);
    for (const KindFacts &kind : all_kinds()) {
        if (!with_host_only_kinds && kind.alignment == 16 && kind.handle != SHEAF_INT128)
            continue;
        const Model element = basic(kind.handle);
        const Model repeating = indexed_block(1, random.numbers(150, 0, 40), element);
        for (int number = SHEAF_SUM; number <= SHEAF_MAXLOC; ++number) {
            const auto op = static_cast<sheaf_op>(number);
            if (!mpi_defines(op, kind))
                continue;
            std::vector scenarios{Scenario::unpack(element, 1024, op),
                                  Scenario::unpack(vector(37, 3, 5, element), 1, op),
                                  Scenario::unpack(element, 100, op),
                                  Scenario::unpack(repeating, 1, op),
                                  Scenario::pack(vector(40, 2, -3, element))};
            scenarios[2].dst.misalignment = 3;
            for (Scenario &scenario : scenarios) {
                scenario.op = op;
                scenario.drawn_elements = true;
                ASSERT_TRUE(holds(scenario, place, run, random));
            }
        }
    }
}

} // namespace sheaf::test
