// One message of MPI_PACKED on the caller's own communicator.
#pragma once

#include "mpi/message.hpp"
#include "mpi/progress.hpp"
#include "mpi/runtime.hpp"
#include "mpi/transport/message_buffer.hpp"

namespace sheaf::mpi {

// Final, since other threads call advance() as soon as the constructor has launched it.
class Request final : public PendingOperation {
public:
    enum class Way : uint8_t { send, receive };

    // `blocking`: the caller does nothing but test it until it ends.
    Request(Way way, Message message, MPI_Comm comm, Queue *queue, bool blocking);
    ~Request() override;

    // Refuses what would keep the request from ending, and leaves it alive.
    void admit() const;

    // Gives an envelope once, at the end.
    std::optional<sheaf_envelope> test();

    // Ends it after SHEAF_TIMEOUT, and throws.
    [[noreturn]] void give_up();

private:
    void abandon_if_queued() noexcept;
    void pack();
    void post_send();
    void post_receive();
    void unpack();
    bool advance() override;

    Way way_;
    Message message_;
    MPI_Comm comm_;
    Queue *queue_;
    bool blocking_;
    Device *device_ = nullptr;
    sheaf_envelope envelope_{};
    std::unique_ptr<MessageBuffer> buffer_;
    std::unique_ptr<Event> packing_;
    MPI_Request request_ = MPI_REQUEST_NULL;
    enum class Stage : uint8_t { fresh, in_line, posted } stage_ = Stage::fresh;
    bool truncated_ = false;
};

} // namespace sheaf::mpi
