#include "mpi/grid/executor.hpp"

#include "backend/host/host.hpp"
#include "engine/execute.hpp"
#include "gemm/multiply.hpp"
#include "mpi/progress.hpp"
#include "support/checked.hpp"
#include "support/settings.hpp"

#include <future>

namespace sheaf::mpi {
namespace {

bool on_gpu(const Queue *queue) {
    return queue != nullptr && queue->stream() != nullptr;
}

} // namespace

Executor::Executor(Queue *queue) : given_(queue) {}

std::byte *Executor::place(const Submatrix &given, const Distribution &distribution,
                           const Type &element) {
    const char *const name = given.names->buffer;
    if (!distribution.owns_any())
        return nullptr;
    if (given.buffer == nullptr)
        fail(SHEAF_ERR_ARGUMENT, name, " is null");
    if (reinterpret_cast<uintptr_t>(given.buffer) % static_cast<unsigned>(element.alignment) != 0)
        fail(SHEAF_ERR_ARGUMENT, name, " is ", given.buffer, ", and must be a multiple of ",
             element.alignment);
    std::byte *const first = static_cast<std::byte *>(const_cast<void *>(given.buffer)) +
                             checked_mul(distribution.offset, element.extent, "a matrix's offset");
    const Type local = vector(distribution.own_count(1), distribution.own_count(0),
                              distribution.leading, element.extent, element);
    const Side side{reinterpret_cast<uintptr_t>(first), local.copies(1)};
    for (const RoutedTransfer &routed : Router(given_, false).parts_of(side, local.size())) {
        if (routed.src.kind == SHEAF_MEMORY_PINNED)
            writers_.insert(routed.device);
        if (routed.shared_within != nullptr)
            shared_within_ = routed.shared_within;
        any_on_host_ |= !routed.src.on_gpu();
        if (!routed.src.on_gpu())
            continue;
        if (device_ != nullptr && device_ != routed.device)
            fail(SHEAF_ERR_ARGUMENT, name, " is on GPU ", routed.device->number(),
                 ", and another matrix on GPU ", device_->number());
        device_ = routed.device;
    }
    return first;
}

Mode Executor::mode() const {
    if (device_ == nullptr && !on_gpu(given_))
        return Mode::processor;
    return any_on_host_ ? Mode::gpu_from_host : Mode::gpu;
}

Mode Executor::mode_for(MemoryType memory) const {
    return memory.on_gpu() ? Mode::gpu : on_gpu(given_) ? Mode::gpu_from_host : Mode::processor;
}

void Executor::begin() {
    CallStreams streams(given_);
    streams.before_shared_memory(shared_within_, device_);
    if (device_ != nullptr) {
        mover_ = given_ != nullptr ? given_ : &own_queue_.emplace(device_->default_stream());
        return;
    }
    mover_ = &own_queue_.emplace(nullptr);
    if (on_gpu(given_))
        writers_.insert(given_->device());
    for (Device *device : writers_)
        streams.stream(*device).wait();
}

void Executor::end() {
    if (given_ == nullptr && stream() != nullptr)
        stream()->wait();
    if (failure_)
        std::rethrow_exception(failure_);
}

void Executor::attempt(const std::function<void()> &work) noexcept {
    try {
        if (!failure_)
            work();
    } catch (...) {
        failure_ = std::current_exception();
    }
}

void Executor::move(std::span<const Move> moves, std::span<const Allocation> own) {
    attempt([&] {
        CallStreams streams = CallStreams::ordering_pageable(mover_);
        Router router(mover_, false);
        router.assume(own);
        for (const Move &each : moves)
            for (const RoutedTransfer &routed : router.parts(sheaf::check(each)))
                run_routed(routed, streams);
    });
}

void Executor::multiply(Product product) {
    if (product.m() == 0 || product.n() == 0 || (product.k() == 0 && product.beta == 1.0))
        return;
    if (product.k() == 0)
        product.alpha = 0;
    attempt([&] {
        if (device_ != nullptr)
            return sheaf::multiply(product, settings().gemm_workspace, mover_);
        if (!on_gpu(given_) || product.k() == 0)
            return host::multiply(product);
        // It blocks, so another thread waits for it while this one lets MPI move the next panels.
        auto done = std::async(std::launch::async, [&] {
            sheaf::multiply(product, settings().gemm_workspace, given_);
            given_->stream()->wait();
        });
        while (done.wait_for(std::chrono::microseconds(50)) != std::future_status::ready)
            PendingOperation::advance_all();
        done.get();
    });
}

} // namespace sheaf::mpi
