#include "mpi/transport/segment.hpp"

#include "support/error.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <utility>

namespace sheaf::mpi {
namespace {

void require(bool worked, const char *call) {
    if (!worked)
        fail(SHEAF_ERR_UNSUPPORTED, call, " failed: ", std::generic_category().message(errno));
}

std::string name_for(uint64_t nonce) {
    return concat("sheaf-", nonce, '-');
}

} // namespace

uint64_t random_nonce() {
    std::random_device entropy;
    return std::uniform_int_distribution<uint64_t>(1)(entropy);
}

// Both delegate, so that the destructor runs if they throw.
Segment::Segment(int64_t bytes, uint64_t nonce) : Segment() {
    descriptor_ = memfd_create(name_for(nonce).c_str(), MFD_CLOEXEC);
    require(descriptor_ >= 0, "memfd_create");
    require(fchmod(descriptor_, S_IRUSR | S_IWUSR) == 0, "fchmod");
    // Or a lack of memory would show later, as SIGBUS.
    require(fallocate(descriptor_, 0, 0, bytes) == 0, "fallocate");
    map(bytes);
}

Segment::Segment(int64_t bytes, uint64_t nonce, int process, int descriptor) : Segment() {
    // In another container that number is another process's.
    const std::string path = concat("/proc/", process, "/fd/", descriptor);
    std::error_code error;
    if (std::filesystem::read_symlink(path, error).native().find(name_for(nonce)) ==
        std::string::npos)
        fail(SHEAF_ERR_UNSUPPORTED, path, " is not the peer's segment",
             error ? ": " + error.message() : "");
    descriptor_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(descriptor_ >= 0, "opening the peer's segment");
    map(bytes);
    close();
}

Segment::~Segment() {
    close();
    if (data_ != nullptr)
        munmap(data_, bytes_);
}

void Segment::close() noexcept {
    if (descriptor_ >= 0)
        ::close(std::exchange(descriptor_, -1));
}

void Segment::map(int64_t bytes) {
    bytes_ = static_cast<size_t>(bytes);
    void *memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    require(memory != MAP_FAILED, "mmap");
    data_ = static_cast<std::byte *>(memory);
}

} // namespace sheaf::mpi
