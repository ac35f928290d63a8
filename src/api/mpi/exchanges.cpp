// The functions of sheaf_mpi.h, but for those of requests.
#include "api/mpi/handle.hpp"
#include "api/mpi/requests.hpp"
#include "api/mpi/types/import.hpp"
#include "api/operands.hpp"
#include "mpi/bind.hpp"
#include "mpi/exchange/halo.hpp"

#include <utility>

using namespace sheaf;
using namespace sheaf::api;
using namespace sheaf::mpi;

namespace sheaf::api {
template <>
inline constexpr std::array released_sizes<sheaf_message>{offsetof(sheaf_message, transform),
                                                          sizeof(sheaf_message)};
template <>
inline constexpr std::array released_sizes<sheaf_field>{
    offsetof(sheaf_field, wire), offsetof(sheaf_field, ndims), sizeof(sheaf_field)};
} // namespace sheaf::api

struct sheaf_exchange_s : Exchange {
    using Exchange::Exchange;
};

namespace {

Message message_of(const sheaf_message &given, bool sending, int ranks) {
    Message message = plain_message(given.buffer, given.count, given.type, given.peer, given.tag);
    message.indices = indices_of(given.indices, given.count, "indices");
    message.received = given.received;
    message.op = op_of(given.op);
    message.transform = transform_of(given.transform);
    message.unordered = (given.flags & SHEAF_MESSAGE_UNORDERED) != 0;
    message.appends = (given.flags & SHEAF_MESSAGE_APPEND) != 0;
    if ((given.flags & ~int64_t{SHEAF_MESSAGE_UNORDERED | SHEAF_MESSAGE_APPEND}) != 0)
        fail(SHEAF_ERR_ARGUMENT, "flags is ", given.flags,
             ", which is no sum of SHEAF_MESSAGE_ constants");
    if (message.appends && (sending || given.indices != nullptr))
        fail(SHEAF_ERR_ARGUMENT,
             "flags has SHEAF_MESSAGE_APPEND, which only a receive without an index list takes");
    message.check_peer(ranks);
    not_negative(given.tag, "tag");
    if (given.reserved != 0)
        fail(SHEAF_ERR_ARGUMENT, "reserved is ", given.reserved, ", and must be 0");
    if (given.indices != nullptr && !message.type)
        fail(SHEAF_ERR_ARGUMENT, "type is SHEAF_PACKED, which takes no index list");
    if (sending && (message.op != SHEAF_REPLACE || message.received != nullptr))
        fail(SHEAF_ERR_ARGUMENT, message.received != nullptr ? "received" : "op",
             " is set, which only a receive takes");
    if (!sending && message.indices.count != nullptr)
        fail(SHEAF_ERR_ARGUMENT,
             "indices->count is set, but a receive takes its count from the send");
    if (message.peer != MPI_PROC_NULL)
        message.validate();
    return message;
}

MessageList list_of(const sheaf_message *given, int64_t count, bool sending, int ranks) {
    MessageList list{{}, not_negative(count, sending ? "send_count" : "receive_count")};
    reserve_in_huge_pages(list.messages,
                          array(given, count, sending ? "sends" : "receives").size());
    sheaf_type last_type = nullptr;
    for_each_sized(
        given, count, sending ? "sends" : "receives", "message", [&](const sheaf_message &message) {
            try {
                list.messages.push_back(message_of(message, sending, ranks));
            } catch (const Failure &failure) {
                fail(failure.status(), failure.what(), " (peer ", message.peer, ", tag ",
                     message.tag, ')');
            }
            list.messages.back().slot = list.messages.size() - 1;
            if (sheaf_type before = std::exchange(last_type, message.type);
                list.messages.back().appends && before != nullptr && before != message.type)
                fail(SHEAF_ERR_ARGUMENT,
                     "it appends, so it must have the type of the receive before it");
        });
    list.link_appended();
    return list;
}

sheaf_status type_from_mpi(Handle datatype, sheaf_type *out) {
    return guarded("sheaf_type_from_mpi", [&] {
        sheaf_type &result = required(out, "out");
        result = import(datatype.datatype());
    });
}

ExchangeOptions options_of(const sheaf_exchange_options *given) {
    if (given == nullptr)
        return {};
    const sheaf_exchange_options options = read_sized(given, "options");
    const auto has = [&](int flag) { return (options.flags & flag) != 0; };
    if (has(~(SHEAF_EXCHANGE_ENQUEUED | SHEAF_EXCHANGE_PROGRESS_THREAD |
              SHEAF_EXCHANGE_DIRECT_COPY)))
        fail(SHEAF_ERR_ARGUMENT, "options->flags is ", options.flags,
             ", which is no sum of SHEAF_EXCHANGE_ constants");
    if (options.reserved != 0)
        fail(SHEAF_ERR_ARGUMENT, "options->reserved is ", options.reserved, ", and must be 0");
    return {has(SHEAF_EXCHANGE_ENQUEUED), has(SHEAF_EXCHANGE_PROGRESS_THREAD),
            has(SHEAF_EXCHANGE_DIRECT_COPY), options.share_with};
}

template <class Describe>
sheaf_status create(const char *function, Handle comm, const sheaf_exchange_options *options,
                    sheaf_queue queue, sheaf_exchange *out, const Describe &describe,
                    const std::function<void(const Group &)> &prepare = {}) {
    return guarded(function, [&] {
        auto *const made = new sheaf_exchange_s(
            comm.comm(), queue,
            [&](const Group &group) {
                required(out, "out");
                Description description = describe(group);
                description.options = options_of(options);
                return description;
            },
            prepare);
        *out = made;
    });
}

sheaf_status exchange_create(Handle comm, int64_t send_count, const sheaf_message *sends,
                             int64_t receive_count, const sheaf_message *receives,
                             const sheaf_exchange_options *options, sheaf_queue queue,
                             sheaf_exchange *out) {
    return create("sheaf_exchange_create", comm, options, queue, out, [&](const Group &group) {
        return Description{list_of(sends, send_count, true, group.size()),
                           list_of(receives, receive_count, false, group.size())};
    });
}

sheaf_status halo_create(Handle comm, int64_t count, const sheaf_field *fields,
                         const sheaf_order &order, int flags, const sheaf_exchange_options *options,
                         sheaf_queue queue, sheaf_exchange *out) {
    std::unique_ptr<Halo> halo;
    const auto read_fields = [&](const Group &group) {
        halo = std::make_unique<Halo>(group.comm(), enumerator(order, SHEAF_ORDER_FORTRAN, "order"),
                                      flags);
        for_each_sized(
            fields, not_negative(count, "count"), "fields", "field", [&](const sheaf_field &field) {
                halo->add(field, type_of(field.type, "type"), wire_of(field.wire, "wire"));
            });
    };
    return create(
        "sheaf_halo_create", comm, options, queue, out,
        [&](const Group & /*group*/) { return halo->description(); },
        [&](const Group &group) {
            group.agree_on_error([&] { read_fields(group); });
            halo->meet_neighbours(group);
        });
}

sheaf_status bind_to_gpu(Handle comm, int *device) {
    return guarded("sheaf_bind_device", [&] {
        const Group group(comm.comm());
        group.agree_on_error([&] { required(device, "device"); });
        *device = bind_device(group);
    });
}

// An array with an entry for each message. It is empty if it is null.
template <class Entry>
std::span<Entry> per_message(const MessageList &list, Entry *given, int64_t count,
                             const char *name) {
    if (given == nullptr)
        return {};
    if (list.of_halo)
        fail(SHEAF_ERR_ARGUMENT, name,
             " is given, but a halo has no index lists and no capacities");
    if (count != list.slots)
        fail(SHEAF_ERR_ARGUMENT, name, " holds ", count, " entries, and must hold ", list.slots);
    return {given, static_cast<size_t>(count)};
}

NewLists new_lists(const MessageList &list, const sheaf_indices *const *given, int64_t count,
                   const char *name) {
    return {given, std::ssize(per_message(list, given, count, name)), name,
            [&](size_t index) { return list.messages[index].count; }};
}

Exchange &running(sheaf_exchange exchange) {
    Exchange &given = required(exchange, "exchange");
    require_running();
    return given;
}

} // namespace

sheaf_status sheaf_set_interrupt_check(int (*interrupted)(void *), void *data) {
    return guarded(__func__, [&] { mpi::set_interrupt_check(interrupted, data); });
}

sheaf_status sheaf_mpi_is_cuda_aware(int *aware) {
    return guarded(__func__, [&] {
        int &result = required(aware, "aware");
        require_running();
        result = cuda_aware() ? 1 : 0;
    });
}

sheaf_status sheaf_type_from_mpi_abi(int abi, const void *datatype, sheaf_type *out) {
    return type_from_mpi({abi, datatype}, out);
}

sheaf_status sheaf_type_from_mpi_f(sheaf_fint datatype, sheaf_type *out) {
    return type_from_mpi(datatype, out);
}

sheaf_status sheaf_exchange_create_abi(int abi, const void *comm, int64_t send_count,
                                       const sheaf_message *sends, int64_t receive_count,
                                       const sheaf_message *receives, sheaf_queue queue,
                                       sheaf_exchange *out) {
    return exchange_create({abi, comm}, send_count, sends, receive_count, receives, nullptr, queue,
                           out);
}

sheaf_status sheaf_exchange_create_f(sheaf_fint comm, int64_t send_count,
                                     const sheaf_message *sends, int64_t receive_count,
                                     const sheaf_message *receives, sheaf_queue queue,
                                     sheaf_exchange *out) {
    return exchange_create(comm, send_count, sends, receive_count, receives, nullptr, queue, out);
}

sheaf_status sheaf_halo_create_abi(int abi, const void *comm, int64_t count,
                                   const sheaf_field *fields, sheaf_order order, int flags,
                                   sheaf_queue queue, sheaf_exchange *out) {
    return halo_create({abi, comm}, count, fields, order, flags, nullptr, queue, out);
}

sheaf_status sheaf_halo_create_f(sheaf_fint comm, int64_t count, const sheaf_field *fields,
                                 sheaf_order order, int flags, sheaf_queue queue,
                                 sheaf_exchange *out) {
    return halo_create(comm, count, fields, order, flags, nullptr, queue, out);
}

sheaf_status sheaf_exchange_create_with_abi(int abi, const void *comm, int64_t send_count,
                                            const sheaf_message *sends, int64_t receive_count,
                                            const sheaf_message *receives,
                                            const sheaf_exchange_options *options,
                                            sheaf_queue queue, sheaf_exchange *out) {
    return exchange_create({abi, comm}, send_count, sends, receive_count, receives, options, queue,
                           out);
}

sheaf_status sheaf_exchange_create_with_f(sheaf_fint comm, int64_t send_count,
                                          const sheaf_message *sends, int64_t receive_count,
                                          const sheaf_message *receives,
                                          const sheaf_exchange_options *options, sheaf_queue queue,
                                          sheaf_exchange *out) {
    return exchange_create(comm, send_count, sends, receive_count, receives, options, queue, out);
}

sheaf_status sheaf_halo_create_with_abi(int abi, const void *comm, int64_t count,
                                        const sheaf_field *fields, sheaf_order order, int flags,
                                        const sheaf_exchange_options *options, sheaf_queue queue,
                                        sheaf_exchange *out) {
    return halo_create({abi, comm}, count, fields, order, flags, options, queue, out);
}

sheaf_status sheaf_halo_create_with_f(sheaf_fint comm, int64_t count, const sheaf_field *fields,
                                      sheaf_order order, int flags,
                                      const sheaf_exchange_options *options, sheaf_queue queue,
                                      sheaf_exchange *out) {
    return halo_create(comm, count, fields, order, flags, options, queue, out);
}

sheaf_status sheaf_exchange_start_and_post(sheaf_exchange exchange, sheaf_queue queue) {
    return guarded(__func__, [&] { running(exchange).start_and_post(queue); });
}

sheaf_status sheaf_exchange_enqueue_start(sheaf_exchange exchange, sheaf_queue queue) {
    return guarded(__func__, [&] { running(exchange).enqueue_start(queue); });
}

sheaf_status sheaf_exchange_enqueue_finish(sheaf_exchange exchange, sheaf_queue queue) {
    return guarded(__func__, [&] { running(exchange).enqueue_finish(queue); });
}

sheaf_status sheaf_exchange_query(sheaf_exchange exchange, sheaf_exchange_info *info) {
    return guarded(__func__, [&] {
        const Exchange &given = required(exchange, "exchange");
        write_sized(info, "info", [&](auto &result) { given.describe(result); });
    });
}

sheaf_status sheaf_exchange_start(sheaf_exchange exchange, sheaf_queue queue) {
    return guarded(__func__, [&] { running(exchange).start(queue); });
}

sheaf_status sheaf_exchange_finish(sheaf_exchange exchange, sheaf_queue queue) {
    return guarded(__func__, [&] { running(exchange).finish(queue); });
}

sheaf_status sheaf_exchange_test(sheaf_exchange exchange, sheaf_queue queue, int *done) {
    return guarded(__func__, [&] {
        int &result = required(done, "done");
        result = running(exchange).test(queue) ? 1 : 0;
    });
}

sheaf_status sheaf_exchange_rebind(sheaf_exchange exchange, int64_t send_count,
                                   const void *const *sends, int64_t receive_count,
                                   void *const *receives) {
    return guarded(__func__, [&] {
        required(exchange, "exchange").rebind({send_count, sends}, {receive_count, receives});
    });
}

sheaf_status sheaf_exchange_rebind_with(sheaf_exchange exchange, int64_t send_count,
                                        const void *const *sends,
                                        const sheaf_indices *const *send_indices,
                                        int64_t receive_count, void *const *receives,
                                        const sheaf_indices *const *receive_indices,
                                        sheaf_queue queue) {
    return guarded(__func__, [&] {
        Exchange &given = required(exchange, "exchange");
        CallStreams(queue).refuse_capture("reading new index lists");
        const NewLists from = new_lists(given.sends(), send_indices, send_count, "send_indices"),
                       to = new_lists(given.receives(), receive_indices, receive_count,
                                      "receive_indices");
        given.rebind({send_count, sends, from.get()}, {receive_count, receives, to.get()}, queue);
    });
}

sheaf_status sheaf_exchange_resize(sheaf_exchange exchange, int64_t send_count,
                                   const int64_t *sends, int64_t receive_count,
                                   const int64_t *receives) {
    return guarded(__func__, [&] {
        Exchange &given = running(exchange);
        given.resize(per_message(given.sends(), sends, send_count, "sends"),
                     per_message(given.receives(), receives, receive_count, "receives"));
    });
}

sheaf_status sheaf_exchange_transport(sheaf_exchange exchange, int peer, sheaf_transport *out) {
    return guarded(__func__, [&] {
        sheaf_transport &result = required(out, "out");
        result = required(exchange, "exchange").transport(peer);
    });
}

sheaf_status sheaf_exchange_free(sheaf_exchange *exchange) {
    return guarded(__func__, [&] { close_and_destroy(exchange, "exchange"); });
}

sheaf_status sheaf_bind_device_abi(int abi, const void *comm, int *device) {
    return bind_to_gpu({abi, comm}, device);
}

sheaf_status sheaf_bind_device_f(sheaf_fint comm, int *device) {
    return bind_to_gpu(comm, device);
}
