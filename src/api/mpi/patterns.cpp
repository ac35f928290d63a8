// The functions of sheaf/mpi/pattern.h.
#include "api/mpi/handle.hpp"
#include "api/mpi/requests.hpp"
#include "api/operands.hpp"
#include "mpi/pattern/ids.hpp"
#include "mpi/pattern/pattern.hpp"

using namespace sheaf;
using namespace sheaf::api;
using namespace sheaf::mpi;

// After a failure it may be freed before its requests have ended, so those hold it too.
struct sheaf_pattern_s {
    std::shared_ptr<Pattern> shared;

    void close() const { shared->close(); }
};

namespace {

constexpr SideNames root_names{"roots", "root_count", "type", "offset"},
    leaf_names{"leaves", "the highest leaf plus 1", "type", "offset"},
    own_leaf_names{"leaves", "the highest leaf plus 1", "leaf_type", "offset"};

class PatternRequest final : public sheaf_request_s {
public:
    PatternRequest(std::shared_ptr<Pattern> pattern, const CallArrays &arrays, Queue *queue)
        : pattern_(std::move(pattern)) {
        pattern_->start(call_, arrays, queue);
    }

    void admit() const override {
        if (call_)
            call_->admit_end();
    }

    std::optional<sheaf_envelope> end(bool wait) override {
        if (call_ && !call_->end(wait))
            return std::nullopt;
        return sheaf_envelope{MPI_PROC_NULL, MPI_ANY_TAG, call_ ? call_->received_bytes() : 0};
    }

private:
    std::shared_ptr<Pattern> pattern_;
    std::optional<PatternCall> call_;
};

Graph graph_of(const sheaf_graph *given) {
    const sheaf_graph graph = read_sized(given, "graph");
    const int64_t count = not_negative(graph.leaf_count, "graph->leaf_count");
    return {not_negative(graph.root_count, "graph->root_count"),
            array(graph.owners, count, "graph->owners"), array(graph.roots, count, "graph->roots"),
            graph.leaves};
}

GlobalIds ids_of(const sheaf_ids *given) {
    const sheaf_ids ids = read_sized(given, "ids");
    return {array(ids.root_ids, not_negative(ids.root_count, "ids->root_count"), "ids->root_ids"),
            array(ids.leaf_ids, not_negative(ids.leaf_count, "ids->leaf_count"), "ids->leaf_ids"),
            ids.roots, ids.leaves};
}

template <class Connect>
sheaf_status create_pattern(const char *function, Handle comm, sheaf_queue queue,
                            sheaf_pattern *out, const Connect &connect) {
    return guarded(function, [&] {
        auto made = std::make_shared<Pattern>(comm.comm(), queue, connect);
        *out = new sheaf_pattern_s{std::move(made)};
    });
}

sheaf_status create_pattern(Handle comm, const sheaf_graph *graph, sheaf_queue queue,
                            sheaf_pattern *out) {
    return create_pattern("sheaf_pattern_create", comm, queue, out, [&](const Group &group) {
        return Forest(group, [&] {
            required(out, "out");
            return graph_of(graph);
        });
    });
}

sheaf_status create_pattern(Handle comm, const sheaf_ids *ids, sheaf_queue queue,
                            sheaf_pattern *out) {
    return create_pattern("sheaf_pattern_create_from_ids", comm, queue, out,
                          [&](const Group &group) {
                              return forest_from_ids(group, [&] {
                                  required(out, "out");
                                  return ids_of(ids);
                              });
                          });
}

const std::shared_ptr<Pattern> &running(sheaf_pattern pattern) {
    const sheaf_pattern_s &given = required(pattern, "pattern");
    require_running();
    return given.shared;
}

CallArray call_array(bool reducing, const ArraySide &roots, const ArraySide &leaves,
                     const sheaf_op &op) {
    return {reducing ? leaves : roots, reducing ? roots : leaves, op_of(op)};
}

// The arguments of a call with several arrays.
class GivenArrays {
public:
    GivenArrays(const sheaf_direction &direction, int64_t count, const sheaf_array *arrays)
        : reducing_(enumerator(direction, SHEAF_REDUCE, "direction") == SHEAF_REDUCE) {
        if (not_negative(count, "count") >= INT32_MAX)
            fail(SHEAF_ERR_LIMIT, "count is ", count, ", which are too many arrays");
        for_each_sized(arrays, count, "arrays", "array", [&](const sheaf_array &given) {
            if ((given.flags & ~SHEAF_MESSAGE_UNORDERED) != 0)
                fail(SHEAF_ERR_ARGUMENT, "flags is ", given.flags,
                     ", and must be 0 or SHEAF_MESSAGE_UNORDERED");
            const Type &type = type_of(given.type, "type");
            const ArraySide leaves =
                given.leaf_type != nullptr
                    ? ArraySide{given.leaves, &type_of(given.leaf_type, "leaf_type"),
                                &own_leaf_names}
                    : ArraySide{given.leaves, &type, &leaf_names};
            CallArray &added = all_.emplace_back(
                call_array(reducing_, {given.roots, &type, &root_names}, leaves, given.op));
            added.transform = transform_of(given.transform);
            added.unordered = given.flags != 0;
        });
    }

    [[nodiscard]] CallArrays get() const { return {reducing_, all_}; }

private:
    bool reducing_;
    std::vector<CallArray> all_;
};

sheaf_status start_one(sheaf_pattern pattern, bool reducing, sheaf_type type, const void *roots,
                       const void *leaves, const sheaf_op &op, sheaf_queue queue,
                       sheaf_request *out) {
    return guarded(reducing ? "sheaf_pattern_reduce" : "sheaf_pattern_broadcast", [&] {
        sheaf_request &result = required(out, "out");
        const Type &entry = type_of(type, "type");
        const CallArray one =
            call_array(reducing, {roots, &entry, &root_names}, {leaves, &entry, &leaf_names}, op);
        result = new PatternRequest(running(pattern), {reducing, {&one, 1}}, queue);
    });
}

} // namespace

sheaf_status sheaf_pattern_create_abi(int abi, const void *comm, const sheaf_graph *graph,
                                      sheaf_queue queue, sheaf_pattern *out) {
    return create_pattern({abi, comm}, graph, queue, out);
}

sheaf_status sheaf_pattern_create_f(sheaf_fint comm, const sheaf_graph *graph, sheaf_queue queue,
                                    sheaf_pattern *out) {
    return create_pattern(comm, graph, queue, out);
}

sheaf_status sheaf_pattern_create_from_ids_abi(int abi, const void *comm, const sheaf_ids *ids,
                                               sheaf_queue queue, sheaf_pattern *out) {
    return create_pattern({abi, comm}, ids, queue, out);
}

sheaf_status sheaf_pattern_create_from_ids_f(sheaf_fint comm, const sheaf_ids *ids,
                                             sheaf_queue queue, sheaf_pattern *out) {
    return create_pattern(comm, ids, queue, out);
}

sheaf_status sheaf_pattern_broadcast(sheaf_pattern pattern, sheaf_type type, const void *roots,
                                     void *leaves, sheaf_op op, sheaf_queue queue,
                                     sheaf_request *out) {
    return start_one(pattern, false, type, roots, leaves, op, queue, out);
}

sheaf_status sheaf_pattern_reduce(sheaf_pattern pattern, sheaf_type type, const void *leaves,
                                  void *roots, sheaf_op op, sheaf_queue queue, sheaf_request *out) {
    return start_one(pattern, true, type, roots, leaves, op, queue, out);
}

sheaf_status sheaf_pattern_start(sheaf_pattern pattern, sheaf_direction direction, int64_t count,
                                 const sheaf_array *arrays, sheaf_queue queue, sheaf_request *out) {
    return guarded(__func__, [&] {
        sheaf_request &result = required(out, "out");
        result = new PatternRequest(running(pattern), GivenArrays(direction, count, arrays).get(),
                                    queue);
    });
}

sheaf_status sheaf_pattern_enqueue_start(sheaf_pattern pattern, sheaf_direction direction,
                                         int64_t count, const sheaf_array *arrays,
                                         sheaf_queue queue) {
    return guarded(__func__, [&] {
        running(pattern)->enqueue_start(GivenArrays(direction, count, arrays).get(), queue);
    });
}

sheaf_status sheaf_pattern_enqueue_finish(sheaf_pattern pattern, sheaf_queue queue) {
    return guarded(__func__, [&] { running(pattern)->enqueue_finish(queue); });
}

sheaf_status sheaf_pattern_reserve(sheaf_pattern pattern, int64_t entry_bytes, int calls, int flags,
                                   sheaf_queue queue) {
    const auto describe = [&] {
        constexpr int most_calls = 64;
        if (calls < 0 || calls > most_calls)
            fail(SHEAF_ERR_ARGUMENT, "calls is ", calls, ", and must be from 0 to ", most_calls);
        if ((flags & ~SHEAF_EXCHANGE_ENQUEUED) != 0)
            fail(SHEAF_ERR_ARGUMENT, "flags is ", flags,
                 ", and must be 0 or SHEAF_EXCHANGE_ENQUEUED");
        CallStreams(queue).refuse_capture("reserving buffers");
        return Reservation{not_negative(entry_bytes, "entry_bytes"), calls, flags != 0};
    };
    return guarded(__func__, [&] { running(pattern)->reserve(std::cref(describe), queue); });
}

sheaf_status sheaf_pattern_query(sheaf_pattern pattern, sheaf_pattern_info *info) {
    return guarded(__func__, [&] {
        const Pattern &given = *required(pattern, "pattern").shared;
        write_sized(info, "info", [&](auto &result) { given.describe(result); });
    });
}

sheaf_status sheaf_pattern_free(sheaf_pattern *pattern) {
    return guarded(__func__, [&] { close_and_destroy(pattern, "pattern"); });
}
