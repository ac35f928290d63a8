#include "compat/pmpi/call.hpp"

#include "compat/pmpi/direct/parts.hpp"
#include "compat/pmpi/fortran.hpp"
#include "compat/pmpi/settings.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace sheaf::pmpi {
namespace {

// Intel MPI may crash in any test of a one-sided call's request, but not in a wait.
#ifdef I_MPI_VERSION
constexpr bool may_test_one_sided = false;
#else
constexpr bool may_test_one_sided = true;
#endif

using Part = Stage::Part;

// A CUDA-aware MPI asks only where the base pointer lives, so the run must begin there.
bool is_plain_run(const Part &part) {
    const Range range = part.present ? part.typed.range() : Range{};
    if (range.empty())
        return true;
    const auto layout = part.typed.layout();
    return layout->one_run && range.low == 0 && range.high == part.typed.count * layout->size;
}

bool is_in_opencl_buffer(const Part &part) {
    const Range range = part.present ? part.typed.range() : Range{};
    return !range.empty() && part.typed.memory_type(range).opencl;
}

// Where the parts must be staged, if at all.
std::optional<MemoryType> block_for(std::span<const Part> parts, bool mpi_takes_device) {
    const Settings &asked = settings();
    std::optional<MemoryType> block;
    for (const auto &[typed, present] : parts) {
        const Range range = present ? typed.range() : Range{};
        if (range.empty())
            continue;
        if (const MemoryType found = typed.memory_type(range); found.on_gpu()) {
            if (!mpi_takes_device || asked.through_host || !mpi_is_cuda_aware() ||
                std::ranges::any_of(parts, is_in_opencl_buffer))
                return MemoryType{SHEAF_MEMORY_PINNED, found.device};
            if (std::ranges::all_of(parts, is_plain_run))
                return std::nullopt;
            return MemoryType{SHEAF_MEMORY_DEVICE, found.device};
        }
        if (asked.stage_host)
            block.emplace();
    }
    return block;
}

Part part_of(const Peers &peers, int index, const TypedBuffer &typed) {
    return {typed, peers.rank_at(index) != MPI_PROC_NULL};
}

} // namespace

Staged &Call::staged() {
    if (!entry_) {
        if (makes_request())
            refuse_mpi_f08(caller_);
        entry_ = make_entry();
        entry_.mapped().culprit = culprit;
        entry_.mapped().target = target;
    }
    return entry_.mapped();
}

Stage *Call::stage(std::span<const Part> parts, Access access, bool mpi_takes_device) {
    const auto block = block_for(parts, mpi_takes_device);
    return block ? &staged().stages.emplace_back(parts, *block, access) : nullptr;
}

// Any number of packed bytes as one copy of a type. A fence is a gap before the last byte.
MPI_Datatype Call::bytes_at(int64_t offset, int64_t bytes, bool fenced) {
    constexpr int chunk = 1 << 30;
    const int64_t body = fenced ? bytes - 1 : bytes;
    std::vector<int> lengths(static_cast<size_t>(body / chunk), chunk);
    lengths.push_back(static_cast<int>(body % chunk));
    std::vector<MPI_Aint> offsets;
    while (offsets.size() < lengths.size())
        offsets.push_back(offset + std::ssize(offsets) * chunk);
    if (fenced) {
        lengths.push_back(1);
        offsets.push_back(offset + bytes);
    }
    MPI_Datatype *made = &staged().datatypes.emplace_back(MPI_DATATYPE_NULL);
    check_mpi(PMPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(),
                                        offsets.data(), MPI_PACKED, made));
    check_mpi(PMPI_Type_commit(made));
    return *made;
}

MPI_Datatype Call::dense_twin(const TypedBuffer &typed) {
    const auto layout = typed.layout();
    return layout->predefined && layout->size == layout->extent ? typed.datatype
                                                                : bytes_at(0, layout->size, false);
}

bool Call::would_stage(const TypedBuffer &message) {
    return !message.passes() && block_for(std::array{Part{message}}, true).has_value();
}

std::optional<Call::StandIn> Call::stage_message(const TypedBuffer &typed, Access access, Fit fit) {
    Stage *made = stage(std::array{Part{typed}}, access, fit != Fit::too_long);
    if (made == nullptr)
        return std::nullopt;
    // A gap makes Open MPI stop at the end. On the device it would cost the direct copy between
    // GPUs, which is the whole gain.
    const bool fenced = overruns() && access != Access::read && fit != Fit::fits && made->on_host();
    if (fenced)
        made->fence();
    return packed_bytes(made->data(), made->bytes(), fenced);
}

Call::StandIn Call::packed_bytes(void *data, int64_t bytes, bool fenced) {
    if (fenced || bytes > INT_MAX)
        return {data, 1, bytes_at(0, bytes, fenced)};
    return {data, static_cast<int>(bytes), MPI_PACKED};
}

bool Call::mpi_takes(const TypedBuffer &typed) {
    const Range range = typed.range();
    const MemoryType found = !range.empty() ? typed.memory_type(range) : MemoryType{};
    return found.on_gpu() && !found.opencl && !settings().through_host && mpi_is_cuda_aware();
}

std::optional<Call::StandIn> Call::make_header(const TypedBuffer &typed, int destination, int tag) {
    // The shares of a nonblocking collective overlap each other, and should not wait for a poll.
    const Pipelining pipelining = culprit.comm == job->comm   ? Pipelining::never
                                  : mode_ == Mode::persistent ? Pipelining::if_long_or_on_node
                                                              : Pipelining::if_long;
    auto made = HeaderSend::make(typed, destination, tag, culprit.comm, pipelining);
    if (!made)
        return std::nullopt;
    std::vector<char> &header = (staged().header_send = std::move(made))->header();
    return packed_bytes(header.data(), std::ssize(header), false);
}

std::optional<Call::StandIn> Call::stage_room(const TypedBuffer &typed, Access access, Fit fit) {
    if (typed.range().empty())
        return std::nullopt;
    View view = typed.view();
    std::optional<StandIn> other = stage_message(typed, access, fit);
    const void *landing = other ? other->buffer : nullptr;
    // A header ends within an element, which MPICH refuses unless the receive is contiguous.
    if (!other && !on_open_mpi()) {
        if (!is_plain_run({typed}))
            landing =
                staged().stages.emplace_back(std::array{Part{typed}}, MemoryType{}, access).data();
        other =
            packed_bytes(landing != nullptr ? moved(landing, 0) : view.buffer, view.bytes(), false);
    }
    staged().header_receive =
        std::make_unique<HeaderReceive>(std::move(view), landing, culprit.comm);
    return other;
}

Schedule *Call::schedule(bool even_nonblocking) {
    const bool blocks = mode_ == Mode::blocking;
    if (job != nullptr && !schedule_ &&
        (blocks || (even_nonblocking && mode_ == Mode::nonblocking)))
        if (const auto *members = Communicator::of(culprit.comm)->members(blocks))
            schedule_ = std::make_unique<Schedule>(culprit.comm, *members);
    return schedule_.get();
}

void Call::count_as_one([[maybe_unused]] int64_t &count, [[maybe_unused]] MPI_Datatype &datatype) {
#if MPI_VERSION >= 4 // before that, every count is an int
    MPI_Datatype *made = &staged().datatypes.emplace_back(MPI_DATATYPE_NULL);
    check_mpi(PMPI_Type_contiguous_c(std::exchange(count, 1), datatype, made));
    check_mpi(PMPI_Type_commit(made));
    datatype = *made;
#endif
}

void Call::count_received() {
    if (entry_)
        entry_.mapped().counted = entry_.mapped().header_receive ||
                                  std::ranges::any_of(entry_.mapped().stages, &Stage::writes);
}

void Call::count_received(MPI_Status *&status) {
    count_received();
    if (entry_ && status == MPI_STATUS_IGNORE)
        status = &(own_status_ = {});
    status_ = status;
}

// A CUDA-aware MPI often takes device memory in its blocking collectives alone.
std::optional<Call::StandIn> Call::stage_shares(const TypedBuffer &share, const Peers &peers,
                                                Access access) {
    const Part all{{share.buffer, times(share.count, peers.count), share.datatype}};
    std::vector<Part> each;
    if (std::ranges::count(peers.ranks, MPI_PROC_NULL) > 0) {
        const int64_t stride = times(share.count, extent_of(share.datatype));
        for (int peer = 0; peer < peers.count; ++peer)
            each.push_back(
                part_of(peers, peer,
                        {moved(share.buffer, times(peer, stride)), share.count, share.datatype}));
    }
    const Stage *made = stage(each.empty() ? std::span(&all, 1) : std::span<const Part>(each),
                              access, mode_ == Mode::blocking);
    if (made == nullptr)
        return std::nullopt;
    return StandIn{made->data(), 0, dense_twin(share)};
}

std::optional<Call::StandIns> Call::stage_v(const void *buffer, Numbers counts,
                                            Numbers displacements, MPI_Datatype datatype,
                                            const Peers &peers, Access access) {
    const int64_t extent = extent_of(datatype);
    std::vector<Part> parts;
    parts.reserve(static_cast<size_t>(peers.count));
    for (int peer = 0; peer < peers.count; ++peer)
        parts.push_back(
            part_of(peers, peer,
                    {moved(buffer, times(displacements[peer], extent)), counts[peer], datatype}));
    const Stage *made = stage(parts, access, mode_ == Mode::blocking);
    if (made == nullptr)
        return std::nullopt;
    StandIns other{.buffer = made->data(), .datatypes = {dense_twin(parts[0].typed)}};
    for (int64_t copies = 0; const Part &part : parts) {
        other.displacements.push_back(part.typed.count > 0 ? copies : 0);
        copies += std::max<int64_t>(part.typed.count, 0);
    }
    return other;
}

std::optional<Call::StandIns> Call::stage_w(const void *buffer, Numbers counts,
                                            Numbers displacements, const MPI_Datatype *datatypes,
                                            const Peers &peers, Access access) {
    std::vector<Part> parts;
    parts.reserve(static_cast<size_t>(peers.count));
    for (int peer = 0; peer < peers.count; ++peer)
        parts.push_back(part_of(
            peers, peer, {moved(buffer, displacements[peer]), counts[peer], datatypes[peer]}));
    const Stage *made = stage(parts, access, mode_ == Mode::blocking);
    if (made == nullptr)
        return std::nullopt;
    StandIns other{made->data()};
    for (int64_t offset = 0; const Part &part : parts) {
        const TypedBuffer &typed = part.typed;
        const int64_t bytes = typed.count > 0 ? typed.count * typed.layout()->size : 0;
        const bool vast = bytes > 0 && offset + bytes > INT_MAX;
        // A share without bytes keeps its count and type. MPI refuses a negative count, and Open
        // MPI may exchange an empty message for a positive one, which the peer expects.
        other.counts.push_back(vast ? 1 : bytes == 0 ? typed.count : bytes);
        other.displacements.push_back(vast || bytes == 0 ? 0 : offset);
        // Open MPI's copy to the rank itself takes MPI_PACKED for host memory.
        other.datatypes.push_back(vast         ? bytes_at(offset, bytes, false)
                                  : bytes == 0 ? typed.datatype
                                               : MPI_BYTE);
        offset += bytes;
    }
    return other;
}

const Stage *Call::stage_operand(const TypedBuffer &typed, Access access,
                                 std::optional<int64_t> written) {
    const auto block = block_for(std::array{Part{typed}}, false);
    if (!block)
        return nullptr;
    Stage &made = staged().stages.emplace_back(typed, *block, access);
    if (written)
        made.limit_output(*written * typed.layout()->size);
    return &made;
}

// MPICH 4.3 and 5.0 return MPI_SUCCESS from a failed call once a user's error handler has returned.
// Prepare the outputs so that unpacking after such a call leaves the user's buffers unchanged.
void Call::guard_against_false_success(MPI_Request *request) {
    if (on_open_mpi())
        return;
    Staged &all = entry_.mapped();
    if (makes_request()) {
        if (request != nullptr)
            *request = MPI_REQUEST_NULL;
    } else if (all.counted) {
        if (status_ != nullptr)
            check_mpi(PMPI_Status_set_elements(status_, MPI_BYTE, 0));
    } else if (std::ranges::any_of(all.stages, &Stage::writes) &&
               may_call_user_errhandler(all.culprit.comm)) {
        std::ranges::for_each(all.stages, &Stage::start_as_copy);
    }
}

int Call::conclude(int code, MPI_Request *request) {
    int outcome = entry_ ? conclude_stages(code, request) : code;
    if (schedule_ && outcome == MPI_SUCCESS)
        outcome = makes_request() ? schedule_->start(*request) : schedule_->run();
    return outcome != code ? culprit.raise(outcome) : code;
}

int Call::conclude_stages(int code, MPI_Request *request) {
    Staged &all = entry_.mapped();
    if (mode_ <= Mode::blocking)
        return all.deliver(status_, code);
    if (code != MPI_SUCCESS ||
        (makes_request() && (request == nullptr || *request == MPI_REQUEST_NULL)))
        return code;
    if (culprit.window != MPI_WIN_NULL)
        all.number = ++issued_count;
    if (mode_ == Mode::deferred) {
        defer(std::move(entry_));
        return code;
    }
    if (!may_test_one_sided && culprit.window != MPI_WIN_NULL) {
        code = PMPI_Wait(request, MPI_STATUS_IGNORE);
        *request = completed_request();
        return all.deliver(nullptr, code);
    }
    // Requests that are born complete may share one handle, so they must not enter the table. A
    // receive has a status, and so a handle, of its own.
    int done = 0;
    if (mode_ == Mode::nonblocking && !all.counted && !all.header_receive &&
        PMPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done != 0)
        return all.deliver(nullptr, code);
    all.active = mode_ == Mode::nonblocking;
    track(*request, std::move(entry_));
    return code;
}

} // namespace sheaf::pmpi
