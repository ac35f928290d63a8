#include "mock/services.hpp"

#include <cstdlib>
#include <cstring>

namespace sheaf::test {
namespace {

// The pool keeps nothing, so that work on a buffer that was given back faults.
constexpr Capabilities mock_capabilities{.arithmetic_kinds = ~host_only_kinds,
                                         .flat_addresses = true,
                                         .waits_on_flags = true,
                                         .max_copy_pitch = INT32_MAX,
                                         .idle_pool_bytes = 0};

class MockDevice final : public Device {
public:
    MockDevice(Backend &owner, int index) : Device(owner, index, mock_capabilities) {}

    void describe(sheaf_device_info &info) const override {
        info.has_code = 1;
        info.architecture = 90;
        if (!mock().pci_addresses.empty())
            mock()
                .pci_addresses.at(static_cast<size_t>(ordinal()))
                .copy(info.pci_address, sizeof info.pci_address - 1);
    }

    [[nodiscard]] bool reaches_peer(const Allocation &memory, Access access) override {
        return mock().peer_access && memory.protection.allows(ordinal(), access);
    }

    [[nodiscard]] const Mover &mover() const override { return mock_mover(); }
    [[nodiscard]] const Multiplier *gemm() const override { return &mock_multiplier(); }
    [[nodiscard]] const Ipc *ipc() const override { return ipc_.get(); }
    [[nodiscard]] const Nccl *nccl() const override { return &mock_nccl(); }

    [[nodiscard]] std::byte *map_flags(std::span<std::byte> memory) override {
        return memory.data();
    }
    void prepare_for_waits() override {}
    void copy_now(void *dst, const void *src, size_t bytes) override {
        mock_require_callers_thread();
        std::memcpy(behind(dst), behind(src), bytes);
    }

    [[nodiscard]] std::unique_ptr<Stream> create_stream(StreamOrder order) override {
        return make_mock_stream(*this, order);
    }
    [[nodiscard]] std::unique_ptr<Stream> default_stream() override {
        return make_mock_stream(*this, std::nullopt);
    }

    void select() override { mock().current = ordinal(); }
    [[nodiscard]] std::unique_ptr<Interface> visit() override { return nullptr; }

    [[nodiscard]] uint64_t context() override { return 1; }
    [[nodiscard]] void *allocate(size_t bytes, sheaf_memory kind) override {
        return mock_allocate(bytes, kind, *this);
    }
    void free(void *memory, sheaf_memory /*kind*/, std::optional<uint64_t> of_pool) override {
        mock_note_blocking_call();
        if (!of_pool)
            default_stream()->wait(); // as cudaFree does, on which the pool must not rely
        mock_free(memory);
    }

private:
    std::unique_ptr<Ipc> ipc_ = make_mock_ipc(*this);
};

class MockBackend final : public Backend {
public:
    MockBackend() {
        for (int ordinal = 0; ordinal < 8; ++ordinal)
            devices_.push_back(std::make_unique<MockDevice>(*this, ordinal));
    }

    [[nodiscard]] std::string_view name() const override { return "mock"; }

    int device_count(const char *& /*why_none*/) override {
        return mock().pci_addresses.empty() ? mock().devices
                                            : static_cast<int>(mock().pci_addresses.size());
    }

    [[nodiscard]] Device *current_device() const override { return &device(mock().current); }
    [[nodiscard]] bool active() const override { return true; }
    [[nodiscard]] Allocation locate(uintptr_t address) const override {
        return mock_locate(address);
    }

    [[nodiscard]] std::unique_ptr<Stream> import_stream(void * /*native*/) override {
        return device(mock().current).default_stream();
    }
};

} // namespace

MockMachine &mock() {
    static auto *const once = new MockMachine;
    return *once;
}

Backend &mock_backend() {
    static auto *const once = new MockBackend;
    return *once;
}

void use_mock() {
    setenv("SHEAF_STAGING_BYTES", "64K", 0); // so that small moves go round the ring too
    register_backend(mock_backend());
}

} // namespace sheaf::test
