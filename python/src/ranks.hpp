// What the calls between ranks share.
#pragma once

#include "streams.hpp"

#include <sheaf_mpi.h>

#include <optional>

namespace sheaf::python {

// Runs a call that may wait for other ranks, without the GIL. Ctrl-C ends it as a timeout does.
template <class Call>
void interruptibly(const Call &call) {
    const auto interrupted = [](void * /*data*/) {
        const nb::gil_scoped_acquire locked;
        return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0 ? 1 : 0;
    };
    check(sheaf_set_interrupt_check(interrupted, nullptr));
    const sheaf_status status = [&] {
        const nb::gil_scoped_release unlocked;
        return call();
    }();
    const std::string message = status == SHEAF_SUCCESS ? "" : sheaf_last_error();
    check(sheaf_set_interrupt_check(nullptr, nullptr));
    if (PyErr_Occurred() != nullptr)
        throw nb::python_error();
    if (status != SHEAF_SUCCESS)
        throw Error(status, message);
}

// Tests leave the operation whole after Ctrl-C, but only the blocking call knows SHEAF_TIMEOUT.
template <class Test, class Finish>
void test_or_finish(const Test &test, const Finish &finish) {
    static const bool timed = [] {
        sheaf_setting_info setting{};
        setting.struct_size = sizeof setting;
        for (int index = 0; index < detail::get<int>(sheaf_setting_count); ++index) {
            check(sheaf_setting_query(index, &setting));
            if (std::string_view(setting.name) == "SHEAF_TIMEOUT")
                return std::string_view(setting.normalized) != setting.default_value;
        }
        return false;
    }();
    if (timed)
        interruptibly(finish);
    else
        poll(test);
}

// For arrays that MPI or a peer may still use.
inline void leak(std::optional<Ordering> &ordering) noexcept {
    std::construct_at(&ordering); // over the old value, whose destructor never runs
}

// A wait releases the GIL, so another thread or a signal handler could use the same object.
class InUse {
public:
    InUse(bool &flag, const char *what) : flag_(flag) {
        if (flag)
            raise(PyExc_RuntimeError, "another call is using this ", what);
        flag = true;
    }
    InUse(const InUse &) = delete;
    InUse &operator=(const InUse &) = delete;
    ~InUse() { flag_ = false; }

private:
    bool &flag_;
};

} // namespace sheaf::python
