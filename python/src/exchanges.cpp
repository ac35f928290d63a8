// Exchanges and halos. A communicator is its Fortran handle.
#include "module.hpp"
#include "ranks.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <sheaf_mpi.hpp>

#include <list>

namespace sheaf::python {
namespace {

// Messages or fields are added first, so that the ranks can agree on a bad one before they create
// the exchange. Only close() frees it, since that is collective.
class ArrayExchange {
public:
    ArrayExchange() = default;
    ArrayExchange(const ArrayExchange &) = delete;
    ArrayExchange &operator=(const ArrayExchange &) = delete;
    ~ArrayExchange() { leak(started_); }

    void add_message(bool receives, nb::handle array, int peer, int tag, std::string_view op) {
        const Operand operand =
            Operand::of(array, receives ? "a receive's array" : "a send's array",
                        receives ? Access::write : Access::read);
        arrays_->add(operand.array);
        types_.push_back(operand.type);
        (receives ? receives_ : sends_)
            .push_back(make_message(peer, tag, operand.array.data, operand.count, operand.handle(),
                                    op_named(op)));
    }

    void add_field(nb::handle given, Shape low, Shape high, std::vector<int32_t> axes,
                   std::vector<int32_t> staggered, std::optional<std::string_view> wire) {
        const Array array(given, "a field", Access::write);
        const size_t rank = array.axes.size();
        if (rank == 0 || low.size() != rank || high.size() != rank || axes.size() != rank ||
            staggered.size() != rank)
            raise(PyExc_ValueError, "a field has the shape ", text_of(array.shape()),
                  ", but ghosts, axes and staggered must have one entry for each of its axes");
        Lists &lists =
            lists_.emplace_back(Lists{array.shape(), Shape(rank), std::move(low), std::move(high),
                                      std::move(axes), std::move(staggered)});
        std::ranges::transform(array.axes, lists.strides.begin(), &Axis::stride);
        sheaf_field field =
            make_field(array.data, array.element->type, lists.sizes.data(), lists.low.data());
        field.ghosts_high = lists.high.data();
        field.ndims = static_cast<int32_t>(rank);
        field.axes = lists.axes.data();
        field.strides = lists.strides.data();
        field.staggered = lists.staggered.data();
        if (wire) {
            static const std::pair<std::string_view, sheaf_type> kinds[]{
                {"float16", SHEAF_FLOAT16},
                {"bfloat16", SHEAF_BFLOAT16},
                {"float32", SHEAF_FLOAT},
                {"float64", SHEAF_DOUBLE}};
            field.wire = named(kinds, *wire, "wire");
        }
        arrays_->add(array);
        fields_.push_back(field);
    }

    void create(sheaf_fint comm) {
        const Ordering ordering(arrays_, nb::none());
        interruptibly([&] {
            return sheaf_exchange_create_f(comm, std::ssize(sends_), sends_.data(),
                                           std::ssize(receives_), receives_.data(),
                                           ordering.queue(), &handle_);
        });
    }

    void create_halo(sheaf_fint comm, bool corners, bool reverse) {
        const int flags = (corners ? SHEAF_HALO_CORNERS : 0) | (reverse ? SHEAF_HALO_REVERSE : 0);
        const Ordering ordering(arrays_, nb::none());
        interruptibly([&] {
            return sheaf_halo_create_f(comm, std::ssize(fields_), fields_.data(), SHEAF_ORDER_C,
                                       flags, ordering.queue(), &handle_);
        });
    }

    void exchange(nb::handle stream) {
        const InUse use(in_use_, "exchange");
        Ordering ordering = begin(stream);
        ordering.run([&](sheaf_queue queue) { return sheaf_exchange_start(handle_, queue); });
        started_ = std::move(ordering);
        complete();
    }

    // It posts its messages, so that the caller may go on to any MPI call.
    void start(nb::handle stream) {
        const InUse use(in_use_, "exchange");
        started_ = begin(stream);
        try {
            interruptibly(
                [&] { return sheaf_exchange_start_and_post(handle_, started_->queue()); });
        } catch (...) {
            std::exchange(started_, std::nullopt)->keep_arrays();
            throw;
        }
    }

    bool finish(nb::handle stream, bool wait) {
        const InUse use(in_use_, "exchange");
        require_open();
        if (!started_)
            return true;
        const Ordering of_start = *std::exchange(started_, Ordering(arrays_, stream));
        return complete(wait);
    }

    void close() {
        const InUse use(in_use_, "exchange");
        interruptibly([&] { return sheaf_exchange_free(&handle_); });
        started_.reset();
        arrays_ = std::make_shared<Arrays>();
    }

    [[nodiscard]] bool is_open() const { return handle_ != nullptr; }

private:
    struct Lists {
        Shape sizes, strides, low, high;
        std::vector<int32_t> axes, staggered;
    };

    void require_open() const {
        if (!is_open())
            raise(PyExc_ValueError, "the exchange is closed");
    }

    [[nodiscard]] Ordering begin(nb::handle stream) const {
        require_open();
        if (started_)
            raise(PyExc_ValueError, "the exchange is started, and must be finished first");
        return {arrays_, stream};
    }

    bool complete(bool wait = true) {
        sheaf_queue queue = started_->queue();
        const auto test = [&] {
            return detail::get<int>(sheaf_exchange_test, handle_, queue) != 0;
        };
        if (wait)
            test_or_finish(test, [&] { return sheaf_exchange_finish(handle_, queue); });
        else if (const nb::gil_scoped_release unlocked; !test())
            return false;
        std::exchange(started_, std::nullopt)->end();
        return true;
    }

    std::shared_ptr<Arrays> arrays_ = std::make_shared<Arrays>();
    std::vector<SharedType> types_;
    std::vector<sheaf_message> sends_, receives_;
    std::list<Lists> lists_;
    std::vector<sheaf_field> fields_;
    sheaf_exchange handle_ = nullptr;
    std::optional<Ordering> started_;
    bool in_use_ = false;
};

} // namespace

void define_exchanges(nb::module_ &module) {
    const auto any = nb::arg().none();
    const auto one = nb::arg();
    nb::class_<ArrayExchange>(module, "Exchange")
        .def(nb::init())
        .def("add_message", &ArrayExchange::add_message, one, any, one, one, one)
        .def("add_field", &ArrayExchange::add_field, any, one, one, one, one, any)
        .def("create", &ArrayExchange::create)
        .def("create_halo", &ArrayExchange::create_halo)
        .def("exchange", &ArrayExchange::exchange, any)
        .def("start", &ArrayExchange::start, any)
        .def("finish", &ArrayExchange::finish, any, one)
        .def("close", &ArrayExchange::close)
        .def("is_open", &ArrayExchange::is_open);
    module.def("bind_device", [](sheaf_fint comm) {
        int device = 0;
        interruptibly([&] { return sheaf_bind_device_f(comm, &device); });
        return device;
    });
    module.def("type_from_mpi", [](sheaf_fint datatype) {
        return Type(detail::get<sheaf_type>(sheaf_type_from_mpi_f, datatype));
    });
}

} // namespace sheaf::python
