// NCCL is opened at first use, so that the library loads on a node without it.
#include "backend/cuda/backend.hpp"

#include <config.h>

#ifdef SHEAF_HAVE_NCCL
#include "backend/cuda/runtime/stream.hpp"

#include <dlfcn.h>
#include SHEAF_NCCL_HEADER

#include <atomic>
#include <bit>

namespace sheaf::cuda {
namespace {

struct NcclLibrary {
    // The loader's own choice comes first, since the program may have loaded NCCL already.
    NcclLibrary() {
        void *library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_LOCAL);
        if (library == nullptr)
            library = dlopen(SHEAF_NCCL_LIBDIR "/libnccl.so.2", RTLD_LAZY | RTLD_LOCAL);
        const auto find = [&]<class Function>(Function &function, const char *name) {
            if (library != nullptr)
                function = reinterpret_cast<Function>(dlsym(library, name));
            if (function == nullptr)
                fail(SHEAF_ERR_UNSUPPORTED, "NCCL 2.13 or later cannot be loaded (",
                     dlerror(), // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
                     "); add its folder to LD_LIBRARY_PATH");
        };
        find(error_string, "ncclGetErrorString");
        find(last_error, "ncclGetLastError");
        find(get_unique_id, "ncclGetUniqueId");
        find(init_rank, "ncclCommInitRank");
        find(abort, "ncclCommAbort");
        find(async_error, "ncclCommGetAsyncError");
        find(group_start, "ncclGroupStart");
        find(group_end, "ncclGroupEnd");
        find(send, "ncclSend");
        find(receive, "ncclRecv");
    }

    void check(ncclResult_t result, const char *call) const {
        if (result != ncclSuccess)
            fail(SHEAF_ERR_DEVICE, call, " failed: ", error_string(result), ": ",
                 last_error(nullptr));
    }

    decltype(&ncclGetErrorString) error_string = nullptr;
    decltype(&ncclGetLastError) last_error = nullptr;
    decltype(&ncclGetUniqueId) get_unique_id = nullptr;
    decltype(&ncclCommInitRank) init_rank = nullptr;
    decltype(&ncclCommAbort) abort = nullptr;
    decltype(&ncclCommGetAsyncError) async_error = nullptr;
    decltype(&ncclGroupStart) group_start = nullptr;
    decltype(&ncclGroupEnd) group_end = nullptr;
    decltype(&ncclSend) send = nullptr;
    decltype(&ncclRecv) receive = nullptr;
};

const NcclLibrary &nccl_library() {
    static const NcclLibrary once;
    return once;
}

class CudaNcclCommunicator final : public NcclCommunicator {
public:
    CudaNcclCommunicator(const Nccl::Id &id, int rank, int size)
        : nccl_(nccl_library()), context_(current_context()) {
        nccl_.check(nccl_.init_rank(&comm_, size, std::bit_cast<ncclUniqueId>(id), rank),
                    "ncclCommInitRank");
    }

    // ncclCommDestroy would wait for the node's other ranks.
    ~CudaNcclCommunicator() override { abort(); }

    void exchange(std::span<const Buffer> sends, std::span<const Buffer> receives,
                  Stream &on) override {
        auto &stream = static_cast<CudaStream &>(on);
        const Scope scope = stream.enter();
        const auto lock = enter();
        check_async_error();
        nccl_.check(nccl_.group_start(), "ncclGroupStart");
        ncclResult_t posted = ncclSuccess; // a group must end, whatever happens in it
        const auto post = [&](auto call, std::span<const Buffer> buffers) {
            for (const auto &[peer, bytes] : buffers)
                if (posted == ncclSuccess)
                    posted =
                        call(bytes.data(), bytes.size(), ncclInt8, peer, comm_, stream.handle());
        };
        post(nccl_.send, sends);
        post(nccl_.receive, receives);
        const ncclResult_t ended = nccl_.group_end();
        nccl_.check(posted, "ncclSend or ncclRecv");
        nccl_.check(ended, "ncclGroupEnd");
    }

    void check_health() const override {
        const auto lock = enter();
        check_async_error();
    }

    // A call that does not return is waiting for the very kernels that this ends.
    void abort() noexcept override {
        if (const std::unique_lock lock(in_use_, std::chrono::seconds(5)); aborted_.exchange(true))
            return;
        if (const Scope scope(context_); scope.entered())
            (void)nccl_.abort(comm_); // a failure only leaks it
    }

private:
    [[nodiscard]] std::unique_lock<std::timed_mutex> enter() const {
        std::unique_lock lock(in_use_);
        if (aborted_)
            fail(SHEAF_ERR_DEVICE, "NCCL was stopped after a failure");
        return lock;
    }

    void check_async_error() const {
        ncclResult_t state = ncclSuccess;
        nccl_.check(nccl_.async_error(comm_, &state), "ncclCommGetAsyncError");
        nccl_.check(state, "a message over NCCL");
    }

    const NcclLibrary &nccl_;
    const Context &context_;
    ncclComm_t comm_ = nullptr;
    mutable std::timed_mutex in_use_;
    std::atomic<bool> aborted_ = false;
};

class CudaNccl final : public Nccl {
public:
    explicit CudaNccl(int ordinal) : ordinal_(ordinal) {}

    void require_library() const override { nccl_library(); }

    [[nodiscard]] Id unique_id() const override {
        const Scope scope(ordinal_);
        ncclUniqueId id{};
        nccl_library().check(nccl_library().get_unique_id(&id), "ncclGetUniqueId");
        return std::bit_cast<Id>(id);
    }

    [[nodiscard]] std::unique_ptr<NcclCommunicator> connect(const Id &id, int rank,
                                                            int size) const override {
        const Scope scope(ordinal_);
        return std::make_unique<CudaNcclCommunicator>(id, rank, size);
    }

private:
    int ordinal_;
};

} // namespace

std::unique_ptr<Nccl> make_nccl(int ordinal) {
    return std::make_unique<CudaNccl>(ordinal);
}

} // namespace sheaf::cuda
#else
std::unique_ptr<sheaf::Nccl> sheaf::cuda::make_nccl(int /*ordinal*/) {
    return nullptr;
}
#endif
