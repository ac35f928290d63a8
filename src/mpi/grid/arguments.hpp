// The arguments of a collective call that must be the same on all ranks.
#pragma once

#include "mpi/group.hpp"

#include <complex>

namespace sheaf::mpi {

class Arguments {
public:
    void add(const char *name, int64_t value, const char *member = "");
    // One whose number would mean nothing to the caller.
    void add_code(const char *name, int64_t value);
    // It takes no part in shape().
    void add_scalar(const char *name, std::complex<double> value);

    // All that decides what travels where.
    [[nodiscard]] std::vector<int64_t> shape() const;

    // Collective. Refuses the first argument that differs. The same trip replaces each of `votes`
    // by the largest of all ranks.
    void agree(const Group &group, std::span<int64_t> votes = {}) const;

private:
    enum class Role : uint8_t { number, code, scalar };
    struct Entry {
        const char *name, *member;
        int64_t value;
        Role role;
    };

    std::vector<Entry> entries_;
};

} // namespace sheaf::mpi
