#include "mpi/transport/links.hpp"

#include <random>

namespace sheaf::mpi {
namespace {

struct RankPair {
    LinkSetup setup;
    TransportChoice choice;
    bool conflict;           // the two ranks force different transports
    bool on_gpu;             // either rank is
    bool aware;              // both are
    std::string why;         // there is no direct link, if this rank knows
    bool ipc_failed = false; // the two ranks tried, and both know

    [[nodiscard]] bool silent() const { return setup.out.bytes == 0 && setup.in.bytes == 0; }
};

RankPair pair_with(const Group &group, Device *device, const RankCapabilities &mine, int rank,
                   const Peer &peer) {
    const RankCapabilities &theirs = peer.capabilities;
    const bool here = mine.on_gpu, there = theirs.on_gpu;
    const TransportChoice choice = std::max(mine.choice, theirs.choice);
    const TransportChoice other = std::min(mine.choice, theirs.choice);
    return {{group.comm(), rank, device, std::min(mine.piece_bytes, theirs.piece_bytes), peer.out,
             peer.in},
            choice,
            other != choice && other != TransportChoice::automatic,
            here || there,
            mine.aware && theirs.aware,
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

// A direct link for each pair, if both ends opened the other's receive buffer.
std::vector<std::unique_ptr<DirectLink>> try_direct(const Group &group,
                                                    std::span<RankPair *const> pairs,
                                                    std::vector<std::unique_ptr<Link>> &refused) {
    std::vector<int> ranks;
    std::vector<std::unique_ptr<DirectLink>> links(pairs.size());
    std::vector<Handshake> mine(pairs.size());
    for (size_t index = 0; RankPair *pair : pairs) {
        ranks.push_back(pair->setup.peer);
        attempt(*pair, [&] {
            std::random_device entropy;
            links[index] =
                pair->setup.device != nullptr ? ipc_link(pair->setup) : shm_link(pair->setup);
            mine[index] =
                links[index]->begin_handshake(std::uniform_int_distribution<uint64_t>()(entropy));
        });
        ++index;
    }
    const std::vector<Handshake> theirs = group.sendrecv(ranks, mine);
    std::vector<int> opened(pairs.size());
    for (size_t index = 0; index < pairs.size(); ++index)
        if (mine[index].bytes >= 0 && theirs[index].bytes >= 0 &&
            attempt(*pairs[index], [&] { links[index]->accept(theirs[index]); }))
            opened[index] = 1;
    const std::vector<int> opened_there = group.sendrecv(ranks, opened);
    for (size_t index = 0; index < pairs.size(); ++index)
        if (opened[index] != 0 && opened_there[index] != 0) {
            links[index]->seal();
        } else if (links[index]) {
            links[index]->detach();
            refused.push_back(std::move(links[index]));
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
    // Within a node a CUDA-aware MPI uses CUDA IPC too, and would fail as it did for us.
    return mpi_link(pair.setup, pair.on_gpu && pair.aware && !pair.ipc_failed &&
                                        pair.choice != TransportChoice::staged
                                    ? SHEAF_TRANSPORT_CUDA_AWARE
                                    : SHEAF_TRANSPORT_STAGED);
}

void log_choice(int rank, const RankPair &pair, const Link &link) {
    constexpr std::array names{"ipc", "cuda-aware", "staged", "self"};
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
    return {std::hash<std::string_view>()(name.data()), chosen.piece_bytes, device != nullptr,
            chosen.transport, device == nullptr || mpi_takes_memory_of(*device)};
}

void Links::connect(const Group &group, Device *device, const RankCapabilities &mine,
                    const std::map<int, Peer> &peers) {
    std::vector<RankPair> pairs;
    for (const auto &[rank, peer] : peers)
        pairs.push_back(pair_with(group, device, mine, rank, peer));
    std::vector<RankPair *> near;
    for (RankPair &pair : pairs)
        if (pair.setup.peer != group.rank() && !pair.silent() && !pair.conflict &&
            pair.why.empty() && pair.choice <= TransportChoice::ipc)
            near.push_back(&pair);
    auto direct = try_direct(group, near, refused_);

    group.agree_on_error([&] {
        for (size_t index = 0; index < near.size(); ++index)
            if (direct[index])
                links_[near[index]->setup.peer] = std::move(direct[index]);
            else
                near[index]->ipc_failed = true;
        for (const RankPair &pair : pairs)
            if (const int peer = pair.setup.peer; !links_.contains(peer))
                links_.emplace(peer,
                               peer == group.rank() ? self_link(pair.setup) : through_mpi(pair));
    });
    refused_.clear();
    for (const auto &[peer, link] : links_)
        if (link->transport() == SHEAF_TRANSPORT_CUDA_AWARE)
            cuda_aware_device_ = device;
    if (settings().log)
        for (const RankPair &pair : pairs)
            log_choice(group.rank(), pair, *links_.at(pair.setup.peer));
}

std::unique_ptr<Interface> Links::visit_device() const {
    return cuda_aware_device_ != nullptr ? cuda_aware_device_->visit() : nullptr;
}

void Links::disconnect(const Group &group) {
    for (const auto &[peer, link] : links_)
        link->detach();
    group.barrier();
}

} // namespace sheaf::mpi
