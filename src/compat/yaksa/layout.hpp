// What a yaksa_type_t stands for.
#pragma once

#include "compat/yaksa/boundary.hpp"

namespace sheaf::yaksa {

// A sheaf type that has yaksa's bounds, with the answers that every pack needs kept at hand.
struct Layout {
    Layout(Type adopted, int64_t strictest);

    Type type;
    int64_t alignment; // of its strictest element, to which a struct that holds it is padded
    int64_t size;
    Bounds bounds;
    Bounds true_bounds;
};

const Layout &layout_of(yaksa_type_t handle);

// The handle owns the layout until yaksa_type_free.
yaksa_type_t publish(Layout layout);

// The packed bytes of some copies of a type.
struct Copies {
    Copies(uintptr_t copies, yaksa_type_t handle)
        : layout(layout_of(handle)), count(static_cast<int64_t>(copies)) {
        if (count < 0 || __builtin_mul_overflow(count, layout.size, &bytes))
            refuse();
    }

    const Layout &layout;
    int64_t count;
    int64_t bytes = 0;
};

} // namespace sheaf::yaksa
