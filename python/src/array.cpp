#include "array.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>

namespace sheaf::python {
namespace {

const Library &library_of(nb::handle array) {
    static auto &known = *new std::unordered_map<PyObject *, Library>;
    const nb::handle type = array.type();
    if (const auto found = known.find(type.ptr()); found != known.end())
        return found->second;
    const nb::object python = nb::module_::import_("sheaf._libraries").attr("library_of")(type);
    const Library library{python, python.attr("to_dlpack"), python.attr("current_stream"),
                          nb::cast<bool>(python.attr("immutable")),
                          nb::cast<bool>(python.attr("has_flags"))};
    // No other type may get its address.
    return known.try_emplace(type.inc_ref().ptr(), library).first->second;
}

// `strides` count `unit` bytes, and are null for a dense array.
template <class Number>
Axes axes_of(int dimensions, const Number *shape, const Number *strides, int64_t unit,
             int64_t element_bytes) {
    Axes axes(static_cast<size_t>(dimensions));
    for (size_t axis = axes.size(); axis-- > 0; element_bytes *= shape[axis])
        axes[axis] = {shape[axis], strides != nullptr ? strides[axis] * unit : element_bytes};
    return axes;
}

// Both give whether the array is read-only.
bool read_buffer(Array &array, const char *name) {
    const nb::handle source = array.owner->source;
    if (PyObject_CheckBuffer(source.ptr()) == 0)
        raise(PyExc_TypeError, name, " is a ", nb::inst_name(source).c_str(),
              ", which has neither DLPack nor the buffer protocol");
    Py_buffer &buffer = array.owner->buffer;
    if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_RECORDS_RO) == 0) {
        array.element =
            element_of_format(buffer.format != nullptr ? buffer.format : "B", buffer.itemsize);
    } else { // some dtypes, such as bfloat16, have no format
        PyErr_Clear();
        if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_STRIDES) != 0)
            throw nb::python_error();
    }
    if (array.element == nullptr && nb::hasattr(source, "dtype"))
        array.element = &element_of_dtype(source.attr("dtype"));
    if (array.element == nullptr || array.element->bytes != buffer.itemsize)
        raise(PyExc_TypeError, name,
              " has elements that sheaf does not know: make it a NumPy array");
    array.data = static_cast<std::byte *>(buffer.buf);
    array.axes = axes_of(buffer.ndim, buffer.shape, buffer.strides, 1, buffer.itemsize);
    return buffer.readonly != 0;
}

// DLPack's DLManagedTensorVersioned.
struct VersionedTensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(VersionedTensor *);
    uint64_t flags;
    nb::dlpack::dltensor tensor;
};

// The same checks in Python would take longer than the export.
void refuse_flags(nb::handle tensor, const Element &element) {
    static const nb::handle requires_grad = interned("requires_grad"), is_neg = interned("is_neg"),
                            is_conj = interned("is_conj");
    if (nb::cast<bool>(tensor.attr(requires_grad)))
        raise(PyExc_ValueError, "sheaf computes no gradients: pass tensor.detach()");
    if (nb::cast<bool>(tensor.attr(is_neg)()) ||
        (element.family == Element::Family::complex && nb::cast<bool>(tensor.attr(is_conj)())))
        raise(PyExc_ValueError, "this view is conjugated or negated only by a flag: pass "
                                "tensor.resolve_conj().resolve_neg()");
}

// The capsule is not consumed, so it frees the tensor itself.
bool read_dlpack(Array &array, const char *name) {
    Export &owner = *array.owner;
    owner.capsule = array.library->to_dlpack(owner.source);
    const bool versioned = PyCapsule_IsValid(owner.capsule.ptr(), "dltensor_versioned") != 0;
    const void *const held =
        PyCapsule_GetPointer(owner.capsule.ptr(), versioned ? "dltensor_versioned" : "dltensor");
    if (held == nullptr)
        throw nb::python_error();
    const auto *const newer = versioned ? static_cast<const VersionedTensor *>(held) : nullptr;
    if (versioned && newer->major != 1)
        raise(PyExc_TypeError, name, " has version ", newer->major, " of DLPack");
    const auto &tensor =
        versioned ? newer->tensor : *static_cast<const nb::dlpack::dltensor *>(held);

    enum : uint8_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };
    if (const int32_t kind = tensor.device.device_type; kind == cuda || kind == cuda_managed)
        array.device = tensor.device.device_id;
    else if (kind != cpu && kind != cuda_host)
        raise(PyExc_TypeError, name, " is neither on the host nor on a CUDA device");
    array.element = element_of_dlpack(tensor.dtype);
    if (array.element == nullptr)
        raise(PyExc_TypeError, name, " has a dtype that sheaf does not know: view it as integers");
    if (array.library->has_flags)
        refuse_flags(owner.source, *array.element);
    array.data = static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
    array.axes = axes_of(tensor.ndim, tensor.shape, tensor.strides, array.element->bytes,
                         array.element->bytes);
    constexpr uint64_t read_only_or_copied = 3;
    return versioned && (newer->flags & read_only_or_copied) != 0;
}

} // namespace

Array::Array(nb::handle array, const char *name, Access access)
    : owner(std::make_shared<Export>(array)), library(&library_of(array)) {
    const bool read_only =
        library->to_dlpack.is_none() ? read_buffer(*this, name) : read_dlpack(*this, name);
    if (access == Access::write && (read_only || library->immutable))
        raise(PyExc_ValueError, name, " is read-only");
}

Array Array::allocate(const Shape &shape, const Element &of) const {
    return {library->python.attr("empty")(owner->source, shape, of.name), "the result",
            Access::write};
}

Shape Array::shape() const {
    Shape sizes(axes.size());
    std::ranges::transform(axes, sizes.begin(), &Axis::size);
    return sizes;
}

int64_t Array::size() const {
    int64_t product = 1;
    for (const Axis &axis : axes)
        product *= axis.size;
    return product;
}

bool Array::dense() const {
    int64_t stride = element->bytes;
    for (size_t axis = axes.size(); axis-- > 0; stride *= axes[axis].size)
        if (axes[axis].size != 1 && axes[axis].stride != stride)
            return size() == 0;
    return true;
}

bool Array::broadcast_to(const Shape &wanted) {
    Axes fitted = axes;
    while (fitted.size() > wanted.size() && fitted.front().size == 1)
        fitted.erase(fitted.begin());
    if (fitted.size() > wanted.size())
        return false;
    fitted.insert(fitted.begin(), wanted.size() - fitted.size(), {1, 0});
    for (size_t axis = 0; axis < wanted.size(); ++axis)
        if (fitted[axis].size == 1)
            fitted[axis] = {wanted[axis], 0};
        else if (fitted[axis].size != wanted[axis])
            return false;
    axes = std::move(fitted);
    return true;
}

std::string text_of(const Shape &shape) {
    return nb::repr(nb::tuple(nb::cast(shape))).c_str();
}

} // namespace sheaf::python
