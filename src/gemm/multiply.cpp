#include "gemm/multiply.hpp"

#include "backend/host/host.hpp"
#include "engine/route.hpp"
#include "gemm/operand.hpp"
#include "gemm/streaming.hpp"
#include "support/error.hpp"

#include <array>

namespace sheaf {
namespace {

// Device memory decides, then the queue, then whatever else CUDA knows.
int device_for(const MemoryTypes &types, const Queue *queue) {
    const std::array<std::pair<const char *, MemoryType>, 3> operands{
        {{"c", types.c}, {"a", types.a}, {"b", types.b}}};
    int device = queue != nullptr ? queue->device() : SHEAF_DEVICE_HOST;
    const char *owner = "queue";
    for (const sheaf_memory kind : {SHEAF_MEMORY_DEVICE, SHEAF_MEMORY_MANAGED, SHEAF_MEMORY_PINNED})
        for (const auto &[name, memory_type] : operands)
            if (memory_type.kind == kind && device == SHEAF_DEVICE_HOST)
                std::tie(owner, device) = std::pair(name, memory_type.device);
    for (const auto &[name, memory_type] : operands)
        if (memory_type.kind == SHEAF_MEMORY_DEVICE && memory_type.device != device)
            fail(SHEAF_ERR_ARGUMENT, name, " is on GPU ", memory_type.device, ", and ", owner,
                 " belongs to GPU ", device);
    return device;
}

// Pinned memory that the GPU's kernels or copy engines cannot take travels as pageable memory does.
void admit(MemoryType &memory_type, int device, Access access, const char *name) {
    memory_type.require(access, name);
    if (memory_type.kind == SHEAF_MEMORY_PINNED &&
        (memory_type.several_mappings || !memory_type.reached_by(device, access)))
        memory_type = {};
}

} // namespace

void multiply(const Product &product, int64_t workspace_bytes, Queue *queue) {
    const Memory *memory = memory_to_ask(queue);
    if (memory == nullptr)
        return host::multiply(product);

    PointerQuery query(*memory, queue != nullptr ? queue->stream() : nullptr, nullptr);
    const MemoryType of_c = memory_type_of(product.c, product.precision, query, "c");
    const auto type_of_input = [&](const Matrix &input, const char *name) {
        return product.k() > 0 ? memory_type_of(input, product.input_precision, query, name) : of_c;
    };
    MemoryTypes types{type_of_input(product.a, "a"), type_of_input(product.b, "b"), of_c};
    const int device = device_for(types, queue);
    if (device == SHEAF_DEVICE_HOST)
        return host::multiply(product);
    admit(types.a, device, Access::read, "a");
    admit(types.b, device, Access::read, "b");
    admit(types.c, device, Access::write, "c");

    CallStreams streams(queue);
    Stream &stream = streams.stream(device);
    if (types.a.on_gpu() && types.b.on_gpu() && types.c.on_gpu()) {
        gpu().multiplier.run(product, stream, {workspace_bytes});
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
