#include "gemm/multiply.hpp"

#include "backend/host/host.hpp"
#include "engine/route.hpp"
#include "gemm/operand.hpp"
#include "gemm/streaming.hpp"
#include "support/error.hpp"

#include <array>

namespace sheaf {
namespace {

// Device memory decides, then the queue, then whatever else a backend knows.
Device *device_for(const MemoryTypes &types, const Queue *queue) {
    const std::array<std::pair<const char *, MemoryType>, 3> operands{
        {{"c", types.c}, {"a", types.a}, {"b", types.b}}};
    Device *device = queue != nullptr ? queue->device() : nullptr;
    const char *owner = "queue";
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_MANAGED, SHEAF_MEMORY_PINNED})
        for (const auto &[name, memory_type] : operands)
            if (memory_type.kind == kind && device == nullptr)
                std::tie(owner, device) = std::pair(name, memory_type.device);
    for (const auto &[name, memory_type] : operands)
        memory_type.require_context_of(queue != nullptr ? queue->device() : nullptr, name);
    for (const auto &[name, memory_type] : operands)
        if (memory_type.kind == SHEAF_MEMORY_DEVICE && memory_type.device != device)
            fail(SHEAF_ERR_ARGUMENT, name, " is on GPU ", memory_type.device->number(), ", and ",
                 owner, " belongs to GPU ", device->number());
    return device;
}

// Pinned memory that the GPU's kernels or copy engines cannot take travels as pageable memory does.
void admit(MemoryType &memory_type, const Device *device, Access access, const char *name) {
    memory_type.require(access, name);
    if (memory_type.kind == SHEAF_MEMORY_MANAGED && !memory_type.reached_by(device, access))
        fail(SHEAF_ERR_ARGUMENT, name, " is managed memory that GPU ", device->number(),
             " cannot reach");
    if (memory_type.kind == SHEAF_MEMORY_PINNED &&
        (memory_type.several_mappings || !memory_type.reached_by(device, access)))
        memory_type = {};
}

} // namespace

void multiply(const Product &product, int64_t workspace_bytes, Queue *queue) {
    const Locator locator = locator_for(queue);
    if (!locator)
        return host::multiply(product);

    PointerQuery query(locator, queue != nullptr ? queue->stream() : nullptr, nullptr);
    const MemoryType of_c = memory_type_of(product.c, product.precision, query, "c");
    const auto type_of_input = [&](const Matrix &input, const char *name) {
        return product.k() > 0 ? memory_type_of(input, product.input_precision, query, name) : of_c;
    };
    MemoryTypes types{type_of_input(product.a, "a"), type_of_input(product.b, "b"), of_c};
    Device *const device = device_for(types, queue);
    if (device == nullptr)
        return host::multiply(product);
    if (device->gemm() == nullptr)
        fail(SHEAF_ERR_UNSUPPORTED, "GPU ", device->number(), " has no kernels for products");
    CallStreams streams(queue);
    for (const MemoryType *type : {&types.a, &types.b, &types.c})
        streams.before_shared_memory(type->shared_within(), device);
    const Access of_inputs = product.k() > 0 ? Access::read : Access::write; // else they are C
    admit(types.a, device, of_inputs, "a");
    admit(types.b, device, of_inputs, "b");
    admit(types.c, device, Access::write, "c");
    if (product.beta != 0.0)
        types.c.require(Access::read, "c");
    workspace_bytes = std::min(workspace_bytes, device->capabilities.largest_allocation);

    Stream &stream = streams.stream(*device);
    if (types.a.on_gpu() && types.b.on_gpu() && types.c.on_gpu()) {
        device->gemm()->run(product, stream, {workspace_bytes});
    } else if (queue == nullptr && !types.a.on_gpu() && !types.b.on_gpu() && !types.c.on_gpu()) {
        stream.wait(); // earlier work may still write the pinned ones
        host::multiply(product);
    } else {
        if (types.any_pageable())
            streams.refuse_capture("a GEMM with pageable memory");
        multiply_in_tiles(product, types, workspace_bytes, stream);
    }
    streams.finish();
}

} // namespace sheaf
