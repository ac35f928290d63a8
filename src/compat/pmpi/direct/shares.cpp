#include "compat/pmpi/direct/shares.hpp"

namespace sheaf::pmpi {

bool broadcast_directly(Call &call, const TypedBuffer &typed, int root) {
    Schedule *const schedule = is_long(typed.count, typed.datatype) ? call.schedule() : nullptr;
    if (schedule == nullptr || !schedule->on_one_node() || !schedule->any_on_gpu({typed}))
        return false;
    Round &round = schedule->add_round();
    if (schedule->rank() != root)
        round.receives.push_back({root, typed});
    else
        for (int peer = 0; peer < schedule->size(); ++peer)
            if (peer != root)
                round.sends.push_back({peer, typed});
    return true;
}

bool gather_all_directly(Call &call, const TypedBuffer &own, const std::vector<TypedBuffer> &all) {
    Schedule *const schedule = call.schedule();
    if (schedule == nullptr || !schedule->on_one_node())
        return false;
    const TypedBuffer &sent =
        own.buffer != MPI_IN_PLACE ? own : all[static_cast<size_t>(schedule->rank())];
    if (!schedule->any_on_gpu({sent, *std::ranges::max_element(all, {}, &TypedBuffer::count)}))
        return false;
    Round &round = schedule->add_round();
    for (int peer = 0; const TypedBuffer &share : all) {
        round.sends.push_back({peer, sent});
        round.receives.push_back({peer++, share});
    }
    return true;
}

} // namespace sheaf::pmpi
