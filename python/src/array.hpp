// Strided arrays, borrowed through the buffer protocol or DLPack.
#pragma once

#include "elements.hpp"

#include <memory>

namespace sheaf::python {

// The name of an attribute, which is then found without hashing. It is never freed.
inline nb::handle interned(const char *name) {
    PyObject *const text = PyUnicode_InternFromString(name);
    if (text == nullptr)
        throw nb::python_error();
    return text;
}

// What _libraries.py knows of a type of array.
struct Library {
    nb::object python;
    nb::object to_dlpack;      // or None for the buffer protocol
    nb::object current_stream; // or None; a library that has one frees memory in stream order
    bool immutable, has_flags;
};

// Keeps an array's memory alive and in place. Only a thread that holds the GIL may destroy it.
struct Export {
    explicit Export(nb::handle array) : source(nb::borrow(array)) {}
    Export(const Export &) = delete;
    Export &operator=(const Export &) = delete;
    ~Export() { PyBuffer_Release(&buffer); }

    nb::object source, capsule;
    Py_buffer buffer{};
};

struct Axis {
    int64_t size, stride; // the stride is in bytes

    bool operator==(const Axis &) const = default;
};
using Axes = std::vector<Axis>;
using Shape = std::vector<int64_t>;

enum class Access : uint8_t { read, write };

struct Array {
    // `name` is the argument's, for errors.
    Array(nb::handle array, const char *name, Access access);

    // A new dense array, of this one's library and on its device.
    [[nodiscard]] Array allocate(const Shape &shape, const Element &of) const;

    [[nodiscard]] bool on_gpu() const { return device != SHEAF_DEVICE_HOST; }
    [[nodiscard]] Shape shape() const;
    [[nodiscard]] int64_t size() const;
    // In C's order, with no gaps.
    [[nodiscard]] bool dense() const;
    // By NumPy's rule. False if it does not fit.
    bool broadcast_to(const Shape &wanted);

    std::shared_ptr<Export> owner;
    const Library *library;
    std::byte *data = nullptr;
    const Element *element = nullptr;
    Axes axes;
    int device = SHEAF_DEVICE_HOST;
};

// As Python writes a tuple.
std::string text_of(const Shape &shape);

} // namespace sheaf::python
