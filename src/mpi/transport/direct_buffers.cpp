#include "mpi/transport/direct_buffers.hpp"

#include "backend/interface/waits.hpp"
#include "support/checked.hpp"

#include <unistd.h>

namespace sheaf::mpi {

DirectBuffers::DirectBuffers(Device *device, int64_t in_bytes, PhaseWord phase_word)
    : device_(device), phase_word_(std::move(phase_word)),
      in_pitch_(divide_up(in_bytes, int64_t{256}) * 256) {
    if (in_bytes == 0)
        return;
    if (device == nullptr) {
        in_ = my_segment_.emplace(own_bytes(), nonce_).data();
        return;
    }
    mine_ = MessageBuffer(Pool::Use::shared, own_bytes(), device);
    mine_.write(0, std::as_bytes(std::span(&nonce_, 1)));
    in_ = mine_.data();
    in_pitch_ = mine_.capacity() / int64_t{phases}; // a larger exchange may come to share them
}

DirectBuffers::Offer DirectBuffers::offer() const {
    return {nonce_, in_pitch_, mine_.capacity() > 0 ? mine_.shared() : MessageBuffer::Shared{},
            getpid(), my_segment_ ? my_segment_->descriptor() : -1};
}

void DirectBuffers::open(const Offer &offer) {
    id_ = std::max(nonce_, offer.nonce);
    out_pitch_ = offer.pitch;
    if (offer.pitch == 0)
        return;
    if (device_ == nullptr) {
        out_ = their_segment_
                   .emplace(int64_t{phases} * offer.pitch, offer.nonce, offer.process,
                            offer.descriptor)
                   .data();
        return;
    }
    theirs_ = MessageBuffer(offer.shared.handle, offer.shared.bytes, device_);
    out_ = theirs_.data() + offer.shared.offset;
    uint64_t found = 0;
    theirs_.read(offer.shared.offset, std::as_writable_bytes(std::span(&found, 1)));
    if (found != offer.nonce)
        fail(SHEAF_ERR_DEVICE, "the peer's IPC handle opened other memory");
}

void DirectBuffers::seal() {
    if (my_segment_)
        my_segment_->close();
}

bool DirectBuffers::close() {
    const bool blocked = static_cast<size_t>(theirs_.capacity()) > Pool::largest_kept_shared &&
                         StreamWaits::any_pending();
    if (blocked)
        theirs_.keep_for_good();
    theirs_ = {};
    return !blocked;
}

} // namespace sheaf::mpi
