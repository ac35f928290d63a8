// What is done to each atom, on the host or the GPU. None of it packs or unpacks.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define MD_ANYWHERE __host__ __device__
#else
#define MD_ANYWHERE
#endif

struct Atom {
    double position[3], velocity[3];
    double id; // a double, since a transform needs all that travels to be of one kind
    double force[3];
};

// Adds the push of an atom that lies at `apart`. The atoms are soft, and feel nothing beyond 1.
MD_ANYWHERE inline void add_push(const double *apart, double *force) {
    const double square = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
    if (square < 1)
        for (int axis = 0; axis < 3; ++axis)
            force[axis] -= 10 * (1 - square) * apart[axis];
}

struct Advance {
    Atom *atoms;
    double time;

    MD_ANYWHERE void operator()(int64_t i) const {
        for (int axis = 0; axis < 3; ++axis) {
            atoms[i].velocity[axis] += time * atoms[i].force[axis];
            atoms[i].position[axis] += time * atoms[i].velocity[axis];
        }
    }
};

// A pair belongs to the rank that owns its left atom, so ghosts collect forces too. A real code
// would keep lists of neighbours.
struct FindForce {
    Atom *atoms;
    int64_t owned, all; // the ghosts follow the owned atoms

    MD_ANYWHERE void operator()(int64_t i) const {
        double force[3] = {};
        for (int64_t j = 0; j < (i < owned ? all : owned); ++j) {
            double apart[3];
            for (int axis = 0; axis < 3; ++axis)
                apart[axis] = atoms[j].position[axis] - atoms[i].position[axis];
            if ((apart[0] > 0 ? i : j) < owned)
                add_push(apart, force);
        }
        for (int axis = 0; axis < 3; ++axis)
            atoms[i].force[axis] = force[axis];
    }
};

// An index list that is being written. It goes on counting when it is full.
struct Selection {
    int64_t *values, *count;
    int64_t capacity;

    MD_ANYWHERE void add(int64_t i) const {
#ifdef __CUDA_ARCH__
        const auto slot =
            static_cast<int64_t>(atomicAdd(reinterpret_cast<unsigned long long *>(count), 1ULL));
#else
        const int64_t slot = (*count)++;
#endif
        if (slot < capacity)
            values[slot] = i;
    }
};

struct Select {
    const Atom *atoms;
    int axis;
    double low, high;
    Selection below, above, between;

    MD_ANYWHERE void operator()(int64_t i) const {
        const double at = atoms[i].position[axis];
        if (at < low)
            below.add(i);
        if (at >= high)
            above.add(i);
        if (at >= low && at < high)
            between.add(i);
    }
};

// Calls work(i) for each i below `count`.
template <class Work>
void for_each_on_gpu(int64_t count, const Work &work, void *stream);
