// One CUDA GPU.
#include "backend/cuda/backend.hpp"
#include "backend/cuda/move/kernels.hpp"
#include "backend/cuda/runtime/compatibility.hpp"
#include "backend/cuda/runtime/pointers.hpp"
#include "backend/cuda/runtime/signal.hpp"
#include "backend/cuda/runtime/stream.hpp"

#include <config.h>

#include <cstdlib>
#include <cstring>

namespace sheaf::cuda {
namespace {

constexpr Capabilities cuda_capabilities{.arithmetic_kinds = ~host_only_kinds,
                                         .flat_addresses = true,
                                         .waits_on_flags = true,
                                         .max_copy_pitch = INT32_MAX,
                                         .idle_pool_bytes = size_t{256} << 20};

constexpr size_t streams_made_room_for = 64;

bool is_one(const char *variable) {
    const char *value = std::getenv(variable);
    return value != nullptr && value[0] == '1';
}

class Visit final : public Interface {
public:
    explicit Visit(int ordinal) : scope_(ordinal) {}

private:
    Scope scope_;
};

class CudaDevice final : public Device {
public:
    CudaDevice(Backend &owner, int index, const Multiplier *multiplier)
        : Device(owner, index, cuda_capabilities), mover_(make_mover(index)), ipc_(make_ipc(index)),
          nccl_(make_nccl(index)), gemm_(multiplier) {}

    void describe(sheaf_device_info &info) const override {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, ordinal()), "cudaGetDeviceProperties");
        static_assert(sizeof info.name == sizeof properties.name);
        std::memcpy(info.name, properties.name, sizeof info.name);
        info.memory_bytes = static_cast<int64_t>(properties.totalGlobalMem);
        info.architecture = 10 * properties.major + properties.minor;
        info.why_no_code = why_no_code(
            {SHEAF_CUDA_MACHINE_CODE, SHEAF_CUDA_PTX, CUDART_VERSION},
            {info.architecture, driver_version(), jit_is_forced(), is_one("CUDA_DISABLE_PTX_JIT")});
        info.has_code = info.why_no_code == nullptr ? 1 : 0;
        static_assert(sizeof info.uuid == sizeof properties.uuid);
        std::memcpy(info.uuid, &properties.uuid, sizeof info.uuid);
        check(cudaDeviceGetPCIBusId(info.pci_address, sizeof info.pci_address, ordinal()),
              "cudaDeviceGetPCIBusId");
    }

    [[nodiscard]] bool reaches_peer(const Allocation &memory, Access access) override {
        const Scope scope(ordinal());
        return current_context_reaches(memory, ordinal(), access);
    }

    [[nodiscard]] const Mover &mover() const override { return *mover_; }
    [[nodiscard]] const Multiplier *gemm() const override { return gemm_; }
    [[nodiscard]] const Ipc *ipc() const override { return ipc_.get(); }
    [[nodiscard]] const Nccl *nccl() const override { return nccl_.get(); }

    // A reset takes a registration with it, so the driver is asked each time.
    [[nodiscard]] std::byte *map_flags(std::span<std::byte> memory) override {
        static auto *const registering = new std::mutex;
        const Scope scope(ordinal());
        const std::scoped_lock lock(*registering);
        if (backend().locate(reinterpret_cast<uintptr_t>(memory.data())).kind !=
            SHEAF_MEMORY_PINNED)
            check(cudaHostRegister(memory.data(), memory.size(),
                                   cudaHostRegisterPortable | cudaHostRegisterMapped),
                  "cudaHostRegister");
        void *mapped = nullptr;
        check(cudaHostGetDevicePointer(&mapped, memory.data(), 0), "cudaHostGetDevicePointer");
        preload(signal_kernel());
        return static_cast<std::byte *>(mapped);
    }

    void prepare_for_waits() override {
        const Scope scope(ordinal());
        Context &context = current_context();
        std::call_once(context.prepared_for_waits, [&] {
            preload(signal_kernel());
            load_move_kernels();
            if (gemm_ != nullptr)
                gemm_->load_kernels();
            // The driver waits for the device when it needs room for more streams, and keeps it.
            std::array<std::unique_ptr<Stream>, streams_made_room_for> streams;
            for (auto &stream : streams)
                stream = create_stream(StreamOrder::independent);
        });
    }

    void copy_now(void *dst, const void *src, size_t bytes) override {
        const Scope scope(ordinal());
        cudaStream_t stream = current_context().services().upload;
        check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
        check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
    }

    [[nodiscard]] std::unique_ptr<Stream> create_stream(StreamOrder order) override {
        return std::make_unique<CudaStream>(ordinal(), order == StreamOrder::independent
                                                           ? cudaStreamNonBlocking
                                                           : cudaStreamDefault);
    }

    [[nodiscard]] std::unique_ptr<Stream> default_stream() override {
        return std::make_unique<CudaStream>(nullptr, ordinal(), nullptr);
    }

    void select() override { check(cudaSetDevice(ordinal()), "cudaSetDevice"); }

    [[nodiscard]] std::unique_ptr<Interface> visit() override {
        return std::make_unique<Visit>(ordinal());
    }

    [[nodiscard]] uint64_t context() override {
        const Scope scope(ordinal());
        return current_context().id();
    }

    // cudaMalloc's memory alone has IPC handles that every MPI understands.
    [[nodiscard]] void *allocate(size_t bytes, sheaf_memory kind) override {
        const Scope scope(ordinal());
        void *memory = nullptr;
        if (kind == SHEAF_MEMORY_PINNED)
            return allocate_pinned(bytes);
        if (kind == SHEAF_MEMORY_MANAGED)
            check(cudaMallocManaged(&memory, bytes), "cudaMallocManaged");
        else
            check(cudaMalloc(&memory, bytes), "cudaMalloc");
        return memory;
    }

    void free(void *memory, sheaf_memory kind, std::optional<uint64_t> context_id) override {
        const Scope scope = context_id ? Scope(context_with_id(*context_id)) : Scope(ordinal());
        if (!scope.entered())
            return;
        if (kind == SHEAF_MEMORY_PINNED)
            check(cudaFreeHost(memory), "cudaFreeHost");
        else
            check(cudaFree(memory), "cudaFree");
    }

private:
    std::unique_ptr<Mover> mover_;
    std::unique_ptr<Ipc> ipc_;
    std::unique_ptr<Nccl> nccl_;
    const Multiplier *gemm_;
};

} // namespace

std::unique_ptr<Device> make_device(Backend &backend, int ordinal, const Multiplier *gemm) {
    return std::make_unique<CudaDevice>(backend, ordinal, gemm);
}

} // namespace sheaf::cuda
