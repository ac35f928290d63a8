#include "mpi/grid/traffic.hpp"

#include <bit>

namespace sheaf::mpi {
namespace {

constexpr SideNames names{"a matrix", "count", "type", "offset"};

// Divides local indices of the guide at the ends of chunks: visit(chunk, indices before, length).
template <class Visit>
void for_each_chunk(const Cut &cut, int64_t local, int64_t length, const Visit &visit) {
    for (int64_t done = 0; done < length;) {
        const int64_t part = std::min(length - done, cut.width - (local + done) % cut.width);
        visit(static_cast<size_t>((local + done) / cut.width), done, part);
        done += part;
    }
}

} // namespace

// A power of two stays in step with the usual block sizes, so that panels are plain strides.
Cut Cut::along(const Axis &guide, bool shared) {
    return {guide, shared,
            static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(guide.largest_count())))};
}

int64_t Cut::extent(int64_t chunk) const {
    const auto of = [&](int process) {
        return std::clamp<int64_t>(guide.count(process) - chunk * width, 0, width);
    };
    if (!shared || guide.own < 0)
        return of(guide.own);
    int64_t sum = 0;
    for (int process = 0; process < guide.processes; ++process)
        sum += of(process);
    return sum;
}

bool halve_widest(std::span<Cut *const> cuts) {
    Cut *widest = nullptr;
    for (Cut *cut : cuts)
        if (cut->width > 1 && (widest == nullptr || cut->span() >= widest->span()))
            widest = cut;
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

Traffic::Traffic(Way way, const Spread &home, const std::array<Cut, 2> &cuts, const Cut &across,
                 int rank)
    : way_(way), rank_(rank), leading_(home.leading) {
    for (size_t side = 0; side < cuts.size(); ++side)
        cross(side, home.axes[side], cuts[side]);
    if (across.shared)
        owned_.copies = {0};
    for (int process = 0; !across.shared && process < across.guide.processes; ++process)
        if (across.guide.count(process) > 0)
            owned_.copies.push_back(process * across.guide.rank_step);
    if (across.has_share())
        needed_.copies = {0};
}

// Both ends list the indices between them by the guide's process, and then in ascending order.
void Traffic::cross(size_t side, const Axis &home, const Cut &cut) {
    const Axis &guide = cut.guide;
    Table &owned = owned_.tables[side], &needed = needed_.tables[side];
    owned.resize(static_cast<size_t>(cut.chunks()));
    needed.resize(owned.size());

    std::vector<int64_t> filled(owned.size()); // of each chunk's panel
    const auto take = [&](const Overlap &overlap) {
        for_each_chunk(
            cut, overlap.local, overlap.length, [&](size_t chunk, int64_t done, int64_t length) {
                needed[chunk][overlap.other_process * home.rank_step].add(filled[chunk], length);
                filled[chunk] += length;
                if (cut.shared && overlap.other_process == home.own)
                    owned[chunk][0].add(overlap.other_local + done, length);
            });
    };
    if (cut.shared) {
        for (int process = 0; guide.own >= 0 && process < guide.processes; ++process)
            for_each_overlap(guide, process, home, take);
        return;
    }
    for_each_overlap(guide, guide.own, home, take);
    for_each_overlap(home, home.own, guide, [&](const Overlap &overlap) {
        for_each_chunk(cut, overlap.other_local, overlap.length,
                       [&](size_t chunk, int64_t done, int64_t length) {
                           owned[chunk][overlap.other_process * guide.rank_step].add(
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

void Traffic::End::make_parcels(const Type &element, Pair strides) {
    const auto pick = [&](const Runs &runs, const Type &each, size_t side) {
        const int64_t unit = strides[side] * element.extent;
        return indexed(runs.lengths, runs.firsts, unit, resized(each, 0, unit));
    };
    parcels.resize(tables[0].size() * tables[1].size());
    for (size_t down = 0; down < tables[0].size() && !copies.empty(); ++down)
        for (const auto &[row_key, rows] : tables[0][down]) {
            const Type column = pick(rows, element, 0);
            for (size_t across = 0; across < tables[1].size(); ++across)
                for (const auto &[column_key, columns] : tables[1][across]) {
                    const Type type = pick(columns, column, 1);
                    for (const int copy : copies)
                        parcels[across * tables[0].size() + down].push_back(
                            {row_key + column_key + copy, type});
                }
        }
}

const std::vector<Traffic::Parcel> &Traffic::End::at(Pair chunks) const {
    return parcels[static_cast<size_t>(chunks[1] * std::ssize(tables[0]) + chunks[0])];
}

void Traffic::make_types(const Type &element, Pair panel_strides) {
    owned_.make_parcels(element, {1, leading_});
    needed_.make_parcels(element, panel_strides);
}

void Traffic::add_errands(Errands &errands, Pair chunks, const void *local,
                          const void *panel) const {
    const bool fetching = way_ == Way::fetch;
    const void *const src = fetching ? local : panel, *const dst = fetching ? panel : local;
    const sheaf_op op = fetching ? SHEAF_REPLACE : SHEAF_SUM;
    const Type *kept = nullptr;
    for (const auto &[peer, type] : (fetching ? owned_ : needed_).at(chunks))
        if (peer != rank_)
            errands.sends.push_back({peer, src, &type});
        else
            kept = &type;
    // A panel is in use between the sends and the receives, so it is read before and written after.
    for (const auto &[peer, type] : (fetching ? needed_ : owned_).at(chunks))
        if (peer != rank_)
            errands.receives.push_back({peer, dst, &type, op});
        else
            (fetching ? errands.with_receives : errands.with_sends)
                .emplace_back(Operand{src, 1, kept, 0, {}, &names},
                              Operand{dst, 1, &type, 0, {}, &names}, 0, true, op);
}

} // namespace sheaf::mpi
