#include "mpi/transport/links.hpp"

#include "mpi/progress.hpp"

#include <algorithm>
#include <utility>

namespace sheaf::mpi {
namespace {

struct RankPair {
    LinkSetup setup;
    TransportChoice choice;
    bool conflict; // the two ranks force different transports
    bool on_gpu;   // either rank is
    bool both_on_gpu;
    bool aware;              // both are
    bool for_streams;        // either rank is
    bool share_buffers;      // both do
    uint64_t process;        // of the peer
    std::string why;         // there is no direct link, if this rank knows
    bool ipc_failed = false; // the two ranks tried, and both know

    [[nodiscard]] bool silent() const { return setup.out.bytes == 0 && setup.in.bytes == 0; }
};

RankPair pair_with(LinkSetup setup, const RankCapabilities &mine, const Peer &peer) {
    const RankCapabilities &theirs = peer.capabilities;
    const bool here = mine.on_gpu, there = theirs.on_gpu;
    const TransportChoice choice = std::max(mine.choice, theirs.choice);
    const TransportChoice other = std::min(mine.choice, theirs.choice);
    setup.piece_bytes = std::min(mine.piece_bytes, theirs.piece_bytes);
    return {std::move(setup),
            choice,
            other != choice && other != TransportChoice::automatic,
            here || there,
            here && there,
            mine.aware && theirs.aware,
            mine.for_streams || theirs.for_streams,
            mine.shares_buffers && theirs.shares_buffers,
            theirs.process,
            mine.node != theirs.node ? "it is on another node"
            : here != there          ? "one rank has host memory and the other a GPU's"
                                     : ""};
}

// Whatever goes wrong with a direct link only rules it out.
template <class Work>
bool attempt(RankPair &pair, const Work &work) {
    try {
        work();
        return true;
    } catch (...) {
        pair.why = failure_in_flight().second;
        return false;
    }
}

// The words of all links lie in one buffer, which lasts as long as any of them is in use.
class PhaseWords {
public:
    PhaseWords(size_t count, Device *device)
        : buffer_(std::make_shared<MessageBuffer>(
              Pool::Use::device, static_cast<int64_t>(count * sizeof(uint32_t)), device)) {
        buffer_->write(0, std::vector<std::byte>(count * sizeof(uint32_t)));
    }

    PhaseWord take() { return {buffer_, reinterpret_cast<uint32_t *>(buffer_->data()) + taken_++}; }

private:
    std::shared_ptr<MessageBuffer> buffer_;
    size_t taken_ = 0;
};

// For each pair, the buffers of an earlier exchange, if both ends have found the same ones.
std::vector<DirectSetup> find_shared(const Group &group, std::span<RankPair *const> pairs) {
    std::vector<DirectSetup> setups(pairs.size());
    std::vector<DirectSetup *> asked;
    std::vector<int> ranks;
    std::vector<uint64_t> ids;
    for (size_t index = 0; index < pairs.size(); ++index)
        if (const RankPair &pair = *pairs[index]; pair.share_buffers) {
            const auto &found = setups[index].buffers =
                pair.setup.buffers->find(pair.process, pair.setup.out.bytes, pair.setup.in.bytes);
            asked.push_back(&setups[index]);
            ranks.push_back(pair.setup.peer);
            ids.push_back(found ? found->id() : 0);
        }
    const std::vector<uint64_t> theirs = group.sendrecv(ranks, ids);
    for (size_t index = 0; index < asked.size(); ++index)
        if (theirs[index] != ids[index])
            asked[index]->buffers = nullptr;
    return setups;
}

struct Handshake {
    bool offered = false;
    FlagSlot::Address flags;
    DirectBuffers::Offer buffers;
};

// A direct link for each pair, if both ends opened the other's flags and receive buffers.
std::vector<std::unique_ptr<DirectLink>> try_direct(const Group &group,
                                                    std::span<RankPair *const> pairs,
                                                    PhaseWords &words,
                                                    std::vector<DirectSetup> &held) {
    held = find_shared(group, pairs);
    std::vector<int> ranks;
    std::vector<bool> fresh;
    std::vector<Handshake> mine(pairs.size());
    for (size_t index = 0; RankPair *pair : pairs) {
        const LinkSetup &setup = pair->setup;
        DirectSetup &direct = held[index];
        ranks.push_back(setup.peer);
        fresh.push_back(!direct.buffers);
        attempt(*pair, [&] {
            direct.mine = setup.failure->new_flags(setup.device);
            direct.turn = words.take();
            if (fresh[index])
                direct.buffers =
                    std::make_shared<DirectBuffers>(setup.device, setup.in.bytes, words.take());
            mine[index] = {true, direct.mine->address(),
                           fresh[index] ? direct.buffers->offer() : DirectBuffers::Offer{}};
        });
        ++index;
    }
    const std::vector<Handshake> theirs = group.sendrecv(ranks, mine);
    std::vector<int> opened(pairs.size());
    for (size_t index = 0; index < pairs.size(); ++index)
        if (mine[index].offered && theirs[index].offered && attempt(*pairs[index], [&] {
                held[index].theirs =
                    std::make_shared<FlagSlot>(theirs[index].flags, pairs[index]->setup.device);
                if (fresh[index])
                    held[index].buffers->open(theirs[index].buffers);
            }))
            opened[index] = 1;
    const std::vector<int> opened_there = group.sendrecv(ranks, opened);

    std::vector<std::unique_ptr<DirectLink>> links(pairs.size());
    for (size_t index = 0; index < pairs.size(); ++index) {
        const LinkSetup &setup = pairs[index]->setup;
        DirectSetup &direct = held[index];
        if (opened[index] != 0 && opened_there[index] != 0) {
            if (fresh[index]) {
                direct.buffers->seal();
                setup.buffers->add(pairs[index]->process, direct.buffers);
            }
            links[index] =
                (setup.device != nullptr ? ipc_link : shm_link)(setup, std::move(direct));
        } else if (fresh[index] && direct.buffers) {
            direct.buffers->keep_for_good(); // in case the peer cannot close them now
            direct.buffers->close();
        }
    }
    return links;
}

std::unique_ptr<Link> through_mpi(const RankPair &pair) {
    const int peer = pair.setup.peer;
    if (pair.silent())
        return mpi_link(pair.setup, SHEAF_TRANSPORT_STAGED);
    if (pair.conflict)
        fail(SHEAF_ERR_ARGUMENT, "SHEAF_TRANSPORT differs from that of peer ", peer);
    if (pair.choice == TransportChoice::ipc && !pair.why.empty())
        fail(SHEAF_ERR_UNSUPPORTED, "SHEAF_TRANSPORT is ipc, which cannot reach peer ", peer, ": ",
             pair.why);
    if (pair.choice == TransportChoice::cuda_aware && !pair.aware)
        fail(SHEAF_ERR_UNSUPPORTED,
             "SHEAF_TRANSPORT is cuda-aware, but the MPI between this rank and peer ", peer,
             " is not CUDA-aware in this run");
    // Within a node a CUDA-aware MPI uses CUDA IPC too, and would fail as it did for us. On the
    // progress thread it would call CUDA.
    const bool aware = pair.choice == TransportChoice::cuda_aware ||
                       (pair.choice == TransportChoice::automatic && pair.aware &&
                        !pair.ipc_failed && !pair.for_streams);
    return mpi_link(pair.setup,
                    pair.on_gpu && aware ? SHEAF_TRANSPORT_CUDA_AWARE : SHEAF_TRANSPORT_STAGED);
}

// The reduction is also the barrier after which a rank may free its receive buffers.
void close_direct(const Group &group, std::span<DirectLink *const> links) {
    int64_t left_open = 0;
    for (const DirectLink *link : links)
        if (!link->shares_buffers() && !link->direct_buffers()->close())
            left_open = 1;
    group.take_largest({&left_open, 1});
    if (left_open != 0)
        for (const DirectLink *link : links)
            link->direct_buffers()->keep_for_good();
}

void log_choice(int rank, const RankPair &pair, const Link &link) {
    constexpr std::array names{"ipc", "cuda-aware", "staged", "self", "nccl"};
    log_line("rank ", rank, " and peer ", pair.setup.peer, ": transport ",
             names.at(link.transport()), ", ", pair.setup.out.bytes, " bytes out and ",
             pair.setup.in.bytes, " in, ",
             pair.setup.device == nullptr ? "on the host"
                                          : concat("on GPU ", pair.setup.device->number()),
             pair.why.empty() ? "" : "; no ipc: ", pair.why);
}

} // namespace

RankCapabilities RankCapabilities::of_this_rank(const Device *device) {
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    check(PMPI_Get_processor_name(name.data(), &length), "MPI_Get_processor_name");
    const Settings &chosen = settings();
    static const uint64_t this_process = random_nonce();
    return {std::hash<std::string_view>()(name.data()),
            this_process,
            chosen.piece_bytes,
            device != nullptr,
            chosen.transport,
            device == nullptr || mpi_takes_memory_of(*device)};
}

LinkSetup Links::setup_for(const Group &group, int rank, Device *device,
                           const RankCapabilities &mine, const Peer &peer) const {
    return {group.comm(),
            rank,
            tag_,
            device,
            0,
            peer.out,
            peer.in,
            mine.stream_signals,
            &shared_->buffers,
            user_,
            &shared_->failure};
}

void Links::connect(const Group &group, int tag, Device *device, const RankCapabilities &mine,
                    const std::map<int, Peer> &peers) {
    tag_ = tag;
    std::vector<RankPair> pairs;
    std::vector<RankPair *> near;
    const auto remote = [&](const RankPair &pair) {
        return pair.setup.peer != group.rank() && !pair.silent();
    };
    std::optional<PhaseWords> words;
    group.agree_on_error([&] {
        user_ = shared_->buffers.new_user();
        for (const auto &[rank, peer] : peers)
            pairs.push_back(pair_with(setup_for(group, rank, device, mine, peer), mine, peer));
        for (RankPair &pair : pairs)
            if (remote(pair) && !pair.conflict && pair.why.empty() &&
                pair.choice <= TransportChoice::ipc)
                near.push_back(&pair);
        const bool cancels =
            device != nullptr && !shared_->cancelled && std::ranges::any_of(pairs, remote);
        words.emplace(2 * near.size() + (cancels ? 1 : 0), device);
        if (cancels)
            shared_->cancelled = words->take();
    });
    auto direct = try_direct(group, near, *words, refused_);

    group.agree_on_error([&] {
        for (size_t index = 0; index < near.size(); ++index)
            if (direct[index]) {
                direct_.push_back(direct[index].get());
                links_[near[index]->setup.peer] = std::move(direct[index]);
            } else {
                near[index]->ipc_failed = true;
            }
        for (const RankPair &pair : pairs) {
            const bool over_nccl = remote(pair) && !pair.conflict && pair.both_on_gpu &&
                                   pair.choice == TransportChoice::nccl;
            if (over_nccl && !nccl_)
                nccl_ = std::make_unique<NcclSession>(*device, shared_->failure);
            if (const int peer = pair.setup.peer; !links_.contains(peer))
                links_.emplace(peer, peer == group.rank() ? self_link(pair.setup)
                                     : over_nccl          ? nccl_link(pair.setup, *nccl_)
                                                          : through_mpi(pair));
            if (remote(pair))
                remote_.push_back(links_.at(pair.setup.peer).get());
        }
        make_selectors();
    });
    refused_.clear();
    int64_t any_nccl = nccl_ ? 1 : 0;
    group.take_largest({&any_nccl, 1});
    if (any_nccl != 0)
        NcclSession::connect(nccl_.get(), group);
    if (peer_over(SHEAF_TRANSPORT_CUDA_AWARE))
        cuda_aware_device_ = device;
    if (settings().log)
        for (const RankPair &pair : pairs)
            log_choice(group.rank(), pair, *links_.at(pair.setup.peer));
}

void Links::reconnect(const Group &pair, Device *device, const RankCapabilities &mine,
                      const Peer &peer, const std::function<void(Link &)> &prepare) {
    const int rank = pair.partner().value_or(pair.rank());
    std::unique_ptr<Link> &slot = links_.at(rank);
    const sheaf_transport transport = slot->transport();
    RankPair ranks = pair_with(setup_for(pair, rank, device, mine, peer), mine, peer);
    std::unique_ptr<Link> link;
    DirectLink *direct = nullptr;
    if (transport == SHEAF_TRANSPORT_IPC) {
        std::optional<PhaseWords> words;
        pair.agree_on_error([&] { words.emplace(2, device); });
        auto made = std::move(try_direct(pair, std::array{&ranks}, *words, refused_)[0]);
        direct = made.get();
        link = std::move(made);
    }
    pair.agree_on_error([&] {
        if (transport == SHEAF_TRANSPORT_IPC && !link && !ranks.why.empty())
            fail(SHEAF_ERR_NO_MEMORY, "no new message buffers could be shared with peer ", rank,
                 ": ", ranks.why);
        if (transport != SHEAF_TRANSPORT_IPC)
            link = transport == SHEAF_TRANSPORT_SELF   ? self_link(ranks.setup)
                   : transport == SHEAF_TRANSPORT_NCCL ? nccl_link(ranks.setup, *nccl_)
                                                       : mpi_link(ranks.setup, transport);
        if (link)
            prepare(*link);
    });
    refused_.clear();

    std::vector<DirectLink *> old;
    for (DirectLink *&each : direct_)
        if (each == slot.get())
            old.push_back(std::exchange(each, direct));
    std::ranges::replace(remote_, slot.get(), link.get());
    slot.swap(link);
    selectors_.clear();
    make_selectors();
    close_direct(pair, old);
}

// The phase flips between a pack and its unpack, so the unpack takes the other buffer.
void Links::make_selectors() {
    if (has_peers())
        only_cancelled_.cancelled = shared_->cancelled.get();
    for (const DirectLink *link : direct_) {
        const Selector selector{only_cancelled_.cancelled, link->direct_buffers()->phase_word()};
        selectors_[{link, true}] = selectors_[{link, false}] = selector;
        selectors_[{link, true}].dst_shift = link->send_buffer(1) - link->send_buffer(0);
        selectors_[{link, false}].src_shift = link->receive_buffer(0) - link->receive_buffer(1);
    }
}

const Selector *Links::selector(const Link *link, bool sending) const {
    const auto found = selectors_.find({link, sending});
    return found != selectors_.end() ? &found->second
           : only_cancelled_.any()   ? &only_cancelled_
                                     : nullptr;
}

std::optional<int> Links::peer_over(sheaf_transport transport) const {
    for (const auto &[peer, link] : links_)
        if (link->transport() == transport && std::ranges::count(remote_, link.get()) > 0)
            return peer;
    return std::nullopt;
}

std::string Links::awaited(std::span<Link *const> links) {
    constexpr int most_named = 4;
    std::string text;
    int count = 0;
    for (const Link *link : links)
        if (const std::string one = link->awaited(); !one.empty() && ++count <= most_named)
            text += (count > 1 ? ", and for " : "") + one;
    return count > most_named ? concat(text, ", and for ", count - most_named, " more") : text;
}

void Links::wait_for_steps(bool advancing) const {
    shared_->order.wait(advancing);
    wait_until(
        [&] {
            if (advancing)
                PendingOperation::advance_all();
            return shared_->failure.failed() || std::ranges::none_of(remote_, &Link::sending);
        },
        [&] { time_out(awaited()); });
}

std::unique_ptr<Interface> Links::visit_device() const {
    return cuda_aware_device_ != nullptr ? cuda_aware_device_->visit() : nullptr;
}

void Links::disconnect(const Group &group) {
    close_direct(group, direct_);
}

} // namespace sheaf::mpi
