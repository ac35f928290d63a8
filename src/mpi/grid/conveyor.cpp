#include "mpi/grid/conveyor.hpp"

#include "mpi/message.hpp"

namespace sheaf::mpi {
namespace {

constexpr SideNames names{"a matrix", "count", "type", "offset"};

} // namespace

Conveyor::~Conveyor() {
    if (!withdraw())
        abandon_links();
}

void Conveyor::connect(const Group &group, int home, const std::map<int, Room> &rooms) {
    group_ = &group;
    Terms mine;
    group.together([&] { mine = Terms::of_this_rank(home); });
    std::vector<int> ranks;
    for (const auto &[peer, room] : rooms)
        ranks.push_back(peer);
    const std::vector<Terms> theirs = group.swap(ranks, std::vector(ranks.size(), mine));
    std::map<int, Peer> peers;
    for (size_t index = 0; const auto &[peer, room] : rooms)
        peers[peer] = {theirs[index++], {room.out, room.out, {}}, {room.in, room.in, {}}};
    links_->connect(group, mine, peers);
}

std::vector<Move> Conveyor::lay_out(std::span<const Load> loads, bool sending) {
    std::vector<Move> moves;
    for (const Load &load : loads) {
        Link *const link = links_->by_peer().at(load.peer).get();
        Active &active =
            active_.try_emplace(load.peer, Active{link, steps_[load.peer] % phases, {}})
                .first->second;
        int64_t &used = sending ? active.used.out : active.used.in;
        const Operand matrix{load.buffer, 1, load.type, 0, {}, &names};
        const Operand box =
            plain((sending ? link->outbox(active.phase) : link->inbox(active.phase)) + used,
                  load.type->size());
        moves.emplace_back(sending ? matrix : box, sending ? box : matrix, 0, true, load.op);
        used += padded(box.count);
    }
    return moves;
}

int64_t Conveyor::start(Errands errands, Site &site) {
    errands_ = std::move(errands);
    const std::vector<Move> packs = lay_out(errands_.sends, true);
    unpacks_ = lay_out(errands_.receives, false);
    boxes_.clear();
    for (const auto &[peer, active] : active_) {
        ++steps_[peer];
        active.link->shorten(active.used.out, active.used.in);
        active.link->begin_step();
        for (const Location &box : active.link->locations())
            if (box.begin != box.end)
                boxes_.push_back(box);
    }
    site.move(packs, boxes_);
    if (!active_.empty()) {
        if (Stream *stream = site.stream()) {
            packing_ = stream->record();
            for (const auto &[peer, active] : active_)
                active.link->follow_pack(*packing_);
        }
        tries_ = 0;
        launch();
    }
    site.move(errands_.with_sends);

    int64_t bytes = 0;
    for (const Load &send : errands_.sends)
        bytes += send.type->size();
    return bytes;
}

bool Conveyor::advance() {
    const auto visit = links_->visit_device();
    for (std::unique_ptr<Event> *event : {&packing_, &unpacking_})
        if (*event && (*event)->done())
            event->reset();
    bool complete = true;
    for (const auto &[peer, active] : active_)
        complete &= active.link->advance(packing_ ? 0 : INT64_MAX, !unpacking_);
    if (!complete && ++tries_ >= eager_tries)
        group_->drive_progress();
    return complete;
}

void Conveyor::finish(Site &site) {
    site.move(errands_.with_receives);
    errands_ = {};
    if (active_.empty())
        return;
    wait_until([&] { return poll(); });
    Stream *const stream = site.stream();
    for (const auto &[peer, active] : active_)
        if (Event *filling = active.link->filling())
            stream->wait_event(*filling);
    site.move(unpacks_, boxes_);
    if (stream != nullptr)
        unpacking_ = stream->record();
    active_.clear();
}

bool Conveyor::needs_progress() const {
    return std::ranges::any_of(active_, [](const auto &entry) {
        return entry.second.link->transport() != SHEAF_TRANSPORT_IPC;
    });
}

} // namespace sheaf::mpi
