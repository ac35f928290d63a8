// matmul, by NumPy's rules for vectors and batches.
#include "module.hpp"
#include "overlap.hpp"
#include "streams.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <optional>

namespace sheaf::python {
namespace {

sheaf_math math_named(std::optional<std::string_view> name) {
    static constexpr std::pair<std::string_view, sheaf_math> modes[]{
        {"plain", SHEAF_MATH_PLAIN},
        {"split", SHEAF_MATH_SPLIT},
        {"tf32", SHEAF_MATH_TF32},
        {"emulated", SHEAF_MATH_EMULATED}};
    return name ? named(modes, *name, "math") : SHEAF_MATH_DEFAULT;
}

// Whether a product can address it. A field of a packed structure may lie anywhere.
bool aligned(const Array &array) {
    const int64_t bytes = array.element->bytes;
    const int64_t real = array.element->family == Element::Family::complex ? bytes / 2 : bytes;
    return reinterpret_cast<intptr_t>(array.data) % real == 0 &&
           std::ranges::all_of(array.axes, [&](const Axis &axis) {
               return axis.size <= 1 || axis.stride % bytes == 0;
           });
}

// A, B and C, whose batch axes have the same sizes.
class Batches {
public:
    Batches(const Array &a, const Array &b, const Array &c, sheaf_math math) {
        const std::array operands{&a, &b, &c};
        const size_t rank = c.axes.size() - 2;
        for (size_t axis = 0; axis < rank; ++axis) {
            const Level level{c.axes[axis].size,
                              {a.axes[axis].stride, b.axes[axis].stride, c.axes[axis].stride}};
            if (level.size == 1)
                continue;
            if (!outer_.empty() && std::ranges::equal(outer_.back().strides, level.strides, {}, {},
                                                      [&](int64_t s) { return s * level.size; }))
                outer_.back() = {outer_.back().size * level.size, level.strides};
            else
                outer_.push_back(level);
        }
        // sheaf takes one batch axis, so it gets the longest.
        Level batch{1, {}};
        if (const auto longest = std::ranges::max_element(outer_, {}, &Level::size);
            longest != outer_.end()) {
            batch = *longest;
            outer_.erase(longest);
        }
        const auto strides = [&](size_t operand) {
            const Array &of = *operands[operand];
            return sheaf_strides{of.axes[rank].stride / of.element->bytes,
                                 of.axes[rank + 1].stride / of.element->bytes,
                                 batch.strides[operand] / of.element->bytes};
        };
        static constexpr double zero[2]{}, one[2]{1};
        static constexpr float single_one[2]{1};
        const sheaf_type type = c.element->type;
        gemm_.struct_size = sizeof gemm_;
        gemm_.type = type;
        gemm_.input_type = a.element->type;
        gemm_.m = c.axes[rank].size;
        gemm_.n = c.axes[rank + 1].size;
        gemm_.k = b.axes[rank].size;
        gemm_.batch_count = batch.size;
        gemm_.alpha = one;
        if (type == SHEAF_FLOAT || type == SHEAF_COMPLEX_FLOAT)
            gemm_.alpha = single_one;
        gemm_.beta = zero;
        gemm_.a_strides = strides(0);
        gemm_.b_strides = strides(1);
        gemm_.c_strides = strides(2);
        gemm_.math = math;
    }

    sheaf_status run(std::array<std::byte *, 3> at, sheaf_queue queue, size_t depth = 0) {
        if (depth == outer_.size()) {
            gemm_.a = at[0];
            gemm_.b = at[1];
            gemm_.c = at[2];
            return sheaf_gemm_run(&gemm_, queue);
        }
        for (int64_t index = 0; index < outer_[depth].size; ++index) {
            if (const sheaf_status status = run(at, queue, depth + 1); status != SHEAF_SUCCESS)
                return status;
            for (size_t operand = 0; operand < at.size(); ++operand)
                at[operand] += outer_[depth].strides[operand];
        }
        return SHEAF_SUCCESS;
    }

private:
    struct Level {
        int64_t size;
        std::array<int64_t, 3> strides;
    };

    std::vector<Level> outer_;
    sheaf_gemm gemm_{};
};

// Gives both factors the batch axes of the result, and a vector its missing axis.
Shape broadcast_factors(Array &a, Array &b) {
    const Shape given_a = a.shape(), given_b = b.shape();
    const auto refuse = [&](const char *why) {
        raise(PyExc_ValueError, "a of shape ", text_of(given_a), " and b of shape ",
              text_of(given_b), " cannot be multiplied, since ", why);
    };
    if (a.axes.empty() || b.axes.empty())
        refuse("one is a scalar");
    if (a.axes.size() == 1)
        a.axes.insert(a.axes.begin(), {1, 0});
    if (b.axes.size() == 1)
        b.axes.push_back({1, 0});
    const size_t rank = std::max(a.axes.size(), b.axes.size()) - 2;
    for (Array *factor : {&a, &b})
        factor->axes.insert(factor->axes.begin(), rank + 2 - factor->axes.size(), {1, 0});
    if (a.axes[rank + 1].size != b.axes[rank].size)
        refuse("the columns of a are not as many as the rows of b");
    Shape shape;
    shape.reserve(rank + 2);
    for (size_t axis = 0; axis < rank; ++axis) {
        Axis &of_a = a.axes[axis], &of_b = b.axes[axis];
        if (of_a.size == 1)
            of_a = {of_b.size, 0};
        else if (of_b.size == 1)
            of_b = {of_a.size, 0};
        else if (of_a.size != of_b.size)
            refuse("their batch axes do not broadcast");
        shape.push_back(of_a.size);
    }
    if (given_a.size() > 1)
        shape.push_back(a.axes[rank].size);
    if (given_b.size() > 1)
        shape.push_back(b.axes[rank + 1].size);
    return shape;
}

nb::object matmul(nb::handle given_a, nb::handle given_b, nb::handle out,
                  std::optional<std::string_view> mode, nb::handle stream) {
    const sheaf_math math = math_named(mode);
    Array a(given_a, "a", Access::read), b(given_b, "b", Access::read);
    if (a.element != b.element) {
        if (!a.library->python.is(b.library->python))
            raise(PyExc_TypeError, "a is ", a.element->name, " and b is ", b.element->name,
                  ", but arrays of two libraries must have one dtype");
        const nb::object both = a.library->python.attr("promote")(given_a, given_b);
        a = {both[0], "a", Access::read};
        b = {both[1], "b", Access::read};
    }
    if (a.element->family == Element::Family::other)
        raise(PyExc_TypeError, "sheaf multiplies floats and complex numbers, and not ",
              a.element->name);
    Moves before, after;
    for (Array *factor : {&a, &b})
        if (!aligned(*factor)) {
            const Array dense = factor->allocate(factor->shape(), *factor->element);
            append_copy(before, dense, std::exchange(*factor, dense), SHEAF_REPLACE);
        }

    const bool a_is_vector = a.axes.size() == 1, b_is_vector = b.axes.size() == 1;
    const Shape shape = broadcast_factors(a, b);
    const Array result = !out.is_none()
                             ? Array(out, "out", Access::write)
                             : (b.on_gpu() && !a.on_gpu() ? b : a).allocate(shape, *a.element);
    if (!std::ranges::equal(result.axes, shape, {}, &Axis::size))
        raise(PyExc_ValueError, "out has the shape ", text_of(result.shape()),
              ", but the product has ", text_of(shape));
    Array c = result;
    const Element &sums = a.element->bytes == 2 ? *element_named("float32") : *a.element;
    if (must_convert(*c.element, sums) || !aligned(c) || may_overlap(c, a) || may_overlap(c, b)) {
        c = result.allocate(shape, sums);
        append_copy(after, result, c, SHEAF_REPLACE);
    }
    if (b_is_vector)
        c.axes.push_back({1, 0});
    if (a_is_vector)
        c.axes.insert(c.axes.end() - 1, {1, 0});

    if (c.size() > 0) {
        const auto arrays = std::make_shared<Arrays>();
        arrays->owners.reserve(3);
        for (const Array *operand : {&c, &a, &b})
            arrays->add(*operand);
        arrays->add(before);
        arrays->add(after);
        Batches batches(a, b, c, math);
        const Ordering ordering(arrays, stream);
        ordering.run([&](sheaf_queue queue) {
            sheaf_status status = run_moves(before, queue);
            if (status == SHEAF_SUCCESS)
                status = batches.run({a.data, b.data, c.data}, queue);
            return status == SHEAF_SUCCESS ? run_moves(after, queue) : status;
        });
        ordering.end();
    }
    // NumPy alone has scalars. A given stream may not have written it yet.
    const bool scalar =
        shape.empty() && out.is_none() && stream.is_none() && result.library->to_dlpack.is_none();
    return scalar ? result.owner->source[nb::tuple()] : result.owner->source;
}

} // namespace

void define_products(nb::module_ &module) {
    const auto any = nb::arg().none();
    module.def("matmul", matmul, any, any, any, any, any);
}

} // namespace sheaf::python
