// Copies that are too large for the cache.
#include "backend/host/host.hpp"
#include "support/settings.hpp"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace sheaf::host {
namespace {

#ifdef __x86_64__
// A store that bypasses the cache need not read its line first. The processor prefetches within a
// page only, so several pages advance together.
[[gnu::target("avx2")]] void stream(std::byte *dst, const std::byte *src, size_t bytes) {
    constexpr size_t line = 64, page = 4096, pages = 4, ahead = pages * page;
    size_t done = std::min(bytes, -reinterpret_cast<uintptr_t>(dst) % line);
    std::memcpy(dst, src, done);
    for (; bytes - done >= pages * page; done += pages * page)
        for (size_t column = done; column < done + page; column += line)
            for (size_t at = column; at < column + pages * page; at += page) {
                _mm_prefetch(src + std::min(at + ahead, bytes - 1), _MM_HINT_T1);
                for (const size_t half : {at, at + line / 2})
                    _mm256_stream_si256(
                        reinterpret_cast<__m256i *>(dst + half),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i *>(src + half)));
            }
    _mm_sfence();
    std::memcpy(dst + done, src + done, bytes - done);
}
#endif

} // namespace

void run_bulk(const Transfer &transfer) {
#ifdef __x86_64__
    if (transfer.plain() && transfer.src.contiguous() && transfer.dst.contiguous() && has_avx2() &&
        settings().host_path != HostPath::portable)
        return stream(transfer.dst.pointer() + transfer.dst.offset,
                      transfer.src.pointer() + transfer.src.offset,
                      static_cast<size_t>(transfer.bytes));
#endif
    run(transfer);
}

} // namespace sheaf::host
