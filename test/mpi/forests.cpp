#include "mpi/forests.hpp"

#include "support/reference.hpp"

#include <set>

namespace sheaf::test {
namespace {

void scramble(Numbers &numbers, Random &random) {
    for (size_t index = numbers.size(); index > 1; --index)
        std::swap(numbers[index - 1],
                  numbers[static_cast<size_t>(random.between(0, static_cast<int64_t>(index) - 1))]);
}

// Its copies do not meet, as those of an array's entries do not.
Model entry_type(Random &random) {
    const Model drawn =
        random.one_in(2)
            ? random.type({random.pick(all_kinds()).handle, random.pick(all_kinds()).handle})
            : model::contiguous(random.between(1, 4),
                                model::basic(random.pick(all_kinds()).handle));
    const Numbers addresses = drawn.size() <= 200 ? drawn.addresses() : Numbers{};
    const Bounds span = drawn.true_bounds();
    if (addresses.empty() || span.extent > 1000 ||
        std::set(addresses.begin(), addresses.end()).size() < addresses.size())
        return model::basic(SHEAF_DOUBLE);
    return model::resized(drawn, 0, span.extent + random.pick<int64_t>({0, 0, 0, 1, 16}));
}

// One rank's array, on the host.
struct HostArray {
    const Model &type;
    int64_t start, extent = type.bounds().extent;
    Bytes bytes{};

    HostArray(const Model &entry, int64_t entries, Random &random)
        : type(entry), start(random.pick<int64_t>({0, 16, 16, 8, 3}) - entry.true_bounds().lb) {
        bytes.resize(static_cast<size_t>(entries * extent + 40), std::byte{0xA5});
        std::array<std::byte, 32> value{};
        for (int64_t index = 0; index < entries; ++index)
            for (const Element &element : type.elements) {
                draw_element(random, *element.kind, value.data());
                store(index, element, value.data());
            }
    }

    [[nodiscard]] std::array<std::byte, 32> load(int64_t entry, const Element &element) const {
        std::array<std::byte, 32> value{};
        for (int byte = 0; byte < element.kind->size; ++byte)
            value[static_cast<size_t>(byte)] =
                bytes[static_cast<size_t>(start + entry * extent + element.address(byte))];
        return value;
    }

    void store(int64_t entry, const Element &element, const std::byte *value) {
        for (int byte = 0; byte < element.kind->size; ++byte)
            bytes[static_cast<size_t>(start + entry * extent + element.address(byte))] =
                value[byte];
    }
};

sheaf_memory memory_for(Random &random, bool any_memory) {
    const auto other = random.pick<sheaf_memory>(
        {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, managed_or_device()});
    return random.one_in(4) && any_memory && world().on_gpu ? other : world().memory();
}

} // namespace

WholeForest random_forest(Random &random) {
    WholeForest forest(static_cast<size_t>(world().size));
    const int64_t most = random.pick<int64_t>({3, 20, 20, 600 / world().size});
    std::vector<int32_t> with_roots;
    for (int32_t rank = 0; RankGraph &graph : forest) {
        graph.root_count = random.one_in(5) ? 0 : random.between(1, most);
        if (graph.root_count > 0)
            with_roots.push_back(rank);
        ++rank;
    }
    const bool distinct = random.one_in(4);
    Numbers next_root(forest.size());
    for (RankGraph &graph : forest) {
        const int64_t count = with_roots.empty() || random.one_in(5) ? 0 : random.between(1, most);
        const int64_t longest = random.pick<int64_t>({1, 1, most});
        for (int64_t tries = 0; tries < count; ++tries) {
            const int32_t owner = random.pick(with_roots);
            const int64_t roots = forest[static_cast<size_t>(owner)].root_count;
            int64_t &root = next_root[static_cast<size_t>(owner)];
            root = distinct ? root + random.between(0, 1) : random.between(0, roots - 1);
            for (int64_t run = random.between(1, longest);
                 run > 0 && root < roots && std::ssize(graph.owners) < count; --run) {
                graph.owners.push_back(owner);
                graph.roots.push_back(root++);
            }
        }
        if (random.one_in(3))
            continue;
        graph.leaves = iota(std::ssize(graph.owners) + 5);
        if (random.one_in(3))
            std::ranges::rotate(graph.leaves, graph.leaves.begin() + 5);
        else
            scramble(graph.leaves, random);
        graph.leaves.resize(graph.owners.size());
    }
    return forest;
}

Pattern pattern_of(const WholeForest &forest, Random &random, sheaf_queue queue) {
    const RankGraph &mine = forest[static_cast<size_t>(world().rank)];
    if (!random.one_in(3))
        return Pattern::create(MPI_COMM_WORLD, mine.graph(), queue);
    const int64_t spacing = random.pick<int64_t>({1, -7, int64_t{1} << 45}),
                  ranks_apart = random.pick<int64_t>({1, 1000});
    const auto id_of = [&](int64_t rank, int64_t root) {
        return spacing * (rank * ranks_apart + root * (ranks_apart == 1 ? world().size : 1));
    };
    Numbers order = iota(mine.root_count), owned, needed;
    const bool scattered = random.one_in(2);
    if (scattered)
        std::ranges::reverse(order);
    for (const int64_t root : order)
        owned.push_back(id_of(world().rank, root));
    for (size_t leaf = 0; leaf < mine.owners.size(); ++leaf)
        needed.push_back(id_of(mine.owners[leaf], mine.roots[leaf]));
    sheaf_ids ids = make_ids(owned, needed, mine.leaves);
    ids.roots = scattered ? order.data() : nullptr;
    return Pattern::create(MPI_COMM_WORLD, ids, queue);
}

ArrayRecipe ArrayRecipe::draw(Random &random) {
    if (random.one_in(4)) {
        const std::vector reals(transform_kinds().begin(), transform_kinds().begin() + 4);
        const int64_t period = random.between(1, 3), count = period * random.between(1, 2);
        const Model root = model::contiguous(count, model::basic(random.pick(reals)));
        return {root,
                random.one_in(2) ? root
                                 : model::vector(count, 1, 2, model::basic(random.pick(reals))),
                random.pick<sheaf_op>({SHEAF_REPLACE, SHEAF_SUM, SHEAF_MAX}),
                random.one_in(2) ? random.pick(reals) : nullptr, period};
    }
    const Model type = entry_type(random);
    std::vector<sheaf_op> ops{SHEAF_REPLACE, SHEAF_REPLACE};
    for (int op = SHEAF_SUM; op <= SHEAF_MAXLOC; ++op)
        if (std::ranges::all_of(type.elements, [&](const Element &element) {
                return mpi_defines(static_cast<sheaf_op>(op), *element.kind);
            }))
            ops.push_back(static_cast<sheaf_op>(op));
    return {type, random.one_in(4) ? model::resized(type, 0, type.bounds().extent + 24) : type,
            random.pick(ops)};
}

CheckedArray::CheckedArray(const WholeForest &forest, const ArrayRecipe &recipe,
                           sheaf_direction direction, Random &random, bool any_memory)
    : recipe_(recipe), target_type_(direction == SHEAF_REDUCE ? recipe.root : recipe.leaf) {
    const bool reducing = direction == SHEAF_REDUCE;
    const auto me = static_cast<size_t>(world().rank);
    const auto entries = [&](size_t rank, bool roots) {
        return roots ? forest[rank].root_count : forest[rank].leaf_bound();
    };
    std::vector<HostArray> sources;
    std::vector<std::vector<double>> scales, shifts;
    const bool scaled = recipe.period > 0 && random.one_in(2),
               shifted = recipe.period > 0 && random.one_in(2);
    for (size_t rank = 0; rank < forest.size(); ++rank) {
        sources.emplace_back(reducing ? recipe.leaf : recipe.root, entries(rank, !reducing),
                             random);
        scales.push_back(uneven_reals(scaled ? recipe.period : 0,
                                      static_cast<uint64_t>(random.between(0, 1000))));
        shifts.push_back(uneven_reals(shifted ? recipe.period : 0,
                                      static_cast<uint64_t>(random.between(0, 1000))));
    }
    Random own(static_cast<uint64_t>(random.between(0, 1 << 20)) * 64 + me);
    HostArray target(target_type_, targets_ = entries(me, reducing), own);
    target_start_ = target.start;
    before_ = target.bytes;

    const auto apply = [&](size_t from, int64_t source, int64_t into) {
        for (size_t index = 0; index < target_type_.elements.size(); ++index) {
            const Element &given = sources[from].type.elements[index],
                          &element = target_type_.elements[index];
            auto value = sources[from].load(source, given);
            if (recipe.period > 0) {
                const size_t phase = index % static_cast<size_t>(recipe.period);
                volatile double real =
                    load_real(given.kind->handle, value.data()); // so that nothing is fused
                real = scaled ? real * scales[from][phase] : real;
                real = shifted ? real + shifts[from][phase] : real;
                store_real(
                    element.kind->handle, value.data(),
                    rounded_to(recipe.wire != nullptr ? recipe.wire : given.kind->handle, real));
            }
            auto result = recipe.op == SHEAF_REPLACE ? value : target.load(into, element);
            if (recipe.op != SHEAF_REPLACE)
                reference_combine(*element.kind, recipe.op, result.data(), value.data());
            target.store(into, element, result.data());
        }
    };
    for (size_t rank = 0; rank < forest.size(); ++rank)
        for (size_t leaf = 0; leaf < forest[rank].owners.size(); ++leaf)
            if (const auto owner = static_cast<size_t>(forest[rank].owners[leaf]);
                reducing && owner == me)
                apply(rank, forest[rank].leaf(leaf), forest[rank].roots[leaf]);
            else if (!reducing && rank == me)
                apply(owner, forest[rank].roots[leaf], forest[rank].leaf(leaf));
    wanted_ = target.bytes;

    source_ = std::make_unique<Array<std::byte>>(sources[me].bytes, memory_for(own, any_memory));
    target_ = std::make_unique<Array<std::byte>>(before_, memory_for(own, any_memory));
    source_bytes_ = std::ssize(sources[me].bytes);
    const std::byte *from = source_->data() + sources[me].start,
                    *into = target_->data() + target.start;
    array_ = make_array(reducing ? into : from, reducing ? from : into, recipe.root, recipe.op);
    array_.leaf_type = recipe.leaf.type != recipe.root.type ? sheaf_type{recipe.leaf} : nullptr;
    if (recipe.period == 0)
        return;
    scale_ = scales[me];
    shift_in_memory_ = std::make_unique<Array<double>>(shifts[me], memory_for(own, any_memory));
    transform_ = make_transform(recipe.wire, recipe.period, scaled ? scale_.data() : nullptr,
                                shifted ? shift_in_memory_->data() : nullptr);
    array_.transform = &transform_;
}

void CheckedArray::spoil_sources(sheaf_queue queue) {
    std::ranges::fill(scale_, 0);
    if (queue != nullptr)
        check(sheaf_queue_wait(queue));
    source_->write(Bytes(static_cast<size_t>(source_bytes_)));
}

testing::AssertionResult CheckedArray::right() const {
    Random unused(0);
    HostArray got(target_type_, 0, unused), wanted = got;
    got.start = wanted.start = target_start_;
    got.bytes = target_->read();
    wanted.bytes = wanted_;
    // Arithmetic may give any NaN.
    for (int64_t entry = 0; entry < targets_ && (recipe_.op != SHEAF_REPLACE || recipe_.period > 0);
         ++entry)
        for (const Element &element : target_type_.elements)
            if (const auto value = got.load(entry, element);
                same_element(*element.kind, value.data(), wanted.load(entry, element).data()))
                wanted.store(entry, element, value.data());
    if (got.bytes == wanted.bytes)
        return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "byte "
           << std::ranges::mismatch(got.bytes, wanted.bytes).in1 - got.bytes.begin() - target_start_
           << " is wrong, with op " << recipe_.op << " and period " << recipe_.period << " on "
           << target_type_.text;
}

} // namespace sheaf::test
