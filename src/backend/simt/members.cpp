#include "backend/simt/members.hpp"

#include "layout/cyclic.hpp"

namespace sheaf::simt {
namespace {

constexpr int64_t most_members = 1024;
// So that the tiles are not nearly empty. Plain runs have other kernels that suit them.
constexpr int64_t least_mean_bytes = 2 << 10, least_mean_run = 16 << 10;

} // namespace

const Node *large_struct_of(const Transfer &transfer) {
    const Side &side = transfer.dst.contiguous() ? transfer.src : transfer.dst;
    const Node &node = *side.strip.node;
    const bool suits =
        node.shape == Shape::sequence && node.count <= most_members &&
        node.size >= node.count * (node.ragged() ? least_mean_run : least_mean_bytes) &&
        side.strip.count == 1 && transfer.bytes == node.size && !side.indexed() &&
        transfer.plain() && (transfer.src.contiguous() || transfer.dst.contiguous()) &&
        !as_cyclic(node);
    return suits ? &node : nullptr;
}

void append_members(const Transfer &transfer, std::vector<Transfer> &members) {
    const Node &node = *large_struct_of(transfer);
    for (int64_t index = 0; index < node.count; ++index) {
        Transfer &member =
            members.emplace_back(transfer.slice(node.block_start(index), node.block(index).size()));
        Side &side = transfer.dst.contiguous() ? member.src : member.dst;
        side = {side.address + static_cast<uint64_t>(node.offsets[index]), node.block(index)};
    }
}

} // namespace sheaf::simt
