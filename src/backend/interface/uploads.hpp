// What the backends have uploaded for a node. It is kept until the node is destroyed.
#pragma once

#include "layout/node.hpp"

namespace sheaf {

class Backend;

struct Uploads {
    struct Key {
        const Backend *backend;
        uint64_t context;
        uint64_t variant; // the backend's own; it decides the type of the entry

        auto operator<=>(const Key &) const = default;
    };

    std::mutex mutex;
    std::map<Key, std::shared_ptr<void>> entries;
};

Uploads &uploads_of(const Node &node);

} // namespace sheaf
