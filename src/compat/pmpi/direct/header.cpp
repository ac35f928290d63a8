#include "compat/pmpi/direct/header.hpp"

#include "compat/pmpi/direct/control.hpp"

#include <bitset>
#include <chrono>
#include <cstring>

namespace sheaf::pmpi {
namespace {

// The lowest are kept for messages that have the length of a slot in use.
constexpr int slot_count = 512, spare_slots = 64;

constexpr int64_t length_of_slot(int slot) {
    return shortest_header + 2 * slot;
}

std::optional<int> slot_of_length(int64_t bytes) {
    if (bytes < shortest_header || bytes >= length_of_slot(slot_count) || bytes % 2 == 0)
        return std::nullopt;
    return static_cast<int>((bytes - shortest_header) / 2);
}

// The start of a header. The rest is padding.
struct Header {
    decltype(Job::secret) secret;
    uint64_t serial;
    int64_t source;
};

// Towards one peer. A slot keeps its meaning while a request or an unread payload holds it.
class Slots {
public:
    // One of [first, end), or null.
    std::shared_ptr<const Slot> take(int64_t bytes, int first, int end) {
        std::erase_if(used_, [](const auto &entry) { return entry.second.expired(); });
        for (const auto &[index, held] : used_)
            if (auto slot = held.lock();
                slot && slot->bytes == bytes && !plain_[static_cast<size_t>(index)])
                return slot;
        for (int index = end - 1; index >= first; --index)
            if (!plain_[static_cast<size_t>(index)] && !used_.contains(index)) {
                auto slot = std::make_shared<const Slot>(Slot{index, bytes});
                used_[index] = slot;
                return slot;
            }
        return nullptr;
    }

    // For a message that has the length of that slot. Null if it travels as it is. If it must do so
    // while the slot is in use, a probe has only the tag to tell the two apart.
    std::shared_ptr<const Slot> escape(int index, int peer, int tag) {
        if (const auto found = used_.find(index);
            found != used_.end() && !found->second.expired()) {
            if (auto shorter = take(length_of_slot(index), 0, index))
                return shorter;
            send_control(peer, {{.kind = Control::Kind::mixed, .slot = index, .tag = tag}});
        }
        if (!plain_[static_cast<size_t>(index)])
            send_control(peer, {{Control::Kind::plain, index}});
        plain_[static_cast<size_t>(index)] = true;
        return nullptr;
    }

private:
    std::map<int, std::weak_ptr<const Slot>> used_;
    std::bitset<slot_count> plain_;
};

Slots &slots_towards(int peer) {
    static auto *const once = new std::map<int, Slots>;
    return (*once)[peer];
}

bool gains_by_header(const View &message, int peer, Pipelining pipelining) {
    return reaches_by_ipc(peer, message.where) ||
           (pipelining != Pipelining::never && message.bytes() >= job->pipeline_threshold()) ||
           (pipelining == Pipelining::if_long_or_on_node && !message.where.opencl &&
            job->on_node.contains(peer));
}

void set_length(MPI_Status &status, int64_t bytes) {
    check_mpi(PMPI_Status_set_elements_x(&status, MPI_BYTE, bytes));
}

} // namespace

std::unique_ptr<HeaderSend> HeaderSend::make(const TypedBuffer &message, int destination, int tag,
                                             MPI_Comm comm, Pipelining pipelining) {
    const int64_t bytes = message.bytes();
    const std::optional<int> same_length = slot_of_length(bytes);
    if (!same_length && bytes < std::max(job->threshold, length_of_slot(slot_count)))
        return nullptr;
    const Range range = message.range();
    if (range.empty() || (!same_length && !message.memory_type(range).on_gpu()))
        return nullptr;
    const std::optional<int> peer = Communicator::of(comm)->job_rank(destination);
    if (!peer)
        return nullptr;
    View view = message.view();
    const std::scoped_lock lock(job->mutex);
    poll_control();
    auto slot = same_length ? slots_towards(*peer).escape(*same_length, *peer, tag)
                : gains_by_header(view, *peer, pipelining)
                    ? slots_towards(*peer).take(bytes, spare_slots, slot_count)
                    : nullptr;
    return slot ? std::make_unique<HeaderSend>(std::move(view), *peer, Label{std::move(slot), tag})
                : nullptr;
}

HeaderSend::HeaderSend(View message, int peer, Label label)
    : message_(std::move(message)), peer_(peer), label_(std::move(label)),
      header_(static_cast<size_t>(length_of_slot(label_.slot->index))) {}

bool HeaderSend::is_long() const {
    return !slot_of_length(message_.bytes());
}

void HeaderSend::send_payload() {
    poll_control();
    GpuQueue queue(message_.gpu());
    auto packed = reaches_by_ipc(peer_, message_.where) ? pack_for_ipc(message_, queue) : nullptr;
    queue.wait();
    serial_ = packed ? send_by_ipc(peer_, std::move(packed), label_)
                     : send_in_pieces(peer_, message_, label_);
    const Header start{job->secret, serial_, job->rank};
    std::memcpy(header_.data(), &start, sizeof start);
}

HeaderReceive::HeaderReceive(View buffer, const void *landing, MPI_Comm comm)
    : buffer_(std::move(buffer)), landing_(landing), comm_(comm), alive_(Communicator::of(comm)) {
    note_gpu(buffer_.where);
}

bool HeaderReceive::deliver(const MPI_Status *status) {
    payload_bytes_.reset();
    // It answers offers of IPC, and clears away what the source has said of this length.
    const bool suspect = status == nullptr || slot_of_length(length_of(*status));
    if (suspect || buffer_.where.on_gpu())
        poll_control();
    if (!suspect)
        return false;
    Header start{};
    if (landing_ != nullptr)
        std::memcpy(&start, landing_, sizeof start);
    else
        GpuQueue(SHEAF_DEVICE_HOST).pack(buffer_, 0, sizeof start, &start);
    if (start.secret != job->secret)
        return false;
    const Arrival arrival(static_cast<int>(start.source), start.serial);
    GpuQueue queue(arrival.device_for(buffer_));
    arrival.unpack(buffer_, SHEAF_REPLACE, queue);
    queue.wait();
    payload_bytes_ = arrival.bytes();
    arrival.release();
    return true;
}

int HeaderReceive::correct(MPI_Status *status, bool any_status) const {
    const bool of_header = status != nullptr && slot_of_length(length_of(*status));
    if (!payload_bytes_ || !(of_header || any_status))
        return MPI_SUCCESS;
    if (of_header)
        set_length(*status, std::min(*payload_bytes_, buffer_.bytes()));
    return *payload_bytes_ > buffer_.bytes() ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

bool HeaderReceive::may_get_pieces() const {
    return buffer_.bytes() >= job->pipeline_threshold();
}

// The control message was sent first, so it is rarely late. None comes for a message that was sent
// by a PMPI_ call, which is why the wait ends.
void correct_probe(MPI_Status &status, MPI_Comm comm) {
    using Clock = std::chrono::steady_clock;
    const std::optional<int> slot = slot_of_length(length_of(status));
    const auto source = slot ? Communicator::of(comm)->job_rank(status.MPI_SOURCE) : std::nullopt;
    if (!source)
        return;
    for (const auto end = Clock::now() + std::chrono::seconds(2); Clock::now() < end;) {
        poll_control();
        if (const std::optional<int64_t> bytes = meaning_of(*source, *slot, status.MPI_TAG))
            return *bytes > 0 ? set_length(status, *bytes) : void();
    }
}

} // namespace sheaf::pmpi
