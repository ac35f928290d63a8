#include "module.hpp"

#include "streams.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace sheaf::python {
namespace {

void translate(const std::exception_ptr &thrown, void *own_exception) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error &error) {
        auto *exception = static_cast<PyObject *>(own_exception);
        switch (error.status()) {
        case SHEAF_ERR_ARGUMENT:
        case SHEAF_ERR_OVERFLOW:
        case SHEAF_ERR_LIMIT:
        case SHEAF_ERR_TRUNCATED:
        case SHEAF_ERR_FORMAT:
            exception = PyExc_ValueError;
            break;
        case SHEAF_ERR_NO_MEMORY:
            exception = PyExc_MemoryError;
            break;
        case SHEAF_ERR_TIMEOUT:
            exception = PyExc_TimeoutError;
            break;
        default:
            break;
        }
        PyErr_SetString(exception, error.what());
    }
}

void define_types(nb::module_ &module) {
    const auto pair = [](Bounds bounds) { return std::pair(bounds.lb, bounds.extent); };
    nb::class_<Type>(module, "Type")
        .def_static("deserialize",
                    [](const nb::bytes &stored) {
                        return Type::deserialize(
                            std::as_bytes(std::span(stored.c_str(), stored.size())));
                    })
        .def("serialize",
             [](const Type &type) {
                 const std::vector<std::byte> stored = type.serialize();
                 return nb::bytes(stored.data(), stored.size());
             })
        .def("describe", &Type::describe)
        .def("size", &Type::size)
        .def("bounds", [=](const Type &type) { return pair(type.bounds()); });
}

} // namespace
} // namespace sheaf::python

NB_MODULE(_core, module) {
    using namespace sheaf;
    using namespace sheaf::python;
    nb::set_leak_warnings(false); // arrays that a GPU or MPI may still use are leaked on purpose
    PyObject *const own = PyErr_NewExceptionWithDoc(
        "sheaf.Error", "The GPU or MPI failed, or this build lacks what the call needs.",
        PyExc_RuntimeError, nullptr);
    if (own == nullptr)
        throw nb::python_error();
    module.attr("Error") = nb::handle(own);
    nb::register_exception_translator(translate, own);

    int major = 0, minor = 0, patch = 0;
    check(sheaf_version(&major, &minor, &patch));
    module.attr("version") = nb::str("{}.{}.{}").format(major, minor, patch);
    module.attr("mpi") = v1::detail::get<const char *>(sheaf_build_info, SHEAF_BUILD_MPI);
    module.def("release_arrays", release_arrays);
    module.def(
        "describe",
        [](nb::handle given, const char *name, bool written) {
            const Array array(given, name, written ? Access::write : Access::read);
            return std::pair(array.shape(), array.element->name);
        },
        nb::arg().none(), nb::arg(), nb::arg());

    define_types(module);
    define_moves(module);
    define_products(module);
#ifdef WITH_MPI
    define_requests(module);
    define_exchanges(module);
#endif
}
