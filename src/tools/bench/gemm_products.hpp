// What the suites that time products beside cuBLAS share.
#pragma once

#include "tools/bench/cublas_peer.hpp"
#include "tools/bench/gemm_operands.hpp"
#include "tools/bench/report.hpp"

namespace sheaf::bench {

using Target = std::optional<double>;

inline Result speeds(std::string workload, std::string_view operation, double ours, Peer peer,
                     Target target) {
    return {std::move(workload),
            std::string(operation),
            ours,
            {std::move(peer)},
            target,
            {},
            "TF/s",
            true};
}

class Products {
public:
    explicit Products(Report &report) : report_(report) {}

protected:
    using Bytes = Buffer<std::byte>;

    void check_on_signs(const std::string &name, const Operands &operands, sheaf_gemm gemm) const {
        const Bytes expected(operands.c.size(), SHEAF_MEMORY_DEVICE);
        operands.fill(Data::signs, stream_);
        run(gemm, queue_);
        gemm.c = expected.data();
        cublas_(gemm);
        expect_same(name, operands.c, expected);
    }

    [[nodiscard]] std::function<void()> waited(std::function<void()> work) const {
        return [this, work = std::move(work)] {
            work();
            check_cuda(cudaStreamSynchronize(stream_));
        };
    }

    void expect_same(const std::string &name, const Bytes &ours, const Bytes &expected) const {
        if (!same_bytes(ours.data(), expected.data(), std::ssize(ours), stream_))
            throw std::runtime_error(name + " gave a wrong result");
    }

    Report &report_;
    Queue queue_ = Queue::create(0);
    cudaStream_t stream_ = static_cast<cudaStream_t>(queue_.cuda_stream());
    Peered cublas_ = cublas_on(stream_);
};

} // namespace sheaf::bench
