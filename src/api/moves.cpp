// The functions that move data, at once or as a plan.
#include "api/operands.hpp"
#include "engine/execute.hpp"

using namespace sheaf;
using namespace sheaf::api;

namespace {

constexpr SideNames pack_source{"src", "count", "type", "offset"};
constexpr SideNames unpack_target{"dst", "count", "type", "offset"};
constexpr SideNames packed_side{"packed", "bytes", nullptr, "offset"};

Plan &plan_of_size(sheaf_plan plan, int64_t count) {
    if (count != std::ssize(required(plan, "plan").moves()))
        fail(SHEAF_ERR_ARGUMENT, "count is ", count, ", and the plan has ", plan->moves().size(),
             " moves");
    return *plan;
}

} // namespace

sheaf_status sheaf_pack(const void *src, int64_t count, sheaf_type type, int64_t offset,
                        int64_t bytes, void *packed, sheaf_queue queue) {
    return guarded(__func__, [&] {
        run(check({{src, count, &type_of(type, "type"), offset, {}, &pack_source},
                   {packed, bytes, nullptr, 0, {}, &packed_side},
                   bytes,
                   false,
                   SHEAF_REPLACE}),
            queue);
    });
}

sheaf_status sheaf_unpack(const void *packed, void *dst, int64_t count, sheaf_type type,
                          int64_t offset, int64_t bytes, sheaf_op op, sheaf_queue queue) {
    return guarded(__func__, [&] {
        run(check({{packed, bytes, nullptr, 0, {}, &packed_side},
                   {dst, count, &type_of(type, "type"), offset, {}, &unpack_target},
                   bytes,
                   false,
                   op_of(op)}),
            queue);
    });
}

sheaf_status sheaf_copy(const void *src, int64_t src_count, sheaf_type src_type, void *dst,
                        int64_t dst_count, sheaf_type dst_type, sheaf_op op, sheaf_queue queue) {
    return guarded(__func__, [&] {
        run(check({operand(src, src_count, src_type, 0, {}, src_names),
                   operand(dst, dst_count, dst_type, 0, {}, dst_names), 0, true, op_of(op)}),
            queue);
    });
}

sheaf_status sheaf_move_run(const sheaf_move *move, sheaf_queue queue) {
    return guarded(__func__, [&] { run(check(move_of(read_sized(move, "move"))), queue); });
}

sheaf_status sheaf_plan_create(int64_t count, const sheaf_move *moves, sheaf_queue queue,
                               sheaf_plan *out) {
    return guarded(__func__, [&] {
        sheaf_plan &result = required(out, "out");
        std::vector<Move> all;
        for_each_sized(moves, not_negative(count, "count"), "moves", "move",
                       [&](const sheaf_move &move) { all.push_back(move_of(move)); });
        result = new sheaf_plan_s(std::move(all), queue);
    });
}

sheaf_status sheaf_plan_run(sheaf_plan plan, sheaf_queue queue) {
    return guarded(__func__, [&] {
        CallStreams streams(queue);
        required(plan, "plan").run(streams);
        streams.finish();
    });
}

sheaf_status sheaf_plan_rebind(sheaf_plan plan, int64_t count, const void *const *src,
                               void *const *dst) {
    return guarded(__func__, [&] { plan_of_size(plan, count).rebind({src}, {dst}); });
}

sheaf_status sheaf_plan_rebind_with(sheaf_plan plan, int64_t count, const void *const *src,
                                    void *const *dst, const sheaf_indices *const *src_indices,
                                    const sheaf_indices *const *dst_indices, sheaf_queue queue) {
    return guarded(__func__, [&] {
        const std::span<const Move> moves = plan_of_size(plan, count).moves();
        CallStreams(queue).refuse_capture("reading new index lists");
        const NewLists from(src_indices, count, "src_indices",
                            [&](size_t index) { return moves[index].src.count; });
        const NewLists to(dst_indices, count, "dst_indices",
                          [&](size_t index) { return moves[index].dst.count; });
        plan->rebind({src, from.get()}, {dst, to.get()}, queue);
    });
}

sheaf_status sheaf_plan_free(sheaf_plan *plan) {
    return guarded(__func__, [&] { destroy(plan, "plan"); });
}
