// One-off messages and patterns, whose calls end in requests.
#include "module.hpp"
#include "ranks.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

namespace sheaf::python {
namespace {

using Envelope = std::tuple<int, int, int64_t>;

class PendingRequest {
public:
    // `begin` takes the queue and the place for the request.
    template <class Begin>
    PendingRequest(std::initializer_list<const Array *> used, nb::handle stream,
                   const Begin &begin) {
        const auto arrays = std::make_shared<Arrays>();
        for (const Array *array : used)
            arrays->add(*array);
        ordering_.emplace(arrays, stream);
        guarded([&] {
            interruptibly([&] { return begin(ordering_->queue(), &handle_, &envelope_); });
        });
    }
    PendingRequest(const PendingRequest &) = delete;
    PendingRequest &operator=(const PendingRequest &) = delete;
    ~PendingRequest() { leak(ordering_); }

    std::optional<Envelope> finish(bool wait) {
        const InUse use(in_use_, "request");
        const auto test = [&] {
            int done = 0;
            check(sheaf_request_test(&handle_, &done, &envelope_));
            return done != 0;
        };
        if (handle_ != nullptr)
            guarded([&] {
                if (wait)
                    return test_or_finish(
                        test, [&] { return sheaf_request_finish(&handle_, &envelope_); });
                const nb::gil_scoped_release unlocked;
                test();
            });
        if (handle_ != nullptr)
            return std::nullopt;
        if (failed_)
            raise(PyExc_ValueError, "the request has failed");
        if (ordering_)
            std::exchange(ordering_, std::nullopt)->end();
        return Envelope(envelope_.peer, envelope_.tag, envelope_.bytes);
    }

    [[nodiscard]] bool is_pending() const { return handle_ != nullptr; }

private:
    // A request that fails is freed. If it was given up, MPI may still read its array.
    template <class Call>
    void guarded(const Call &call) {
        const auto end = [&](bool given_up) {
            failed_ = handle_ == nullptr;
            if (failed_ && given_up)
                leak(ordering_);
            else if (failed_)
                std::exchange(ordering_, std::nullopt)->keep_arrays();
        };
        try {
            call();
        } catch (const Error &error) {
            end(error.status() == SHEAF_ERR_TIMEOUT);
            throw;
        } catch (const nb::python_error &) {
            end(true);
            throw;
        }
    }

    sheaf_request handle_ = nullptr;
    sheaf_envelope envelope_{MPI_PROC_NULL, MPI_ANY_TAG, 0};
    std::optional<Ordering> ordering_;
    bool in_use_ = false, failed_ = false;
};

// With `blocks` the request is complete. Only then is an interrupted receive cancelled.
std::unique_ptr<PendingRequest> message(bool receives, bool blocks, sheaf_fint comm,
                                        nb::handle given, int peer, int tag, nb::handle stream) {
    const Operand own = Operand::of(given, "array", receives ? Access::write : Access::read);
    const auto begin = [&](sheaf_queue queue, sheaf_request *request, sheaf_envelope *envelope) {
        const auto call = [&](auto function, auto... last) {
            return function(own.array.data, own.count, own.handle(), peer, tag, comm, queue,
                            last...);
        };
        if (blocks)
            return receives ? call(sheaf_recv_f, envelope) : call(sheaf_send_f);
        return receives ? call(sheaf_irecv_f, request) : call(sheaf_isend_f, request);
    };
    return std::make_unique<PendingRequest>(std::initializer_list{&own.array}, stream, begin);
}

template <class Number>
using Numbers = nb::ndarray<const Number, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Only close() frees it, since that is collective. The caller checks that lists which go together
// have one length.
class ArrayPattern {
public:
    void create(sheaf_fint comm, int64_t root_count, const Numbers<int32_t> &owners,
                const Numbers<int64_t> &roots, const Numbers<int64_t> &leaves) {
        const sheaf_graph graph{sizeof graph,  root_count,   static_cast<int64_t>(leaves.size()),
                                owners.data(), roots.data(), leaves.data()};
        interruptibly([&] { return sheaf_pattern_create_f(comm, &graph, nullptr, &handle_); });
        root_entries_ = root_count;
        leaf_entries_ = entries_for(leaves);
    }

    void create_from_ids(sheaf_fint comm, const Numbers<int64_t> &root_ids,
                         const Numbers<int64_t> &roots, const Numbers<int64_t> &leaf_ids,
                         const Numbers<int64_t> &leaves) {
        const sheaf_ids ids{sizeof ids,   static_cast<int64_t>(roots.size()),  root_ids.data(),
                            roots.data(), static_cast<int64_t>(leaves.size()), leaf_ids.data(),
                            leaves.data()};
        interruptibly(
            [&] { return sheaf_pattern_create_from_ids_f(comm, &ids, nullptr, &handle_); });
        root_entries_ = entries_for(roots);
        leaf_entries_ = entries_for(leaves);
    }

    std::unique_ptr<PendingRequest> start(bool reduces, nb::handle given_roots,
                                          nb::handle given_leaves, std::string_view op,
                                          nb::handle stream) {
        const InUse use(in_use_, "pattern");
        if (handle_ == nullptr)
            raise(PyExc_ValueError, "the pattern is closed");
        const Array roots(given_roots, "roots", reduces ? Access::write : Access::read),
            leaves(given_leaves, "leaves", reduces ? Access::read : Access::write);
        const SharedType root = entry_type(roots, root_entries_, "roots"),
                         leaf = entry_type(leaves, leaf_entries_, "leaves");
        if (!std::ranges::equal(std::span(roots.axes).subspan(1), std::span(leaves.axes).subspan(1),
                                {}, &Axis::size, &Axis::size))
            raise(PyExc_ValueError, "roots has the shape ", text_of(roots.shape()), " and leaves ",
                  text_of(leaves.shape()), ", but only their first axes may differ");
        const sheaf_transform conversion = make_transform();
        const bool converts = reduces ? must_convert(*roots.element, *leaves.element)
                                      : must_convert(*leaves.element, *roots.element);
        const sheaf_array array{sizeof array, roots.data, leaves.data,
                                *root,        *leaf,      converts ? &conversion : nullptr,
                                op_named(op), 0};
        const auto begin = [&](sheaf_queue queue, sheaf_request *request,
                               sheaf_envelope * /*envelope*/) {
            return sheaf_pattern_start(handle_, reduces ? SHEAF_REDUCE : SHEAF_BROADCAST, 1, &array,
                                       queue, request);
        };
        return std::make_unique<PendingRequest>(
            std::initializer_list{reduces ? &roots : &leaves, reduces ? &leaves : &roots}, stream,
            begin);
    }

    void close() {
        const InUse use(in_use_, "pattern");
        interruptibly([&] { return sheaf_pattern_free(&handle_); });
    }

    [[nodiscard]] bool is_open() const { return handle_ != nullptr; }

private:
    static int64_t entries_for(const Numbers<int64_t> &list) {
        return list.size() == 0 ? 0 : std::ranges::max(std::span(list.data(), list.size())) + 1;
    }

    // The first axis counts the entries.
    static SharedType entry_type(const Array &array, int64_t entries, const char *name) {
        if (array.axes.empty() || array.axes[0].size < entries)
            raise(PyExc_ValueError, name, " has the shape ", text_of(array.shape()), ", but needs ",
                  entries, " entries along its first axis");
        Axes axes = array.axes;
        axes[0].size = 1;
        return view_type(*array.element, axes);
    }

    sheaf_pattern handle_ = nullptr;
    int64_t root_entries_ = 0, leaf_entries_ = 0;
    bool in_use_ = false;
};

} // namespace

void define_requests(nb::module_ &module) {
    const auto any = nb::arg().none();
    const auto one = nb::arg();
    nb::class_<PendingRequest>(module, "Request")
        .def("finish", &PendingRequest::finish)
        .def("is_pending", &PendingRequest::is_pending);
    module.def("message", message, one, one, one, any, one, one, any);
    nb::class_<ArrayPattern>(module, "Pattern")
        .def(nb::init())
        .def("create", &ArrayPattern::create)
        .def("create_from_ids", &ArrayPattern::create_from_ids)
        .def("start", &ArrayPattern::start, one, any, any, one, any)
        .def("close", &ArrayPattern::close)
        .def("is_open", &ArrayPattern::is_open);
}

} // namespace sheaf::python
