// Seeded random messages, which mix sizes, tags, wildcards, calls and kinds of memory. Each rank
// knows what all the others send, and checks every status and every byte.
#include "suite.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <optional>
#include <random>
#include <thread>
#include <utility>

namespace suite {
namespace {

constexpr int longest_ints = 24000, traffic_room = 2 * longest_ints;

struct Letter {
    int source, destination, tag, bytes, seed;
};

class Dice {
public:
    explicit Dice(int seed) : engine_(static_cast<unsigned>(seed)) {}

    int below(int end) { return static_cast<int>(engine_() % static_cast<unsigned>(end)); }
    bool coin() { return below(2) == 0; }
    sheaf_memory kind() { return below(3) == 0 ? SHEAF_MEMORY_PAGEABLE : memory; }

private:
    std::mt19937 engine_;
};

// The odd lengths are those that the interposer's own headers take first.
std::vector<Letter> letters_of(int round) {
    Dice dice(round);
    std::vector<Letter> letters;
    for (int index = 0; index < 6 * size; ++index) {
        const int lengths[] = {24 * dice.below(4),
                               24 * dice.below(500),
                               24 * dice.below(longest_ints / 6 + 1),
                               24 * dice.below(longest_ints / 6 + 1),
                               72000,
                               9215 - 2 * dice.below(2 + 3 * round)};
        letters.push_back({dice.below(size), dice.below(size), dice.below(3),
                           lengths[dice.below(std::size(lengths))], 100 * round + index});
    }
    return letters;
}

// Bytes, or ints of which every second six are a gap.
struct Shape {
    bool gaps;
    int bytes;

    [[nodiscard]] int count() const { return gaps ? bytes / 24 : bytes; }
    [[nodiscard]] size_t place_of(size_t byte) const { return gaps ? byte + byte / 24 * 24 : byte; }
};

class Traffic {
public:
    explicit Traffic(int round) : dice_(1000 * round + rank), letters_(letters_of(round)) {
        for (const Letter &letter : letters_)
            if (letter.destination == rank)
                awaited_.push_back(letter);
    }

    void send_all() {
        for (const Letter &letter : letters_)
            if (letter.source == rank) {
                const Shape shape = sent_as(letter);
                const Array &out = arrays_.emplace_back(traffic_room, letter.seed, dice_.kind());
                const auto call = std::array{MPI_Isend, MPI_Issend, MPI_Send_init}.at(
                    static_cast<size_t>(dice_.below(3)));
                call(out, shape.count(), type_of(shape), letter.destination, letter.tag, world,
                     &sends_.emplace_back());
                if (call == MPI_Send_init)
                    MPI_Start(&sends_.back());
            }
    }

    void finish_sends() {
        MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
        for (MPI_Request &request : sends_)
            if (request != MPI_REQUEST_NULL)
                MPI_Request_free(&request);
    }

    // In the order of the letters, so each receive gets its own, whatever its tag.
    void post_receives() {
        for (const Letter &letter : awaited_) {
            const Shape shape{dice_.coin(), dice_.coin() ? 4 * longest_ints : letter.bytes + 23};
            const Array &in = arrays_.emplace_back(traffic_room, 0, dice_.kind());
            posted_.push_back({letter, shape, &in});
            MPI_Irecv(in, shape.count(), type_of(shape), letter.source,
                      dice_.coin() ? letter.tag : MPI_ANY_TAG, world, &receives_.emplace_back());
        }
    }

    void finish_receives() {
        const int count = static_cast<int>(receives_.size());
        std::vector<int> indices(receives_.size());
        std::vector<MPI_Status> statuses(receives_.size());
        for (int rest = count, done = 0; rest > 0; rest -= done) {
            if (dice_.coin()) {
                MPI_Waitany(count, receives_.data(), indices.data(), statuses.data());
                done = 1;
            } else {
                (dice_.coin() ? MPI_Waitsome : MPI_Testsome)(count, receives_.data(), &done,
                                                             indices.data(), statuses.data());
            }
            for (size_t slot = 0; slot < static_cast<size_t>(done); ++slot) {
                const Posted &posted = posted_[static_cast<size_t>(indices[slot])];
                verify(posted.letter, statuses[slot], *posted.in, posted.shape);
            }
        }
    }

    // What a wildcard gets differs between runs, so nothing here is recorded.
    void receive_as_they_come() {
        for (size_t rest = awaited_.size(); rest > 0; --rest) {
            const Letter &some = awaited_[static_cast<size_t>(dice_.below(static_cast<int>(rest)))];
            const int source = dice_.coin() ? some.source : MPI_ANY_SOURCE,
                      tag = dice_.coin() ? some.tag : MPI_ANY_TAG;
            const Array in(traffic_room, 0, dice_.kind());
            Shape shape{dice_.coin(), 4 * longest_ints};
            const MPI_Status status = receive(in, shape, source, tag);
            const auto first = std::ranges::find_if(awaited_, [&](const Letter &letter) {
                return letter.source == status.MPI_SOURCE &&
                       (tag == MPI_ANY_TAG || letter.tag == tag);
            });
            if (first == awaited_.end())
                return EXPECT(first != awaited_.end());
            verify(*first, status, in, shape);
            awaited_.erase(first);
            in.fill(0);
        }
    }

private:
    struct Posted {
        Letter letter;
        Shape shape;
        const Array *in;
    };

    static Shape sent_as(const Letter &letter) {
        return {letter.bytes % 24 == 0 && letter.seed % 2 == 0, letter.bytes};
    }

    [[nodiscard]] MPI_Datatype type_of(Shape shape) const {
        return shape.gaps ? spaced_ : MPI_BYTE;
    }

    // After a probe, the receive has just the room that the probe asks for.
    MPI_Status receive(const Array &in, Shape &shape, int source, int tag) {
        MPI_Status status{};
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Message message = MPI_MESSAGE_NULL;
        const int way = dice_.below(7);
        const auto fit = [&] {
            MPI_Get_count(&status, MPI_BYTE, &shape.bytes);
            shape.gaps = shape.gaps && shape.bytes % 24 == 0;
        };
        for (int found = 0; way < 4 && found == 0; std::this_thread::yield())
            if (way == 0)
                found = 1, MPI_Probe(source, tag, world, &status);
            else if (way == 1)
                MPI_Iprobe(source, tag, world, &found, &status);
            else if (way == 2)
                found = 1, MPI_Mprobe(source, tag, world, &message, &status);
            else
                MPI_Improbe(source, tag, world, &found, &message, &status);
        if (way < 4) {
            fit();
            probed_bytes_ = shape.bytes;
            source = status.MPI_SOURCE;
        }
        if (way == 2) {
            MPI_Mrecv(in, shape.count(), type_of(shape), &message, &status);
        } else if (way == 3) {
            MPI_Imrecv(in, shape.count(), type_of(shape), &message, &request);
        } else if (way < 5) {
            MPI_Recv(in, shape.count(), type_of(shape), source, tag, world, &status);
        } else if (way == 5) {
            MPI_Recv_init(in, shape.count(), type_of(shape), source, tag, world, &request);
            MPI_Start(&request);
        } else {
            MPI_Irecv(in, shape.count(), type_of(shape), source, tag, world, &request);
            for (int done = 0; done == 0; std::this_thread::yield())
                MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        }
        if (request != MPI_REQUEST_NULL)
            MPI_Wait(&request, &status);
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
        return status;
    }

    void verify(const Letter &letter, const MPI_Status &status, const Array &in, Shape shape) {
        int bytes = 0;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        EXPECT(bytes == letter.bytes && status.MPI_SOURCE == letter.source &&
               status.MPI_TAG == letter.tag);
        EXPECT(std::exchange(probed_bytes_, std::nullopt).value_or(bytes) == bytes);
        const std::vector<int> sent = Array::pattern(traffic_room, letter.seed, letter.source);
        std::vector<int> expected = Array::pattern(traffic_room, 0, rank);
        for (size_t byte = 0; byte < static_cast<size_t>(letter.bytes); ++byte)
            reinterpret_cast<char *>(expected.data())[shape.place_of(byte)] =
                reinterpret_cast<const char *>(sent.data())[sent_as(letter).place_of(byte)];
        EXPECT(in.read() == expected);
    }

    static Type spaced_bytes() {
        MPI_Datatype made = MPI_DATATYPE_NULL;
        MPI_Type_contiguous(24, MPI_BYTE, &made);
        MPI_Type_create_resized(Type(made), 0, 48, &made);
        return Type(made);
    }

    Dice dice_;
    const Type spaced_ = spaced_bytes();
    std::vector<Letter> letters_, awaited_;
    std::list<Array> arrays_;
    std::vector<MPI_Request> sends_, receives_;
    std::vector<Posted> posted_;
    std::optional<int> probed_bytes_;
};

void random_traffic() {
    for (int round = 0; round < 12; ++round) {
        Traffic traffic(round);
        if (round % 3 == 2)
            traffic.post_receives();
        traffic.send_all();
        round % 3 == 2 ? traffic.finish_receives() : traffic.receive_as_they_come();
        traffic.finish_sends();
        MPI_Barrier(world);
    }
}

// On another communicator and to each rank itself, with more under way than an arena may hold.
void many_under_way() {
    constexpr int messages = 12, ints = 20000;
    MPI_Comm backwards = MPI_COMM_NULL;
    MPI_Comm_split(world, 0, -rank, &backwards);
    for (const int step : {1, 0}) {
        const int own = size - 1 - rank;
        const Array out(messages * ints, 1), in(messages * ints, 2);
        MPI_Request requests[2 * messages];
        for (int index = 0; index < messages; ++index)
            MPI_Isend(out + index * ints, ints - index, MPI_INT, (own + step) % size, 0, backwards,
                      &requests[index]);
        for (int index = 0; index < messages; ++index)
            MPI_Irecv(in + index * ints, ints, MPI_INT, (own + size - step) % size, 0, backwards,
                      &requests[messages + index]);
#ifdef I_MPI_VERSION // it crashes if a synchronous send outlives its communicator
        MPI_Waitall(2 * messages, requests, MPI_STATUSES_IGNORE);
#endif
        if (step == 0)
            MPI_Comm_free(&backwards);
        MPI_Waitall(2 * messages, requests, MPI_STATUSES_IGNORE);
    }
}

// A long receive that is freed gets its data, and one that is cancelled leaves it to the next.
void long_freed_and_cancelled() {
    const Array out(longest_ints, 1), first(longest_ints, 2, SHEAF_MEMORY_PAGEABLE),
        second(longest_ints, 3);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(second, longest_ints, MPI_INT, left, 0, world, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    second.record();
    MPI_Irecv(first, longest_ints, MPI_INT, left, 0, world, &request);
    MPI_Request_free(&request);
    MPI_Barrier(world);
    MPI_Ssend(out, longest_ints, MPI_INT, right, 0, world);
    MPI_Barrier(world);
    first.record();

    // A fence tells so too.
    void *base = nullptr;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, static_cast<void *>(&base), &window);
    MPI_Irecv(first, longest_ints / 2, MPI_INT, left, 0, world, &request);
    MPI_Request_free(&request);
    PMPI_Barrier(world);
    MPI_Ssend(out + 7, longest_ints / 2, MPI_INT, right, 0, world);
    PMPI_Barrier(world);
    MPI_Win_fence(0, window);
    first.record();
    MPI_Win_free(&window);
}

// Every length that a header may have, while a long message is under way. They go to the rank
// itself, so that the other ranks keep their slots.
void every_odd_length() {
    const Array out(longest_ints, 1), in(longest_ints, 2);
    const std::vector<int> on_host = out.read();
    std::vector<char> bytes(10000);
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Isend(out, longest_ints, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    for (int length = 8191, probed = 0; length < 9220; length += 2) {
        MPI_Isend(on_host.data(), length, MPI_BYTE, 0, 1, MPI_COMM_SELF, &requests[1]);
        MPI_Probe(0, 1, MPI_COMM_SELF, &status);
        MPI_Get_count(&status, MPI_BYTE, &probed);
        EXPECT(probed == length);
        MPI_Recv(bytes.data(), length, MPI_BYTE, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        record(bytes[static_cast<size_t>(length) - 1]);
    }
    MPI_Probe(0, 0, MPI_COMM_SELF, &status);
    record(status, MPI_INT);
    MPI_Recv(in, longest_ints, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

// Each thread has its own communicator, and they do not keep in step.
void long_in_threads() {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return skip("this MPI lacks MPI_THREAD_MULTIPLE");
    std::vector<std::jthread> all;
    for (int seed = 1; seed <= 2; ++seed) {
        MPI_Comm own = MPI_COMM_NULL;
        MPI_Comm_dup(world, &own);
        all.emplace_back([own, seed]() mutable {
            if (memory != SHEAF_MEMORY_PAGEABLE)
                make_context();
            const Array out(longest_ints), in(longest_ints);
            for (int round = seed; round < 8; round += 2) {
                out.fill(round);
                MPI_Sendrecv(out, longest_ints, MPI_INT, right, 0, in, longest_ints, MPI_INT, left,
                             0, own, MPI_STATUS_IGNORE);
                EXPECT(in.read() == Array::pattern(longest_ints, round, left));
                MPI_Bcast(out, longest_ints, MPI_INT, round % size, own);
                EXPECT(out.read() == Array::pattern(longest_ints, round, round % size));
            }
            MPI_Comm_free(&own);
        });
    }
}

// sheaf's own messages meet plain ones, in both directions.
void with_sheafs_messages() {
    const Array out(longest_ints, 1), in(longest_ints, 2);
    for (int round = 0; round < 3; ++round) {
        MPI_Request request = MPI_REQUEST_NULL;
        sheaf_envelope envelope{};
        out.fill(round);
        MPI_Isend(out, longest_ints - round, MPI_INT, right, 0, world, &request);
        EXPECT(sheaf_recv(in, longest_ints, SHEAF_INT32, left, 0, world, nullptr, &envelope) ==
               SHEAF_SUCCESS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        record(envelope.bytes);
        in.record();
        MPI_Irecv(in, longest_ints, MPI_INT, right, 1, world, &request);
        EXPECT(sheaf_send(out, longest_ints, SHEAF_INT32, left, 1, world, nullptr) ==
               SHEAF_SUCCESS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        in.record();
    }
}

} // namespace

std::vector<Case> traffic_cases() {
    return {{"RandomTraffic", random_traffic},
            {"ManyUnderWay", many_under_way},
            {"LongFreedAndCancelled", long_freed_and_cancelled},
            {"EveryOddLength", every_odd_length},
            {"LongInThreads", long_in_threads},
            {"WithSheafsMessages", with_sheafs_messages}};
}

} // namespace suite
