#include "backend/host/host.hpp"
#include "engine/execute.hpp"
#include "mock/work_list.hpp"

#include <chrono>
#include <cstring>
#include <functional>
#include <ranges>
#include <thread>
#include <utility>

namespace sheaf::test {
namespace {

struct DeviceStreams {
    std::vector<std::weak_ptr<WorkList>> ordered; // with the default stream
    std::shared_ptr<WorkList> default_list = WorkList::make();
};

DeviceStreams &streams_of(const Device &device) {
    static auto *const once = new std::map<const Device *, DeviceStreams>;
    return (*once)[&device];
}

uint8_t load_flag(const uint8_t *flag) {
    return std::atomic_ref(*const_cast<uint8_t *>(flag)).load(std::memory_order_acquire);
}

void store_flag(uint8_t *flag, uint32_t value) {
    std::atomic_ref(*flag).store(static_cast<uint8_t>(value), std::memory_order_release);
}

uint32_t word_at(const uint32_t *word) {
    return word != nullptr ? *behind(word) : 0;
}

void run_signal(const Signal &signal) {
    const uint32_t turn = word_at(signal.turn);
    if (signal.raise != nullptr)
        store_flag(signal.raise + turn, signal.value);
    if (signal.lower != nullptr)
        store_flag(
            signal.lower + (signal.turn != nullptr ? (turn + flag_turns - 1) % flag_turns : 0), 0);
    if (signal.turn != nullptr)
        *behind(signal.turn) = (turn + 1) % flag_turns;
    if (signal.phase != nullptr)
        *behind(signal.phase) ^= 1;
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
        : list_(std::move(list)), mark_(list_->end()) {
        if (const auto active = list_->active_capture())
            capture_ = active;
    }

    void wait() override {
        while (!done())
            std::this_thread::yield();
    }
    bool done() override {
        if (capture_)
            fail(SHEAF_ERR_DEVICE, "an event of a capture was queried");
        return condition()();
    }

    [[nodiscard]] const std::optional<std::weak_ptr<MockCapture>> &capture() const {
        return capture_;
    }

    [[nodiscard]] std::function<bool()> condition() const {
        return [list = list_, mark = mark_] {
            const auto lock = lock_work_lists();
            return list->reached(mark);
        };
    }

private:
    std::shared_ptr<WorkList> list_;
    int64_t mark_;
    std::optional<std::weak_ptr<MockCapture>> capture_; // if it was recorded in one
};

class MockStream final : public Stream {
public:
    MockStream(Device &device, std::shared_ptr<WorkList> list, bool ordered)
        : device_(device), list_(std::move(list)), ordered_(ordered) {}

    [[nodiscard]] Device &device() const override { return device_; }
    [[nodiscard]] void *native() const override { return list_.get(); }
    bool capturing() override {
        const auto lock = lock_work_lists();
        return list_->active_capture() != nullptr;
    }
    void wait() override { record()->wait(); }
    bool idle() override { return record()->done(); }

    IndexReport drain() override {
        wait();
        const auto lock = lock_work_lists();
        return std::exchange(list_->report, {});
    }

    std::unique_ptr<Event> record() override {
        const auto lock = lock_work_lists();
        if (!capturing())
            keep_order();
        return std::make_unique<MockEvent>(list_);
    }

    void wait_event(Event &event) override {
        const auto *own = dynamic_cast<MockEvent *>(&event);
        if (own == nullptr)
            return event.wait();
        const auto lock = lock_work_lists();
        const auto &recorded_in = own->capture();
        if (!recorded_in && !capturing())
            return add(own->condition());
        const auto joined = recorded_in ? recorded_in->lock() : nullptr;
        if (!joined || !joined->active)
            fail(SHEAF_ERR_DEVICE, "a stream waited for an event across the edge of a capture");
        list_->capture = joined;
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

    // The last first, since a kernel's threads have no order.
    void signal(std::span<const Signal> signals, Cancellation cancellation) override {
        count_launch();
        for (const Signal &each : signals | std::views::reverse)
            add([each, cancellation] {
                if (cancellation.failed != nullptr && load_flag(cancellation.failed) != 0)
                    *behind(cancellation.cancelled) = 1;
                if (*behind(cancellation.cancelled) == 0)
                    run_signal(each);
                return true;
            });
    }

    void write_flag(uint32_t *flag, uint32_t value) override {
        add([=] {
            store_flag(reinterpret_cast<uint8_t *>(flag), value);
            return true;
        });
    }

    void wait_for_flags(std::span<const FlagWait> waits) override {
        for (const FlagWait &wait : waits)
            add(
                [wait] {
                    uint32_t word = 0;
                    for (int byte = 0; byte < 4; ++byte)
                        word |= uint32_t{load_flag(static_cast<const uint8_t *>(wait.flag) + byte)}
                                << 8 * byte;
                    return word >= wait.least;
                },
                true);
    }

    void keep_with_graph(std::shared_ptr<void> object) override {
        const auto lock = lock_work_lists();
        list_->active_capture()->kept.push_back(std::move(object));
    }

    void add(std::function<bool()> work, bool waits_for_flag = false) {
        const auto lock = lock_work_lists();
        const auto active = list_->active_capture();
        if (active)
            return active->work.push_back({std::move(work), waits_for_flag});
        keep_order();
        list_->work.push_back({std::move(work), waits_for_flag});
    }

    std::function<void()> capture(const std::function<void()> &work) {
        const auto graph = std::make_shared<MockCapture>();
        auto lock = lock_work_lists();
        list_->capture = graph;
        lock.unlock();
        work();
        lock.lock();
        graph->active = false;
        return [this, graph] {
            for (const MockWork &each : graph->work)
                add(each.run, each.waits_for_flag);
            add([graph] { return true; });
        };
    }

    // `kept` holds what the transfer borrows.
    void launch(Transfer transfer, const std::array<NodeRef, 2> &kept = {}) {
        require_access(device_, transfer.src, Access::read);
        require_access(device_, transfer.dst, Access::write);
        const auto counts = std::make_shared<std::list<std::vector<ListCount>>>();
        for (Side *side : {&transfer.src, &transfer.dst}) {
            side->address = behind(side->address);
            look_behind(side->indices, counts->emplace_back());
        }
        // A launch takes pageable numbers along.
        Transform &transform = transfer.transform;
        const auto numbers = std::make_shared<std::list<std::vector<double>>>();
        for (const auto &[given, pageable] : {std::pair(&transform.scale, transform.pageable_scale),
                                              {&transform.shift, transform.pageable_shift}})
            *given = pageable ? numbers->emplace_back(*given, *given + transform.period).data()
                              : reachable(*given);
        std::shared_ptr<const Signature> kinds;
        if (!transfer.plain()) {
            kinds = std::make_shared<Signature>(*transfer.signature);
            transfer.signature = kinds.get();
        }
        const Selector selector = transfer.selector != nullptr ? *transfer.selector : Selector{};
        add([transfer, selector, kept, kinds, counts, numbers, list = list_.get()]() mutable {
            Queue on_host(nullptr);
            transfer.selector = &selector;
            if (word_at(selector.cancelled) == 0)
                run(transfer.in_phase(word_at(selector.phase)), &on_host);
            if (const IndexReport report = on_host.take_deferred();
                report.any() && list->report.has_bad_message == 0)
                list->report = report;
            return true;
        });
    }

private:
    template <class T>
    T *reachable(T *pointer) const {
        if (pointer != nullptr)
            require_access(device_, reinterpret_cast<uintptr_t>(pointer), 1, Access::read);
        return behind(pointer);
    }

    void look_behind(IndexList &list, std::vector<ListCount> &counts) const {
        list.values.values = reachable(list.values.values);
        list.count = reachable(list.count);
        list.first = reachable(list.first);
        if (list.message == nullptr)
            return;
        counts.assign(list.message - list.appended, list.message + 1);
        for (ListCount &count : counts) {
            count.value = reachable(count.value);
            count.phase = behind(count.phase);
        }
        list.message = &counts.back();
    }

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
        DeviceStreams &siblings = streams_of(device_);
        std::erase_if(siblings.ordered, [](const auto &list) { return list.expired(); });
        if (list_ == siblings.default_list) {
            for (const auto &other : siblings.ordered)
                if (const auto list = other.lock(); list && !list->work.empty())
                    list_->work.push_back({MockEvent(list).condition()});
        } else if (ordered_ && !siblings.default_list->work.empty()) {
            list_->work.push_back({MockEvent(siblings.default_list).condition()});
        }
    }

    Device &device_;
    std::shared_ptr<WorkList> list_;
    bool ordered_;
};

class MockBatch final : public Batch {
public:
    MockBatch(Transfers transfers, const TargetTable &table) : transfers_(table.transfers) {
        transfers_.reserve(transfers_.size() + transfers.size());
        for (auto next = transfers.rbegin(); next != transfers.rend(); ++next)
            transfers_.push_back(**next);
    }

    void run(Stream &stream, Displacements displacements) override {
        count_launch();
        for (const Transfer &transfer : transfers_)
            static_cast<MockStream &>(stream).launch(transfer.displaced(displacements));
    }
    [[nodiscard]] bool usable() const override { return true; }

private:
    std::vector<Transfer> transfers_; // those that may run in any order are reversed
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
        const std::array kept{detach(own.src, own.bytes), detach(own.dst, own.dst_bytes())};
        static_cast<MockStream &>(stream).launch(own, kept);
    }

    [[nodiscard]] std::unique_ptr<Batch> prepare(Transfers transfers,
                                                 const TargetTable &table) const override {
        return std::make_unique<MockBatch>(transfers, table);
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
    const auto lock = lock_work_lists();
    DeviceStreams &siblings = streams_of(device);
    const auto list = order ? WorkList::make() : siblings.default_list;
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

void mock_add_work(Stream &stream, std::function<bool()> work) {
    static_cast<MockStream &>(stream).add(std::move(work));
}

std::function<void()> mock_capture(Stream &stream, const std::function<void()> &work) {
    return static_cast<MockStream &>(stream).capture(work);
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
