// Random products beside cuBLAS, queued back to back with a warm cache. Results are checked on
// whole numbers, and timed on uniform ones.
#include "tools/bench/cublas_peer.hpp"
#include "tools/bench/gemm_operands.hpp"
#include "tools/bench/gpu_rig.hpp"
#include "tools/bench/sweep.hpp"
#include "tools/bench/sweep_kernels.hpp"

#include <algorithm>

namespace sheaf::bench {
namespace {

struct RandomProduct {
    enum Family : uint8_t { with_vector, tiny_batch, small_batch, large, any_sides };
    static constexpr std::array families{"vector", "tiny-batch", "small-batch", "large",
                                         "any-sides"};
    static constexpr int64_t longest = 8192;

    static Family family_of(int64_t seed) {
        constexpr std::array shares{with_vector, tiny_batch, small_batch, large,     large,
                                    any_sides,   any_sides,  any_sides,   any_sides, any_sides};
        return shares[static_cast<size_t>(seed) % shares.size()];
    }

    explicit RandomProduct(int64_t seed) {
        Draws draws(seed);
        const Family family = family_of(seed);
        auto &[m, n, k, batch] = sizes;
        for (int64_t *side : {&m, &n, &k})
            *side = family == small_batch
                        ? draws.between(3, 64)
                        : draws.log_uniform(family == any_sides ? 1 : longest / 32, longest);
        if (family == with_vector) {
            (draws.one_in(2) ? m : n) = 1;
        } else if (family == tiny_batch) {
            m = n = k = draws.between(3, 16);
            batch = draws.log_uniform(1024, 24 * longest);
        } else if (family == small_batch) {
            n = draws.one_in(4) ? 1 : n;
            batch = draws.log_uniform(128, longest);
        }
        using namespace routines;
        routine = std::array{
            &s, &d, &c, &z, &s, &d, &split_s, &split_c}[static_cast<size_t>(draws.between(0, 7))];
        for (char &letter : transposes)
            letter = draws.one_in(2) ? 'N' : routine->parts == 2 && draws.one_in(2) ? 'C' : 'T';
        leading = {transposes[0] == 'N' ? m : k, transposes[1] == 'N' ? k : n, m};
        if (const int64_t padding = batch > 1 ? 0 : draws.between(0, 2); padding > 0)
            for (int64_t &each : leading)
                each = padding == 1 ? (each + draws.between(0, 4)) | 1 : (each + 31) / 32 * 32;
        shift = draws.one_in(8) ? 1 : 0;
        scaled = draws.one_in(2);
    }

    // The same shape for a real routine.
    [[nodiscard]] RandomProduct with(const Routine &other) const {
        RandomProduct result = *this;
        result.routine = &other;
        std::ranges::replace(result.transposes, 'C', 'T');
        return result;
    }

    [[nodiscard]] int64_t element_bytes(size_t operand) const {
        return operand == 2 ? routine->result_bytes() : routine->input_bytes();
    }

    // The elements of one matrix of A, B or C.
    [[nodiscard]] int64_t elements(size_t operand) const {
        const std::array lines{transposes[0] == 'N' ? sizes.k : sizes.m,
                               transposes[1] == 'N' ? sizes.n : sizes.k, sizes.n};
        return leading[operand] * lines[operand];
    }

    [[nodiscard]] std::string description() const {
        return sizes.name(*routine) + ", " + transposes + ", leading dimensions " +
               std::to_string(leading[0]) + ", " + std::to_string(leading[1]) + " and " +
               std::to_string(leading[2]) + (scaled ? ", with beta" : "") +
               (shift != 0 ? ", shifted by an element" : "");
    }

    GemmSizes sizes{};
    const Routine *routine;
    std::string transposes = "NN";
    std::array<int64_t, 3> leading{};
    int64_t shift;
    bool scaled;
};

class ProductSweep : GpuRig {
public:
    explicit ProductSweep(Report &report) : GpuRig(report) {}

    struct Times {
        double ours, cublas;
        std::optional<double> plain, copy;
    };

    Times measure(const RandomProduct &drawn, const std::string &name) {
        const Routine &routine = *drawn.routine;
        const auto bytes = [&](size_t operand) {
            return (drawn.elements(operand) * drawn.sizes.batch + 8) * drawn.element_bytes(operand);
        };
        const sheaf_gemm gemm = gemm_of(drawn, operands_[2]);
        for (size_t index = 0; index < operands_.size(); ++index) {
            const size_t operand = std::min<size_t>(index, 2);
            fill_whole_numbers(operands_[index].data(), bytes(operand),
                               drawn.element_bytes(operand) == 2 ? routine.input_type()
                               : routine.single()                ? SHEAF_FLOAT
                                                                 : SHEAF_DOUBLE,
                               operand, stream_);
        }
        run(gemm, queue_);
        cublas_(gemm_of(drawn, operands_[3]));
        if (!same_numbers(operands_[2].data(), operands_[3].data(), bytes(2), !routine.single(),
                          stream_))
            throw std::runtime_error(name + " gave a WRONG result");

        for (size_t operand = 0; operand < 3; ++operand)
            fill_operand({operands_[operand].data(),
                          operand == 2 && routine.single() ? Real::float32 : routine.real,
                          routine.parts, bytes(operand) / drawn.element_bytes(operand), 1,
                          operand == 1},
                         Data::uniform, stream_);
        Times times{queued([&] { run(gemm, queue_); }), queued([&] { cublas_(gemm); }), {}, {}};
        if (routine.math == SHEAF_MATH_SPLIT)
            times.plain = queued([&] { run(in_plain_mode(gemm), queue_); });
        if (const int64_t traffic = bytes(0) + bytes(1) + (drawn.scaled ? 2 : 1) * bytes(2);
            drawn.sizes.batch > 1 && traffic >= 64000000 &&
            std::max({drawn.sizes.m, drawn.sizes.n, drawn.sizes.k}) <= 16)
            for (const size_t half : {0U, 2U})
                times.copy =
                    times.copy.value_or(0) + queued([&] {
                        transfer(operands_[half].data(), operands_[half + 1].data(), traffic / 4);
                    });
        return times;
    }

private:
    [[nodiscard]] sheaf_gemm gemm_of(const RandomProduct &drawn, const Bytes &c) const {
        // Alpha and beta, for a plain and for a scaled product. A real routine reads the first
        // parts.
        static constexpr std::complex<double> doubles[2][2]{{1, 0}, {{-0.75, 0.25}, {0.5, 0.25}}};
        static constexpr std::complex<float> floats[2][2]{{1, 0}, {{-0.75, 0.25}, {0.5, 0.25}}};
        const Routine &routine = *drawn.routine;
        const auto scalar = [&](int which) {
            const int row = drawn.scaled ? 1 : 0;
            return routine.single() ? static_cast<const void *>(&floats[row][which])
                                    : &doubles[row][which];
        };
        const auto strides = [&](size_t operand) {
            return operand == 2 || drawn.transposes[operand] == 'N'
                       ? sheaf_strides{1, drawn.leading[operand], drawn.elements(operand)}
                       : sheaf_strides{drawn.leading[operand], 1, drawn.elements(operand)};
        };
        const auto shift = [&](size_t operand) {
            return drawn.shift * drawn.element_bytes(operand);
        };
        return {sizeof(sheaf_gemm),
                routine.type(),
                drawn.sizes.m,
                drawn.sizes.n,
                drawn.sizes.k,
                drawn.sizes.batch,
                scalar(0),
                scalar(1),
                operands_[0].data() + shift(0),
                strides(0),
                operands_[1].data() + shift(1),
                strides(1),
                c.data() + shift(2),
                strides(2),
                drawn.transposes[0] == 'C' ? 1 : 0,
                drawn.transposes[1] == 'C' ? 1 : 0,
                0,
                routine.input_type(),
                routine.math,
                0};
    }

    [[nodiscard]] double queued(const Work &work) const {
        const auto time = [&](int calls, int repeats) {
            constexpr int longest_call = 30;
            return timer_.time([&] { keep_busy((calls + 1) * longest_call, stream_); }, work, calls,
                               repeats);
        };
        return time(std::clamp(static_cast<int>(2000 / time(1, 1)), 1, 20),
                    std::min(report_.repeats, 3));
    }

    static Bytes largest_operand() { return Bytes(size_t{1100} << 20, SHEAF_MEMORY_DEVICE); }

    // A, B, C and cuBLAS's C.
    std::array<Bytes, 4> operands_{largest_operand(), largest_operand(), largest_operand(),
                                   largest_operand()};
    Peered cublas_ = cublas_on(stream_);
    EventTimer timer_{stream_};
};

} // namespace

void run_product_sweep(Report &report) {
    std::vector<std::optional<Distribution>> of_family;
    for (const char *family : RandomProduct::families)
        of_family.push_back(report.begin(family) ? std::optional(Distribution(family, "cuBLAS"))
                                                 : std::nullopt);
    // These take turns at the same shapes. They have no targets.
    constexpr std::array rounded{&routines::fp16, &routines::bf16, &routines::tf32};
    std::vector<std::optional<Distribution>> of_routine;
    for (const Routine *routine : rounded)
        of_routine.push_back(report.begin(routine->name)
                                 ? std::optional(Distribution(routine->name, "cuBLAS"))
                                 : std::nullopt);
    if (report.list_only)
        return;
    note_gpu(report);
    ProductSweep sweep(report);
    Distribution all("products", "cuBLAS"), vectors("m-or-n-of-1", "cuBLAS"),
        tiny("tiny-batches-of-64-MB", "copy"), splits("split", "plain");
    for (int64_t seed = report.first_seed; seed <= report.last_seed; ++seed) {
        const auto measure = [&](const RandomProduct &product) {
            return sweep.measure(product, "seed " + std::to_string(seed) + ", " +
                                              product.description() + ',');
        };
        const RandomProduct drawn(seed);
        if (const size_t turn = static_cast<size_t>(seed) % rounded.size(); of_routine[turn]) {
            const RandomProduct product = drawn.with(*rounded[turn]);
            const ProductSweep::Times times = measure(product);
            of_routine[turn]->add(seed, product.description(), times.cublas / times.ours);
        }
        std::optional<Distribution> &family = of_family[RandomProduct::family_of(seed)];
        if (!family)
            continue;
        const std::string description = drawn.description();
        const ProductSweep::Times times = measure(drawn);
        for (Distribution *each : {&all, &*family})
            each->add(seed, description, times.cublas / times.ours);
        if (drawn.sizes.m == 1 || drawn.sizes.n == 1)
            vectors.add(seed, description, times.cublas / times.ours);
        if (times.copy)
            tiny.add(seed, description, *times.copy / times.ours);
        if (times.plain)
            splits.add(seed, description, *times.plain / times.ours);
    }
    all.report(report, 5, 20, {.least = 0.70, .fifth_percentile = 0.90, .geometric_mean = 1.30});
    vectors.report(report, 50, 0, {.median = 1.05});
    tiny.report(report, 50, 3, {.least = 1 / 1.5});
    splits.report(report, 50, 3, {.least = 0.90});
    for (std::optional<Distribution> &family : of_family)
        if (family)
            family->report(report, 50, 0, {});
    for (std::optional<Distribution> &routine : of_routine)
        if (routine)
            routine->report(report, 5, 5, {});
}

} // namespace sheaf::bench
