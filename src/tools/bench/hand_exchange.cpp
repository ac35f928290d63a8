#include "tools/bench/hand_exchange.hpp"

#include "tools/bench/hand_kernels.hpp"
#include "tools/bench/mpi_types.hpp"

#include <map>

namespace sheaf::bench {
namespace {

int64_t bytes_of(const std::vector<Parcel> &parcels) {
    int64_t bytes = 0;
    for (const Parcel &parcel : parcels)
        bytes += parcel.layout.nests[0].size();
    return bytes;
}

// One direction's buffers.
struct Side {
    Side(const std::vector<Parcel> &parcels, int gpu)
        : bytes(static_cast<size_t>(bytes_of(parcels))),
          device(bytes + 1, SHEAF_MEMORY_DEVICE, gpu), pinned(bytes + 1, SHEAF_MEMORY_PINNED, gpu) {
        for (const Parcel &parcel : parcels)
            by_peer[parcel.peer] += static_cast<int>(parcel.layout.nests[0].size());
    }

    size_t bytes;
    Buffer<std::byte> device, pinned;
    std::map<int, int> by_peer;
};

Launcher kernel_for(const std::vector<Parcel> &parcels, bool packing, std::byte *array,
                    std::byte *packed) {
    if (parcels.empty())
        return {};
    std::vector<Strides> boxes;
    for (const Parcel &parcel : parcels)
        boxes.push_back(parcel.layout.nests[0]);
    return boxes.size() == 1 ? hand_kernel(parcels[0].layout, packing, array, packed)
                             : hand_fused(boxes, packing, array, packed);
}

class HandExchange {
public:
    HandExchange(const Round &round, sheaf_transport transport, const Queue &queue)
        : comm_(round.comm), staged_(transport == SHEAF_TRANSPORT_STAGED),
          direct_(transport == SHEAF_TRANSPORT_IPC),
          stream_(static_cast<cudaStream_t>(queue.cuda_stream())),
          out_(round.sends, queue.device()), in_(round.receives, queue.device()) {
        if (direct_)
            open_inbox();
        pack_ = kernel_for(round.sends, true, round.src,
                           direct_ ? static_cast<std::byte *>(theirs_) : out_.device.data());
        unpack_ = kernel_for(round.receives, false, round.dst, in_.device.data());
    }
    HandExchange(const HandExchange &) = delete;
    HandExchange &operator=(const HandExchange &) = delete;
    ~HandExchange() {
        // An inbox is freed only once its peer has closed it.
        if (std::uncaught_exceptions() == 0 &&
            (theirs_ == nullptr || cudaIpcCloseMemHandle(theirs_) == cudaSuccess))
            MPI_Barrier(comm_);
        else
            MPI_Abort(comm_, 1);
    }

    // By the PMPI_ names, so that a preloaded interposer does not slow its own peer.
    void run() {
        requests_.clear();
        post(in_, PMPI_Irecv);
        if (pack_) {
            pack_(stream_);
            if (staged_)
                check_cuda(cudaMemcpyAsync(out_.pinned.data(), out_.device.data(), out_.bytes,
                                           cudaMemcpyDeviceToHost, stream_));
            check_cuda(cudaStreamSynchronize(stream_));
        }
        post(out_, PMPI_Isend);
        check_mpi(PMPI_Waitall(static_cast<int>(requests_.size()), requests_.data(),
                               MPI_STATUSES_IGNORE));
        if (!unpack_)
            return;
        if (staged_)
            check_cuda(cudaMemcpyAsync(in_.device.data(), in_.pinned.data(), in_.bytes,
                                       cudaMemcpyHostToDevice, stream_));
        unpack_(stream_);
    }

private:
    void open_inbox() {
        cudaIpcMemHandle_t handle{};
        for (const auto &[peer, bytes] : in_.by_peer) {
            check_cuda(cudaIpcGetMemHandle(&handle, in_.device.data()));
            check_mpi(MPI_Send(&handle, sizeof handle, MPI_BYTE, peer, 0, comm_));
        }
        for (const auto &[peer, bytes] : out_.by_peer) {
            check_mpi(
                MPI_Recv(&handle, sizeof handle, MPI_BYTE, peer, 0, comm_, MPI_STATUS_IGNORE));
            check_cuda(cudaIpcOpenMemHandle(&theirs_, handle, cudaIpcMemLazyEnablePeerAccess));
        }
    }

    template <class Call>
    void post(const Side &side, Call call) {
        std::byte *next = staged_ || direct_ ? side.pinned.data() : side.device.data();
        for (const auto &[peer, bytes] : side.by_peer) {
            check_mpi(call(next, direct_ ? 0 : bytes, MPI_BYTE, peer, 0, comm_,
                           &requests_.emplace_back()));
            next += bytes;
        }
    }

    MPI_Comm comm_;
    bool staged_, direct_;
    cudaStream_t stream_;
    Side out_, in_;
    void *theirs_ = nullptr;
    Launcher pack_, unpack_;
    std::vector<MPI_Request> requests_;
};

} // namespace

std::function<void()> hand_exchange(const Round &round, sheaf_transport transport,
                                    const Queue &queue) {
    return
        [exchange = std::make_shared<HandExchange>(round, transport, queue)] { exchange->run(); };
}

} // namespace sheaf::bench
