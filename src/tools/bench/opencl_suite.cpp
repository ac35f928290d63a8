// The workloads on an OpenCL device, beside OpenCL's copies, CLBlast, and sheaf's own CUDA backend.
#include "tools/bench/hand_loops.hpp"
#include "tools/bench/opencl_peer.hpp"
#include "tools/bench/report.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

namespace sheaf::bench {
namespace {

using HostBytes = std::vector<std::byte>;

// A prime period, so that no misplaced byte is likely to match.
HostBytes noise(int64_t bytes, uint64_t seed) {
    constexpr size_t period = 1000003;
    HostBytes all(static_cast<size_t>(bytes));
    std::mt19937_64 draw(seed);
    std::generate_n(all.begin(), std::min(period, all.size()),
                    [&] { return static_cast<std::byte>(draw()); });
    for (size_t at = period; at < all.size(); at += period)
        std::copy_n(all.begin(), std::min(period, all.size() - at), all.data() + at);
    return all;
}

// Memory on a queue's device, or on the host beside it.
template <class T>
class Mirror {
public:
    Mirror(const std::vector<T> &contents, sheaf_memory kind, const Queue &queue)
        : queue_(queue), buffer_(contents.size(), kind, queue.device()) {
        carry(buffer_.data(), contents.data(), contents.size());
    }

    [[nodiscard]] T *data() const { return buffer_.data(); }
    [[nodiscard]] std::vector<T> read() const {
        std::vector<T> contents(buffer_.size());
        carry(contents.data(), buffer_.data(), contents.size());
        return contents;
    }
    // In pieces, since fresh pages for a whole copy take longer than the benchmark.
    [[nodiscard]] bool holds(const std::vector<T> &expected) const {
        std::vector<T> piece(size_t{1} << 24);
        for (size_t at = 0; at < expected.size(); at += piece.size()) {
            const size_t count = std::min(piece.size(), expected.size() - at);
            carry(piece.data(), buffer_.data() + at, count);
            if (std::memcmp(piece.data(), expected.data() + at, count * sizeof(T)) != 0)
                return false;
        }
        return true;
    }

private:
    void carry(T *dst, const T *src, size_t count) const {
        const auto bytes = static_cast<int64_t>(count * sizeof(T));
        queue_.wait();
        copy(src, bytes, SHEAF_BYTE, dst, bytes, SHEAF_BYTE, SHEAF_REPLACE, queue_);
        queue_.wait();
    }

    const Queue &queue_;
    Buffer<T> buffer_;
};

class OpenClRows {
public:
    explicit OpenClRows(Report &report) : report_(report) {
        sheaf_device_info info{};
        info.struct_size = sizeof info;
        check(sheaf_device_query(peer_.queue().device(), &info));
        report.note("OpenCL device", info.name);
        if (sheaf_device_query(0, &info) == SHEAF_SUCCESS && info.architecture != 0) {
            report.note("CUDA device", info.name);
            cuda_ = Queue::create(0);
        }
    }

    // With `boxes`, they run as a plan.
    void moves(const std::string &name, const Layout &layout, sheaf_memory packed_kind,
               const std::vector<Layout> &boxes = {}) {
        const Type type = layout.recipe.make();
        Layout::Sizes sizes = layout.sizes(type);
        // NVIDIA's CopyBufferRect wants room for the gap after the last row too.
        if (OpenClPeer::is_rectangle(layout))
            sizes.buffer += layout.nests[0].axes.back().bytes;
        HostBytes array = noise(sizes.buffer, 1);
        for (const bool packing : {true, false}) {
            HostBytes packed = noise(sizes.packed, 2);
            if (!packing && !boxes.empty()) // they overlap, so must agree on what they share
                hand_loop(layout, true, noise(sizes.buffer, 3).data(), packed.data());
            std::vector<Peer> copies;
            const auto measure = [&](const Queue &queue, bool with_peers) {
                const Mirror there(array, SHEAF_MEMORY_DEVICE, queue),
                    dense(packed, packed_kind, queue);
                const auto ours =
                    move_work(layout, type, boxes, packing, there.data(), dense.data(), queue);
                const double time = timed(queue, ours);
                if (!with_peers)
                    return time;
                hand_loop(layout, packing, array.data() + layout.base, packed.data());
                if (!(packing ? dense.holds(packed) : there.holds(array)))
                    throw std::runtime_error(name + " gave a wrong result");
                if (packed_kind != SHEAF_MEMORY_DEVICE)
                    return time;
                const int64_t bytes = std::min(sizes.packed, sizes.buffer);
                copies.push_back({"CopyBuffer", timed(queue, [&] {
                                      peer_.copy(dense.data(), there.data(), bytes);
                                  })});
                if (OpenClPeer::is_rectangle(layout))
                    copies.push_back({"CopyBufferRect", timed(queue, [&] {
                                          peer_.copy_rectangle(layout, packing, there.data(),
                                                               dense.data());
                                      })});
                return time;
            };
            const std::string operation = packing ? "pack" : "unpack";
            const double on_cuda = cuda_ != nullptr ? measure(cuda_, false) : 0;
            const double ours = measure(peer_.queue(), true);
            const bool dense_enough =
                name == "rows-4096" || name == "rows-256" || name == "interior-3d";
            if (!copies.empty())
                report_.add({name, operation, ours, copies,
                             dense_enough ? std::optional(1.05) : std::nullopt});
            if (cuda_ != nullptr) {
                report_.add({name, operation, ours, {{"CUDA", on_cuda}}, 1.5});
                logarithms_.push_back(std::log(ours / on_cuda));
            }
        }
    }

    void mean() const {
        if (!logarithms_.empty())
            report_.add({"geometric-mean",
                         "moves",
                         std::exp(std::reduce(logarithms_.begin(), logarithms_.end()) /
                                  static_cast<double>(logarithms_.size())),
                         {{"CUDA", 1}},
                         1.15,
                         std::nullopt,
                         "ratio"});
    }

    // Small whole numbers make every sum exact, so the two results must be equal.
    template <class Real>
    void product(const std::string &name, int64_t m, int64_t n, int64_t k, double target) const {
        const Queue &queue = peer_.queue();
        std::mt19937 draw(1);
        const auto matrix = [&](int64_t count) {
            std::vector<Real> values(static_cast<size_t>(count));
            std::ranges::generate(values, [&] { return static_cast<Real>(draw() % 9) - 4; });
            return Mirror(values, SHEAF_MEMORY_DEVICE, queue);
        };
        const auto a = matrix(m * k), b = matrix(k * n), c = matrix(m * n), other = matrix(m * n);
        const double ours = timed(queue, [&] {
            gemm('N', 'N', m, n, k, Real{1}, a.data(), m, b.data(), k, Real{0}, c.data(), m, queue);
        });
        const double theirs =
            timed(queue, [&] { peer_.multiply(m, n, k, a.data(), b.data(), other.data()); });
        if (!c.holds(other.read()))
            throw std::runtime_error(name + " gave a wrong result");
        const double work = 2e-6 * static_cast<double>(m * n * k);
        report_.add({name,
                     "NN",
                     work / ours,
                     {{"CLBlast", work / theirs}},
                     target,
                     std::nullopt,
                     "TFLOP/s",
                     true});
    }

private:
    using Work = std::function<void()>;

    // The first call builds the kernels.
    [[nodiscard]] double timed(const Queue &queue, const Work &work) const {
        const Work whole = [&] {
            work();
            queue.wait();
        };
        whole();
        return report_.time(whole);
    }

    static Work move_work(const Layout &layout, const Type &type, const std::vector<Layout> &boxes,
                          bool packing, std::byte *array, std::byte *packed, const Queue &queue) {
        std::byte *const base = array + layout.base;
        const auto move_of = [&](const Type &part, int64_t count) {
            const int64_t bytes = count * part.size();
            std::byte *const dense = std::exchange(packed, packed + bytes);
            return packing ? make_move(base, count, part, dense, bytes, SHEAF_PACKED)
                           : make_move(dense, bytes, SHEAF_PACKED, base, count, part);
        };
        if (boxes.empty())
            return [&queue, move = move_of(type, layout.count)] {
                check(sheaf_move_run(&move, queue));
            };
        std::vector<Type> types;
        std::vector<sheaf_move> all;
        types.reserve(boxes.size());
        all.reserve(boxes.size());
        for (const Layout &box : boxes)
            all.push_back(move_of(types.emplace_back(box.recipe.make()), 1));
        return
            [&queue, plan = std::make_shared<Plan>(Plan::create(all, queue))] { plan->run(queue); };
    }

    Report &report_;
    OpenClPeer peer_;
    Queue cuda_;
    std::vector<double> logarithms_;
};

} // namespace

void run_opencl_suite(Report &report) {
    std::optional<OpenClRows> rows;
    if (!report.list_only)
        rows.emplace(report);
    const auto wanted = [&](const std::string &name) { return report.begin(name) && rows; };
    for (const Workload &each : workloads())
        if (wanted(each.name))
            rows->moves(each.name, each.at(0), SHEAF_MEMORY_DEVICE);
    if (const std::vector<Layout> boxes = halo_boxes(128, 2); wanted("halo-26"))
        rows->moves("halo-26", together(boxes, 0), SHEAF_MEMORY_DEVICE, boxes);
    for (const auto &[name, kind] :
         {std::pair("to-pinned", SHEAF_MEMORY_PINNED), {"to-pageable", SHEAF_MEMORY_PAGEABLE}})
        if (wanted(name))
            rows->moves(name, layout_named("rows-256", 32 << 20), kind);
    if (rows)
        rows->mean();
    for (const auto &[shape, m, n, k] :
         {std::tuple("4096", 4096, 4096, 4096), {"4097x4095x4099", 4097, 4095, 4099}}) {
        if (const std::string name = std::string("sgemm-") + shape; wanted(name))
            rows->product<float>(name, m, n, k, 1.4);
        if (const std::string name = std::string("dgemm-") + shape; wanted(name))
            rows->product<double>(name, m, n, k, 2.0);
    }
}

} // namespace sheaf::bench
