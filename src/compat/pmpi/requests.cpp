#include "compat/pmpi/requests.hpp"

#include "compat/pmpi/settings.hpp"

#include <algorithm>
#include <mutex>

namespace sheaf::pmpi {
namespace {

struct Table {
    std::mutex mutex;
    Requests tracked;
    std::multimap<MPI_Request, Staged> deferred; // all under one key, and so in order

    // Held while they are delivered, lest another thread go on before that. An error handler may
    // come back here.
    std::recursive_mutex orphan_mutex;
    Requests orphans;
};

Table &table() {
    static auto *const once = new Table; // static destructors must not call MPI
    return *once;
}

// Whether the last has completed.
bool test_parts(Staged &whole) {
    std::erase_if(whole.parts, [&](MPI_Request &part) {
        const Claim claim(1, &part);
        MPI_Status status{};
        int done = 0;
        const int code = PMPI_Test(&part, &done, &status);
        if (code == MPI_SUCCESS && done == 0)
            return false;
        if (const int outcome = claim.finish(0, status, code); outcome != MPI_SUCCESS)
            *whole.outcome = outcome;
        return true;
    });
    return whole.parts.empty();
}

} // namespace

std::atomic<size_t> tracked_count, orphan_count;
std::atomic<uint64_t> issued_count;

int class_of(int code) {
    if (code != MPI_SUCCESS)
        check_mpi(PMPI_Error_class(code, &code));
    return code;
}

Staged::~Staged() {
    for (MPI_Datatype &datatype : datatypes)
        if (datatype != MPI_DATATYPE_NULL)
            (void)PMPI_Type_free(&datatype); // a failure only leaks it
}

void Staged::pack(bool starts) const {
    for (const Stage &stage : stages)
        stage.pack();
    if (header_send && starts)
        header_send->send_payload();
}

int Staged::deliver(MPI_Status *status, int code) const {
    if (code != MPI_SUCCESS && !(overruns() && counted && class_of(code) == MPI_ERR_TRUNCATE))
        return code;
    int cancelled = 0;
    if (counted)
        check_mpi(PMPI_Test_cancelled(status, &cancelled));
    if (cancelled != 0)
        return code;
    if (header_receive && code == MPI_SUCCESS &&
        header_receive->deliver(counted ? status : nullptr))
        code = header_receive->correct(status, !counted);
    else
        for (const Stage &stage : stages)
            stage.unpack(counted ? length_of(*status) : all_bytes);
    if (header_send)
        header_send->complete();
    return code;
}

Entry make_entry() {
    Requests one;
    return one.extract(one.try_emplace(MPI_REQUEST_NULL).first);
}

void track(MPI_Request request, Entry entry) noexcept {
    entry.key() = request;
    Entry stale; // of a request that ended behind the interposer's back; it is freed unlocked
    const std::scoped_lock lock(table().mutex);
    stale = table().tracked.extract(request);
    table().tracked.insert(std::move(entry));
    tracked_count = table().tracked.size();
}

void defer(Entry entry) noexcept {
    const std::scoped_lock lock(table().mutex);
    table().deferred.insert(std::move(entry));
}

Entry take_deferred(MPI_File file) {
    const std::scoped_lock lock(table().mutex);
    auto &deferred = table().deferred;
    const auto found = std::ranges::find(deferred, file,
                                         [](const auto &each) { return each.second.culprit.file; });
    return found != deferred.end() && file != MPI_FILE_NULL ? deferred.extract(found) : Entry{};
}

// The lock is held throughout, lest another thread's flush return before its data is there.
void deliver_one_sided(MPI_Win window, std::optional<int> target, uint64_t last_number) {
    const auto is_over = [&](const Staged &staged) {
        return staged.culprit.window == window && staged.number <= last_number &&
               staged.target == target.value_or(staged.target);
    };
    std::vector<Entry> ended; // freed unlocked
    const std::scoped_lock lock(table().mutex);
    auto &deferred = table().deferred;
    for (auto next = deferred.begin(); next != deferred.end();)
        if (const auto current = next++; is_over(current->second))
            ended.emplace_back(deferred.extract(current)).mapped().deliver(nullptr, MPI_SUCCESS);
    for (auto &[request, staged] : table().tracked)
        if (is_over(staged) && std::exchange(staged.active, false))
            staged.deliver(nullptr, MPI_SUCCESS);
}

void Claim::take(int count) {
    const std::scoped_lock lock(table().mutex);
    for (int index = 0; index < count; ++index)
        if (const auto found = table().tracked.find(requests_[index]);
            found != table().tracked.end()) {
            entries_.resize(static_cast<size_t>(count));
            entries_[static_cast<size_t>(index)] = table().tracked.extract(found);
        }
    tracked_count = table().tracked.size();
}

// By the handles as they are now: Open MPI may give a persistent request a new one as it starts.
void Claim::put_back() noexcept {
    for (size_t index = 0; index < entries_.size(); ++index)
        if (entries_[index] && requests_[index] != MPI_REQUEST_NULL)
            track(requests_[index], std::move(entries_[index]));
}

void Claim::pack() const {
    for (const Entry &entry : entries_)
        if (entry && !entry.mapped().active)
            entry.mapped().pack(true);
}

void Claim::started() const {
    for (const Entry &entry : entries_)
        if (entry)
            entry.mapped().active = true;
}

bool Claim::advance() const {
    bool polls = false;
    for (size_t index = 0; index < entries_.size(); ++index) {
        if (!entries_[index])
            continue;
        Staged &staged = entries_[index].mapped();
        polls |= !staged.parts.empty() || (staged.active && staged.header_receive &&
                                           staged.header_receive->may_get_pieces());
        if (!staged.parts.empty() && test_parts(staged))
            check_mpi(PMPI_Grequest_complete(requests_[index]));
    }
    if (polls)
        poll_control();
    return polls;
}

int Claim::finish(int index, MPI_Status &status, int code) const {
    if (index < 0 || index >= std::ssize(entries_) || !entries_[static_cast<size_t>(index)])
        return code;
    Staged &staged = entries_[static_cast<size_t>(index)].mapped();
    if (std::exchange(staged.active, false))
        return staged.deliver(&status, code);
    // MPI_Request_get_status may have delivered it.
    return code == MPI_SUCCESS && staged.header_receive
               ? staged.header_receive->correct(&status, false)
               : code;
}

int Claim::raise(int index, int code) const {
    return Culprit{entries_[static_cast<size_t>(index)].mapped().header_receive->comm()}.raise(
        code);
}

bool Claim::adopt() {
    if (empty() || !entries_[0].mapped().active)
        return false;
    const std::scoped_lock lock(table().orphan_mutex);
    table().orphans.insert(std::move(entries_[0]));
    ++orphan_count;
    return true;
}

bool has_orphans(MPI_Comm comm) {
    const std::scoped_lock lock(table().orphan_mutex);
    return std::ranges::any_of(
        table().orphans, [&](const auto &orphan) { return orphan.second.culprit.comm == comm; });
}

void finish_orphans(bool wait) {
    const std::scoped_lock lock(table().orphan_mutex);
    Requests &orphans = table().orphans;
    for (auto next = orphans.begin(); next != orphans.end();) {
        Entry entry = orphans.extract(next);
        MPI_Request handle = entry.key(), request = handle;
        MPI_Status status{};
        int done = 1;
        const int code = wait ? PMPI_Wait(&request, &status) : PMPI_Test(&request, &done, &status);
        if (code == MPI_SUCCESS && done == 0) {
            orphans.insert(std::move(entry));
        } else {
            entry.mapped().deliver(&status, code);
            --orphan_count;
            if (request != MPI_REQUEST_NULL) // it is persistent
                check_mpi(PMPI_Request_free(&request));
        }
        next = orphans.upper_bound(handle);
    }
}

} // namespace sheaf::pmpi
