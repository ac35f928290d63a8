#include "elements.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <bit>

namespace sheaf::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Builtin {
    Element element;
    Code code;
};

const std::vector<Builtin> &builtins() {
    using enum Element::Family;
    static const auto *const once =
        new std::vector<Builtin>{{{"float64", SHEAF_DOUBLE, 8, real}, Code::Float},
                                 {{"float32", SHEAF_FLOAT, 4, real}, Code::Float},
                                 {{"float16", SHEAF_FLOAT16, 2, real}, Code::Float},
                                 {{"bfloat16", SHEAF_BFLOAT16, 2, real}, Code::Bfloat},
                                 {{"complex128", SHEAF_COMPLEX_DOUBLE, 16, complex}, Code::Complex},
                                 {{"complex64", SHEAF_COMPLEX_FLOAT, 8, complex}, Code::Complex},
                                 {{"int64", SHEAF_INT64, 8}, Code::Int},
                                 {{"int32", SHEAF_INT32, 4}, Code::Int},
                                 {{"int16", SHEAF_INT16, 2}, Code::Int},
                                 {{"int8", SHEAF_INT8, 1}, Code::Int},
                                 {{"uint64", SHEAF_UINT64, 8}, Code::UInt},
                                 {{"uint32", SHEAF_UINT32, 4}, Code::UInt},
                                 {{"uint16", SHEAF_UINT16, 2}, Code::UInt},
                                 {{"uint8", SHEAF_UINT8, 1}, Code::UInt},
                                 {{"bool", SHEAF_BOOL, 1}, Code::Bool}};
    return *once;
}

const Element *builtin_of(Code code, int64_t bytes) {
    for (const Builtin &each : builtins())
        if (each.code == code && each.element.bytes == bytes)
            return &each.element;
    return nullptr;
}

const Element *make_element(nb::handle dtype) {
    const auto name = nb::cast<std::string>(nb::str(dtype));
    if (const Element *const builtin = element_named(name))
        return builtin;
    std::vector<int64_t> lengths, offsets;
    std::vector<sheaf_type> types;
    for (const nb::handle field : nb::module_::import_("sheaf._dtypes").attr("fields")(dtype)) {
        const auto [offset, bytes, kind] =
            nb::cast<std::tuple<int64_t, int64_t, std::string>>(field);
        const Element *const builtin = element_named(kind);
        offsets.push_back(offset);
        lengths.push_back(builtin != nullptr ? bytes / builtin->bytes : bytes);
        types.push_back(builtin != nullptr ? builtin->type : SHEAF_BYTE);
    }
    const auto bytes = nb::cast<int64_t>(dtype.attr("itemsize"));
    sheaf_type type = nullptr;
    check(sheaf_type_resized(Type::structure(lengths, offsets, types), 0, bytes, &type));
    return new Element{name, type, bytes};
}

} // namespace

const Element *element_named(std::string_view name) {
    for (const Builtin &each : builtins())
        if (each.element.name == name)
            return &each.element;
    return nullptr;
}

const Element *element_of_format(std::string_view format, int64_t bytes) {
    static_assert(std::endian::native == std::endian::little);
    if (format.starts_with('@') || format.starts_with('=') || format.starts_with('<'))
        format.remove_prefix(1);
    if (format == "Zf" || format == "Zd")
        return builtin_of(Code::Complex, bytes);
    for (const auto &[letters, code] : {std::pair<std::string_view, Code>("dfe", Code::Float),
                                        {"bhilqn", Code::Int},
                                        {"BHILQNc", Code::UInt},
                                        {"?", Code::Bool}})
        if (format.size() == 1 && letters.find(format[0]) != std::string_view::npos)
            return builtin_of(code, bytes);
    return nullptr;
}

const Element *element_of_dlpack(nb::dlpack::dtype dtype) {
    if (dtype.lanes != 1 || dtype.bits % 8 != 0)
        return nullptr;
    return builtin_of(static_cast<Code>(dtype.code), dtype.bits / 8);
}

const Element &element_of_dtype(nb::handle dtype) {
    static const auto *const known = new nb::dict;
    if (!known->contains(dtype))
        known->attr("setdefault")(dtype, nb::capsule(make_element(dtype)));
    return *static_cast<const Element *>(nb::cast<nb::capsule>((*known)[dtype]).data());
}

} // namespace sheaf::python
