// NCCL for the mock: a small ring of bytes for each pair of ranks, in a file of the first rank's.
#include "mock/services.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace sheaf::test {
namespace {

constexpr size_t most_nccl_ranks = 8;

struct ByteRing {
    std::atomic<size_t> written, read;
    std::array<std::byte, 1 << 16> bytes;

    // Both go on from `done`, as far as they can.
    void put(std::span<const std::byte> from, size_t &done) {
        size_t at = written;
        for (const size_t end = read + bytes.size(); done < from.size() && at < end;)
            bytes[at++ % bytes.size()] = from[done++];
        written = at;
    }
    void get(std::span<std::byte> into, size_t &done) {
        size_t at = read;
        for (const size_t end = written; done < into.size() && at < end;)
            into[done++] = bytes[at++ % bytes.size()];
        read = at;
    }
};

using ByteRings = std::array<std::array<ByteRing, most_nccl_ranks>, most_nccl_ranks>;

class MockCommunicator final : public NcclCommunicator {
public:
    MockCommunicator(const Nccl::Id &id, int rank) : rank_(static_cast<size_t>(rank)) {
        const int file = open(concat("/proc/", id[0], "/fd/", id[1]).c_str(), O_RDWR);
        void *memory =
            mmap(nullptr, sizeof(ByteRings), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        if (memory == MAP_FAILED)
            fail(SHEAF_ERR_DEVICE, "the mock cannot open NCCL's file");
        rings_ = {static_cast<ByteRings *>(memory), [=](ByteRings *rings) {
                      munmap(rings, sizeof *rings);
                      if (rank == 0)
                          close(static_cast<int>(id[1]));
                  }};
    }
    ~MockCommunicator() override { mock_note_blocking_call(); }

    void exchange(std::span<const Buffer> sends, std::span<const Buffer> receives,
                  Stream &stream) override {
        std::vector<Buffer> all(sends.begin(), sends.end());
        all.insert(all.end(), receives.begin(), receives.end());
        mock_add_work(stream, [all, send_count = sends.size(), rings = rings_, rank = rank_,
                               aborted = aborted_,
                               done = std::vector<size_t>(all.size())]() mutable {
            bool complete = true;
            for (size_t index = 0; index < all.size(); ++index) {
                const auto peer = static_cast<size_t>(all[index].peer);
                const std::span bytes(behind(all[index].bytes.data()), all[index].bytes.size());
                if (index < send_count)
                    (*rings)[rank][peer].put(bytes, done[index]);
                else
                    (*rings)[peer][rank].get(bytes, done[index]);
                complete &= done[index] == bytes.size();
            }
            return complete || *aborted;
        });
    }

    void check_health() const override {}
    void abort() noexcept override { *aborted_ = true; }

private:
    size_t rank_;
    std::shared_ptr<ByteRings> rings_;
    std::shared_ptr<std::atomic<bool>> aborted_ = std::make_shared<std::atomic<bool>>(false);
};

class MockNccl final : public Nccl {
public:
    void require_library() const override {}

    [[nodiscard]] Id unique_id() const override {
        const int file = memfd_create("mock-nccl", 0);
        if (file < 0 || ftruncate(file, sizeof(ByteRings)) != 0)
            fail(SHEAF_ERR_DEVICE, "the mock cannot make NCCL's file");
        return {getpid(), file};
    }

    [[nodiscard]] std::unique_ptr<NcclCommunicator> connect(const Id &id, int rank,
                                                            int /*size*/) const override {
        return std::make_unique<MockCommunicator>(id, rank);
    }
};

} // namespace

const Nccl &mock_nccl() {
    static const auto *const once = new MockNccl;
    return *once;
}

} // namespace sheaf::test
