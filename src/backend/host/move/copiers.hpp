// Copies one run without calling memcpy, whose dispatch costs more than a short run does.
#pragma once

#include "backend/host/move/isa.hpp"

#include <cstddef>
#include <cstring>

namespace sheaf::host {

constexpr int64_t cache_line = 64;

// A move beyond this leaves the second-level cache, and asking for its lines early pays.
constexpr int64_t far_bytes = 2 << 20;
constexpr int64_t prefetch_distance = 4096;
constexpr int64_t prefetch_rows = 32;

// The address may lie anywhere, so it is not formed as a pointer.
SHEAF_HOT void prefetch(const std::byte *near, int64_t ahead) {
    __builtin_prefetch(reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(near) +
                                                      static_cast<uint64_t>(ahead)));
}

template <int bytes, class Lane = unsigned char>
struct Register {
    // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent vector_size from an alias
    typedef Lane Type __attribute__((vector_size(bytes), aligned(1), may_alias));
};

template <int vector, int bytes>
struct Exactly {
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src) const {
        if constexpr (bytes < vector) {
            std::memcpy(dst, src, bytes);
        } else {
            using Vector = typename Register<vector>::Type;
#pragma GCC unroll 16
            for (int done = 0; done < bytes; done += vector)
                *reinterpret_cast<Vector *>(dst + done) =
                    *reinterpret_cast<const Vector *>(src + done);
        }
    }
};

// From `first` to `first + last` bytes: the two pieces may overlap, but stay inside the run.
template <int vector, int first, int last = first>
struct BothEnds {
    int64_t bytes;
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src) const {
        Exactly<vector, first>{}(dst, src);
        Exactly<vector, last>{}(dst + bytes - last, src + bytes - last);
    }
};

// At least 64 bytes.
template <int vector>
struct InLines {
    int64_t bytes;
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src) const {
        int64_t done = 0;
        for (; done + 64 <= bytes; done += 64) {
            Exactly<vector, 64>{}(dst + done, src + done);
            asm(""); // keeps the compiler from turning the loop back into memcpy
        }
        if (bytes - done > 32)
            Exactly<vector, 64>{}(dst + bytes - 64, src + bytes - 64);
        else if (bytes - done > 16)
            Exactly<vector, 32>{}(dst + bytes - 32, src + bytes - 32);
        else if (bytes > done)
            Exactly<vector, 16>{}(dst + bytes - 16, src + bytes - 16);
    }
};

// How far from the run being copied lies the one to ask for.
struct Ahead {
    int64_t dst, src;
};

template <class Copier>
struct PrefetchingFirst {
    Copier copy;
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src, Ahead ahead) const {
        prefetch(dst, ahead.dst);
        prefetch(src, ahead.src);
        copy(dst, src);
    }
};

// At least 64 bytes. The processor's own prefetcher starts afresh in every row and every page.
template <int vector>
struct Prefetching {
    int64_t bytes;
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src, Ahead ahead) const {
        const auto line = [&](int64_t at) __attribute__((always_inline)) {
            prefetch(dst + at, ahead.dst);
            prefetch(src + at, ahead.src);
            Exactly<vector, cache_line>{}(dst + at, src + at);
        };
        for (int64_t done = 0; done < bytes - cache_line; done += cache_line)
            line(done);
        line(bytes - cache_line);
    }
};

struct ByLibrary {
    int64_t bytes;
    SHEAF_HOT void operator()(std::byte *dst, const std::byte *src) const {
        std::memcpy(dst, src, static_cast<size_t>(bytes));
    }
};

// From here on memcpy's aligned stores and wider registers repay its dispatch.
constexpr int64_t long_run = 512;

// Calls loop(copier) with the best copier for runs of `bytes`.
template <int vector, class Loop>
SHEAF_HOT void with_copier(int64_t bytes, const Loop &loop) {
    if (bytes > 32) {
        if (bytes >= long_run)
            loop(ByLibrary{bytes});
        else if (bytes >= 64)
            loop(InLines<vector>{bytes});
        else
            loop(BothEnds<vector, 32>{bytes});
    } else if (bytes > 8) {
        if (bytes == 32)
            loop(Exactly<vector, 32>{});
        else if (bytes > 24)
            loop(BothEnds<vector, 16>{bytes});
        else if (bytes > 16)
            loop(BothEnds<vector, 16, 8>{bytes});
        else if (bytes == 16)
            loop(Exactly<vector, 16>{});
        else
            loop(BothEnds<vector, 8>{bytes});
    } else if (bytes == 8)
        loop(Exactly<vector, 8>{});
    else if (bytes > 4)
        loop(BothEnds<vector, 4>{bytes});
    else if (bytes == 4)
        loop(Exactly<vector, 4>{});
    else if (bytes > 1)
        loop(BothEnds<vector, 2>{bytes});
    else
        loop(Exactly<vector, 1>{});
}

} // namespace sheaf::host
