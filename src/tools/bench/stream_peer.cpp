#include "tools/bench/stream_peer.hpp"

#include "tools/bench/mpi_types.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>

namespace sheaf::bench {
namespace {

constexpr size_t arrived_at = 0, packed_at = 128, inbox_at = 256;

// The tool runs without a driver too, so it cannot link it.
void on_flag(bool waits, cudaStream_t stream, std::byte *flag, uint32_t value) {
    using Call = decltype(&cuStreamWaitValue32);
    static void *const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    static const auto wait = reinterpret_cast<Call>(dlsym(driver, "cuStreamWaitValue32_v2")),
                      write = reinterpret_cast<Call>(dlsym(driver, "cuStreamWriteValue32_v2"));
    if ((waits ? wait : write)(stream, reinterpret_cast<CUdeviceptr>(flag), value, 0) !=
        CUDA_SUCCESS)
        throw std::runtime_error("a stream's operation on a flag failed");
}

} // namespace

HandPingPong::HandPingPong(const Layout &layout, std::byte *src, std::byte *dst, bool staged,
                           int rank, const Queue &queue)
    : staged_(staged), copies_(staged && layout.nests[0].size() > 256 << 10), rank_(rank),
      stream_(static_cast<cudaStream_t>(queue.cuda_stream())),
      bytes_(static_cast<size_t>(layout.nests[0].size())),
      device_(inbox_at + 2 * bytes_, SHEAF_MEMORY_DEVICE, queue.device()),
      pinned_(inbox_at + 2 * bytes_, SHEAF_MEMORY_PINNED, queue.device()) {
    std::fill_n(pinned_.data(), inbox_at, std::byte{});
    check_cuda(cudaMemsetAsync(device_.data(), 0, inbox_at, stream_));
    check_cuda(cudaStreamSynchronize(stream_));
    if (!staged) {
        cudaIpcMemHandle_t handle{};
        void *opened = nullptr;
        check_cuda(cudaIpcGetMemHandle(&handle, device_.data()));
        check_mpi(MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, 1 - rank, 0, 1 - rank, 0,
                                       MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        check_cuda(cudaIpcOpenMemHandle(&opened, handle, cudaIpcMemLazyEnablePeerAccess));
        theirs_ = static_cast<std::byte *>(opened);
    }
    std::byte *const inbox = (staged && !copies_ ? pinned_ : device_).data() + inbox_at;
    pack_ = hand_kernel(layout, true, src, staged ? inbox + bytes_ : theirs_ + inbox_at);
    unpack_ = hand_kernel(layout, false, dst, inbox);
    // A kernel's first launch would block behind a wait.
    pack_(stream_);
    unpack_(stream_);
    check_cuda(cudaStreamSynchronize(stream_));
    check_mpi(MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank, 0, nullptr, 0, MPI_BYTE, 1 - rank, 0,
                           MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

// An inbox is freed only once its peer has closed it.
HandPingPong::~HandPingPong() {
    if (std::uncaught_exceptions() > 0 ||
        (theirs_ != nullptr && cudaIpcCloseMemHandle(theirs_) != cudaSuccess))
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, 1 - rank_, 0, nullptr, 0, MPI_BYTE, 1 - rank_, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void HandPingPong::send() const {
    pack_(stream_);
    if (const size_t at = inbox_at + bytes_; copies_)
        check_cuda(cudaMemcpyAsync(pinned_.data() + at, device_.data() + at, bytes_,
                                   cudaMemcpyDeviceToHost, stream_));
    on_flag(false, stream_, staged_ ? pinned_.data() + packed_at : theirs_ + arrived_at, 1);
}

void HandPingPong::receive() const {
    std::byte *const flag = (staged_ ? pinned_ : device_).data() + arrived_at;
    on_flag(true, stream_, flag, 1);
    on_flag(false, stream_, flag, 0);
    if (copies_)
        check_cuda(cudaMemcpyAsync(device_.data() + inbox_at, pinned_.data() + inbox_at, bytes_,
                                   cudaMemcpyHostToDevice, stream_));
    unpack_(stream_);
}

void HandPingPong::enqueue() const {
    for (const int sender : {0, 1})
        rank_ == sender ? send() : receive();
}

// MPI's default handler ends the program on an error.
std::jthread HandPingPong::serve(int round_trips) const {
    if (!staged_)
        return {};
    return std::jthread([=, this] {
        const auto flag = [&](size_t at) {
            return std::atomic_ref(*reinterpret_cast<uint32_t *>(pinned_.data() + at));
        };
        std::byte *const inbox = pinned_.data() + inbox_at;
        const auto count = static_cast<int>(bytes_);
        for (int message = 0; message < 2 * round_trips; ++message)
            if (message % 2 == rank_) {
                while (flag(packed_at) == 0)
                    ;
                flag(packed_at) = 0;
                MPI_Send(inbox + bytes_, count, MPI_BYTE, 1 - rank_, 1, MPI_COMM_WORLD);
            } else {
                MPI_Recv(inbox, count, MPI_BYTE, 1 - rank_, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                flag(arrived_at) = 1;
            }
    });
}

std::function<void()> captured(const std::function<void()> &work, cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t made = nullptr;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    check_cuda(cudaStreamEndCapture(stream, &graph));
    check_cuda(cudaGraphInstantiate(&made, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
    return [stream, executable = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
        check_cuda(cudaGraphLaunch(executable.get(), stream));
    };
}

} // namespace sheaf::bench
