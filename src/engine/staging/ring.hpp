// Slots of memory that a pipeline takes in turn.
#pragma once

#include "backend/interface/stream.hpp"

#include <vector>

namespace sheaf {

// Uses of a slot are numbered from 0. Those from tail() up to head() are under way.
template <class Contents>
class Ring {
public:
    struct Slot {
        std::byte *memory = nullptr;
        std::shared_ptr<Event> last_use; // of a GPU, if any; neighbours may share it
        Contents contents{};

        [[nodiscard]] bool idle() const { return !last_use || last_use->done(); }
        void wait() const {
            if (last_use)
                last_use->wait();
        }
        void wait_on(Stream &stream) const {
            if (last_use)
                stream.wait_event(*last_use);
        }
    };

    Ring() = default;
    // It borrows the memory. With none, `slot_bytes` is 0.
    Ring(std::byte *memory, int64_t slots, int64_t slot_bytes)
        : slots_(static_cast<size_t>(slots)) {
        for (int64_t index = 0; Slot &slot : slots_)
            slot.memory = memory + slot_bytes * index++;
    }

    [[nodiscard]] size_t head() const { return head_; }
    [[nodiscard]] size_t tail() const { return tail_; }
    [[nodiscard]] bool empty() const { return head_ == tail_; }
    [[nodiscard]] bool full() const { return head_ - tail_ == slots_.size(); }
    [[nodiscard]] std::span<Slot> slots() { return slots_; }

    Slot &operator[](size_t use) { return slots_[use % slots_.size()]; }
    const Slot &operator[](size_t use) const { return slots_[use % slots_.size()]; }

    // A slot keeps its event and its contents from one use to the next.
    Slot &push() { return (*this)[head_++]; }
    Slot &pop() { return (*this)[tail_++]; }
    void rewind() { head_ = tail_ = 0; }

private:
    std::vector<Slot> slots_;
    size_t head_ = 0, tail_ = 0;
};

} // namespace sheaf
