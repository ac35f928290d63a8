// Molecular dynamics in a periodic box that is split among the ranks, on the host or the GPU. The
// code only chooses atoms. sheaf packs them, shifts them across the box, appends them as ghosts or
// arrivals, and sums the ghosts' forces back: see swap.hpp.
#include "swap.hpp"

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <deque>
#include <random>

namespace {

#ifdef MD_WITH_CUDA
constexpr bool has_kernels = true;
#else
constexpr bool has_kernels = false;
#endif

constexpr int steps = 100, steps_a_selection = 5;
constexpr double time_step = 0.01;
constexpr double reach = 1.5; // of the ghosts: the forces' range, and what atoms move meanwhile

class Simulation {
public:
    Simulation(const Domain &domain, const std::vector<Atom> &mine)
        : domain_(domain), owned_(std::ssize(mine)) {
        const auto position = sheaf::Type::members(&Atom::position);
        const auto force = sheaf::Type::members(&Atom::force);
        for (int axis = 0; axis < 3; ++axis) {
            leavers_.emplace_back(domain, axis, old_.data(), atoms_.data(), state_);
            borders_.emplace_back(domain, axis, atoms_.data(), atoms_.data(), position)
                .create_reverse(force);
        }
        domain.copy(mine.data(), atoms_.data(), owned_);
    }

    // Axis by axis, so that ghosts of ghosts fill the edges and corners.
    void step(bool selecting) {
        domain_.for_each(owned_, Advance{atoms_.data(), time_step});
        if (selecting) {
            for (int axis = 0; axis < 3; ++axis)
                migrate(axis);
            all_ = owned_;
        }
        for (int axis = 0; Swap &border : borders_) {
            if (selecting) {
                border.select(all_, domain_.low(axis) + reach, domain_.high(axis) - reach);
                all_ = border.append_at(all_);
            }
            border.forward();
            ++axis;
        }
        domain_.for_each(all_, FindForce{atoms_.data(), owned_, all_});
        for (size_t axis = 3; axis-- > 0;)
            borders_[axis].reverse();
    }

    [[nodiscard]] std::vector<Atom> atoms() const {
        std::vector<Atom> mine(static_cast<size_t>(owned_));
        domain_.copy(atoms_.data(), mine.data(), owned_);
        domain_.queue.wait(); // reports a bad index or count
        return mine;
    }

    [[nodiscard]] int64_t growths() const {
        return leavers_[0].growths + leavers_[1].growths + leavers_[2].growths;
    }

    int64_t migrations = 0;

private:
    // The stayers close up, and the arrivals follow them. A move cannot do that in place.
    void migrate(int axis) {
        Swap &swap = leavers_[static_cast<size_t>(axis)];
        domain_.copy(atoms_.data(), old_.data(), owned_);
        const int64_t staying =
            swap.select(owned_, domain_.low(axis), domain_.high(axis), stayers_.data());
        const sheaf_indices list = sheaf::make_indices(stayers_.data(), room);
        sheaf_move compact =
            sheaf::make_move(old_.data(), staying, state_, atoms_.data(), staying, state_);
        compact.src_indices = &list;
        sheaf::run(compact, domain_.queue);
        migrations += owned_ - staying;
        owned_ = swap.append_at(staying);
        swap.forward();
    }

    const Domain &domain_;
    int64_t owned_, all_ = 0;
    sheaf::Buffer<Atom> atoms_ = domain_.allocate<Atom>(room), old_ = domain_.allocate<Atom>(room);
    sheaf::Buffer<int64_t> stayers_ = domain_.allocate<int64_t>(room);
    sheaf::Type state_ = sheaf::Type::members(&Atom::position, &Atom::velocity, &Atom::id);
    std::deque<Swap> leavers_, borders_;
};

// The same on every rank.
std::vector<Atom> random_atoms() {
    std::vector<Atom> all(atom_count);
    std::mt19937 random(1);
    std::uniform_real_distribution<double> place(0, box), speed(-1, 1);
    for (int id = 0; Atom &atom : all) {
        atom.id = id++;
        for (int axis = 0; axis < 3; ++axis) {
            atom.position[axis] = place(random);
            atom.velocity[axis] = speed(random);
        }
    }
    return all;
}

// Counts the atoms that are lost or doubled, the forces that differ from a direct sum over the
// nearest images, and the components of the total momentum that have changed.
int64_t count_wrong(const std::vector<Atom> &before, const std::vector<Atom> &after) {
    const auto differ = [](double a, double b) { return !(std::abs(a - b) < 1e-9); };
    int64_t wrong = 0;
    double gained[3] = {};
    for (size_t i = 0; i < after.size(); ++i) {
        double force[3] = {}, apart[3];
        for (const Atom &other : after) {
            for (int axis = 0; axis < 3; ++axis)
                apart[axis] = std::remainder(other.position[axis] - after[i].position[axis], box);
            add_push(apart, force);
        }
        wrong += differ(after[i].id, before[i].id);
        for (int axis = 0; axis < 3; ++axis) {
            wrong += differ(after[i].force[axis], force[axis]);
            gained[axis] += after[i].velocity[axis] - before[i].velocity[axis];
        }
    }
    return wrong + differ(gained[0], 0) + differ(gained[1], 0) + differ(gained[2], 0);
}

bool run(const std::vector<std::string> &words) {
    const std::string on = words.size() == 2 && words[0] == "--on" ? words[1] : "";
    if (!words.empty() && on != "host" && on != "gpu")
        throw std::runtime_error("Usage: md [--on host|gpu]");
    const Domain domain(on == "host" || !has_kernels ? SHEAF_DEVICE_HOST
                                                     : sheaf::bind_device(MPI_COMM_WORLD));
    if (on == "gpu" && !domain.on_gpu())
        throw std::runtime_error("--on gpu needs a GPU, and kernels for it");
    if (box / domain.grid[0] < reach)
        throw std::runtime_error("the box is too small for so many ranks along one axis");

    const std::vector<Atom> before = random_atoms();
    std::vector<Atom> mine = before, after(atom_count);
    for (int axis = 0; axis < 3; ++axis)
        std::erase_if(mine, [&](const Atom &atom) {
            return atom.position[axis] < domain.low(axis) ||
                   atom.position[axis] >= domain.high(axis);
        });
    Simulation simulation(domain, mine);
    for (int step = 0; step < steps; ++step)
        simulation.step(step % steps_a_selection == 0);

    mine = simulation.atoms();
    for (const Atom &atom : mine)
        after.at(static_cast<size_t>(atom.id)) = atom;
    int64_t totals[3] = {std::ssize(mine), simulation.migrations, simulation.growths()};
    MPI_Allreduce(MPI_IN_PLACE, totals, 3, MPI_INT64_T, MPI_SUM, domain.comm);
    MPI_Allreduce(MPI_IN_PLACE, after.data(), atom_count * sizeof(Atom) / 8, MPI_DOUBLE, MPI_SUM,
                  domain.comm);
    if (domain.rank != 0)
        return true;
    const int64_t wrong = std::abs(totals[0] - atom_count) + count_wrong(before, after);
    std::printf("%d steps of %" PRId64 " atoms, split %d x %d x %d, on the %s: %" PRId64
                " migrations, whose capacities grew %" PRId64 " times. %" PRId64 " wrong.\n",
                steps, totals[0], domain.grid[0], domain.grid[1], domain.grid[2],
                domain.on_gpu() ? "GPU" : "host", totals[1], totals[2], wrong);
    return wrong == 0;
}

} // namespace

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool right = false;
    try {
        right = run({argv + 1, argv + argc});
    } catch (const std::exception &error) {
        std::fprintf(stderr, "md: %s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize() == MPI_SUCCESS && right ? 0 : 1;
}
