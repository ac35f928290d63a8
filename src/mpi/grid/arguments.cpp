#include "mpi/grid/arguments.hpp"

#include <algorithm>
#include <bit>

namespace sheaf::mpi {
namespace {

// Ranks that are in different functions must still reduce arrays of one length.
constexpr size_t most_entries = 46;

} // namespace

void Arguments::add(const char *name, int64_t value, const char *member) {
    entries_.push_back({name, member, value, Role::number});
}

void Arguments::add_code(const char *name, int64_t value) {
    entries_.push_back({name, "", value, Role::code});
}

void Arguments::add_scalar(const char *name, std::complex<double> value) {
    for (const double part : {value.real(), value.imag()})
        entries_.push_back({name, "", part == 0 ? 0 : std::bit_cast<int64_t>(part), Role::scalar});
}

std::vector<int64_t> Arguments::shape() const {
    std::vector<int64_t> values;
    for (const Entry &entry : entries_)
        if (entry.role != Role::scalar)
            values.push_back(entry.value);
    return values;
}

// The largest complement is that of the least value.
void Arguments::agree(const Group &group, std::span<int64_t> votes) const {
    std::vector<int64_t> values(2 * most_entries);
    for (size_t index = 0; index < entries_.size(); ++index) {
        values.at(2 * index) = entries_[index].value;
        values.at(2 * index + 1) = ~entries_[index].value;
    }
    values.insert(values.end(), votes.begin(), votes.end());
    group.take_largest(values);
    for (size_t index = 0; const Entry &entry : entries_) {
        const int64_t largest = values[index++], least = ~values[index++];
        if (least != largest)
            fail(SHEAF_ERR_ARGUMENT, entry.name, entry.member, " differs between the ranks",
                 entry.role == Role::number ? concat(", from ", least, " to ", largest) : "");
    }
    std::copy(values.begin() + 2 * most_entries, values.end(), votes.begin());
}

} // namespace sheaf::mpi
