// One intercepted call. A wrapper names each buffer that counts on this rank; where one must be
// staged, these methods rewrite the arguments that describe it.
#pragma once

#include "compat/pmpi/direct/schedule.hpp"
#include "compat/pmpi/group.hpp"
#include "compat/pmpi/requests.hpp"

#include <optional>
#include <utility>

namespace sheaf::pmpi {

// A local call blocks too, but may come from inside MPI, as from an op, so it tests no request.
// A deferred one ends with a later call on its window or file.
enum class Mode : uint8_t { local, blocking, deferred, nonblocking, persistent };

// What is known of an incoming message beside the room for it.
enum class Fit : uint8_t { unknown, fits, too_long };

// One of MPI's arrays of counts or displacements, of either width.
class Numbers {
public:
    template <class Number>
    Numbers(const Number *array)
        : array_(array), at_([](const void *first, int index) -> int64_t {
              return static_cast<const Number *>(first)[index];
          }) {}

    int64_t operator[](int index) const { return at_(array_, index); }

private:
    const void *array_;
    int64_t (*at_)(const void *, int);
};

class Call {
public:
    explicit Call(Mode mode, const void *caller = nullptr) : mode_(mode), caller_(caller) {}

    Culprit culprit;
    int target = MPI_PROC_NULL; // of a one-sided call

    [[nodiscard]] bool makes_request() const { return mode_ >= Mode::nonblocking; }

    // Names the communicator that errors are raised on.
    MPI_Comm on(MPI_Comm comm) { return culprit.comm = comm; }

    // A message, as MPI_PACKED, which matches any type. Its status counts the same bytes.
    void message(auto &buffer, auto &count, MPI_Datatype &datatype, Access access) {
        if (const TypedBuffer typed{buffer, count, datatype}; !typed.passes())
            stand_in(stage_message(typed, access, Fit::unknown), buffer, count, datatype);
    }
    [[nodiscard]] static bool would_stage(const TypedBuffer &message);

    // Puts a header in the place of a message that is sent directly. It returns whether it has.
    bool header(auto &buffer, auto &count, MPI_Datatype &datatype, int destination, int tag) {
        return job != nullptr && stand_in(make_header({buffer, count, datatype}, destination, tag),
                                          buffer, count, datatype);
    }
    [[nodiscard]] bool sends_long_header() const {
        return entry_ && entry_.mapped().header_send && entry_.mapped().header_send->is_long();
    }

    // The room for a message, which may get a header instead.
    void room(auto &buffer, auto &count, MPI_Datatype &datatype, Access access,
              Fit fit = Fit::unknown) {
        const TypedBuffer typed{buffer, count, datatype};
        if (typed.is_short_on_host())
            return;
        if (job != nullptr && typed.bytes() >= shortest_header)
            stand_in(stage_room(typed, access, fit), buffer, count, datatype);
        else if (!typed.passes())
            stand_in(stage_message(typed, access, fit), buffer, count, datatype);
    }

    // For the shares of a collective that are sent directly, after MPI's own call. It is null if
    // none may be. All ranks must ask, or none. A nonblocking call has one only if its ranks need
    // not agree on anything, and no receive writes what a send reads.
    Schedule *schedule(bool even_nonblocking = false);

    // For a count that no int holds.
    void count_as_one(int64_t &count, MPI_Datatype &datatype);

    // The receive that was just staged delivers only what its status counts.
    void count_received();
    void count_received(MPI_Status *&status);

    // `count` copies for each peer. Count and type size stay, since MPI cuts a collective into
    // segments by them, and other ranks may not stage.
    void shares(auto &buffer, int64_t count, MPI_Datatype &datatype, const Peers &peers,
                Access access) {
        if (const auto other = stage_shares({buffer, count, datatype}, peers, access)) {
            buffer = other->buffer;
            datatype = other->datatype;
        }
    }

    // Counts a staged share in copies of the size of `other_type`, if `other_count` of those fill
    // it.
    template <class Count>
    void recount(Count &count, MPI_Datatype &datatype, int64_t other_count,
                 MPI_Datatype other_type) {
        const int64_t size = size_of(other_type);
        if (count > 0 && other_count > 0 && other_count != count &&
            times(other_count, size) == times(count, size_of(datatype))) {
            count = static_cast<Count>(other_count);
            datatype = bytes_at(0, size, false);
        }
    }

    // The v forms.
    void shares(auto &buffer, const auto *counts, const auto *&displacements,
                MPI_Datatype &datatype, const Peers &peers, Access access) {
        if (counts == nullptr || displacements == nullptr)
            return;
        if (const auto other = stage_v(buffer, counts, displacements, datatype, peers, access)) {
            buffer = other->buffer;
            replace(displacements, other->displacements);
            datatype = other->datatypes[0];
        }
    }

    // The w forms, whose messages are never cut up.
    void typed_shares(auto &buffer, const auto *&counts, const auto *&displacements,
                      const MPI_Datatype *&datatypes, const Peers &peers, Access access) {
        if (counts == nullptr || displacements == nullptr || datatypes == nullptr)
            return;
        if (const auto other = stage_w(buffer, counts, displacements, datatypes, peers, access)) {
            buffer = other->buffer;
            replace(counts, other->counts);
            replace(displacements, other->displacements);
            replace(datatypes, other->datatypes);
        }
    }

    // Of a reduction. It keeps its datatype and its gaps, and is always on the host, where the op
    // runs. MPI writes only the first `written` copies.
    void operand(auto &buffer, int64_t count, MPI_Datatype datatype, Access access,
                 std::optional<int64_t> written = {}) {
        if (const Stage *stage = stage_operand({buffer, count, datatype}, access, written))
            buffer = stage->data();
    }

    // Such a copy for a call that a CUDA-aware MPI does itself.
    void mirror(auto &buffer, int64_t count, MPI_Datatype datatype, Access access) {
        if (const TypedBuffer typed{buffer, count, datatype}; !typed.passes() && !mpi_takes(typed))
            operand(buffer, count, datatype, access);
    }

    // An array of the call's, for as long as the operation lasts.
    template <class Element, class Value>
    void replace(const Element *&array, const std::vector<Value> &values) {
        const auto kept = std::make_shared<std::vector<Element>>();
        staged().arrays.push_back(kept);
        for (const Value value : values)
            if (kept->emplace_back(static_cast<Element>(value)) != value)
                fail("the shares of a buffer add up to more copies than an int can count");
        array = kept->data();
    }

    // Packs, lets `mpi` call MPI, and delivers or leaves that to the request.
    int run(const auto &mpi, MPI_Request *request) {
        if (entry_) {
            guard_against_false_success(request);
            // For a persistent request too: MPICH 4.0 reads as it prepares a gather.
            entry_.mapped().pack(mode_ != Mode::persistent);
        }
        int code = mpi();
        if (entry_ || schedule_)
            code = conclude(code, request);
        if (mode_ != Mode::local)
            poll_orphans();
        return code;
    }

private:
    struct StandIn {
        void *buffer;
        int count;
        MPI_Datatype datatype;
    };
    struct StandIns {
        void *buffer;
        std::vector<int64_t> counts{}, displacements{};
        std::vector<MPI_Datatype> datatypes{};
    };

    static bool stand_in(const std::optional<StandIn> &other, auto &buffer, auto &count,
                         MPI_Datatype &datatype) {
        if (other) {
            buffer = other->buffer;
            count = other->count;
            datatype = other->datatype;
        }
        return other.has_value();
    }

    static bool mpi_takes(const TypedBuffer &typed);
    std::optional<StandIn> make_header(const TypedBuffer &typed, int destination, int tag);
    std::optional<StandIn> stage_room(const TypedBuffer &typed, Access access, Fit fit);
    std::optional<StandIn> stage_message(const TypedBuffer &typed, Access access, Fit fit);
    StandIn packed_bytes(void *data, int64_t bytes, bool fenced);
    std::optional<StandIn> stage_shares(const TypedBuffer &share, const Peers &peers,
                                        Access access);
    std::optional<StandIns> stage_v(const void *buffer, Numbers counts, Numbers displacements,
                                    MPI_Datatype datatype, const Peers &peers, Access access);
    std::optional<StandIns> stage_w(const void *buffer, Numbers counts, Numbers displacements,
                                    const MPI_Datatype *datatypes, const Peers &peers,
                                    Access access);
    const Stage *stage_operand(const TypedBuffer &typed, Access access,
                               std::optional<int64_t> written);

    Stage *stage(std::span<const Stage::Part> parts, Access access, bool mpi_takes_device);
    MPI_Datatype bytes_at(int64_t offset, int64_t bytes, bool fenced);
    MPI_Datatype dense_twin(const TypedBuffer &typed);
    Staged &staged();
    void guard_against_false_success(MPI_Request *request);
    int conclude(int code, MPI_Request *request);
    int conclude_stages(int code, MPI_Request *request);

    Mode mode_;
    const void *caller_;
    Entry entry_;
    std::unique_ptr<Schedule> schedule_;
    MPI_Status own_status_, *status_ = nullptr;
};

} // namespace sheaf::pmpi
