// A place is a name in Linux's abstract namespace for sockets. Only one process of the node can
// bind it, it leaves no file, and it ends with the process. The socket never listens.
#include "compat/scalapack/gpu_claim.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace sheaf::scalapack {
namespace {

constexpr int64_t bytes_for_a_rank = int64_t{4} << 30; // its tiles and its context

// Returns 0 or the error.
int take_place(int socket, const sheaf_device_info &gpu, int place) {
    sockaddr_un address{AF_UNIX, {}};
    char *name = address.sun_path + 1;
    name += std::snprintf(name, 32, "sheaf-gpu-%d-", place);
    for (const unsigned char byte : gpu.uuid)
        name += std::snprintf(name, 3, "%02x", byte);
    const auto size = static_cast<socklen_t>(name - reinterpret_cast<char *>(&address));
    return bind(socket, reinterpret_cast<const sockaddr *>(&address), size) == 0 ? 0 : errno;
}

} // namespace

GpuClaim::GpuClaim(std::span<const sheaf_device_info> gpus, int rank)
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const auto places_on = [](const sheaf_device_info &gpu) {
        return gpu.has_code != 0 ? gpu.memory_bytes / bytes_for_a_rank : 0;
    };
    const auto count = static_cast<int>(gpus.size());
    if (count == 0)
        return;
    // Where sockets are forbidden, that one place counts as free.
    if (const auto &own = gpus[static_cast<size_t>(rank % count)];
        rank / count < places_on(own) && take_place(socket_, own, rank / count) != EADDRINUSE) {
        device_ = rank % count;
        return;
    }
    for (int place = 0;
         std::ranges::any_of(gpus, [&](const auto &gpu) { return place < places_on(gpu); });
         ++place)
        for (int step = 0; step < count; ++step) {
            const int device = (rank + step) % count;
            if (const auto &gpu = gpus[static_cast<size_t>(device)];
                place < places_on(gpu) && take_place(socket_, gpu, place) == 0) {
                device_ = device;
                return;
            }
        }
}

GpuClaim::~GpuClaim() {
    if (socket_ >= 0)
        close(socket_);
}

} // namespace sheaf::scalapack
