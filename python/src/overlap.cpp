// Two views share a byte if a sum of their strides, each within its axis, spans the distance from
// the first byte of one to the last byte of the other.
#include "overlap.hpp"

#include <numeric>

namespace sheaf::python {
namespace {

struct Span {
    intptr_t first, last;
};

Span span_of(const Array &array) {
    const auto data = reinterpret_cast<intptr_t>(array.data);
    Span span{data, data + array.element->bytes - 1};
    for (const Axis &axis : array.axes)
        (axis.stride < 0 ? span.first : span.last) += (axis.size - 1) * axis.stride;
    return span;
}

// `stride` times any of 0 to `most`.
struct Term {
    int64_t stride, most;
};

// Whether the terms, the largest stride first, can add up to `sum`, or to at most `slack` less.
bool may_reach(std::span<const Term> terms, int64_t sum, int64_t slack, int &tries_left) {
    if (terms.empty())
        return sum <= slack;
    int64_t divisor = terms[0].stride, rest = slack;
    for (const Term &term : terms.subspan(1)) {
        divisor = std::gcd(divisor, term.stride);
        rest += term.stride * term.most;
    }
    if (sum % divisor > slack)
        return false;
    const auto [stride, most] = terms[0];
    for (int64_t steps = std::min(most, sum / stride); steps >= 0 && sum - steps * stride <= rest;
         --steps) {
        --tries_left;
        if (tries_left < 0 || may_reach(terms.subspan(1), sum - steps * stride, slack, tries_left))
            return true;
    }
    return false;
}

} // namespace

bool may_overlap(const Array &one, const Array &other) {
    const Span first = span_of(one), second = span_of(other);
    if (first.last < second.first || second.last < first.first || one.size() == 0 ||
        other.size() == 0)
        return false;
    std::vector<Term> terms;
    for (const Array *array : {&one, &other})
        for (const Axis &axis : array->axes) {
            if (axis.size == 1 || axis.stride == 0)
                continue;
            const auto same = std::ranges::find(terms, std::abs(axis.stride), &Term::stride);
            if (same != terms.end())
                same->most += axis.size - 1;
            else
                terms.push_back({std::abs(axis.stride), axis.size - 1});
        }
    std::ranges::sort(terms, std::greater(), &Term::stride);
    int tries_left = 200;
    return may_reach(terms, second.last - first.first,
                     one.element->bytes + other.element->bytes - 2, tries_left);
}

} // namespace sheaf::python
