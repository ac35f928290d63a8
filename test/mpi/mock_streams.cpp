#include "backend/host/host.hpp"
#include "engine/execute.hpp"
#include "mpi/mock.hpp"
#include "mpi/rig.hpp"

#include "support/error.hpp"

#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <utility>

namespace sheaf::test {
namespace {

// Work that returns false is not ready, and holds up its stream.
struct Line {
    std::deque<std::function<bool()>> work;
    int64_t finished = 0;
    IndexReport report{};

    [[nodiscard]] int64_t end() const { return finished + std::ssize(work); }

    // Each question runs one piece of work, after it is answered.
    bool reached(int64_t mark) {
        if (finished >= mark)
            return true;
        if (work.front()()) {
            work.pop_front();
            ++finished;
        }
        return false;
    }
};

struct Device {
    std::recursive_mutex mutex;
    std::vector<std::weak_ptr<Line>> ordered; // with the default stream
    std::shared_ptr<Line> default_line = std::make_shared<Line>();
};

Device &device() {
    static auto *const once = new Device;
    return *once;
}

// A real GPU faults on memory that is closed to it.
void require_access(uintptr_t begin, int64_t bytes, Access access) {
    constexpr uintptr_t step = 4096;
    const uintptr_t end = begin + static_cast<uint64_t>(bytes);
    for (uintptr_t at = begin; at < end; at = std::min(at + step, std::max(end - 1, at + 1)))
        if (!mock_memory().locate(at).protection.allows(0, access))
            fail(SHEAF_ERR_DEVICE, "a kernel touched memory that is closed to the GPU");
}

void require_access(const Side &side, Access access) {
    if (side.indexed())
        require_access(reinterpret_cast<uintptr_t>(side.indices.values.values), 1, Access::read);
    if (const Strip &strip = side.strip; !side.indexed() && !strip.scattered())
        require_access(side.address + static_cast<uint64_t>(strip.low()),
                       strip.high() - strip.low(), access);
}

class MockEvent final : public Event {
public:
    explicit MockEvent(std::shared_ptr<Line> line) : line_(std::move(line)), mark_(line_->end()) {}

    void wait() override {
        while (!done())
            ;
    }
    bool done() override { return condition()(); }

    [[nodiscard]] std::function<bool()> condition() const {
        return [line = line_, mark = mark_] {
            const std::scoped_lock lock(test::device().mutex);
            return line->reached(mark);
        };
    }

private:
    std::shared_ptr<Line> line_;
    int64_t mark_;
};

class MockStream final : public Stream {
public:
    explicit MockStream(std::shared_ptr<Line> line, bool ordered = true, int gpu = 0)
        : line_(std::move(line)), ordered_(ordered), gpu_(gpu) {}

    [[nodiscard]] int device() const override { return gpu_; }
    [[nodiscard]] void *native() const override { return line_.get(); }
    bool capturing() override { return false; }
    void wait() override { record()->wait(); }
    bool idle() override { return record()->done(); }

    IndexReport drain() override {
        wait();
        return std::exchange(line_->report, {});
    }

    std::unique_ptr<Event> record() override {
        const std::scoped_lock lock(test::device().mutex);
        keep_order();
        return std::make_unique<MockEvent>(line_);
    }

    void wait_event(Event &event) override { add(static_cast<MockEvent &>(event).condition()); }

    void copy(void *dst, const void *src, size_t bytes) override {
        add([=] { return std::memcpy(behind(dst), behind(src), bytes) != nullptr; });
    }

    void copy_rows(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t row_bytes,
                   size_t rows) override {
        for (const auto &[first, pitch] :
             {std::pair<const void *, size_t>(dst, dst_pitch), {src, src_pitch}})
            if (const auto begin = reinterpret_cast<uintptr_t>(first);
                begin + (rows - 1) * pitch + row_bytes > mock_memory().locate(begin).end)
                fail(SHEAF_ERR_DEVICE, "a copy of rows left its mapping");
        add([=] {
            for (size_t row = 0; row < rows; ++row)
                std::memcpy(static_cast<char *>(behind(dst)) + row * dst_pitch,
                            static_cast<const char *>(behind(src)) + row * src_pitch, row_bytes);
            return true;
        });
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> borrow(size_t bytes) override {
        if (rig().out_of_memory)
            fail(SHEAF_ERR_NO_MEMORY, "the mock is out of memory");
        return std::make_unique<Workspace>(*this, bytes);
    }

    void add(std::function<bool()> work) {
        const std::scoped_lock lock(test::device().mutex);
        keep_order();
        line_->work.push_back(std::move(work));
    }

    // `kept` holds what the transfer borrows.
    void launch(Transfer transfer, const std::array<NodeRef, 2> &kept = {}) {
        require_access(transfer.src, Access::read);
        require_access(transfer.dst, Access::write);
        for (Side *side : {&transfer.src, &transfer.dst}) {
            side->address = behind(side->address);
            side->indices.values.values = behind(side->indices.values.values);
            side->indices.count = behind(side->indices.count);
        }
        std::shared_ptr<const Signature> kinds;
        if (transfer.arithmetic()) {
            kinds = std::make_shared<Signature>(*transfer.signature);
            transfer.signature = kinds.get();
        }
        add([transfer, kept, kinds, line = line_.get()] {
            try {
                Queue on_host(nullptr);
                run(transfer, &on_host);
                on_host.wait();
            } catch (const Failure &) {
                line->report.has_bad_index = 1;
            }
            return true;
        });
    }

private:
    // It is unmapped when the stream gets there, so a copy that was not waited for faults.
    class Workspace final : public PoolBuffer {
    public:
        Workspace(MockStream &stream, size_t bytes)
            : stream_(stream), block_(mock_pool().acquire(Pool::Use::device, bytes, 0)) {}
        ~Workspace() override {
            stream_.add([block = std::move(block_)] { return true; });
        }
        [[nodiscard]] std::span<std::byte> bytes() const override { return block_->bytes(); }

    private:
        MockStream &stream_;
        std::shared_ptr<PoolBuffer> block_;
    };

    void keep_order() {
        Device &all = test::device();
        std::erase_if(all.ordered, [](const auto &line) { return line.expired(); });
        if (line_ == all.default_line) {
            for (const auto &other : all.ordered)
                if (const auto line = other.lock(); line && !line->work.empty())
                    line_->work.push_back(MockEvent(line).condition());
        } else if (ordered_ && !all.default_line->work.empty()) {
            line_->work.push_back(MockEvent(all.default_line).condition());
        }
    }

    std::shared_ptr<Line> line_;
    bool ordered_;
    int gpu_;
};

class MockDevices final : public Devices {
public:
    int count(const char *& /*why_none*/) const override { return 1; }
    void describe(int /*device*/, sheaf_device_info &info) const override { info.has_code = 1; }
    void select(int /*device*/) const override {}
    [[nodiscard]] std::unique_ptr<Interface> visit(int /*device*/) const override { return {}; }

    // Other GPUs than the first have only these streams.
    [[nodiscard]] std::unique_ptr<Stream> create_stream(int gpu) const override {
        if (gpu != 0)
            return std::make_unique<MockStream>(std::make_shared<Line>(), false, gpu);
        const std::scoped_lock lock(device().mutex);
        auto line = std::make_shared<Line>();
        device().ordered.push_back(line);
        return std::make_unique<MockStream>(line);
    }
    [[nodiscard]] std::unique_ptr<Stream> create_side_stream(int /*device*/) const override {
        return std::make_unique<MockStream>(std::make_shared<Line>(), false);
    }
    [[nodiscard]] std::unique_ptr<Stream> borrow_stream(void * /*native*/) const override {
        return default_stream(0);
    }
    [[nodiscard]] std::unique_ptr<Stream> default_stream(int /*device*/) const override {
        return std::make_unique<MockStream>(device().default_line);
    }
};

class MockBatch final : public Batch {
public:
    explicit MockBatch(std::span<const Transfer> transfers)
        : transfers_(transfers.rbegin(), transfers.rend()) {}

    void run(Stream &stream) override {
        for (const Transfer &transfer : transfers_)
            static_cast<MockStream &>(stream).launch(transfer);
    }
    [[nodiscard]] bool usable() const override { return true; }

private:
    std::vector<Transfer> transfers_; // reversed, since they may run in any order
};

// Gives a side a layout of its own, as the upload of its tables would.
NodeRef detach(Side &side, int64_t bytes) {
    if (side.indexed())
        return {};
    Blocks blocks(0);
    for_each_run(side.strip, side.offset, side.offset + bytes, [&](int64_t offset, int64_t length) {
        blocks.add(offset, length, 1, single_byte());
    });
    const Form form = std::move(blocks).finish();
    side = {side.address + static_cast<uint64_t>(form.origin), {form.node.get(), 1, 0}};
    return form.node;
}

class MockMover final : public Mover {
public:
    void run(const Transfer &transfer, Stream &stream) const override {
        Transfer own = transfer;
        const std::array kept{detach(own.src, own.bytes), detach(own.dst, own.bytes)};
        static_cast<MockStream &>(stream).launch(own, kept);
    }

    [[nodiscard]] std::unique_ptr<Batch> prepare(std::span<const Transfer> transfers,
                                                 int /*device*/) const override {
        return std::make_unique<MockBatch>(transfers);
    }
};

class MockMultiplier final : public Multiplier {
public:
    void run(const Product &product, Stream &stream, Allowance /*allowed*/) const override {
        Product own = product;
        for (Matrix *matrix : {&own.a, &own.b, &own.c})
            matrix->data = behind(matrix->data);
        static_cast<MockStream &>(stream).add([own] {
            host::multiply(own);
            return true;
        });
    }
};

} // namespace

const Accelerator &mock_backend() {
    static const auto *const once = new Accelerator{mock_memory(),
                                                    mock_pool(),
                                                    *new MockDevices,
                                                    *new MockMover,
                                                    *new MockMultiplier,
                                                    [](const char *) {},
                                                    [] {},
                                                    "mock",
                                                    "",
                                                    ""};
    return *once;
}

void mock_host_function(Stream &stream, std::function<void()> work) {
    static_cast<MockStream &>(stream).add([work = std::move(work)] {
        work();
        return true;
    });
}

void mock_stall(Stream &stream, int milliseconds) {
    using Clock = std::chrono::steady_clock;
    static_cast<MockStream &>(stream).add(
        [end = Clock::now() + std::chrono::milliseconds(milliseconds)] {
            return Clock::now() >= end;
        });
}

} // namespace sheaf::test
