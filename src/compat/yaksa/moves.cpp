// Packing and unpacking: one move, and three ways to order it.
#include "compat/yaksa/layout.hpp"
#include "compat/yaksa/session.hpp"

#include <algorithm>

using namespace sheaf;
using namespace sheaf::yaksa;

namespace {

sheaf_op op_of(yaksa_op_t op) {
    static constexpr std::array by_number{SHEAF_MAX,  SHEAF_MIN,  SHEAF_SUM,    SHEAF_PROD,
                                          SHEAF_LAND, SHEAF_BAND, SHEAF_LOR,    SHEAF_BOR,
                                          SHEAF_LXOR, SHEAF_BXOR, SHEAF_REPLACE};
    static_assert(by_number.size() == YAKSA_OP__LAST);
    if (op >= YAKSA_OP__LAST)
        refuse();
    return by_number[op];
}

enum class Direction : uint8_t { pack, unpack };

struct Arguments {
    Direction direction;
    const void *base;
    uintptr_t count;
    yaksa_type_t type;
    uintptr_t offset;
    const void *packed;
    uintptr_t room;
    yaksa_op_t op;
};

class Move {
public:
    explicit Move(const Arguments &given)
        : given_(given), copies_(given.count, given.type), op_(op_of(given.op)),
          offset_(static_cast<int64_t>(given.offset)) {
        if (std::cmp_greater(given.offset, copies_.bytes))
            refuse();
        int64_t end = copies_.bytes;
        // Counted from the stream's start, so that REPLACE may begin inside an element.
        if (std::cmp_less(given.room, end - offset_))
            check(sheaf_type_whole_elements(copies_.layout.type, copies_.count, 0,
                                            offset_ + static_cast<int64_t>(given.room), &end));
        bytes_ = std::max<int64_t>(end - offset_, 0);
    }

    [[nodiscard]] uintptr_t bytes() const { return static_cast<uintptr_t>(bytes_); }

    void run(sheaf_queue queue) const {
        const sheaf_type type = copies_.layout.type;
        void *const base = const_cast<void *>(given_.base), *const packed =
                                                                const_cast<void *>(given_.packed);
        if (given_.direction == Direction::unpack)
            return check(
                sheaf_unpack(packed, base, copies_.count, type, offset_, bytes_, op_, queue));
        if (op_ == SHEAF_REPLACE)
            return check(sheaf_pack(base, copies_.count, type, offset_, bytes_, packed, queue));
        sheaf_move move = make_move(base, copies_.count, type, packed, bytes_, SHEAF_PACKED, op_);
        move.src_offset = offset_;
        move.bytes = bytes_;
        sheaf::run(move, queue);
    }

    // The GPU that holds a buffer, or else one that knows it. SHEAF_DEVICE_HOST if both seem
    // pageable: a layout of absolute addresses may yet reach a GPU further on.
    [[nodiscard]] int device() const {
        int known_to = SHEAF_DEVICE_HOST;
        for (const void *pointer :
             {given_.packed,
              static_cast<const void *>(address_in(given_.base, copies_.layout.true_bounds.lb))}) {
            sheaf_memory kind = SHEAF_MEMORY_PAGEABLE;
            int owner = SHEAF_DEVICE_HOST;
            check(sheaf_pointer_query(pointer, &kind, &owner));
            if (kind == SHEAF_MEMORY_DEVICE)
                return owner;
            if (kind != SHEAF_MEMORY_PAGEABLE)
                known_to = owner;
        }
        return known_to;
    }

private:
    const Arguments &given_;
    Copies copies_;
    sheaf_op op_;
    int64_t offset_;
    int64_t bytes_ = 0;
};

// Returns the queue that holds the move, or null if it is complete.
const Queue *start(const Move &move, Hints hints, bool own_stream) {
    const int device = !hints.host_only && own_stream ? move.device() : SHEAF_DEVICE_HOST;
    if (device == SHEAF_DEVICE_HOST) {
        move.run(hints.host_only ? sheaf_queue{host_queue()} : nullptr);
        return nullptr;
    }
    const Queue &queue = queue_of(device);
    move.run(queue);
    return &queue;
}

// `order` is spared a move of nothing, whose buffers need not exist.
template <class Order>
int perform(const Arguments &given, uintptr_t *done, const Order &order) {
    return guarded([&] {
        required(done);
        const Move move(given);
        if (move.bytes() > 0)
            order(move);
        *done = move.bytes();
    });
}

// sheaf's null queue is the default stream, which would wait for a waiting kernel.
int blocking(const Arguments &given, uintptr_t *done, yaksa_info_t info) {
    return perform(given, done, [&](const Move &move) {
        const Hints hints = hints_of(info);
        if (const Queue *queue = start(move, hints, hints.wait_kernel))
            queue->wait();
    });
}

int requested(const Arguments &given, uintptr_t *done, yaksa_info_t info,
              yaksa_request_t *request) {
    if (request == nullptr)
        return YAKSA_ERR__NOT_SUPPORTED;
    yaksa_request_t started = YAKSA_REQUEST__NULL;
    const int code = perform(given, done, [&](const Move &move) {
        if (const Queue *queue = start(move, hints_of(info), true))
            started = request_for(*queue);
    });
    if (code == YAKSA_SUCCESS)
        *request = started;
    return code;
}

// A promise of host memory covers pinned and managed memory, which must still follow the stream.
int streamed(const Arguments &given, uintptr_t *done, yaksa_info_t info, void *stream) {
    if (stream == nullptr)
        return YAKSA_ERR__NOT_SUPPORTED;
    return perform(given, done, [&](const Move &move) {
        if (hints_of(info).host_only && move.device() == SHEAF_DEVICE_HOST)
            return move.run(host_queue());
        sheaf_queue borrowed = nullptr;
        const sheaf_status status =
            sheaf_queue_from_cuda_stream(*static_cast<void **>(stream), &borrowed);
        // Pageable memory ignores streams, so it moves where there is no GPU too.
        if (status != SHEAF_SUCCESS && move.device() != SHEAF_DEVICE_HOST)
            check(status);
        move.run(Queue(borrowed));
    });
}

} // namespace

int yaksa_pack(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
               void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info,
               yaksa_op_t op) {
    return blocking({Direction::pack, source, count, type, offset, packed, capacity, op}, done,
                    info);
}

int yaksa_unpack(const void *packed, uintptr_t available, void *target, uintptr_t count,
                 yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                 yaksa_op_t op) {
    return blocking({Direction::unpack, target, count, type, offset, packed, available, op}, done,
                    info);
}

int yaksa_ipack(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
                void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info, yaksa_op_t op,
                yaksa_request_t *request) {
    return requested({Direction::pack, source, count, type, offset, packed, capacity, op}, done,
                     info, request);
}

int yaksa_iunpack(const void *packed, uintptr_t available, void *target, uintptr_t count,
                  yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                  yaksa_op_t op, yaksa_request_t *request) {
    return requested({Direction::unpack, target, count, type, offset, packed, available, op}, done,
                     info, request);
}

int yaksa_pack_stream(const void *source, uintptr_t count, yaksa_type_t type, uintptr_t offset,
                      void *packed, uintptr_t capacity, uintptr_t *done, yaksa_info_t info,
                      yaksa_op_t op, void *stream) {
    return streamed({Direction::pack, source, count, type, offset, packed, capacity, op}, done,
                    info, stream);
}

int yaksa_unpack_stream(const void *packed, uintptr_t available, void *target, uintptr_t count,
                        yaksa_type_t type, uintptr_t offset, uintptr_t *done, yaksa_info_t info,
                        yaksa_op_t op, void *stream) {
    return streamed({Direction::unpack, target, count, type, offset, packed, available, op}, done,
                    info, stream);
}
