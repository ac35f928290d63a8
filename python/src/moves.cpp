// copyto, pack, unpack and plans.
#include "module.hpp"
#include "overlap.hpp"
#include "streams.hpp"

#include <nanobind/stl/string_view.h>

namespace sheaf::python {
namespace {

void run_in_order(const Moves &moves, nb::handle stream) {
    const auto arrays = std::make_shared<Arrays>();
    arrays->add(moves);
    const Ordering ordering(arrays, stream);
    ordering.run([&](sheaf_queue queue) { return run_moves(moves, queue); });
    ordering.end();
}

void copyto(nb::handle dst, nb::handle src, std::string_view op, nb::handle stream) {
    Moves moves;
    append_copy(moves, {dst, "dst", Access::write}, {src, "src", Access::read}, op_named(op));
    run_in_order(moves, stream);
}

nb::object pack_into(nb::handle given, nb::handle out, nb::handle stream) {
    Operand src = Operand::of(given, "src", Access::read);
    const int64_t bytes = src.bytes();
    Array packed = out.is_none() ? src.array.allocate({bytes}, *element_named("uint8"))
                                 : Array(out, "out", Access::write);
    nb::object result = packed.owner->source;
    Moves moves;
    append_move(moves, {Operand::packed(std::move(packed), bytes, "out"), std::move(src)});
    run_in_order(moves, stream);
    return result;
}

void unpack_from(nb::handle packed, nb::handle given, std::string_view op, nb::handle stream) {
    Operand dst = Operand::of(given, "dst", Access::write);
    Operand src = Operand::packed({packed, "packed", Access::read}, dst.bytes(), "packed");
    Moves moves;
    append_move(moves, {std::move(dst), std::move(src), op_named(op)});
    run_in_order(moves, stream);
}

// Whether one of sheaf's plans could not hold both.
bool must_follow(const Move &later, const Move &earlier) {
    const bool both_combine = later.op != SHEAF_REPLACE && earlier.op != SHEAF_REPLACE &&
                              later.dst.array.element == earlier.dst.array.element;
    return may_overlap(later.src.array, earlier.dst.array) ||
           may_overlap(later.dst.array, earlier.src.array) ||
           (!both_combine && may_overlap(later.dst.array, earlier.dst.array));
}

// It gives the result of its copies in their order. Usually that takes one of sheaf's plans.
class CopyPlan {
public:
    explicit CopyPlan(const nb::list &copies) {
        Moves moves;
        for (const nb::handle copy : copies)
            append_copy(moves, {copy[0], "dst", Access::write}, {copy[1], "src", Access::read},
                        op_named(nb::cast<std::string_view>(copy[2])));
        arrays_->add(moves);
        const Ordering ordering(arrays_, nb::none());
        const nb::gil_scoped_release unlocked;
        for (auto first = moves.begin(), end = first; first != moves.end(); first = end) {
            std::vector<sheaf_move> together;
            while (end != moves.end() && std::none_of(first, end, [&](const Move &earlier) {
                       return must_follow(*end, earlier);
                   }))
                together.push_back((end++)->describe());
            plans_.push_back(Plan::create(together, ordering.queue()));
        }
    }
    CopyPlan(const CopyPlan &) = delete;
    CopyPlan &operator=(const CopyPlan &) = delete;

    void run(nb::handle stream) const {
        const Ordering ordering(arrays_, stream);
        for (const Plan &plan : plans_)
            ordering.run([&](sheaf_queue queue) { return sheaf_plan_run(plan, queue); });
        ordering.end();
    }

private:
    std::shared_ptr<Arrays> arrays_ = std::make_shared<Arrays>();
    std::vector<Plan> plans_;
};

} // namespace

void define_moves(nb::module_ &module) {
    const auto any = nb::arg().none();
    module.def("copyto", copyto, any, any, nb::arg(), any);
    module.def("pack", pack_into, any, any, any);
    module.def("unpack", unpack_from, any, any, nb::arg(), any);
    nb::class_<CopyPlan>(module, "Plan")
        .def(nb::init<const nb::list &>())
        .def("run", &CopyPlan::run, any);
}

} // namespace sheaf::python
