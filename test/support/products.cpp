#include "support/products.hpp"

#include "backend/interface/floats.hpp"

#include <cmath>
#include <cstring>

namespace sheaf::test {
namespace {

// Not std::complex, whose product looks for infinities behind NaNs.
struct Exact {
    long double real = 0, imaginary = 0;

    Exact operator*(const Exact &other) const {
        return {real * other.real - imaginary * other.imaginary,
                real * other.imaginary + imaginary * other.real};
    }
    void operator+=(const Exact &other) {
        *this = {real + other.real, imaginary + other.imaginary};
    }
    [[nodiscard]] long double size() const { return std::abs(real) + std::abs(imaginary); }
};

bool is_complex(sheaf_type type) {
    return type == SHEAF_COMPLEX_FLOAT || type == SHEAF_COMPLEX_DOUBLE;
}

template <class Real, int parts>
class Operand {
    static constexpr int64_t guard = 64;

public:
    // With a type of 16 bits, its reals are narrowed to that when they are placed.
    Operand(const Storage &storage, int64_t rows, int64_t columns, int64_t batch, Real filler,
            sheaf_type narrow_type = nullptr)
        : storage_(storage), narrow_type_(narrow_type), rows_(rows), columns_(columns),
          batch_(batch) {
        int64_t low = 0, high = 1;
        for (const int64_t reach : {std::max<int64_t>(rows - 1, 0) * storage.strides.row,
                                    std::max<int64_t>(columns - 1, 0) * storage.strides.column,
                                    std::max<int64_t>(batch - 1, 0) * storage.strides.batch})
            (reach < 0 ? low : high) += reach;
        origin_ = guard + storage.shift - low * parts;
        reals.assign(static_cast<size_t>(origin_ + high * parts + guard), filler);
    }

    template <class Visit>
    void for_each(const Visit &visit) const {
        for (int64_t q = 0; q < batch_; ++q)
            for (int64_t j = 0; j < columns_; ++j)
                for (int64_t i = 0; i < rows_; ++i)
                    visit(i, j, q);
    }

    void fill(GemmCase::Data data, Random &random) {
        const int64_t rarity = rows_ * columns_ / 2 + 1;
        for_each([&](int64_t i, int64_t j, int64_t q) {
            for (int part = 0; part < parts; ++part) {
                constexpr int64_t steps = int64_t{1} << 53;
                Real &value = at(i, j, q)[part];
                value = data == GemmCase::Data::whole
                            ? static_cast<Real>(random.between(-2, 2))
                            : static_cast<Real>(static_cast<double>(random.between(-steps, steps)) /
                                                steps);
                if (data == GemmCase::Data::special && random.one_in(rarity))
                    value = random.pick<Real>({NAN, INFINITY, -INFINITY});
                if (narrow_type_ != nullptr)
                    value = widened(narrowed(value));
            }
        });
    }

    Real *at(int64_t i, int64_t j, int64_t q) { return &reals[index(i, j, q)]; }

    [[nodiscard]] Exact operator()(int64_t i, int64_t j, int64_t q) const {
        const Real *value = &reals[index(i, j, q)];
        return {value[0], parts == 1           ? 0
                          : storage_.conjugate ? -value[parts - 1]
                                               : value[parts - 1]};
    }

    void *place(sheaf_memory kind, const GemmSite &site) {
        placed_.emplace(reals.size(), kind);
        if (narrow_type_ != nullptr) {
            std::vector<uint16_t> bits;
            for (const Real real : reals)
                bits.push_back(narrowed(real));
            site.copy(placed_->data(), bits.data(), bits.size() * sizeof(uint16_t), kind);
            return reinterpret_cast<uint16_t *>(placed_->data()) + origin_;
        }
        site.copy(placed_->data(), reals.data(), reals.size() * sizeof(Real), kind);
        return placed_->data() + origin_;
    }

    [[nodiscard]] Operand read_back(sheaf_memory kind, const GemmSite &site) const {
        Operand now(storage_, rows_, columns_, batch_, 0);
        if (narrow_type_ != nullptr) {
            std::vector<uint16_t> bits(reals.size());
            site.copy(bits.data(), placed_->data(), bits.size() * sizeof(uint16_t), kind);
            std::ranges::transform(bits, now.reals.begin(),
                                   [&](uint16_t each) { return widened(each); });
            return now;
        }
        site.copy(now.reals.data(), placed_->data(), reals.size() * sizeof(Real), kind);
        return now;
    }

    [[nodiscard]] bool same_bits(const Operand &other) const {
        return std::ranges::equal(std::as_bytes(std::span(reals)),
                                  std::as_bytes(std::span(other.reals)));
    }

    std::vector<Real> reals;

private:
    [[nodiscard]] uint16_t narrowed(Real value) const {
        return (narrow_type_ == SHEAF_FLOAT16 ? to_float16
                                              : to_bfloat16)(static_cast<float>(value));
    }

    [[nodiscard]] Real widened(uint16_t bits) const {
        return (narrow_type_ == SHEAF_FLOAT16 ? from_float16 : from_bfloat16)(bits);
    }

    [[nodiscard]] size_t index(int64_t i, int64_t j, int64_t q) const {
        const sheaf_strides &strides = storage_.strides;
        return static_cast<size_t>(
            origin_ + (i * strides.row + j * strides.column + q * strides.batch) * parts);
    }

    Storage storage_;
    sheaf_type narrow_type_;
    int64_t rows_, columns_, batch_, origin_;
    std::optional<Buffer<Real>> placed_;
};

template <class Real, int parts>
class GemmTrial {
    using Matrix = Operand<Real, parts>;

public:
    GemmTrial(const GemmCase &gemm, Random &random)
        : gemm_(gemm), alpha_(gemm.alpha), beta_(gemm.beta), k_(gemm.alpha == 0.0 ? 0 : gemm.k),
          a_(gemm.a, gemm.m, gemm.k, gemm.batch, NAN, gemm.input_type),
          b_(gemm.b, gemm.k, gemm.n, gemm.batch, NAN, gemm.input_type),
          c_(gemm.c, gemm.m, gemm.n, gemm.batch, -77) {
        if (k_ > 0) {
            a_.fill(gemm.data, random);
            b_.fill(gemm.data, random);
        }
        if (gemm.beta != 0.0)
            c_.fill(gemm.data, random);
        else
            c_.for_each(
                [&](int64_t i, int64_t j, int64_t q) { std::fill_n(c_.at(i, j, q), parts, NAN); });
    }

    std::string run(const GemmSite &site, Random &random) {
        site.run({sizeof(sheaf_gemm),
                  gemm_.type,
                  gemm_.m,
                  gemm_.n,
                  gemm_.k,
                  gemm_.batch,
                  &alpha_,
                  &beta_,
                  a_.place(site.a, site),
                  gemm_.a.strides,
                  b_.place(site.b, site),
                  gemm_.b.strides,
                  c_.place(site.c, site),
                  gemm_.c.strides,
                  gemm_.a.conjugate,
                  gemm_.b.conjugate,
                  gemm_.workspace_bytes,
                  gemm_.input_type,
                  gemm_.math,
                  0});
        Matrix got = c_.read_back(site.c, site);
        if (gemm_.data != GemmCase::Data::whole)
            compare_elements(got);
        else
            for (int64_t q = 0; q < gemm_.batch; ++q)
                for (int projection = 0; projection < 2; ++projection)
                    compare_projection(got, q, random.numbers(gemm_.n, 1, 1000));
        c_.for_each([&](int64_t i, int64_t j, int64_t q) {
            std::memcpy(got.at(i, j, q), c_.at(i, j, q), parts * sizeof(Real));
        });
        if (!got.same_bits(c_))
            return "it wrote beside C";
        if (!a_.read_back(site.a, site).same_bits(a_) || !b_.read_back(site.b, site).same_bits(b_))
            return "it wrote to A or B";
        return complaint_.str();
    }

private:
    static Exact exact(std::complex<Real> value) { return {value.real(), value.imag()}; }

    static Exact times(const Exact &left, const Exact &right) {
        return parts == 1 ? Exact{left.real * right.real} : left * right;
    }

    // Each part is a sum of parts * k products, in any order, and then two scalings and a sum.
    // Tensor cores truncate, which doubles each error. TF32 rounds both operands to 11 bits. A
    // split drops 2 units of each, and 4 with the product of their low parts.
    [[nodiscard]] int64_t roundings() const {
        const int64_t plain = k_ + 4;
        if (gemm_.math == SHEAF_MATH_TF32)
            return 2 * plain + (1 << 14) + 4;
        if (gemm_.math == SHEAF_MATH_EMULATED)
            return sizeof(Real) == sizeof(double) ? std::max<int64_t>(k_, 8) + 4 : plain + 12;
        return gemm_.math == SHEAF_MATH_SPLIT ? plain + 12
               : gemm_.input_type != nullptr  ? 2 * plain
                                              : plain;
    }

    void compare_elements(const Matrix &got) {
        const long double unit_roundoff = std::numeric_limits<Real>::epsilon() / 2;
        const long double tolerance = parts * static_cast<long double>(roundings()) * unit_roundoff;
        c_.for_each([&](int64_t i, int64_t j, int64_t q) {
            Exact wanted;
            long double size = 0;
            for (int64_t p = 0; p < k_; ++p) {
                const Exact left = a_(i, p, q), right = b_(p, j, q);
                wanted += times(left, right);
                size += left.size() * right.size();
            }
            wanted = times(exact(alpha_), wanted);
            size *= exact(alpha_).size();
            if (gemm_.beta != 0.0) {
                wanted += times(exact(beta_), c_(i, j, q));
                size += exact(beta_).size() * c_(i, j, q).size();
            }
            const Exact found = got(i, j, q);
            const bool right =
                std::isfinite(wanted.size())
                    ? Exact{found.real - wanted.real, found.imaginary - wanted.imaginary}.size() <=
                          tolerance * size
                // Which part of a complex number is infinite and which NaN depends on the order.
                : parts == 2              ? !std::isfinite(found.size())
                : std::isnan(wanted.real) ? std::isnan(found.real)
                                          : found.real == wanted.real;
            if (!right)
                complain(i, j, q, found, wanted);
        });
    }

    void compare_projection(const Matrix &got, int64_t q, const Numbers &weights) {
        const auto project = [&](const Matrix &matrix, int64_t rows) {
            std::vector<Exact> sums(static_cast<size_t>(rows));
            for (int64_t j = 0; j < gemm_.n; ++j)
                for (int64_t i = 0; i < rows; ++i)
                    sums[static_cast<size_t>(i)] +=
                        times(matrix(i, j, q),
                              {static_cast<long double>(weights[static_cast<size_t>(j)])});
            return sums;
        };
        const auto of_b = project(b_, k_), of_got = project(got, gemm_.m);
        const auto of_c = project(c_, gemm_.beta != 0.0 ? gemm_.m : 0);
        for (int64_t i = 0; i < gemm_.m; ++i) {
            Exact wanted;
            for (int64_t p = 0; p < k_; ++p)
                wanted += times(a_(i, p, q), of_b[static_cast<size_t>(p)]);
            wanted = times(exact(alpha_), wanted);
            if (!of_c.empty())
                wanted += times(exact(beta_), of_c[static_cast<size_t>(i)]);
            const Exact found = of_got[static_cast<size_t>(i)];
            if (found.real != wanted.real || found.imaginary != wanted.imaginary)
                complain(i, -1, q, found, wanted);
        }
    }

    void complain(int64_t i, int64_t j, int64_t q, const Exact &found, const Exact &wanted) {
        if (complaint_.view().empty())
            complaint_ << "C(" << i << ", " << j << ") of matrix " << q << " is " << found.real
                       << " + " << found.imaginary << "i, not " << wanted.real << " + "
                       << wanted.imaginary << 'i';
    }

    const GemmCase &gemm_;
    std::complex<Real> alpha_, beta_;
    int64_t k_;
    Matrix a_, b_, c_;
    std::ostringstream complaint_;
};

Storage random_storage(Random &random, int64_t rows, int64_t columns, bool is_c, bool as_blas) {
    const bool transposed = !(is_c && as_blas) && random.one_in(2), aligned = random.one_in(2);
    const bool view = !as_blas && random.one_in(4);
    const auto padded = [&](int64_t least) {
        return aligned ? (least + 8) / 8 * 8 : std::max<int64_t>(least, 1) + random.between(0, 3);
    };
    int64_t near = view ? random.between(1, 3) : 1,
            far = padded(near * (transposed ? columns : rows));
    int64_t batch = padded(far * (transposed ? rows : columns));
    if (view)
        for (int64_t *stride : {&near, &far, &batch})
            *stride *= random.one_in(3) ? -1 : !is_c && random.one_in(6) ? 0 : 1;
    else if (!is_c && random.one_in(4))
        batch = 0;
    return {transposed ? sheaf_strides{far, near, batch} : sheaf_strides{near, far, batch},
            aligned ? 0 : random.between(0, 3),
            !is_c && (transposed || !as_blas) && random.one_in(2)};
}

std::ostream &operator<<(std::ostream &out, const Storage &storage) {
    return out << '{' << storage.strides.row << ", " << storage.strides.column << ", "
               << storage.strides.batch << "} + " << storage.shift
               << (storage.conjugate ? " conjugated" : "");
}

} // namespace

GemmCase random_gemm(Random &random, sheaf_type type, int64_t m, int64_t n, int64_t k,
                     int64_t batch, bool as_blas) {
    const auto scalar = [&](int64_t zero_one_in) {
        const auto part = [&] { return random.pick<double>({-2, -0.5, 0.25, 1, 3}); };
        return random.one_in(zero_one_in) ? 0.0
               : random.one_in(3) ? 1.0
                                  : std::complex<double>{part(), is_complex(type) ? part() : 0};
    };
    return {type,
            m,
            n,
            k,
            batch,
            scalar(25),
            scalar(3),
            random_storage(random, m, k, false, as_blas),
            random_storage(random, k, n, false, as_blas),
            random_storage(random, m, n, true, as_blas),
            random.one_in(6) ? GemmCase::Data::special : GemmCase::Data::uniform};
}

GemmCase random_gemm(Random &random, int64_t most_work, bool as_blas) {
    const auto size = [&] {
        return random.one_in(3) ? random.between(0, 40)
                                : (int64_t{4} << random.between(0, 6)) + random.between(-1, 1);
    };
    for (;;) {
        const int64_t m = size(), n = size(), k = size();
        const int64_t batch = as_blas || random.one_in(2) ? 1 : random.between(0, 5);
        if (m * n * (k + 4) * batch <= most_work)
            return random_gemm(random, random.pick(gemm_types), m, n, k, batch, as_blas);
    }
}

GemmCase GemmMode::of(GemmCase gemm) const {
    if (!is_complex(type))
        std::tie(gemm.alpha, gemm.beta) = std::pair(gemm.alpha.real(), gemm.beta.real());
    std::tie(gemm.type, gemm.input_type, gemm.math) = std::tuple(type, input_type, math);
    return gemm;
}

GemmCase random_tiled_gemm(Random &random) {
    const bool many = random.one_in(4);
    const auto size = [&] { return random.between(1, many ? 20 : 150); };
    const int64_t m = size(), n = size(), k = random.one_in(20) ? 0 : size();
    GemmCase gemm =
        random_gemm(random, random.pick(gemm_types), m, n, k, random.between(1, many ? 60 : 2));
    gemm.data = GemmCase::Data::whole;
    gemm.workspace_bytes = random.pick<int64_t>({0, 64 << 10, 64 << 10, 100000, 256 << 10});
    return gemm;
}

testing::AssertionResult multiplies(const GemmCase &gemm, const GemmSite &site, Random &random) {
    const std::string complaint =
        gemm.type == SHEAF_FLOAT           ? GemmTrial<float, 1>(gemm, random).run(site, random)
        : gemm.type == SHEAF_DOUBLE        ? GemmTrial<double, 1>(gemm, random).run(site, random)
        : gemm.type == SHEAF_COMPLEX_FLOAT ? GemmTrial<float, 2>(gemm, random).run(site, random)
                                           : GemmTrial<double, 2>(gemm, random).run(site, random);
    if (complaint.empty())
        return testing::AssertionSuccess();
    std::ostringstream text;
    text << complaint << "\nin " << gemm.batch << ' '
         << "sdcz"[std::ranges::find(gemm_types, gemm.type) - gemm_types.begin()] << "gemm of "
         << gemm.m << " x " << gemm.n << " x " << gemm.k << ", alpha " << gemm.alpha << ", beta "
         << gemm.beta << ", A " << gemm.a << ", B " << gemm.b << ", C " << gemm.c << ", workspace "
         << gemm.workspace_bytes << ", input type " << gemm.input_type << ", math " << gemm.math;
    return testing::AssertionFailure() << text.str();
}

void check_random_gemms(const GemmSite &site, uint64_t seed, int rounds,
                        const std::function<GemmCase(Random &)> &make) {
    for (int round = 0; round < share_of(rounds); ++round) {
        Random random(seed << 32 | static_cast<uint64_t>(round));
        ASSERT_TRUE(multiplies(make(random), site, random))
            << "seed " << seed << ", round " << round;
    }
}

std::function<void(const sheaf_gemm &)> gemm_in(sheaf_queue queue) {
    return [queue](const sheaf_gemm &gemm) {
        run(gemm, queue);
        if (queue != nullptr)
            check(sheaf_queue_wait(queue));
    };
}

std::function<void(const sheaf_gemm &)> blas_gemm_in(sheaf_queue queue) {
    return [queue](const sheaf_gemm &given) {
        const bool lower = given.m % 2 == 0;
        const auto trans = [&](const sheaf_strides &strides, int64_t rows, bool conjugate) {
            const bool plain = strides.row == 1 && strides.column >= rows && !conjugate;
            return std::pair((lower ? "ntc" : "NTC")[plain       ? 0
                                                     : conjugate ? 2
                                                                 : 1],
                             plain ? strides.column : strides.row);
        };
        const auto of_a = trans(given.a_strides, given.m, given.conjugate_a != 0);
        const auto of_b = trans(given.b_strides, given.k, given.conjugate_b != 0);
        const auto call = [&]<class T>(T /*kind*/) {
            gemm(of_a.first, of_b.first, given.m, given.n, given.k,
                 *static_cast<const T *>(given.alpha), static_cast<const T *>(given.a), of_a.second,
                 static_cast<const T *>(given.b), of_b.second, *static_cast<const T *>(given.beta),
                 static_cast<T *>(given.c), given.c_strides.column, queue);
        };
        given.type == SHEAF_FLOAT           ? call(0.0F)
        : given.type == SHEAF_DOUBLE        ? call(0.0)
        : given.type == SHEAF_COMPLEX_FLOAT ? call(std::complex<float>())
                                            : call(std::complex<double>());
        if (queue != nullptr)
            check(sheaf_queue_wait(queue));
    };
}

} // namespace sheaf::test
