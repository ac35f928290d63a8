#include "support/scenario.hpp"

#include <algorithm>
#include <cstring>

namespace sheaf::test {
namespace {

constexpr int64_t left_out = INT64_MIN;

// One side's memory, and where in it each byte of the packed bytes lies.
class Arena {
public:
    Bytes image;
    Numbers places;
    int64_t base = 0;
    bool bad_indices = false;

    // Guards show stray writes. Without them a sanitizer sees stray reads too.
    Arena(const SideCase &side, int64_t guard, Random &random) {
        const int64_t copies = side.indices ? side.indices->bound : side.count;
        const Bounds data = side.model.true_bounds();
        const int64_t reach = std::max<int64_t>(copies - 1, 0) * side.model.bounds().extent;
        const int64_t low = data.lb + std::min<int64_t>(reach, 0),
                      high = data.lb + data.extent + std::max<int64_t>(reach, 0);
        base = guard - low + ((low + side.misalignment) % 16 + 16) % 16;
        image = random.bytes(base + high + guard);

        places = side.indices ? side.model.addresses(side.indices->values)
                              : side.model.addresses(side.count);
        for (int64_t &place : places)
            place += base;
        if (side.indices)
            leave_out(side, *side.indices);
    }

    void gather(int64_t position, int bytes, std::byte *into) const {
        for (int byte = 0; byte < bytes; ++byte)
            into[byte] = image[at(position + byte)];
    }

    void scatter(int64_t position, int bytes, const std::byte *from) {
        for (int byte = 0; byte < bytes; ++byte)
            image[at(position + byte)] = from[byte];
    }

    [[nodiscard]] size_t at(int64_t position) const {
        return static_cast<size_t>(places[static_cast<size_t>(position)]);
    }
    [[nodiscard]] bool has(int64_t position) const {
        return places[static_cast<size_t>(position)] != left_out;
    }

private:
    void leave_out(const SideCase &side, const SideCase::Indices &list) {
        const int64_t item = side.model.size(), claimed = list.used.value_or(side.count);
        const int64_t used = claimed < 0 || claimed > side.count ? 0 : claimed;
        bad_indices = used != claimed;
        for (int64_t entry = 0; entry < side.count; ++entry) {
            const int64_t index = list.values[static_cast<size_t>(entry)];
            const bool bad = index < 0 || index >= list.bound;
            bad_indices |= bad && entry < used;
            if (bad || entry >= used)
                std::fill_n(places.begin() + entry * item, item, left_out);
        }
    }
};

// A side's index list in the memory of its buffer: the values, then the count.
class HeldIndices {
public:
    HeldIndices(const SideCase &side, sheaf_memory kind, int device) {
        if (!side.indices)
            return;
        const SideCase::Indices &given = *side.indices;
        Numbers all = given.values;
        all.push_back(given.used.value_or(0));
        const Held &held =
            given.wide ? held_.emplace(all, kind, device)
                       : held_.emplace(std::vector<int32_t>(all.begin(), all.end()), kind, device);
        list_ = {sizeof list_,
                 held.data(),
                 given.used ? held.data() + side.count * (given.wide ? 8 : 4) : nullptr,
                 given.bound,
                 given.wide ? SHEAF_INT64 : SHEAF_INT32,
                 given.unique ? 1 : 0,
                 nullptr,
                 0};
    }

    [[nodiscard]] const sheaf_indices *get() const { return held_ ? &list_ : nullptr; }

private:
    std::optional<Held> held_;
    sheaf_indices list_{};
};

// The kind of each element of the move, by its position.
std::vector<Element> elements_of(const Scenario &scenario) {
    const SideCase &typed = scenario.dst.packed ? scenario.src : scenario.dst;
    std::vector<Element> found;
    int64_t position = -typed.offset;
    for (int64_t copy = 0; copy < typed.count; ++copy)
        for (const Element &element : typed.model.elements) {
            if (position >= 0 && position < scenario.bytes)
                found.push_back({position, element.kind});
            position += element.kind->size;
        }
    return found;
}

class Trial {
public:
    Trial(const Scenario &scenario, Random &random)
        : case_(scenario), from_(scenario.src.offset), to_(scenario.dst.offset),
          src_(scenario.src, 0, random), dst_(scenario.dst, random.one_in(4) ? 0 : 64, random) {
        if (scenario.op != SHEAF_REPLACE)
            elements_ = elements_of(scenario);
        std::erase_if(elements_, [&](const Element &element) { return !moves(element.at); });
        if (scenario.drawn_elements)
            for (const Element &element : elements_)
                for (const auto &[arena, offset] :
                     {std::pair(&src_, from_), std::pair(&dst_, to_)}) {
                    draw_element(random, *element.kind, a_.data());
                    arena->scatter(offset + element.at, element.kind->size, a_.data());
                }
    }

    testing::AssertionResult run(const Place &place, const Runner &runner) {
        const Held src(src_.image, place.src, place.src_device),
            dst(dst_.image, place.dst, place.dst_device);
        const HeldIndices src_indices(case_.src, place.src, place.src_device),
            dst_indices(case_.dst, place.dst, place.dst_device);
        const auto type = [](const SideCase &side) {
            return side.packed ? SHEAF_PACKED : sheaf_type{side.model};
        };
        const auto base = [](const Held &held, const Arena &arena) {
            return reinterpret_cast<void *>(reinterpret_cast<intptr_t>(held.data()) + arena.base);
        };
        const sheaf_status status =
            runner({sizeof(sheaf_move), base(src, src_), case_.src.count, type(case_.src), from_,
                    src_indices.get(), base(dst, dst_), case_.dst.count, type(case_.dst), to_,
                    dst_indices.get(), case_.bytes, case_.op, 0, nullptr, 0});
        if (status != (src_.bad_indices || dst_.bad_indices ? SHEAF_ERR_ARGUMENT : SHEAF_SUCCESS))
            return testing::AssertionFailure()
                   << sheaf_status_name(status) << ' ' << sheaf_last_error();
        if (src.read() != src_.image)
            return testing::AssertionFailure() << "the source changed";

        const Bytes got = dst.read();
        case_.op == SHEAF_REPLACE ? expect_replaced(got) : expect_combined(got);
        if (const auto [wrong, right] = std::ranges::mismatch(got, dst_.image); wrong != got.end())
            return testing::AssertionFailure()
                   << "byte " << wrong - got.begin() - dst_.base << " of dst is "
                   << static_cast<int>(*wrong) << ", not " << static_cast<int>(*right);
        return testing::AssertionSuccess();
    }

private:
    [[nodiscard]] bool moves(int64_t position) const {
        return src_.has(from_ + position) && dst_.has(to_ + position);
    }

    // A byte with several sources may hold any of them.
    void expect_replaced(const Bytes &got) {
        std::vector<bool> settled(got.size());
        for (int64_t position = 0; position < case_.bytes; ++position)
            if (const size_t at = dst_.at(to_ + position); moves(position) && !settled[at]) {
                dst_.image[at] = src_.image[src_.at(from_ + position)];
                settled[at] = dst_.image[at] == got[at];
            }
    }

    void expect_combined(const Bytes &got) {
        for (const auto &[position, kind] : elements_) {
            dst_.gather(to_ + position, kind->size, a_.data());
            src_.gather(from_ + position, kind->size, b_.data());
            reference_combine(*kind, case_.op, a_.data(), b_.data());
            dst_.scatter(to_ + position, kind->size, a_.data());
        }
        for (const auto &[position, kind] : elements_) { // any payload will do for a NaN
            dst_.gather(to_ + position, kind->size, a_.data());
            for (int byte = 0; byte < kind->size; ++byte)
                b_[static_cast<size_t>(byte)] = got[dst_.at(to_ + position + byte)];
            if (same_element(*kind, a_.data(), b_.data()))
                dst_.scatter(to_ + position, kind->size, b_.data());
        }
    }

    const Scenario &case_;
    int64_t from_, to_;
    Arena src_, dst_;
    std::vector<Element> elements_;
    std::array<std::byte, 32> a_{}, b_{};
};

std::ostream &operator<<(std::ostream &out, const SideCase &side) {
    out << side.count << " x " << (side.packed ? "packed" : side.model.text) << " from "
        << side.offset << ", misaligned by " << side.misalignment;
    if (side.indices)
        out << ", indices " << testing::PrintToString(side.indices->values) << " below "
            << side.indices->bound << ", using " << side.indices->used.value_or(side.count);
    return out;
}

sheaf_status after_wait(sheaf_status status, sheaf_queue queue) {
    return status != SHEAF_SUCCESS || queue == nullptr ? status : sheaf_queue_wait(queue);
}

} // namespace

Scenario Scenario::pack(const Model &model, int64_t count) {
    return {{model, count}, SideCase::dense(count * model.size()), count * model.size()};
}

Scenario Scenario::unpack(const Model &model, int64_t count, sheaf_op op) {
    return {SideCase::dense(count * model.size()), {model, count}, count * model.size(), op};
}

Runner library_runner(sheaf_queue queue) {
    return [queue](const sheaf_move &m) {
        const bool plain = m.src_indices == nullptr && m.dst_indices == nullptr;
        if (plain && m.dst_type == SHEAF_PACKED && m.dst_offset == 0 && m.op == SHEAF_REPLACE)
            return after_wait(
                sheaf_pack(m.src, m.src_count, m.src_type, m.src_offset, m.bytes, m.dst, queue),
                queue);
        if (plain && m.src_type == SHEAF_PACKED && m.src_offset == 0)
            return after_wait(sheaf_unpack(m.src, m.dst, m.dst_count, m.dst_type, m.dst_offset,
                                           m.bytes, m.op, queue),
                              queue);
        return after_wait(sheaf_move_run(&m, queue), queue);
    };
}

Runner plan_runner(sheaf_queue queue, const Place &place) {
    const auto from = std::make_shared<Held>(Numbers{7, 8}, place.src, place.src_device),
               to = std::make_shared<Held>(Numbers{0, 0}, place.dst, place.dst_device);
    return [=](const sheaf_move &move) {
        to->write(Numbers{0, 0});
        const Plan plan = Plan::create(
            {make_move(from->data(), 2, SHEAF_INT64, to->data(), 2, SHEAF_INT64), move}, queue);
        const sheaf_status status = after_wait(sheaf_plan_run(plan, queue), queue);
        EXPECT_EQ(to->read<int64_t>(), (Numbers{7, 8}));
        return status;
    };
}

testing::AssertionResult holds(const Scenario &scenario, const Place &place, const Runner &run,
                               Random &random) {
    testing::AssertionResult result = Trial(scenario, random).run(place, run);
    if (!result) {
        std::ostringstream text;
        text << "\nop " << scenario.op << " on " << scenario.bytes << " bytes\nsrc " << scenario.src
             << "\ndst " << scenario.dst;
        result << text.str();
    }
    return result;
}

} // namespace sheaf::test
