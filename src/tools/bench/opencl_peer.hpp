// A context of the benchmark's own, and OpenCL's and CLBlast's ways to do what sheaf does.
#pragma once

#include "tools/bench/layouts.hpp"

#include <memory>

namespace sheaf::bench {

// On the first GPU, or else on the first device. Its pointers are sheaf's, and no call waits.
class OpenClPeer {
public:
    OpenClPeer();

    [[nodiscard]] const Queue &queue() const { return queue_; }

    void copy(void *dst, const void *src, int64_t bytes) const;
    // The nest has one or two axes.
    static bool is_rectangle(const Layout &layout);
    void copy_rectangle(const Layout &layout, bool packing, std::byte *array,
                        std::byte *packed) const;

    // C = A B, column-major. It throws if CLBlast is not installed.
    template <class Real>
    void multiply(int64_t m, int64_t n, int64_t k, const Real *a, const Real *b, Real *c) const;

private:
    Queue queue_;
};

} // namespace sheaf::bench
