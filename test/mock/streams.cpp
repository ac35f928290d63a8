#include "backend/host/host.hpp"
#include "engine/execute.hpp"
#include "mock/services.hpp"

#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <utility>

namespace sheaf::test {
namespace {

// Work that returns false is not ready, and holds up its stream.
struct WorkList {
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

struct DeviceStreams {
    std::vector<std::weak_ptr<WorkList>> ordered; // with the default stream
    std::shared_ptr<WorkList> default_list = std::make_shared<WorkList>();
};

struct AllStreams {
    std::recursive_mutex mutex;
    std::map<const Device *, DeviceStreams> by_device;
};

AllStreams &all() {
    static auto *const once = new AllStreams;
    return *once;
}

// A real GPU faults on memory that is closed to it.
void require_access(const Device &device, uintptr_t begin, int64_t bytes, Access access) {
    constexpr uintptr_t step = 4096;
    const uintptr_t end = begin + static_cast<uint64_t>(bytes);
    for (uintptr_t at = begin; at < end; at = std::min(at + step, std::max(end - 1, at + 1)))
        if (const Allocation found = mock_locate(at);
            !found.protection.allows(device.ordinal(), access) ||
            (found.kind == SHEAF_MEMORY_DEVICE && found.device != &device && !mock().peer_access))
            fail(SHEAF_ERR_DEVICE, "a kernel touched memory that is closed to the GPU");
}

void require_access(const Device &device, const Side &side, Access access) {
    if (side.indexed())
        require_access(device, reinterpret_cast<uintptr_t>(side.indices.values.values), 1,
                       Access::read);
    if (const Strip &strip = side.strip; !side.indexed() && !strip.scattered())
        require_access(device, side.address + static_cast<uint64_t>(strip.low()),
                       strip.high() - strip.low(), access);
}

void count_launch() {
    if (mock().out_of_memory) // as for a type's tables
        throw std::bad_alloc();
    ++mock().launches;
}

class MockEvent final : public Event {
public:
    explicit MockEvent(std::shared_ptr<WorkList> list)
        : list_(std::move(list)), mark_(list_->end()) {}

    void wait() override {
        while (!done())
            ;
    }
    bool done() override { return condition()(); }

    [[nodiscard]] std::function<bool()> condition() const {
        return [list = list_, mark = mark_] {
            const std::scoped_lock lock(all().mutex);
            return list->reached(mark);
        };
    }

private:
    std::shared_ptr<WorkList> list_;
    int64_t mark_;
};

class MockStream final : public Stream {
public:
    MockStream(Device &device, std::shared_ptr<WorkList> list, bool ordered)
        : device_(device), list_(std::move(list)), ordered_(ordered) {}

    [[nodiscard]] Device &device() const override { return device_; }
    [[nodiscard]] void *native() const override { return list_.get(); }
    bool capturing() override { return false; }
    void wait() override { record()->wait(); }
    bool idle() override { return record()->done(); }

    IndexReport drain() override {
        wait();
        return std::exchange(list_->report, {});
    }

    std::unique_ptr<Event> record() override {
        const std::scoped_lock lock(all().mutex);
        keep_order();
        return std::make_unique<MockEvent>(list_);
    }

    void wait_event(Event &event) override {
        if (const auto *own = dynamic_cast<MockEvent *>(&event))
            add(own->condition());
        else
            event.wait();
    }

    void copy(void *dst, const void *src, size_t bytes) override {
        add([=] { return std::memcpy(behind(dst), behind(src), bytes) != nullptr; });
    }

    void copy_rows(const RowCopy &rows) override {
        for (const auto &[first, pitch] :
             {std::pair<const void *, size_t>(rows.dst, rows.dst_pitch),
              {rows.src, rows.src_pitch}})
            if (const auto begin = reinterpret_cast<uintptr_t>(first);
                begin + (rows.rows - 1) * pitch + rows.row_bytes > mock_locate(begin).end)
                fail(SHEAF_ERR_DEVICE, "a copy of rows left its mapping");
        add([rows] {
            for (size_t row = 0; row < rows.rows; ++row)
                std::memcpy(behind(rows.dst) + row * rows.dst_pitch,
                            behind(rows.src) + row * rows.src_pitch, rows.row_bytes);
            return true;
        });
    }

    [[nodiscard]] std::unique_ptr<PoolBuffer> borrow(size_t bytes) override {
        if (mock().out_of_memory)
            fail(SHEAF_ERR_NO_MEMORY, "the mock is out of memory");
        return std::make_unique<Workspace>(*this, bytes);
    }

    void add(std::function<bool()> work) {
        const std::scoped_lock lock(all().mutex);
        keep_order();
        list_->work.push_back(std::move(work));
    }

    // `kept` holds what the transfer borrows.
    void launch(Transfer transfer, const std::array<NodeRef, 2> &kept = {}) {
        require_access(device_, transfer.src, Access::read);
        require_access(device_, transfer.dst, Access::write);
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
        add([transfer, kept, kinds, list = list_.get()] {
            try {
                Queue on_host(nullptr);
                run(transfer, &on_host);
                on_host.wait();
            } catch (const Failure &) {
                list->report.has_bad_index = 1;
            }
            return true;
        });
    }

private:
    // It is unmapped when the stream gets there, so a copy that was not waited for faults.
    class Workspace final : public PoolBuffer {
    public:
        Workspace(MockStream &stream, size_t bytes)
            : stream_(stream), bytes_(bytes),
              block_(with_idle_memory_freed(
                         [&] { return stream.device().allocate(bytes, SHEAF_MEMORY_DEVICE); }),
                     mock_free) {}
        ~Workspace() override {
            stream_.add([block = std::move(block_)] { return true; });
        }
        [[nodiscard]] std::span<std::byte> bytes() const override {
            return {static_cast<std::byte *>(block_.get()), bytes_};
        }

    private:
        MockStream &stream_;
        size_t bytes_;
        std::shared_ptr<void> block_;
    };

    void keep_order() {
        DeviceStreams &siblings = all().by_device[&device_];
        std::erase_if(siblings.ordered, [](const auto &list) { return list.expired(); });
        if (list_ == siblings.default_list) {
            for (const auto &other : siblings.ordered)
                if (const auto list = other.lock(); list && !list->work.empty())
                    list_->work.push_back(MockEvent(list).condition());
        } else if (ordered_ && !siblings.default_list->work.empty()) {
            list_->work.push_back(MockEvent(siblings.default_list).condition());
        }
    }

    Device &device_;
    std::shared_ptr<WorkList> list_;
    bool ordered_;
};

class MockBatch final : public Batch {
public:
    explicit MockBatch(std::span<const Transfer> transfers)
        : transfers_(transfers.rbegin(), transfers.rend()) {}

    void run(Stream &stream) override {
        count_launch();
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
        count_launch();
        Transfer own = transfer;
        const std::array kept{detach(own.src, own.bytes), detach(own.dst, own.bytes)};
        static_cast<MockStream &>(stream).launch(own, kept);
    }

    [[nodiscard]] std::unique_ptr<Batch>
    prepare(std::span<const Transfer> transfers) const override {
        return std::make_unique<MockBatch>(transfers);
    }
};

class MockMultiplier final : public Multiplier {
public:
    void run(const Product &product, Stream &stream, Allowance /*allowed*/) const override {
        Product own = product;
        for (Matrix *matrix : {&own.a, &own.b, &own.c}) {
            require_access(stream.device(), reinterpret_cast<uintptr_t>(matrix->data), 1,
                           Access::read);
            matrix->data = behind(matrix->data);
        }
        static_cast<MockStream &>(stream).add([own] {
            host::multiply(own);
            return true;
        });
    }
};

} // namespace

std::unique_ptr<Stream> make_mock_stream(Device &device, std::optional<StreamOrder> order) {
    const std::scoped_lock lock(all().mutex);
    DeviceStreams &siblings = all().by_device[&device];
    const auto list = order ? std::make_shared<WorkList>() : siblings.default_list;
    if (order == StreamOrder::with_default_stream)
        siblings.ordered.push_back(list);
    return std::make_unique<MockStream>(device, list, order != StreamOrder::independent);
}

const Mover &mock_mover() {
    static const auto *const once = new MockMover;
    return *once;
}

const Multiplier &mock_multiplier() {
    static const auto *const once = new MockMultiplier;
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
