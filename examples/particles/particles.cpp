// Particles drift round a ring of ranks. One exchange, made once, carries however many of them
// leave at each step. With a GPU they lie in managed memory, so that the example needs no kernel of
// its own: a real code would move them, and write the lists and their counts, in kernels.
#include <sheaf_mpi.hpp>

#include <cinttypes>
#include <cstdio>

namespace {

constexpr int64_t width = 1000; // of a rank's stretch of the ring
constexpr int64_t first_count = 20000, capacity = 4 * first_count, steps = 25;

struct Particle {
    int64_t position;
    double force; // worked out anew at each step, so it need not travel
    int32_t velocity;
    int32_t id;
};

Particle at_step(int32_t id, int64_t step, int ranks) {
    const int32_t velocity = id % 201 * 37 % 201 - 100;
    const int64_t start = id / first_count * width + id % width * 7 % width, ring = ranks * width;
    return {((start + step * velocity) % ring + ring) % ring, 0, velocity, id};
}

// What crosses the edge to one neighbour, and what comes the same way from the other.
struct Traffic {
    sheaf::Buffer<int64_t> leavers, counts; // how many leave, and how many have arrived
    sheaf::Buffer<Particle> arrivals;
    sheaf_indices list;

    Traffic(sheaf_memory kind, int device)
        : leavers(capacity, kind, device), counts(2, kind, device),
          arrivals(capacity, kind, device),
          list(sheaf::make_indices(leavers.data(), capacity, counts.data())) {}

    [[nodiscard]] int64_t &leaving() const { return counts.data()[0]; }
    [[nodiscard]] int64_t &arrived() const { return counts.data()[1]; }
};

// Returns whether every particle is where it should be. MPI's default handler ends the program on
// an error.
bool run() {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int device = sheaf::bind_device(MPI_COMM_WORLD);
    const sheaf::Queue queue = sheaf::Queue::create(device);
    const sheaf_memory kind =
        device == SHEAF_DEVICE_HOST ? SHEAF_MEMORY_PAGEABLE : SHEAF_MEMORY_MANAGED;

    const sheaf::Buffer<Particle> storage(capacity, kind, device);
    std::span<Particle> particles(storage.data(), first_count);
    for (auto id = static_cast<int32_t>(rank * first_count); Particle &particle : particles)
        particle = at_step(id++, 0, ranks);

    const auto type = sheaf::Type::members(&Particle::position, &Particle::velocity, &Particle::id);
    const std::array traffic{Traffic(kind, device), Traffic(kind, device)}; // downwards, upwards
    const std::array neighbours{(rank + ranks - 1) % ranks, (rank + 1) % ranks};
    std::array<sheaf_message, 2> sends{}, receives{};
    for (size_t way = 0; way < 2; ++way) {
        const auto tag = static_cast<int>(way);
        sends[way] = sheaf::make_message(neighbours[way], tag, storage.data(), capacity, type);
        sends[way].indices = &traffic[way].list;
        receives[way] = sheaf::make_message(neighbours[1 - way], tag, traffic[way].arrivals.data(),
                                            capacity, type);
        receives[way].received = &traffic[way].arrived();
    }
    const auto migration = sheaf::Exchange::create(MPI_COMM_WORLD, sends, receives, queue);

    std::array<int64_t, 4> totals{}; // particles, their ids, migrations, and those that are wrong
    for (int64_t step = 0; step < steps; ++step) {
        std::vector<Particle> next;
        traffic[0].leaving() = traffic[1].leaving() = 0;
        for (Particle &particle : particles) {
            const int64_t moved = particle.position + particle.velocity;
            particle.position = (moved + ranks * width) % (ranks * width);
            if (moved >= rank * width && moved < (rank + 1) * width) {
                next.push_back(particle);
            } else {
                const Traffic &out = traffic[moved < rank * width ? 0 : 1];
                out.leavers.data()[out.leaving()++] = &particle - storage.data();
            }
        }
        migration.run(queue);
        queue.wait();
        for (const Traffic &in : traffic) {
            next.insert(next.end(), in.arrivals.begin(), in.arrivals.begin() + in.arrived());
            totals[2] += in.arrived();
        }
        if (std::ssize(next) > capacity)
            throw std::runtime_error("a rank holds too many particles");
        particles = {storage.data(), std::copy(next.begin(), next.end(), storage.data())};
    }

    for (const Particle &particle : particles) {
        totals[0] += 1;
        totals[1] += particle.id;
        totals[3] += particle.position != at_step(particle.id, steps, ranks).position ||
                     particle.position / width != rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, totals.data(), 4, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("%" PRId64 " particles on the %s changed rank %" PRId64 " times: %" PRId64
                    " wrong.\n",
                    totals[0], device == SHEAF_DEVICE_HOST ? "host" : "GPU", totals[2], totals[3]);
    const int64_t all = ranks * first_count;
    return totals[0] == all && totals[1] == all * (all - 1) / 2 && totals[3] == 0;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool right = false;
    try {
        right = run();
    } catch (const std::exception &error) {
        std::fprintf(stderr, "particles: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize() == MPI_SUCCESS && right ? 0 : 1;
}
