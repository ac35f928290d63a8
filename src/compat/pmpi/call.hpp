// One intercepted call. A wrapper names each buffer that counts on this rank; where one must be
// staged, these methods rewrite the arguments that describe it.
#pragma once

#include "compat/pmpi/group.hpp"
#include "compat/pmpi/requests.hpp"

#include <optional>
#include <utility>

namespace sheaf::pmpi {

// A local call blocks too, but may come from inside MPI, as from an op, so it tests no request.
enum class Mode : uint8_t { local, blocking, nonblocking, persistent };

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

    // Names the communicator that errors are raised on.
    MPI_Comm on(MPI_Comm comm) { return culprit.comm = comm; }

    // A message, as MPI_PACKED, which matches any type. Its status counts the same bytes.
    void message(auto &buffer, auto &count, MPI_Datatype &datatype, Access access,
                 Fit fit = Fit::unknown) {
        const TypedBuffer typed{buffer, count, datatype};
        if (const auto other = typed.passes() ? std::nullopt : stage_message(typed, access, fit)) {
            buffer = other->buffer;
            count = other->count;
            datatype = other->datatype;
        }
    }
    [[nodiscard]] static bool would_stage(const TypedBuffer &message);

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

    // Packs, lets `mpi` call MPI, and delivers or leaves that to the request.
    int run(const auto &mpi, MPI_Request *request) {
        if (entry_) {
            guard_against_false_success(request);
            // For a persistent request too: MPICH 4.0 reads as it prepares a gather.
            entry_.mapped().pack();
        }
        const int code = mpi();
        if (entry_)
            conclude(code, request);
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

    std::optional<StandIn> stage_message(const TypedBuffer &typed, Access access, Fit fit);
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
    [[nodiscard]] bool makes_request() const { return mode_ >= Mode::nonblocking; }
    Staged &staged();
    void guard_against_false_success(MPI_Request *request);
    void conclude(int code, const MPI_Request *request);

    template <class Element, class Value>
    void replace(const Element *&array, const std::vector<Value> &values) {
        const auto kept = std::make_shared<std::vector<Element>>();
        staged().arrays.push_back(kept);
        for (const Value value : values)
            if (kept->emplace_back(static_cast<Element>(value)) != value)
                fail("the shares of a buffer add up to more copies than an int can count");
        array = kept->data();
    }

    Mode mode_;
    const void *caller_;
    Entry entry_;
    MPI_Status own_status_, *status_ = nullptr;
};

} // namespace sheaf::pmpi
