#include "devices/machine.hpp"

namespace sheaf::test {
namespace {

// In the order of the default stream of whichever GPU owns the memory.
void copy_by_owner(void *dst, const void *src, size_t bytes) {
    const Locator locator = Locator::of_active_backends();
    Device *owner = locator.locate(reinterpret_cast<uintptr_t>(dst)).device;
    if (owner == nullptr)
        owner = locator.locate(reinterpret_cast<uintptr_t>(src)).device;
    const auto stream = owner->default_stream();
    stream->copy(dst, src, bytes);
    stream->wait();
}

[[maybe_unused]] const bool registered = (use_mock(), true);

} // namespace

OnMock::OnMock() {
    copy_in_place_of_cuda = copy_by_owner;
    mock().devices = 2;
    mock().peer_access = false;
    mock().capacity = INT64_MAX;
    mock().current = 0;
    trim_pool();
}

void write_late_on_default_stream(int device, int64_t *target, const Numbers &values) {
    const auto stream = mock_backend().device(device).default_stream();
    mock_stall(*stream, 5);
    mock_host_function(*stream, [=] { std::ranges::copy(values, behind(target)); });
}

} // namespace sheaf::test
