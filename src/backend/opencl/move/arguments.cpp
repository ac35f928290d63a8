#include "backend/opencl/move/arguments.hpp"

#include "layout/walk.hpp"

namespace sheaf::opencl {

// The argument of the buffer that holds the address, and where that buffer begins.
std::pair<int32_t, uintptr_t> Arguments::argument_for(uintptr_t address, int32_t displacement,
                                                      const Context &context) {
    const uintptr_t begin = device_buffer_at(address, context)->where().begin;
    const auto known = std::ranges::find_if(added_, [&](const Added &added) {
        return added.begin == begin && added.displacement == displacement;
    });
    const auto number = reserved_ + 1 + static_cast<int32_t>(known - added_.begin());
    if (known == added_.end())
        added_.push_back({nullptr, begin, address, displacement});
    return {number, begin};
}

template <class Pointed>
void Arguments::localize(const Pointed *&pointer, const Context &context) {
    if (pointer == nullptr)
        return;
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const auto [argument, begin] = argument_for(address, Relocation::none, context);
    pointer = place<Pointed>(argument, address - begin);
}

// Only the bytes that move lie in one buffer, and an empty list touches none.
void Arguments::localize(Side &side, int32_t &relocation, const Context &context) {
    const Strip all = side.footprint();
    if (all.count > 0) {
        const int64_t touched = side.indexed() ? all.low() : locate(all, side.offset).offset;
        const auto [argument, begin] =
            argument_for(side.address + static_cast<uint64_t>(touched), relocation, context);
        relocation = argument;
        side.address -= begin;
    } else {
        relocation = 0;
    }

    IndexList &list = side.indices;
    for (const void **pointer : {&list.values.values, &list.count, &list.first})
        if (list.message == nullptr || pointer != &list.count)
            localize(*pointer, context);
    if (list.message == nullptr)
        return;
    auto &counts = counts_.emplace_back(list.message - list.appended, list.message + 1);
    for (ListCount &count : counts) {
        localize(count.value, context);
        localize(count.phase, context);
    }
    list.message = &counts.back();
}

Transfer Arguments::add(const Transfer &transfer, const Context &context) {
    Transfer local = transfer;
    localize(local.src, local.relocation.src, context);
    localize(local.dst, local.relocation.dst, context);
    if (!local.transform.pageable_scale)
        localize(local.transform.scale, context);
    if (!local.transform.pageable_shift)
        localize(local.transform.shift, context);
    if (transfer.selector != nullptr) {
        Selector &selector = selectors_[transfer.selector] = *transfer.selector;
        localize(selector.cancelled, context);
        localize(selector.phase, context);
        local.selector = &selector;
    }
    may_report_ |= transfer.may_report();
    return local;
}

int32_t Arguments::add(cl_mem own) {
    added_.push_back({own, 0, 0, Relocation::none});
    return count();
}

void Arguments::truncate(int32_t count) {
    added_.resize(static_cast<size_t>(count - reserved_));
}

Arguments::Bound Arguments::bind(int32_t capacity, CommandQueue &queue,
                                 Displacements displacements) const {
    const auto size = static_cast<size_t>(capacity);
    Bound bound{std::vector<cl_mem>(size), std::vector<int64_t>(size), {}};
    bound.held.reserve(added_.size());
    if (may_report_)
        bound.set(report, queue.report());
    for (auto index = static_cast<size_t>(reserved_); const Added &added : added_) {
        bound.buffers[index] = added.own;
        if (added.own == nullptr) {
            uintptr_t anchor = added.anchor;
            if (added.displacement != Relocation::none)
                anchor +=
                    static_cast<uint64_t>(displacements[static_cast<size_t>(added.displacement)]);
            const Buffer &buffer =
                *bound.held.emplace_back(device_buffer_at(anchor, queue.context()));
            bound.buffers[index] = buffer.handle();
            bound.shifts[index] = static_cast<int64_t>((anchor - buffer.where().begin) -
                                                       (added.anchor - added.begin));
        }
        ++index;
    }
    return bound;
}

void Arguments::Bound::pass(KernelCall &call) const {
    for (cl_mem buffer : buffers)
        call.add(buffer);
    call.add_bytes(shifts.data(), std::span(shifts).size_bytes());
}

Owned<cl_mem> upload_numbers(const simt::PageableNumbers &numbers, const Context &context) {
    if (numbers.size() == 0)
        return nullptr;
    std::vector<double> read(static_cast<size_t>(numbers.size()));
    numbers.read(read.data());
    return context.upload(std::as_bytes(std::span(read)));
}

} // namespace sheaf::opencl
