// Random exchanges. Every rank draws the whole graph, and so knows what it must receive.
#include "mpi/world.hpp"

#include <cmath>
#include <list>
#include <set>

namespace sheaf::test {
namespace {

constexpr int64_t pool_size = 40;

// A layout within guarded memory.
struct Spot {
    Model model;
    int64_t count;
    sheaf_memory kind;
    Numbers addresses = model.addresses(count);
    int64_t origin = 17 - (addresses.empty() ? 0 : std::ranges::min(addresses));
    int64_t bytes = origin + 17 + (addresses.empty() ? 0 : std::ranges::max(addresses));

    [[nodiscard]] size_t at(size_t packed) const {
        return static_cast<size_t>(origin + addresses[packed]);
    }
};

// Either replaces a layout of its own, or applies an op to some doubles of its receiver's pool.
struct Edge {
    int from, to, tag;
    Spot src, dst;
    sheaf_op op;
    uint64_t seed;

    [[nodiscard]] Bytes source(int step) const {
        Random random(seed + static_cast<uint64_t>(step));
        Bytes bytes = random.bytes(src.bytes);
        for (size_t packed = 0; op != SHEAF_REPLACE && packed < src.addresses.size(); packed += 8) {
            // Of such sizes that the order shows.
            const double value = std::ldexp(static_cast<double>(random.between(-999, 999)) / 7,
                                            static_cast<int>(random.between(-20, 20)));
            std::memcpy(&bytes[src.at(packed)], &value, sizeof value);
        }
        return bytes;
    }
};

sheaf_memory random_message_memory(Random &random, bool on_host) {
    return on_host ? SHEAF_MEMORY_PAGEABLE
           : random.one_in(5)
               ? random.pick<sheaf_memory>(
                     {SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_PINNED, managed_or_device()})
               : SHEAF_MEMORY_DEVICE;
}

std::vector<Edge> random_edges(Random &random) {
    // A forced ipc refuses a rank whose buffers are all on the host.
    const bool mixed = world().on_gpu && world().transport != "ipc" && random.one_in(2);
    const int64_t host_rank = random.between(0, 2 * world().size);
    const auto memory = [&](int rank) {
        return mixed ? random_message_memory(random, rank == host_rank) : world().memory();
    };
    std::vector<Edge> edges;
    for (int64_t left = random.between(0, 5 * world().size); left > 0; --left) {
        const auto from = static_cast<int>(random.between(0, world().size - 1)),
                   to = static_cast<int>(random.between(0, world().size - 1));
        const auto tag = static_cast<int>(random.pick<int64_t>({0, 1, INT32_MAX}));
        const auto seed = static_cast<uint64_t>(random.between(0, INT32_MAX));
        if (random.one_in(3)) {
            const Model real = model::basic(SHEAF_DOUBLE),
                        targets = model::indexed_block(
                            1, random.numbers(random.between(1, 30), 0, pool_size - 1), real);
            edges.push_back({from,
                             to,
                             tag,
                             {real, targets.size() / 8, memory(from)},
                             {targets, 1, {}},
                             random.pick<sheaf_op>({SHEAF_SUM, SHEAF_SUM, SHEAF_MAX}),
                             seed});
            continue;
        }
        const Spot src{random.type(), random.between(0, 2), memory(from)};
        const int64_t bytes = std::ssize(src.addresses), run = bytes % 8 == 0 ? 8 : 1;
        const bool distinct =
            std::set(src.addresses.begin(), src.addresses.end()).size() == src.addresses.size();
        const Model rows = model::vector(bytes / run, run, run + 3, model::basic(SHEAF_BYTE));
        edges.push_back({from,
                         to,
                         tag,
                         src,
                         {distinct ? src.model : rows, distinct ? src.count : 1, memory(to)},
                         SHEAF_REPLACE,
                         seed});
    }
    return edges;
}

class MessageGraph {
public:
    MessageGraph(Random &random, sheaf_queue queue,
                 const sheaf_exchange_options &options = make_exchange_options(0))
        : edges_(random_edges(random)) {
        allocate();
        std::vector<sheaf_message> sends, receives;
        for (const Edge &edge : edges_) {
            if (edge.from == world().rank)
                sends.push_back(make_message(edge.to, edge.tag, from_[sends.size()], edge.src.count,
                                             edge.src.model));
            if (edge.to == world().rank)
                receives.push_back(make_message(edge.from, edge.tag, into_[receives.size()],
                                                edge.dst.count, edge.dst.model, edge.op));
        }
        exchange = Exchange::create(MPI_COMM_WORLD, sends, receives, queue, options);
    }

    void move_house() {
        const auto old = std::tuple(std::move(sources_), std::move(targets_), std::move(pool_));
        allocate();
        exchange.rebind(from_, into_);
    }

    void fill(int step) const {
        auto source = sources_.begin();
        for (const Edge &edge : edges_)
            if (edge.from == world().rank)
                source++->write(edge.source(step));
    }

    void expect_delivered(int step) {
        auto target = targets_.begin();
        for (const Edge &edge : edges_) {
            if (edge.to != world().rank)
                continue;
            const Bytes source = edge.source(step);
            if (edge.op == SHEAF_REPLACE) {
                Bytes wanted = background(edge);
                for (size_t packed = 0; packed < edge.src.addresses.size(); ++packed)
                    wanted[edge.dst.at(packed)] = source[edge.src.at(packed)];
                EXPECT_TRUE(target++->read() == wanted)
                    << "from " << edge.from << ": " << edge.src.model.text;
                continue;
            }
            for (size_t packed = 0; packed < edge.src.addresses.size(); packed += 8) {
                double value = 0,
                       &total = totals_[static_cast<size_t>(edge.dst.addresses[packed] / 8)];
                std::memcpy(&value, &source[edge.src.at(packed)], sizeof value);
                total = edge.op == SHEAF_SUM ? total + value : std::max(total, value);
            }
        }
        EXPECT_EQ(pool_->read(), totals_);
    }

    Exchange exchange;

private:
    static Bytes background(const Edge &edge) { return Random(~edge.seed).bytes(edge.dst.bytes); }

    void allocate() {
        sources_.clear();
        targets_.clear();
        from_.clear();
        into_.clear();
        pool_ = std::make_unique<Array<double>>(totals_);
        for (const Edge &edge : edges_) {
            if (edge.from == world().rank)
                from_.push_back(sources_.emplace_back(edge.source(0), edge.src.kind).data() +
                                edge.src.origin);
            if (edge.to == world().rank && edge.op == SHEAF_REPLACE)
                into_.push_back(targets_.emplace_back(background(edge), edge.dst.kind).data() +
                                edge.dst.origin);
            else if (edge.to == world().rank)
                into_.push_back(pool_->data());
        }
    }

    std::vector<Edge> edges_;
    std::vector<double> totals_ = std::vector<double>(pool_size);
    std::list<Array<std::byte>> sources_, targets_;
    std::unique_ptr<Array<double>> pool_;
    std::vector<const void *> from_;
    std::vector<void *> into_;
};

TEST(Exchange, RandomGraphsFinishInAnyOrder) {
    const std::array queues{world().queue(), world().queue(), Queue()};
    for (int seed = 0; seed < rounds(24); ++seed) {
        SCOPED_TRACE(seed);
        Random shared(static_cast<uint64_t>(seed)),
            own(static_cast<uint64_t>(seed * 100 + world().rank));
        const auto any_queue = [&] {
            return sheaf_queue{queues[static_cast<size_t>(own.between(0, 2))]};
        };
        std::array graphs{MessageGraph(shared, any_queue()), MessageGraph(shared, any_queue())};
        for (int step = 0; step < 4; ++step) {
            for (MessageGraph &graph : graphs) {
                if (own.one_in(4))
                    graph.move_house();
                graph.fill(step);
            }
            for (const size_t index : own.pick<std::array<size_t, 2>>({{0, 1}, {1, 0}}))
                graphs[index].exchange.start(any_queue());
            for (const size_t index : own.pick<std::array<size_t, 2>>({{0, 1}, {1, 0}})) {
                sheaf_queue queue = any_queue();
                for (int64_t tries = own.between(0, 20);
                     tries > 0 && !graphs[index].exchange.test(queue);)
                    --tries;
                graphs[index].exchange.finish(queue);
            }
            for (MessageGraph &graph : graphs)
                graph.expect_delivered(step);
        }
    }
}

enum class Call : uint8_t { blocking, posted, enqueued };

Call start_in_any_way(const Exchange &exchange, sheaf_queue queue, Random &own) {
    const Call kind =
        own.pick<Call>({Call::blocking, Call::posted, Call::enqueued, Call::enqueued});
    if (kind == Call::enqueued && exchange.info().can_enqueue != 0) {
        exchange.enqueue_start(queue);
        return kind;
    }
    kind == Call::posted ? exchange.start_and_post(queue) : exchange.start(queue);
    return Call::blocking;
}

void finish_alike(const Exchange &exchange, sheaf_queue queue, Call kind) {
    kind == Call::enqueued ? exchange.enqueue_finish(queue) : exchange.finish(queue);
}

// Each rank picks its own options, kinds of call and queues.
TEST(Enqueued, RandomGraphsStartInOneOrderAndFinishInAny) {
    const std::array queues{world().queue(), world().queue()};
    for (int seed = 0; seed < rounds(world().transport == "nccl" ? 6 : 24); ++seed) {
        SCOPED_TRACE(seed);
        Random shared(static_cast<uint64_t>(1000 + seed)),
            own(static_cast<uint64_t>(seed * 100 + world().rank));
        const auto any_queue = [&] { return sheaf_queue{queues[own.one_in(2) ? 0 : 1]}; };
        const auto any_options = [&] {
            return make_exchange_options(own.pick<int>({0, SHEAF_EXCHANGE_ENQUEUED}) |
                                         own.pick<int>({0, SHEAF_EXCHANGE_DIRECT_COPY}));
        };
        std::array graphs{MessageGraph(shared, any_queue(), any_options()),
                          MessageGraph(shared, any_queue(), any_options())};
        for (int step = 0; step < 5; ++step) {
            for (MessageGraph &graph : graphs) {
                if (own.one_in(4))
                    graph.move_house();
                graph.fill(step);
            }
            const std::array kinds{start_in_any_way(graphs[0].exchange, any_queue(), own),
                                   start_in_any_way(graphs[1].exchange, any_queue(), own)};
            for (const size_t index : own.pick<std::array<size_t, 2>>({{0, 1}, {1, 0}}))
                finish_alike(graphs[index].exchange, any_queue(), kinds[index]);
            for (MessageGraph &graph : graphs)
                graph.expect_delivered(step);
        }
    }
}

// No host waits between the steps, so a rank may be a whole exchange ahead of its peer.
TEST(Enqueued, RandomGraphsShareTheirBuffers) {
    const std::array queues{world().queue(), world().queue()};
    for (int seed = 0; seed < rounds(world().transport == "nccl" ? 4 : 16); ++seed) {
        SCOPED_TRACE(seed);
        Random shared(static_cast<uint64_t>(2000 + seed)),
            own(static_cast<uint64_t>(seed * 100 + world().rank));
        const auto any_queue = [&] { return sheaf_queue{queues[own.one_in(2) ? 0 : 1]}; };
        std::list<MessageGraph> graphs;
        for (int step = 0; step < 6; ++step) {
            const bool shares = !graphs.empty() && !own.one_in(8);
            graphs.emplace_back(shared, any_queue(),
                                make_exchange_options(
                                    0, shares ? sheaf_exchange{graphs.back().exchange} : nullptr));
            if (graphs.size() > 3)
                graphs.pop_front();
            for (const MessageGraph &graph : graphs)
                graph.fill(step);
            for (const MessageGraph &graph : graphs) {
                if (world().on_gpu && own.one_in(4))
                    stall(any_queue(), 2);
                const Call kind = start_in_any_way(graph.exchange, any_queue(), own);
                finish_alike(graph.exchange, any_queue(), kind);
            }
            for (MessageGraph &graph : graphs)
                graph.expect_delivered(step);
        }
    }
}

} // namespace
} // namespace sheaf::test
