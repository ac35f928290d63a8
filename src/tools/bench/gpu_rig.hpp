// What the workloads on a GPU share: a queue, test data, comparison and timing.
#pragma once

#include "tools/bench/hand_kernels.hpp"
#include "tools/bench/report.hpp"

namespace sheaf::bench {

class GpuRig {
public:
    explicit GpuRig(Report &report, int device = 0)
        : report_(report), queue_(Queue::create(device)) {}

protected:
    using Bytes = Buffer<std::byte>;
    using Work = std::function<void()>;

    static constexpr size_t slack = 64; // guard bytes, and room for a hand kernel's last wide load

    template <class T>
    static T *as(const Bytes &bytes) {
        return reinterpret_cast<T *>(bytes.data());
    }

    void transfer(void *dst, const void *src, int64_t bytes) const {
        check_cuda(
            cudaMemcpyAsync(dst, src, static_cast<size_t>(bytes), cudaMemcpyDefault, stream_));
    }

    template <class T>
    [[nodiscard]] std::vector<T> download(const Bytes &from) const {
        std::vector<T> values((from.size() - slack) / sizeof(T));
        transfer(values.data(), from.data(), static_cast<int64_t>(values.size() * sizeof(T)));
        return values;
    }

    template <class T>
    [[nodiscard]] Buffer<T> upload(const std::vector<T> &values) const {
        Buffer<T> copy(values.size(), SHEAF_MEMORY_DEVICE, queue_.device());
        transfer(copy.data(), values.data(), static_cast<int64_t>(values.size() * sizeof(T)));
        return copy;
    }

    [[nodiscard]] Bytes random(int64_t bytes, uint64_t seed, Fill fill = Fill::bytes,
                               sheaf_memory kind = SHEAF_MEMORY_DEVICE) const {
        Bytes buffer(static_cast<size_t>(bytes + 7) / 8 * 8 + slack, SHEAF_MEMORY_DEVICE,
                     queue_.device());
        fill_random(buffer.data(), std::ssize(buffer), seed, fill, stream_);
        return kind == SHEAF_MEMORY_DEVICE ? std::move(buffer) : clone(buffer, kind);
    }

    [[nodiscard]] Bytes clone(const Bytes &from, sheaf_memory kind = SHEAF_MEMORY_DEVICE) const {
        Bytes copy(from.size(), kind, queue_.device());
        transfer(copy.data(), from.data(), std::ssize(from));
        check_cuda(cudaStreamSynchronize(stream_));
        return copy;
    }

    void expect_same(const std::string &name, const Bytes &ours, const Bytes &expected) const {
        queue_.wait();
        if (!same_bytes(clone(ours).data(), expected.data(), std::ssize(ours), stream_))
            throw std::runtime_error(name + " gave a WRONG result");
    }

    // From the same start, each must make the same of `written` as the last does.
    void expect_alike(const std::string &name, const Bytes &written,
                      const std::vector<Work> &works) const {
        const Bytes start = clone(written);
        works.back()();
        const Bytes expected = clone(written);
        for (const Work &work : std::span(works).first(works.size() - 1)) {
            transfer(written.data(), start.data(), std::ssize(start));
            work();
            expect_same(name, written, expected);
        }
    }

    [[nodiscard]] double time(const Work &work) const { return report_.time(awaited(work)); }

    [[nodiscard]] double time(const Launcher &launch) const {
        return time([&] { launch(stream_); });
    }

    [[nodiscard]] std::vector<double> time_in_turns(const std::vector<Work> &works) const {
        std::vector<Work> whole;
        for (const Work &work : works)
            whole.push_back(awaited(work));
        return report_.time_in_turns(whole, 1);
    }

    [[nodiscard]] int launches(const Work &work) const {
        cudaGraph_t graph = nullptr;
        size_t nodes = 0;
        check_cuda(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
        work();
        check_cuda(cudaStreamEndCapture(stream_, &graph));
        check_cuda(cudaGraphGetNodes(graph, nullptr, &nodes));
        check_cuda(cudaGraphDestroy(graph));
        return static_cast<int>(nodes);
    }

    Report &report_;
    Queue queue_;
    cudaStream_t stream_ = static_cast<cudaStream_t>(queue_.cuda_stream());

private:
    [[nodiscard]] Work awaited(const Work &work) const {
        return [this, &work] {
            work();
            check_cuda(cudaStreamSynchronize(stream_));
        };
    }
};

} // namespace sheaf::bench
