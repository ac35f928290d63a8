#include "compat/pmpi/direct/reduce.hpp"

#include "compat/pmpi/summary.hpp"

#include <algorithm>

namespace sheaf::pmpi {
namespace {

// Nothing unless sheaf applies that op to that datatype as MPI does.
std::optional<sheaf_op> own_op(const Reduction &given) {
    const std::array<std::pair<MPI_Op, sheaf_op>, 12> ops{{{MPI_SUM, SHEAF_SUM},
                                                           {MPI_PROD, SHEAF_PROD},
                                                           {MPI_MIN, SHEAF_MIN},
                                                           {MPI_MAX, SHEAF_MAX},
                                                           {MPI_LAND, SHEAF_LAND},
                                                           {MPI_LOR, SHEAF_LOR},
                                                           {MPI_LXOR, SHEAF_LXOR},
                                                           {MPI_BAND, SHEAF_BAND},
                                                           {MPI_BOR, SHEAF_BOR},
                                                           {MPI_BXOR, SHEAF_BXOR},
                                                           {MPI_MINLOC, SHEAF_MINLOC},
                                                           {MPI_MAXLOC, SHEAF_MAXLOC}}};
    const auto *found = std::ranges::find(ops, given.op, [](const auto &op) { return op.first; });
    if (found == ops.end())
        return std::nullopt;
    const sheaf_op op = found->second;
    // The bits of Fortran's .true. depend on its compiler.
    if (op == SHEAF_LAND || op == SHEAF_LOR || op == SHEAF_LXOR) {
        std::array<char, MPI_MAX_OBJECT_NAME> name{};
        int length = 0;
        check_mpi(PMPI_Type_get_name(given.datatype, name.data(), &length));
        if (std::string_view(name.data()).find("LOGICAL") != std::string_view::npos)
            return std::nullopt;
    }
    // A trial on one element shows whether the op takes that kind.
    const auto layout = TypedBuffer{nullptr, 1, given.datatype}.layout();
    std::array<char, 64> source{}, target{};
    if (!layout->predefined || layout->extent > std::ssize(source) ||
        sheaf_copy(source.data(), 1, layout->type.get(), target.data(), 1, layout->type.get(), op,
                   nullptr) != SHEAF_SUCCESS)
        return std::nullopt;
    return op;
}

// Builds the rounds.
class Reducer {
public:
    // `results`: how many elements this rank gets.
    static std::optional<Reducer> agree(Call &call, const Reduction &given, int64_t results) {
        if (!is_long(given.count, given.datatype))
            return std::nullopt;
        Schedule *const schedule = call.schedule();
        const auto op =
            schedule != nullptr && schedule->on_one_node() ? own_op(given) : std::nullopt;
        if (!op)
            return std::nullopt;
        const Reducer made(*schedule, given, *op);
        if (!schedule->all_on_gpu({made.input(0, given.count), made.output(0, results)}))
            return std::nullopt;
        return made;
    }

    [[nodiscard]] int rank() const { return schedule_.rank(); }
    [[nodiscard]] int size() const { return schedule_.size(); }

    [[nodiscard]] TypedBuffer input(int64_t first, int64_t count) const {
        return part(given_.out != MPI_IN_PLACE ? given_.out : given_.in, first, count);
    }
    [[nodiscard]] TypedBuffer output(int64_t first, int64_t count) const {
        return part(given_.in, first, count);
    }

    // A round in which `result` becomes the reduction over the ranks below `end`, from `first` on
    // and then those before it. In place, a rank saves a copy by beginning with itself.
    Round &reduce_into(const TypedBuffer &result, int end, int first) const {
        Round &round = schedule_.add_round();
        round.op = op_;
        round.in_place = given_.out == MPI_IN_PLACE;
        for (int step = 0; step < end; ++step)
            round.receives.push_back({(first + step) % end, result});
        return round;
    }

    // Sends the whole input to the ranks from `first` on.
    void offer_whole(Round &round, int first) const {
        for (int peer = first; peer < size(); ++peer)
            round.sends.push_back({peer, input(0, given_.count)});
    }

    [[nodiscard]] Round &add_round() const { return schedule_.add_round(); }

private:
    Reducer(Schedule &schedule, const Reduction &given, sheaf_op op)
        : schedule_(schedule), given_(given), op_(op) {}

    [[nodiscard]] TypedBuffer part(const void *buffer, int64_t first, int64_t count) const {
        return {moved(buffer, times(first, extent_of(given_.datatype))), count, given_.datatype};
    }

    Schedule &schedule_;
    const Reduction &given_;
    sheaf_op op_;
};

} // namespace

bool reduce_directly(Call &call, const Reduction &given, int root) {
    const Group group(call.culprit.comm);
    const bool is_root = group.rank == root;
    const auto reducer =
        group.has(root) ? Reducer::agree(call, given, is_root ? given.count : 0) : std::nullopt;
    if (reducer)
        reducer->reduce_into(reducer->output(0, given.count), is_root ? group.size : 0, root)
            .sends.push_back({root, reducer->input(0, given.count)});
    return reducer.has_value();
}

// All ranks must get the same bits. Two each reduce all, in the same order. With more, each reduces
// a part for all.
bool reduce_all_directly(Call &call, const Reduction &given) {
    const auto reducer = Reducer::agree(call, given, given.count);
    if (!reducer)
        return false;
    const int size = reducer->size();
    if (size <= 2) {
        reducer->offer_whole(reducer->reduce_into(reducer->output(0, given.count), size, 0), 0);
        return true;
    }
    // Parts begin at a multiple of 16 elements, so that kernels move wide words.
    const int64_t step = (given.count + 16 * size - 1) / (16 * size) * 16;
    const auto first = [&](int peer) { return std::min(peer * step, given.count); };
    const auto length = [&](int peer) { return first(peer + 1) - first(peer); };
    const TypedBuffer own = reducer->output(first(reducer->rank()), length(reducer->rank()));
    Round &scatter = reducer->reduce_into(own, size, reducer->rank()),
          &gather = reducer->add_round();
    for (int peer = 0; peer < size; ++peer) {
        scatter.sends.push_back({peer, reducer->input(first(peer), length(peer))});
        gather.sends.push_back({peer, own});
        gather.receives.push_back({peer, reducer->output(first(peer), length(peer))});
    }
    return true;
}

bool scan_directly(Call &call, const Reduction &given, bool inclusive) {
    const int end = Group(call.culprit.comm).rank + (inclusive ? 1 : 0);
    const auto reducer = Reducer::agree(call, given, end > 0 ? given.count : 0);
    if (reducer)
        reducer->offer_whole(
            reducer->reduce_into(reducer->output(0, given.count), end, reducer->rank()),
            reducer->rank() + (inclusive ? 0 : 1));
    return reducer.has_value();
}

bool reduce_scatter_directly(Call &call, const Reduction &given,
                             const std::optional<Numbers> &counts) {
    const Group group(call.culprit.comm);
    const auto length = [&](int peer) {
        return counts ? (*counts)[peer] : given.count / group.size;
    };
    for (int peer = 0; peer < group.size; ++peer)
        if (length(peer) < 0)
            return false;
    const auto reducer = Reducer::agree(call, given, length(group.rank));
    if (!reducer)
        return false;
    Round &round =
        reducer->reduce_into(reducer->output(0, length(group.rank)), group.size, group.rank);
    int64_t first = 0;
    for (int peer = 0; peer < group.size; first += length(peer++))
        round.sends.push_back({peer, reducer->input(first, length(peer))});
    return true;
}

bool reduce_locally(const Reduction &given) {
    const TypedBuffer source{given.out, given.count, given.datatype},
        target{given.in, given.count, given.datatype};
    if (!is_long(given.count, given.datatype) || source.range().empty() || target.range().empty() ||
        given.out == given.in || !target.memory_type(target.range()).on_gpu())
        return false;
    const std::optional<sheaf_op> op = own_op(given);
    if (!op)
        return false;
    const View to = target.view();
    GpuQueue queue = GpuQueue::for_one_move(to.gpu());
    check(sheaf_copy(given.out, to.count, to.type(), to.buffer, to.count, to.type(), *op,
                     queue.use()));
    queue.wait();
    tally(Way::reduced, to.bytes());
    return true;
}

} // namespace sheaf::pmpi
