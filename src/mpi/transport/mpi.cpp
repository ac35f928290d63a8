// Packed bytes that MPI sends. At first the host drives a step, and makes its copies. With the
// progress thread the stream makes them, and the two tell each other by flags how far they are.
#include "mpi/transport/pipeline.hpp"
#include "support/checked.hpp"

#include <algorithm>

namespace sheaf::mpi {
namespace {

// The copies of one direction on the stream. MPI works on one while the bus carries the next, but
// each costs a launch.
struct StagingCopies {
    static constexpr int64_t most = 16, least_bytes = 2 << 20;

    StagingCopies(const MessagePipeline &pipeline, int64_t in_use)
        : total(in_use),
          count(pipeline.staging() != nullptr ? std::clamp<int64_t>(total / least_bytes, 1, most)
                                              : 1),
          each(std::max<int64_t>(divide_up(total, count * 4096) * 4096, 1)) {}

    [[nodiscard]] size_t bytes(int64_t copy) const {
        return static_cast<size_t>(std::min(each, total - copy * each));
    }

    int64_t total, count, each;
};

// Beside the number of copies in Flags::packed: the host knows of this step, as it does not of a
// graph's.
constexpr uint8_t announced = 0x80;

// The bytes that a shortened link carries each way. A graph may hold steps of several lengths, so
// the stream names them to the progress thread, by a number in two flags.
class LengthTable {
public:
    using Lengths = std::pair<int64_t, int64_t>;
    using Number = std::array<uint8_t, 2>;

    Number number_of(Lengths lengths) {
        const std::scoped_lock lock(mutex_);
        const auto index = static_cast<size_t>(std::ranges::find(all_, lengths) - all_.begin());
        if (index == base * base)
            fail(SHEAF_ERR_LIMIT, "the progress thread has sent ", index,
                 " different lengths to one peer");
        if (index == all_.size())
            all_.push_back(lengths);
        return {static_cast<uint8_t>(index / base + 1), static_cast<uint8_t>(index % base + 1)};
    }

    // Nothing until the stream has raised both flags.
    std::optional<Lengths> at(Number number) {
        const std::scoped_lock lock(mutex_);
        if (number[0] == 0 || number[1] == 0)
            return std::nullopt;
        return all_.at((number[0] - 1U) * base + number[1] - 1U);
    }

private:
    static constexpr size_t base = 255;

    std::mutex mutex_;
    std::vector<Lengths> all_;
};

class MpiLink final : public Link {
public:
    MpiLink(const LinkSetup &setup, sheaf_transport transport)
        : setup_(setup), transport_(transport),
          out_(setup, transport == SHEAF_TRANSPORT_CUDA_AWARE),
          in_(setup, transport == SHEAF_TRANSPORT_CUDA_AWARE), out_copies_(out_, out_.bytes()),
          in_copies_(in_, in_.bytes()), sending_(out_copies_), receiving_(in_copies_) {}

    [[nodiscard]] sheaf_transport transport() const override { return transport_; }
    [[nodiscard]] std::byte *send_buffer(size_t /*phase*/) const override {
        return out_.buffer().data();
    }
    [[nodiscard]] std::byte *receive_buffer(size_t /*phase*/) const override {
        return in_.buffer().data();
    }
    [[nodiscard]] std::vector<Allocation> allocations() const override {
        return {out_.buffer().allocation(), in_.buffer().allocation()};
    }

    void shorten(int64_t out, int64_t in) override {
        if (!flags_)
            return shorten_pipelines({out, in});
        lengths_number_ = lengths_.number_of({out, in});
        shortened_ = true;
        out_copies_ = {out_, out};
        in_copies_ = {in_, in};
    }

    void begin_step() override {
        if (!flags_)
            rewind();
    }

    // With nothing to unpack, the stream need not wait for the sends until it packs again.
    [[nodiscard]] bool awaits_before_pack() const override { return flags_ && in_.bytes() == 0; }

    void signal(StreamWork &work) override {
        if (!flags_)
            return;
        expected_ += work.captured ? 0 : 1;
        for (size_t digit = 0; shortened_ && digit < lengths_number_.size(); ++digit)
            work.signals.push_back(
                {.raise = &flags_->on_device().lengths[digit], .value = lengths_number_[digit]});
        for (int64_t copy = 0; copy < out_copies_.count; ++copy) {
            if (copy > 0)
                work.flush();
            if (const int64_t at = copy * out_copies_.each;
                out_.staging() != nullptr && out_copies_.total > 0)
                work.stream.copy(out_.staging() + at, send_buffer(0) + at, out_copies_.bytes(copy));
            work.signals.push_back(
                {.raise = &flags_->on_device().packed,
                 .value = static_cast<uint8_t>((copy + 1) | (work.captured ? 0 : announced)),
                 .publishes = out_.bytes() > 0});
        }
    }

    [[nodiscard]] bool needs_stream() const override { return flags_ != nullptr; }

    void wait_for_pack(Event &packing) override {
        if (!flags_)
            out_.wait_for_pack(packing);
    }

    bool advance(int64_t packed, bool unpacked) override {
        if (!flags_)
            return advance_both(packed, unpacked);
        return packed == all_packed && read_flag((*flags_)->arrived[0]) == in_copies_.count;
    }

    [[nodiscard]] bool posted() const override { return flags_ || (out_.posted() && in_.posted()); }

    void await(StreamWork &work) override {
        if (!flags_)
            return;
        uint8_t *const flag = flags_->on_device().arrived.data();
        if (in_.staging() == nullptr || in_copies_.total == 0)
            work.waits.push_back({flag, 1});
        else
            for (int64_t copy = 0; copy < in_copies_.count; ++copy) {
                const FlagWait wait{flag, static_cast<uint32_t>(copy + 1)};
                if (work.enqueued)
                    work.stream.wait_for_flags({&wait, 1});
                const int64_t at = copy * in_copies_.each;
                work.stream.copy(receive_buffer(0) + at, in_.staging() + at,
                                 in_copies_.bytes(copy));
            }
        work.signals.push_back({.lower = flag});
    }

    [[nodiscard]] Event *filling() const override { return in_.filling(); }
    [[nodiscard]] int64_t arrived() const override { return in_.arrived(); }

    [[nodiscard]] std::string awaited() const override {
        return !received_ ? data_or_start(setup_)
               : !sent_   ? concat("peer ", setup_.peer, " to receive its data")
                          : "";
    }

    void stage_whole() override {
        out_.stage_whole(setup_);
        in_.stage_whole(setup_);
    }

    void use_progress_thread() override {
        if (flags_ || (out_.bytes() == 0 && in_.bytes() == 0))
            return;
        stage_whole();
        flags_ = setup_.failure->new_flags(setup_.device);
        write_flag((*flags_)->arrived[0], awaits_before_pack() ? 1 : 0);
        out_.leave_copies_to_caller();
        in_.leave_copies_to_caller();
    }

    // The stream's signal follows its last unpack, so the receives may be posted then.
    Activity tend() override {
        const uint8_t packed = flags_ ? read_flag((*flags_)->packed) : 0;
        if (packed == 0)
            return expected_ > 0 ? Activity::expected : Activity::none;
        if (!under_way_ && !begin_tending())
            return Activity::under_way;
        const int64_t copied = packed & ~announced;
        under_way_ =
            !advance_both(copied == sending_.count ? all_packed : copied * sending_.each, true);
        int64_t arrived = std::min(in_.arrived() / receiving_.each, receiving_.count - 1);
        if (!under_way_) {
            for (uint8_t &digit : (*flags_)->lengths)
                write_flag(digit, 0);
            write_flag((*flags_)->packed, 0);
            expected_ -= (packed & announced) != 0 ? 1 : 0;
            arrived = receiving_.count;
        }
        if (arrived != read_flag((*flags_)->arrived[0]))
            write_flag((*flags_)->arrived[0], static_cast<uint8_t>(arrived));
        return Activity::under_way;
    }

    [[nodiscard]] bool sending() const override {
        return flags_ && read_flag((*flags_)->packed) != 0;
    }

private:
    void shorten_pipelines(LengthTable::Lengths lengths) {
        out_.shorten(lengths.first);
        in_.shorten(lengths.second);
    }

    // False while the step's lengths are not known.
    bool begin_tending() {
        if (shortened_) {
            auto &digits = (*flags_)->lengths;
            const auto lengths = lengths_.at({read_flag(digits[0]), read_flag(digits[1])});
            if (!lengths)
                return false;
            shorten_pipelines(*lengths);
            sending_ = {out_, lengths->first};
            receiving_ = {in_, lengths->second};
        }
        rewind();
        return true;
    }

    void rewind() {
        out_.begin_step();
        in_.begin_step();
    }

    bool advance_both(int64_t packed, bool unpacked) {
        const bool sent = out_.advance(packed), received = in_.advance(unpacked);
        sent_.store(sent, std::memory_order_relaxed);
        received_.store(received, std::memory_order_relaxed);
        return sent && received;
    }

    LinkSetup setup_;
    sheaf_transport transport_;
    SendPipeline out_;
    ReceivePipeline in_;
    std::atomic<bool> sent_ = true, received_ = true;

    // With the progress thread.
    StagingCopies out_copies_, in_copies_; // of the step that the host queues
    StagingCopies sending_, receiving_;    // and of the one that the thread tends
    LengthTable lengths_;
    LengthTable::Number lengths_number_{};
    std::atomic<bool> shortened_ = false;
    std::shared_ptr<FlagSlot> flags_;
    std::atomic<int64_t> expected_ = 0; // announced steps that have not ended
    bool under_way_ = false;
};

} // namespace

std::unique_ptr<Link> mpi_link(const LinkSetup &setup, sheaf_transport transport) {
    return std::make_unique<MpiLink>(setup, transport);
}

} // namespace sheaf::mpi
