// Which stream a call's work goes on, and how long its arrays must live.
#pragma once

#include "operand.hpp"

namespace sheaf::python {

// All that one call, plan or exchange touches.
struct Arrays {
    struct OnGpu {
        const Library *library;
        int device;
        nb::handle example;
    };

    void add(const Array &array);
    void add(const Moves &moves);

    std::vector<std::shared_ptr<Export>> owners;
    std::vector<OnGpu> gpus; // each library and device once; the first decides
    bool on_host = false, large = false;
};

class Stream;

class Ordering {
public:
    // From now on queue() follows the current streams of the arrays' libraries.
    Ordering(std::shared_ptr<const Arrays> arrays, nb::handle given_stream);

    [[nodiscard]] sheaf_queue queue() const;

    // Call it when all work is queued. Unless a stream was given, the libraries' later work follows
    // it, and arrays on the host are complete.
    void end() const;

    // Queues work without the GIL. It returns a sheaf_status.
    template <class Work>
    void run(const Work &work) const {
        const sheaf_status status = [&] {
            const nb::gil_scoped_release unlocked;
            return work(queue());
        }();
        if (status != SHEAF_SUCCESS) {
            const std::string message = sheaf_last_error();
            keep_arrays(); // some of it may have been queued
            throw Error(status, message);
        }
    }

    void keep_arrays() const;

private:
    std::shared_ptr<const Arrays> arrays_;
    bool given_;
    nb::object stream_object_;
    std::shared_ptr<Stream> stream_; // null on the host
    std::vector<std::shared_ptr<Stream>> others_;
};

sheaf_status run_moves(const Moves &moves, sheaf_queue queue);

// Lets go of the arrays whose work is complete.
void release_arrays();

} // namespace sheaf::python
