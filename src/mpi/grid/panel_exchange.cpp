#include "mpi/grid/panel_exchange.hpp"

#include "mpi/message.hpp"

namespace sheaf::mpi {

void PanelExchange::connect(Device *device, const std::map<int, Room> &rooms) {
    RankCapabilities mine;
    group_.agree_on_error([&] { mine = RankCapabilities::of_this_rank(device); });
    std::vector<int> ranks;
    for (const auto &[peer, room] : rooms)
        ranks.push_back(peer);
    const std::vector<RankCapabilities> theirs =
        group_.sendrecv(ranks, std::vector(ranks.size(), mine));
    std::map<int, Peer> peers;
    for (size_t index = 0; const auto &[peer, room] : rooms)
        peers[peer] = {theirs[index++], {room.out, room.out, {}}, {room.in, room.in, {}}};
    channel_.connect(device, mine, peers);
}

std::vector<Move> PanelExchange::lay_out(std::span<const PanelMessage> messages, bool sending) {
    std::vector<Move> moves;
    for (const PanelMessage &message : messages) {
        Link *const link = channel_.links().by_peer().at(message.peer).get();
        const DirectBuffers *direct = link->direct_buffers();
        Active &active =
            active_
                .try_emplace(message.peer,
                             Active{link, direct != nullptr ? direct->host_phase : 0, {}})
                .first->second;
        int64_t &used = sending ? active.used.out : active.used.in;
        const Operand matrix{message.buffer, 1, message.type, 0, {}, &matrix_names};
        const Operand buffer = plain(
            (sending ? link->send_buffer(active.phase) : link->receive_buffer(active.phase)) + used,
            message.type->size());
        moves.emplace_back(sending ? matrix : buffer, sending ? buffer : matrix, 0, true,
                           message.op);
        used += padded(buffer.count);
    }
    return moves;
}

int64_t PanelExchange::start(Step step, Executor &executor) {
    step_ = std::move(step);
    const std::vector<Move> packs = lay_out(step_.sends, true);
    unpacks_ = lay_out(step_.receives, false);
    buffers_.clear();
    active_links_.clear();
    for (const auto &[peer, active] : active_) {
        active.link->shorten(active.used.out, active.used.in);
        active_links_.push_back(active.link);
        for (const Allocation &buffer : active.link->allocations())
            if (buffer.begin != buffer.end)
                buffers_.push_back(buffer);
    }
    if (!active_.empty()) {
        channel_.begin_step({active_links_, !packs.empty()}, executor.stream());
        executor.move(packs, buffers_);
        channel_.after_pack(executor.stream());
    }
    executor.move(step_.with_sends);

    int64_t bytes = 0;
    for (const PanelMessage &send : step_.sends)
        bytes += send.type->size();
    return bytes;
}

void PanelExchange::finish(Executor &executor) {
    executor.move(step_.with_receives);
    step_ = {};
    if (active_.empty())
        return;
    try {
        wait_until([&] { return channel_.poll(); }, [&] { channel_.give_up(); });
    } catch (const Failure &failure) {
        if (failure.status() == SHEAF_ERR_TIMEOUT)
            group_.fail_from_now_on(failure);
        throw;
    }
    if (Stream *stream = executor.stream())
        channel_.before_unpack(*stream);
    executor.move(unpacks_, buffers_);
    channel_.after_unpack(executor.stream());
    active_.clear();
}

bool PanelExchange::needs_progress() const {
    return std::ranges::any_of(active_, [](const auto &entry) {
        const sheaf_transport transport = entry.second.link->transport();
        return transport != SHEAF_TRANSPORT_IPC && transport != SHEAF_TRANSPORT_NCCL;
    });
}

} // namespace sheaf::mpi
