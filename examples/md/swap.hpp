// Sends selected atoms to the two neighbours along an axis, and appends those that come from them.
// Way 0 is downwards and way 1 upwards, so what arrives by way 0 comes from above.
#pragma once

#include "domain.hpp"

class Swap {
public:
    // `type` is the part of an atom that travels, and begins with its position.
    Swap(const Domain &domain, int axis, const Atom *from, Atom *to, const sheaf::Type &type)
        : domain_(domain), axis_(axis), from_(from), to_(to) {
        MPI_Cart_shift(domain.comm, axis, 1, &neighbours_[0], &neighbours_[1]);
        shifts_[0][axis] = domain.place[axis] == 0 ? box : 0;
        shifts_[1][axis] = domain.place[axis] == domain.grid[axis] - 1 ? -box : 0;

        sheaf_message sends[2], receives[2];
        sheaf_indices lists[2];
        sheaf_transform transforms[2];
        for (int way = 0; way < 2; ++way) {
            lists[way] = outgoing(way);
            transforms[way] =
                sheaf::make_transform(nullptr, type.size() / 8, nullptr, shifts_[way]);
            sends[way] = sheaf::make_message(neighbours_[way], way, from, out_[way], type);
            sends[way].indices = &lists[way];
            sends[way].transform = &transforms[way];
            receives[way] = sheaf::make_message(neighbours_[1 - way], way, to, in_[way], type);
            receives[way].received = &numbers_.data()->arrived[way];
        }
        const sheaf_indices end = sheaf::make_range(&numbers_.data()->first[0], room);
        receives[0].indices = &end;
        receives[1].flags = SHEAF_MESSAGE_APPEND;
        forward_ = sheaf::Exchange::create(domain.comm, sends, receives, domain.queue);
    }
    Swap(const Swap &) = delete; // the exchange points to shifts_
    Swap &operator=(const Swap &) = delete;

    // For ghosts: prepares reverse(), which adds this part of them to the atoms that they came
    // from.
    void create_reverse(sheaf_type type) {
        sheaf_message sends[2], receives[2];
        sheaf_indices ghosts[2], lists[2];
        for (int way = 0; way < 2; ++way) {
            ghosts[way] = sheaf::make_range(&numbers_.data()->first[way], room,
                                            &numbers_.data()->arrived[way]);
            sends[way] = sheaf::make_message(neighbours_[1 - way], way, to_, in_[way], type);
            sends[way].indices = &ghosts[way];
            lists[way] = returning(way);
            receives[way] =
                sheaf::make_message(neighbours_[way], way, to_, out_[way], type, SHEAF_SUM);
            receives[way].indices = &lists[way];
        }
        reverse_ = sheaf::Exchange::create(domain_.comm, sends, receives, domain_.queue);
    }

    // Of the first `count` atoms, chooses those below `low` and those from `high` on. Returns the
    // number of the others, and lists them in `others` if that is given.
    int64_t select(int64_t count, double low, double high, int64_t *others = nullptr) {
        const auto write_lists = [&] {
            int64_t *const counts = numbers_.data()->selected;
            const int64_t zeros[3] = {};
            domain_.copy(zeros, counts, 3);
            domain_.for_each(count, Select{from_, axis_, low, high,
                                           Selection{lists_[0].data(), &counts[0], out_[0]},
                                           Selection{lists_[1].data(), &counts[1], out_[1]},
                                           Selection{others, &counts[2], others ? room : 0}});
        };
        write_lists();
        int64_t selected[3] = {};
        domain_.copy(numbers_.data()->selected, selected, 3);
        // The counts go first, so that both ends of a message know when it must grow.
        for (int way = 0; way < 2; ++way)
            MPI_Sendrecv(&selected[way], 1, MPI_INT64_T, neighbours_[way], way, &arriving_[way], 1,
                         MPI_INT64_T, neighbours_[1 - way], way, domain_.comm, MPI_STATUS_IGNORE);
        if (grow(selected))
            write_lists();
        return selected[2];
    }

    // Says where the arrivals begin, and returns where they end.
    [[nodiscard]] int64_t append_at(int64_t first) const {
        const int64_t firsts[2] = {first, first + arriving_[0]}, end = firsts[1] + arriving_[1];
        if (end > room)
            throw std::runtime_error("a rank has no room for its atoms");
        domain_.copy(firsts, numbers_.data()->first, 2);
        return end;
    }

    void forward() const { forward_.run(domain_.queue); }
    void reverse() const { reverse_.run(domain_.queue); }

    int64_t growths = 0;

private:
    // The exchanges read these when they run, beside the atoms.
    struct Numbers {
        int64_t selected[3], first[2], arrived[2];
    };

    [[nodiscard]] sheaf_indices outgoing(int way) const {
        return sheaf::make_indices(lists_[way].data(), room, &numbers_.data()->selected[way]);
    }

    // A receive takes its count from the message.
    [[nodiscard]] sheaf_indices returning(int way) const {
        sheaf_indices list = sheaf::make_indices(lists_[way].data(), room);
        list.unique = 1;
        return list;
    }

    // Only the two ends of a message take part. Returns whether the lists must be written again.
    bool grow(const int64_t *selected) {
        const int64_t before = growths;
        for (int way = 0; way < 2; ++way) {
            if (arriving_[way] > in_[way])
                in_[way] = 2 * arriving_[way];
            if (selected[way] > out_[way]) {
                out_[way] = 2 * selected[way];
                lists_[way] = domain_.allocate<int64_t>(out_[way]);
                ++growths;
            }
        }
        const bool new_lists = growths > before;
        const sheaf_indices down = outgoing(0), up = outgoing(1);
        if (new_lists)
            forward_.rebind({}, {}, {&down, &up}, {}, domain_.queue);
        forward_.resize(out_, in_); // does nothing if no capacity changes
        if (reverse_ != nullptr) {
            const sheaf_indices from_below = returning(0), from_above = returning(1);
            if (new_lists)
                reverse_.rebind({}, {}, {}, {&from_below, &from_above}, domain_.queue);
            reverse_.resize(in_, out_);
        }
        return new_lists;
    }

    const Domain &domain_;
    int axis_, neighbours_[2] = {};
    const Atom *from_;
    Atom *to_;
    double shifts_[2][sizeof(Atom) / 8] = {};  // across the edge of the box
    int64_t out_[2] = {1, 1}, in_[2] = {1, 1}; // the capacities
    int64_t arriving_[2] = {};
    sheaf::Buffer<int64_t> lists_[2] = {domain_.allocate<int64_t>(1), domain_.allocate<int64_t>(1)};
    sheaf::Buffer<Numbers> numbers_ = domain_.allocate<Numbers>(1);
    sheaf::Exchange forward_, reverse_;
};
