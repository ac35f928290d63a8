// The machine of a build without hwloc: every GPU is beside every CPU.
#include "topology/machine.hpp"

namespace sheaf::topology {

bool available() {
    return false;
}

Machine::Machine(const char * /*cpus*/) {}

int Machine::distance_to(const char * /*pci_address*/) const {
    return 0;
}

} // namespace sheaf::topology
