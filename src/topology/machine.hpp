// Where the GPUs lie among the CPUs.
#pragma once

#include <memory>

namespace sheaf::topology {

// False in a build without hwloc.
bool available();

// hwloc's view of this node, which HWLOC_XMLFILE can replace.
class Machine {
public:
    // `cpus` is a list such as "0-7,16". Null means those that this process may run on.
    explicit Machine(const char *cpus = nullptr);

    // As sheaf_device_distance defines it.
    [[nodiscard]] int distance_to(const char *pci_address) const;

private:
    struct View;
    std::shared_ptr<const View> view_;
};

} // namespace sheaf::topology
