// Python's exceptions, and waits that release the GIL and answer Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>
#include <sheaf.hpp>

#include <chrono>
#include <sstream>
#include <thread>

namespace nb = nanobind;

namespace sheaf::python {

template <class... Parts>
[[noreturn]] void raise(PyObject *exception, const Parts &...parts) {
    std::ostringstream message;
    (message << ... << parts);
    PyErr_SetString(exception, message.str().c_str());
    throw nb::python_error();
}

// After a KeyboardInterrupt the caller may wait again. `done` runs without the GIL.
template <class Done>
void poll(const Done &done) {
    const auto done_soon = [&] {
        const nb::gil_scoped_release unlocked;
        for (int tries = 0; tries < 256; ++tries)
            if (done())
                return true;
        using Clock = std::chrono::steady_clock;
        for (const auto end = Clock::now() + std::chrono::milliseconds(20); Clock::now() < end;) {
            if (done())
                return true;
            std::this_thread::yield(); // a peer may be waiting for this core
        }
        return false;
    };
    while (!done_soon())
        if (PyErr_CheckSignals() != 0)
            throw nb::python_error();
}

// The entry of that name, or a ValueError that lists the names.
template <class Value, size_t count>
Value named(const std::pair<std::string_view, Value> (&table)[count], std::string_view name,
            const char *argument) {
    for (const auto &[known, value] : table)
        if (known == name)
            return value;
    std::string names;
    for (const auto &entry : table)
        names.append(names.empty() ? "'" : ", '").append(entry.first).append("'");
    raise(PyExc_ValueError, argument, " is '", name, "', but must be one of ", names);
}

} // namespace sheaf::python
