#include "mpi/grid/traffic.hpp"

#include <bit>

namespace sheaf::mpi {
namespace {

// Divides local indices of the base axis at the ends of chunks: visit(chunk, indices before,
// length).
template <class Visit>
void for_each_chunk(const Partition &partition, int64_t local, int64_t length, const Visit &visit) {
    for (int64_t done = 0; done < length;) {
        const int64_t part =
            std::min(length - done, partition.width - (local + done) % partition.width);
        visit(static_cast<size_t>((local + done) / partition.width), done, part);
        done += part;
    }
}

} // namespace

// A power of two stays in step with the usual block sizes, so that panels are plain strides.
Partition Partition::along(const CyclicAxis &base_axis, bool shared) {
    return {base_axis, shared,
            static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(base_axis.largest_count())))};
}

int64_t Partition::extent(int64_t chunk) const {
    const auto of = [&](int process) {
        return std::clamp<int64_t>(base_axis.count(process) - chunk * width, 0, width);
    };
    if (!shared || base_axis.own < 0)
        return of(base_axis.own);
    int64_t sum = 0;
    for (int process = 0; process < base_axis.processes; ++process)
        sum += of(process);
    return sum;
}

bool halve_widest(std::span<Partition *const> partitions) {
    Partition *widest = nullptr;
    for (Partition *partition : partitions)
        if (partition->width > 1 && (widest == nullptr || partition->span() >= widest->span()))
            widest = partition;
    if (widest != nullptr)
        widest->width /= 2;
    return widest != nullptr;
}

void Traffic::Runs::add(int64_t first, int64_t length) {
    total += length;
    if (!firsts.empty() && firsts.back() + lengths.back() == first) {
        lengths.back() += length;
        return;
    }
    firsts.push_back(first);
    lengths.push_back(length);
}

Traffic::Traffic(Way way, const Distribution &owners, const std::array<Partition, 2> &partitions,
                 const Partition &across, int rank)
    : way_(way), rank_(rank), leading_(owners.leading) {
    for (size_t side = 0; side < partitions.size(); ++side)
        cross(side, owners.axes[side], partitions[side]);
    if (across.shared)
        owned_.copies = {0};
    for (int process = 0; !across.shared && process < across.base_axis.processes; ++process)
        if (across.base_axis.count(process) > 0)
            owned_.copies.push_back(process * across.base_axis.rank_step);
    if (across.has_share())
        needed_.copies = {0};
}

// Both ends list the indices between them by the base axis's process, and then in ascending order.
void Traffic::cross(size_t side, const CyclicAxis &owners, const Partition &partition) {
    const CyclicAxis &base_axis = partition.base_axis;
    Table &owned = owned_.tables[side], &needed = needed_.tables[side];
    owned.resize(static_cast<size_t>(partition.chunks()));
    needed.resize(owned.size());

    std::vector<int64_t> filled(owned.size()); // of each chunk's panel
    const auto take = [&](const Overlap &overlap) {
        for_each_chunk(partition, overlap.local, overlap.length,
                       [&](size_t chunk, int64_t done, int64_t length) {
                           needed[chunk][overlap.other_process * owners.rank_step].add(
                               filled[chunk], length);
                           filled[chunk] += length;
                           if (partition.shared && overlap.other_process == owners.own)
                               owned[chunk][0].add(overlap.other_local + done, length);
                       });
    };
    if (partition.shared) {
        for (int process = 0; base_axis.own >= 0 && process < base_axis.processes; ++process)
            for_each_overlap(base_axis, process, owners, take);
        return;
    }
    for_each_overlap(base_axis, base_axis.own, owners, take);
    for_each_overlap(owners, owners.own, base_axis, [&](const Overlap &overlap) {
        for_each_chunk(partition, overlap.other_local, overlap.length,
                       [&](size_t chunk, int64_t done, int64_t length) {
                           owned[chunk][overlap.other_process * base_axis.rank_step].add(
                               overlap.local + done, length);
                       });
    });
}

void Traffic::add_rooms(std::map<int, Room> &rooms, const Type &element) const {
    const auto largest_of = [](const Table &table) {
        std::map<int, int64_t> largest;
        for (const auto &chunk : table)
            for (const auto &[key, runs] : chunk)
                largest[key] = std::max(largest[key], runs.total);
        return largest;
    };
    for (const End *end : {&owned_, &needed_}) {
        const auto way = (end == &owned_) == (way_ == Way::fetch) ? &Room::out : &Room::in;
        const auto of_columns = largest_of(end->tables[1]);
        for (const auto &[row_key, rows] : largest_of(end->tables[0]))
            for (const auto &[column_key, columns] : of_columns)
                for (const int copy : end->copies)
                    if (const int peer = row_key + column_key + copy; peer != rank_)
                        rooms[peer].*way = checked_add(
                            rooms[peer].*way,
                            padded(checked_mul(rows * columns, element.size(), "a panel")),
                            "a panel");
    }
}

void Traffic::End::make_types(const Type &element, Pair strides) {
    const auto pick = [&](const Runs &runs, const Type &each, size_t side) {
        const int64_t unit = strides[side] * element.extent;
        return indexed(runs.lengths, runs.firsts, unit, resized(each, 0, unit));
    };
    types.resize(tables[0].size() * tables[1].size());
    for (size_t down = 0; down < tables[0].size() && !copies.empty(); ++down)
        for (const auto &[row_key, rows] : tables[0][down]) {
            const Type column = pick(rows, element, 0);
            for (size_t across = 0; across < tables[1].size(); ++across)
                for (const auto &[column_key, columns] : tables[1][across]) {
                    const Type type = pick(columns, column, 1);
                    for (const int copy : copies)
                        types[across * tables[0].size() + down].push_back(
                            {row_key + column_key + copy, type});
                }
        }
}

const std::vector<Traffic::PeerType> &Traffic::End::at(Pair chunks) const {
    return types[static_cast<size_t>(chunks[1] * std::ssize(tables[0]) + chunks[0])];
}

void Traffic::make_types(const Type &element, Pair panel_strides) {
    owned_.make_types(element, {1, leading_});
    needed_.make_types(element, panel_strides);
}

void Traffic::add_to_step(Step &step, Pair chunks, const void *local, const void *panel) const {
    const bool fetching = way_ == Way::fetch;
    const void *const src = fetching ? local : panel, *const dst = fetching ? panel : local;
    const sheaf_op op = fetching ? SHEAF_REPLACE : SHEAF_SUM;
    const Type *kept = nullptr;
    for (const auto &[peer, type] : (fetching ? owned_ : needed_).at(chunks))
        if (peer != rank_)
            step.sends.push_back({peer, src, &type});
        else
            kept = &type;
    // A panel is in use between the sends and the receives, so it is read before and written after.
    for (const auto &[peer, type] : (fetching ? needed_ : owned_).at(chunks))
        if (peer != rank_)
            step.receives.push_back({peer, dst, &type, op});
        else
            (fetching ? step.with_receives : step.with_sends)
                .emplace_back(Operand{src, 1, kept, 0, {}, &matrix_names},
                              Operand{dst, 1, &type, 0, {}, &matrix_names}, 0, true, op);
}

} // namespace sheaf::mpi
