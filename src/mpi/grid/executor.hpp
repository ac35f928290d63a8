// Where a rank's part of a call runs.
#pragma once

#include "engine/move.hpp"
#include "engine/pointer_query.hpp"
#include "engine/queue.hpp"
#include "mpi/grid/distribution.hpp"

#include <set>

namespace sheaf::mpi {

// Who multiplies, in the order of the panels' size.
enum class Mode : uint8_t { processor, gpu, gpu_from_host };

class Executor {
public:
    explicit Executor(Queue *queue);

    // Takes note of a matrix's memory, and returns this rank's first element of it.
    std::byte *place(const Submatrix &given, const Distribution &distribution, const Type &element);

    // The GPU that holds some of the matrices, and so the panels; else the host.
    [[nodiscard]] Device *device() const { return device_; }
    [[nodiscard]] Mode mode() const;
    // If all matrices were in such memory.
    [[nodiscard]] Mode mode_for(MemoryType memory) const;

    // The rest lies between these two, which order it as the caller's queue promises. After a move
    // or a product fails the others do nothing, and end() throws, so that no rank is left waiting.
    void begin();
    void end();

    // Null on the host, where all work is over when its call returns.
    [[nodiscard]] Stream *stream() const { return mover_->stream(); }

    // `own` is memory of the library's, which no backend is asked about.
    void move(std::span<const Move> moves, std::span<const Allocation> own = {});

    // It may be empty, and alpha may be anything if k is 0.
    void multiply(Product product);

private:
    void attempt(const std::function<void()> &work) noexcept;

    Queue *given_;
    Device *device_ = nullptr;
    bool any_on_host_ = false;
    const Backend *shared_within_ = nullptr;
    std::set<Device *> writers_; // GPUs whose earlier work may write a matrix on the host
    std::optional<Queue> own_queue_;
    Queue *mover_ = nullptr;
    std::exception_ptr failure_;
};

} // namespace sheaf::mpi
