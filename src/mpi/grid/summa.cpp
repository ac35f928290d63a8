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

// By Mode. From the host, each step takes its part of C over the bus and back.
constexpr std::array<Tuning, 3> tunings{
    {{512, 2 << 20, 256}, {2048, 64 << 20, 4096}, {8192, 256 << 20, 4096}}};

const Tuning &tuning_for(Mode mode) {
    return tunings.at(static_cast<size_t>(mode));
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
    const Distribution &own = shape.matrices[c];
    const int64_t rows = own.own_count(0), columns = own.own_count(1);
    if (own.owns_any())
        run.multiply({shape.precision,
                      {nullptr, {rows, 0}, {0, 0}, {1, 0}},
                      {nullptr, {0, 0}, {columns, 0}, {1, 0}},
                      column_major(data.local[c], {rows, columns}, own.leading, shape.precision),
                      0,
                      data.beta});
}

Summa::Summa(const ProductShape &shape, int rank, Mode mode)
    : shape_(shape), rank_(rank), operands_{{{{m, k}}, {{k, n}}, {{m, n}}}} {
    for (const Name name : {a, b})
        if (shape.transposed[name])
            std::swap(operands_[name].sides[0], operands_[name].sides[1]);
    keep_in_place(std::ranges::min({c, a, b}, {},
                                   [&](Name kept) {
                                       keep_in_place(kept, mode);
                                       return cost(mode);
                                   }),
                  mode);
    partition_for_overlap(mode);
}

void Summa::keep_in_place(size_t kept, Mode mode) {
    kept_ = kept;
    const size_t shared = operands_[kept].across();
    for (size_t side = 0; side < 2; ++side)
        partitions_[operands_[kept].sides[side]] =
            Partition::along(shape_.matrices[kept].axes[side], false);

    // The other two each have an axis of the dimension that is left. The one with more processes
    // gives its base axis, unless the other matrix already lies as the work wants it. Then chunks
    // are consecutive, which suits only blocks so small that a chunk has many senders.
    std::vector<CyclicAxis> axes;
    for (size_t name = 0; name < operands_.size(); ++name)
        if (name != kept)
            axes.push_back(shape_.matrices[name].axes[operands_[name].sides[0] == shared ? 0 : 1]);
    const CyclicAxis finer = std::ranges::max(axes, {}, &CyclicAxis::processes);
    const bool consecutive = finer.processes == 1 || finer.length <= finer.block ||
                             finer.period() <= 4 * tuning_for(mode).least_span;
    partitions_[shared] = Partition::along(finer.undivided(), true);
    bool another_stays = false;
    for (size_t name = 0; SummaOperand &operand : operands_) {
        const bool fits =
            shape_.matrices[name].axes == std::array{partitions_[operand.sides[0]].base_axis,
                                                     partitions_[operand.sides[1]].base_axis};
        operand.moves = name != kept && !(fits && consecutive);
        another_stays |= name != kept && !operand.moves;
        ++name;
    }
    if (!another_stays)
        partitions_[shared] = Partition::along(finer, true);
}

// Of the busiest rank, in the time of one element's travel.
double Summa::cost(Mode mode) const {
    const auto share = [&](size_t dimension) {
        const Partition &partition = partitions_[dimension];
        return static_cast<double>(partition.shared ? partition.base_axis.length
                                                    : partition.base_axis.largest_count());
    };
    double total = share(m) * share(n) * share(k) / tuning_for(mode).balance;
    for (const SummaOperand &operand : operands_)
        if (operand.moves)
            total += share(operand.sides[0]) * share(operand.sides[1]);
    return total;
}

// Only where more chunks send no more: along k, since sums gather before they leave, and along a
// dimension whose chunks all use one matrix that is in place.
void Summa::partition_for_overlap(Mode mode) {
    const Tuning &tuning = tuning_for(mode);
    const auto sends_no_more = [&](size_t dimension) {
        return dimension == k || !operands_[dimension == m ? b : a].moves;
    };
    for (std::vector<Partition *> open;; open.clear()) {
        for (const SummaOperand &operand : operands_)
            if (const auto [rows, columns] = operand.sides;
                operand.moves && Int128{partitions_[rows].span()} * partitions_[columns].span() >
                                     tuning.panel_bytes / element_bytes(shape_.precision))
                for (const size_t dimension : operand.sides)
                    if (sends_no_more(dimension) &&
                        partitions_[dimension].span() >= 2 * tuning.least_span)
                        open.push_back(&partitions_[dimension]);
        if (!halve_widest(open))
            return;
    }
}

bool Summa::narrow() {
    std::vector<Partition *> open;
    for (const SummaOperand &operand : operands_)
        if (operand.moves)
            open.insert(open.end(),
                        {&partitions_[operand.sides[0]], &partitions_[operand.sides[1]]});
    return halve_widest(open);
}

Needs Summa::measure() {
    const Type &element = element_of(shape_.precision);
    Needs needs;
    for (size_t name = 0; name < operands_.size(); ++name) {
        SummaOperand &operand = operands_[name];
        if (!operand.moves)
            continue;
        const std::array partitions{partitions_[operand.sides[0]], partitions_[operand.sides[1]]};
        const Partition &across = partitions_[operand.across()];
        operand.traffic.emplace(name == c ? Traffic::Way::accumulate : Traffic::Way::fetch,
                                shape_.matrices[name], partitions, across, rank_);
        operand.traffic->add_rooms(needs.rooms, element);
        // Kernels are fastest on columns that begin on a line, or else on 16 bytes.
        const int64_t rows = across.has_share() ? partitions[0].extent(0) : 0;
        const int64_t alignment = (rows >= 256 ? 128 : 16) / element_bytes(shape_.precision);
        operand.panel_leading = divide_up(rows, alignment) * alignment;
        operand.panel_at = needs.panel_bytes;
        needs.panel_bytes =
            checked_add(needs.panel_bytes,
                        padded(checked_mul(operand.panel_leading * partitions[1].extent(0),
                                           element.size(), "a panel")),
                        "a panel");
    }
    return needs;
}

void Summa::complete() {
    steps_ = checked_mul(partitions_[m].chunks() * partitions_[n].chunks(), partitions_[k].chunks(),
                         "the steps");
    for (SummaOperand &operand : operands_)
        if (operand.traffic)
            operand.traffic->make_types(element_of(shape_.precision), {1, operand.panel_leading});
    if (settings().log && rank_ == 0)
        log_line('p', letter(shape_.precision), "gemm of ", partitions_[m].base_axis.length, " x ",
                 partitions_[n].base_axis.length, " x ", partitions_[k].base_axis.length, ": ",
                 "abc"[kept_], " stays in place, ", steps_, " steps of at most ",
                 partitions_[m].span(), " x ", partitions_[n].span(), " x ", partitions_[k].span());
}

Summa::Chunks Summa::chunks_at(int64_t step) const {
    const int64_t block = step / partitions_[k].chunks();
    return {block % partitions_[m].chunks(), block / partitions_[m].chunks(),
            step % partitions_[k].chunks()};
}

// They travel during the step before, so the newest sums that they can take are two steps old.
Step Summa::exchange_before(int64_t step, const ProductData &data, std::byte *panels) const {
    Step exchange;
    const auto add = [&](Name name, int64_t of_step) {
        if (const SummaOperand &operand = operands_[name]; operand.traffic)
            operand.traffic->add_to_step(exchange, operand.pick(chunks_at(of_step)),
                                         data.local[name], panels + operand.panel_at);
    };
    for (const Name name : {a, b})
        if (step < steps_ && (step == 0 || operands_[name].pick(chunks_at(step)) !=
                                               operands_[name].pick(chunks_at(step - 1))))
            add(name, step);
    if (step >= 2 && (step - 1) % partitions_[k].chunks() == 0)
        add(c, step - 2);
    return exchange;
}

Product Summa::product_at(int64_t step, const ProductData &data, std::byte *panels) const {
    const Chunks chunks = chunks_at(step);
    const auto matrix = [&](Name name) {
        const SummaOperand &operand = operands_[name];
        const Partition &rows = partitions_[operand.sides[0]],
                        &columns = partitions_[operand.sides[1]];
        const auto [down, across] = operand.pick(chunks);
        const Pair counts{rows.extent(down), columns.extent(across)};
        const int64_t leading =
            operand.moves ? operand.panel_leading : shape_.matrices[name].leading;
        Matrix stored = column_major(nullptr, counts, leading, shape_.precision);
        if (counts[0] == 0 || counts[1] == 0)
            stored.rows.stride = stored.columns.stride = 0;
        else if (operand.moves)
            stored.data = panels + operand.panel_at;
        else
            stored.data = data.local[name] + down * rows.width * stored.rows.stride +
                          across * columns.width * stored.columns.stride;
        stored.conjugate = name != c && shape_.conjugated[name];
        return name != c && shape_.transposed[name] ? stored.transposed() : stored;
    };
    const std::complex<double> first_beta = operands_[c].moves ? 0 : data.beta;
    return {shape_.precision, matrix(a),  matrix(b),
            matrix(c),        data.alpha, chunks[k] == 0 ? first_beta : 1,
            shape_.precision, data.math};
}

void Summa::run(const ProductData &data, Run &run) const {
    const bool works = std::ranges::all_of(partitions_, &Partition::has_share);
    run.start(exchange_before(0, data, run.panels()));
    if (operands_[c].moves)
        scale(shape_, data, run);
    for (int64_t step = 0; step <= steps_; ++step) {
        run.finish();
        run.start(exchange_before(step + 1, data, run.panels()));
        if (works && step < steps_)
            run.multiply(product_at(step, data, run.panels()));
    }
    run.finish();
}

} // namespace sheaf::mpi
