#include "backend/interface/uploads.hpp"

namespace sheaf {
namespace {

struct AllUploads {
    std::mutex mutex;
    std::map<const Node *, Uploads> by_node;
};

AllUploads &all() {
    static auto *const once = new AllUploads; // nodes may outlive static destructors
    return *once;
}

void forget(const Node *node) noexcept {
    std::unique_lock lock(all().mutex);
    const auto uploads = all().by_node.extract(node);
    lock.unlock(); // before they are freed, which calls the driver
}

} // namespace

Uploads &uploads_of(const Node &node) {
    const std::scoped_lock lock(all().mutex);
    const auto [found, added] = all().by_node.try_emplace(&node);
    if (added)
        node.on_destruction = forget;
    return found->second;
}

} // namespace sheaf
