#include "mpi/grid/summa.hpp"

#include "support/settings.hpp"

namespace sheaf::mpi {
namespace {

enum Dimension : uint8_t { m, n, k };
enum Name : uint8_t { a, b, c };

struct Tuning {
    int64_t least_span;  // below it, products lose speed
    int64_t panel_bytes; // above it, a panel gains nothing but delays the first product
    double balance;      // multiplications in the time that an element travels
};

// By Pace. From the host, each step takes its part of C over the bus and back.
constexpr std::array<Tuning, 3> tunings{
    {{512, 2 << 20, 256}, {2048, 64 << 20, 4096}, {8192, 256 << 20, 4096}}};

const Tuning &tuning_for(Pace pace) {
    return tunings.at(static_cast<size_t>(pace));
}

Matrix column_major(std::byte *data, Pair counts, int64_t leading, Precision precision) {
    const int64_t element = element_bytes(precision);
    return {data, {counts[0], element}, {counts[1], leading * element}, {1, 0}};
}

} // namespace

const Type &element_of(Precision precision) {
    constexpr std::array kinds{Kind::float32, Kind::float64, Kind::complex_float,
                               Kind::complex_double};
    return builtin(kinds.at(static_cast<size_t>(precision)));
}

void scale(const ProductShape &shape, const ProductData &data, Run &run) {
    const Spread &own = shape.matrices[c];
    const int64_t rows = own.own_count(0), columns = own.own_count(1);
    if (own.owns_any())
        run.multiply({shape.precision,
                      {nullptr, {rows, 0}, {0, 0}, {1, 0}},
                      {nullptr, {0, 0}, {columns, 0}, {1, 0}},
                      column_major(data.local[c], {rows, columns}, own.leading, shape.precision),
                      0,
                      data.beta});
}

Summa::Summa(const ProductShape &shape, int rank, Pace pace)
    : shape_(shape), rank_(rank), factors_{{{{m, k}}, {{k, n}}, {{m, n}}}} {
    for (const Name name : {a, b})
        if (shape.turned[name])
            std::swap(factors_[name].sides[0], factors_[name].sides[1]);
    keep_in_place(std::ranges::min({c, a, b}, {},
                                   [&](Name kept) {
                                       keep_in_place(kept, pace);
                                       return cost(pace);
                                   }),
                  pace);
    cut_for_overlap(pace);
}

void Summa::keep_in_place(size_t kept, Pace pace) {
    kept_ = kept;
    const size_t shared = factors_[kept].across();
    for (size_t side = 0; side < 2; ++side)
        cuts_[factors_[kept].sides[side]] = Cut::along(shape_.matrices[kept].axes[side], false);

    // The other two each have an axis of the dimension that is left. The one with more processes
    // guides it, unless the other matrix already lies as the work wants it. Then chunks are
    // consecutive, which suits only blocks so small that a chunk has many senders.
    std::vector<Axis> axes;
    for (size_t name = 0; name < factors_.size(); ++name)
        if (name != kept)
            axes.push_back(shape_.matrices[name].axes[factors_[name].sides[0] == shared ? 0 : 1]);
    const Axis finer = std::ranges::max(axes, {}, &Axis::processes);
    const bool consecutive = finer.processes == 1 || finer.length <= finer.block ||
                             finer.period() <= 4 * tuning_for(pace).least_span;
    cuts_[shared] = Cut::along(finer.undivided(), true);
    bool another_stays = false;
    for (size_t name = 0; Factor &factor : factors_) {
        const bool fits = shape_.matrices[name].axes ==
                          std::array{cuts_[factor.sides[0]].guide, cuts_[factor.sides[1]].guide};
        factor.moves = name != kept && !(fits && consecutive);
        another_stays |= name != kept && !factor.moves;
        ++name;
    }
    if (!another_stays)
        cuts_[shared] = Cut::along(finer, true);
}

// Of the busiest rank, in the time of one element's travel.
double Summa::cost(Pace pace) const {
    const auto share = [&](size_t dimension) {
        const Cut &cut = cuts_[dimension];
        return static_cast<double>(cut.shared ? cut.guide.length : cut.guide.largest_count());
    };
    double total = share(m) * share(n) * share(k) / tuning_for(pace).balance;
    for (const Factor &factor : factors_)
        if (factor.moves)
            total += share(factor.sides[0]) * share(factor.sides[1]);
    return total;
}

// Only where more chunks send no more: along k, since sums gather before they leave, and along a
// dimension whose chunks all use one matrix that is in place.
void Summa::cut_for_overlap(Pace pace) {
    const Tuning &tuning = tuning_for(pace);
    const auto sends_no_more = [&](size_t dimension) {
        return dimension == k || !factors_[dimension == m ? b : a].moves;
    };
    for (std::vector<Cut *> open;; open.clear()) {
        for (const Factor &factor : factors_)
            if (const auto [rows, columns] = factor.sides;
                factor.moves && Int128{cuts_[rows].span()} * cuts_[columns].span() >
                                    tuning.panel_bytes / element_bytes(shape_.precision))
                for (const size_t dimension : factor.sides)
                    if (sends_no_more(dimension) &&
                        cuts_[dimension].span() >= 2 * tuning.least_span)
                        open.push_back(&cuts_[dimension]);
        if (!halve_widest(open))
            return;
    }
}

bool Summa::narrow() {
    std::vector<Cut *> open;
    for (const Factor &factor : factors_)
        if (factor.moves)
            open.insert(open.end(), {&cuts_[factor.sides[0]], &cuts_[factor.sides[1]]});
    return halve_widest(open);
}

Needs Summa::measure() {
    const Type &element = element_of(shape_.precision);
    Needs needs;
    for (size_t name = 0; name < factors_.size(); ++name) {
        Factor &factor = factors_[name];
        if (!factor.moves)
            continue;
        const std::array cuts{cuts_[factor.sides[0]], cuts_[factor.sides[1]]};
        const Cut &across = cuts_[factor.across()];
        factor.traffic.emplace(name == c ? Traffic::Way::accumulate : Traffic::Way::fetch,
                               shape_.matrices[name], cuts, across, rank_);
        factor.traffic->add_rooms(needs.rooms, element);
        // Kernels are fastest on columns that begin on a line, or else on 16 bytes.
        const int64_t rows = across.has_share() ? cuts[0].extent(0) : 0;
        const int64_t alignment = (rows >= 256 ? 128 : 16) / element_bytes(shape_.precision);
        factor.panel_leading = divide_up(rows, alignment) * alignment;
        factor.panel_at = needs.panel_bytes;
        needs.panel_bytes = checked_add(needs.panel_bytes,
                                        padded(checked_mul(factor.panel_leading * cuts[1].extent(0),
                                                           element.size(), "a panel")),
                                        "a panel");
    }
    return needs;
}

void Summa::complete() {
    steps_ = checked_mul(cuts_[m].chunks() * cuts_[n].chunks(), cuts_[k].chunks(), "the steps");
    for (Factor &factor : factors_)
        if (factor.traffic)
            factor.traffic->make_types(element_of(shape_.precision), {1, factor.panel_leading});
    if (settings().log && rank_ == 0)
        log_line('p', letter(shape_.precision), "gemm of ", cuts_[m].guide.length, " x ",
                 cuts_[n].guide.length, " x ", cuts_[k].guide.length, ": ", "abc"[kept_],
                 " stays in place, ", steps_, " steps of at most ", cuts_[m].span(), " x ",
                 cuts_[n].span(), " x ", cuts_[k].span());
}

Summa::Chunks Summa::chunks_at(int64_t step) const {
    const int64_t block = step / cuts_[k].chunks();
    return {block % cuts_[m].chunks(), block / cuts_[m].chunks(), step % cuts_[k].chunks()};
}

// They travel during the step before, so the newest sums that they can take are two steps old.
Errands Summa::errands_before(int64_t step, const ProductData &data, std::byte *panels) const {
    Errands errands;
    const auto add = [&](Name name, int64_t of_step) {
        if (const Factor &factor = factors_[name]; factor.traffic)
            factor.traffic->add_errands(errands, factor.pick(chunks_at(of_step)), data.local[name],
                                        panels + factor.panel_at);
    };
    for (const Name name : {a, b})
        if (step < steps_ && (step == 0 || factors_[name].pick(chunks_at(step)) !=
                                               factors_[name].pick(chunks_at(step - 1))))
            add(name, step);
    if (step >= 2 && (step - 1) % cuts_[k].chunks() == 0)
        add(c, step - 2);
    return errands;
}

Product Summa::product_at(int64_t step, const ProductData &data, std::byte *panels) const {
    const Chunks chunks = chunks_at(step);
    const auto matrix = [&](Name name) {
        const Factor &factor = factors_[name];
        const Cut &rows = cuts_[factor.sides[0]], &columns = cuts_[factor.sides[1]];
        const auto [down, across] = factor.pick(chunks);
        const Pair counts{rows.extent(down), columns.extent(across)};
        const int64_t leading = factor.moves ? factor.panel_leading : shape_.matrices[name].leading;
        Matrix stored = column_major(nullptr, counts, leading, shape_.precision);
        if (counts[0] == 0 || counts[1] == 0)
            stored.rows.stride = stored.columns.stride = 0;
        else if (factor.moves)
            stored.data = panels + factor.panel_at;
        else
            stored.data = data.local[name] + down * rows.width * stored.rows.stride +
                          across * columns.width * stored.columns.stride;
        stored.conjugate = name != c && shape_.conjugated[name];
        return name != c && shape_.turned[name] ? stored.transposed() : stored;
    };
    const std::complex<double> first_beta = factors_[c].moves ? 0 : data.beta;
    return {shape_.precision, matrix(a),  matrix(b),
            matrix(c),        data.alpha, chunks[k] == 0 ? first_beta : 1,
            shape_.precision, data.math};
}

void Summa::run(const ProductData &data, Run &run) const {
    const bool works = std::ranges::all_of(cuts_, &Cut::has_share);
    run.start(errands_before(0, data, run.panels()));
    if (factors_[c].moves)
        scale(shape_, data, run);
    for (int64_t step = 0; step <= steps_; ++step) {
        run.finish();
        run.start(errands_before(step + 1, data, run.panels()));
        if (works && step < steps_)
            run.multiply(product_at(step, data, run.panels()));
    }
    run.finish();
}

} // namespace sheaf::mpi
