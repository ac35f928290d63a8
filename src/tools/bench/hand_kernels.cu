#include "tools/bench/hand_kernels.hpp"

#include <memory>

namespace sheaf::bench {
namespace {

constexpr int threads = 256;

// clang copies a uint4 in halves, through local memory.
#ifdef __NVCC__
using Wide = uint4;
#else
using Wide = unsigned __attribute__((ext_vector_type(4)));
#endif

unsigned blocks_for(int64_t items, int per_block) {
    return static_cast<unsigned>((items + per_block - 1) / per_block);
}

// Word i of the packed buffer belongs at offset(i) of the array. All loads precede the first store.
template <class Word, int loads, bool packing, class Offset>
__device__ void move_words(std::byte *__restrict__ array, Word *__restrict__ packed, uint32_t first,
                           uint32_t words, Offset offset) {
    Word held[loads];
#pragma unroll
    for (int i = 0; i < loads; ++i)
        if (const uint32_t word = first + i * threads + threadIdx.x; word < words)
            held[i] =
                packing ? *reinterpret_cast<const Word *>(array + offset(word)) : packed[word];
#pragma unroll
    for (int i = 0; i < loads; ++i)
        if (const uint32_t word = first + i * threads + threadIdx.x; word < words)
            *(packing ? packed + word : reinterpret_cast<Word *>(array + offset(word))) = held[i];
}

// Division of a number below 2^31 by one multiplication and one shift.
struct FastDivisor {
    uint32_t divisor, multiplier = 0, shift = 0;

    explicit FastDivisor(uint32_t by = 1) : divisor(by) {
        if (by == 1)
            return;
        while ((uint64_t{2} << shift) < by)
            ++shift;
        multiplier = static_cast<uint32_t>(((uint64_t{1} << (32 + shift)) - 1) / by + 1);
    }

    [[nodiscard]] __device__ uint32_t quotient(uint32_t dividend) const {
        return multiplier == 0 ? dividend : __umulhi(dividend, multiplier) >> shift;
    }
};

template <int rank>
struct Nest {
    FastDivisor counts[rank];
    int64_t strides[rank + 1];

    Nest() = default;
    Nest(const Strides &from, int64_t width) {
        for (size_t axis = 0; axis < rank; ++axis) {
            counts[axis] = FastDivisor(
                static_cast<uint32_t>(axis == 0 ? from.run / width : from.axes[axis - 1].count));
            strides[axis + 1] = from.axes[axis].bytes;
        }
        strides[0] = width;
    }

    __device__ int64_t operator()(uint32_t word) const {
        int64_t offset = 0;
#pragma unroll
        for (int axis = 0; axis < rank; ++axis) {
            const uint32_t outer = counts[axis].quotient(word);
            offset += (word - outer * counts[axis].divisor) * strides[axis];
            word = outer;
        }
        return offset + word * strides[rank];
    }
};

struct Triples {
    const int32_t *indices;
    __device__ int64_t operator()(uint32_t word) const {
        return (int64_t{indices[word / 3]} * 3 + word % 3) * 8;
    }
};

template <class Word>
constexpr int loads_of = sizeof(Word) == 16 ? 4 : 8;

template <class Word, bool packing, class Offset>
__global__ void words_kernel(std::byte *array, Word *packed, uint32_t words, Offset offset) {
    move_words<Word, loads_of<Word>, packing>(array, packed, blockIdx.x * threads * loads_of<Word>,
                                              words, offset);
}

// A block for each row. Stores are aligned, and built from two aligned loads.
__global__ void misaligned_rows(std::byte *dst, int64_t dst_pitch, const std::byte *src,
                                int64_t src_pitch, int run) {
    dst += blockIdx.x * dst_pitch;
    src += blockIdx.x * src_pitch;
    const int head = static_cast<int>(-reinterpret_cast<uintptr_t>(dst) % 16),
              words = (run - head) / 16;
    const int skip = static_cast<int>(reinterpret_cast<uintptr_t>(src + head) % 16),
              bits = skip % 4 * 8;
    const auto *from = reinterpret_cast<const Wide *>(src + head - skip);
    const int thread = static_cast<int>(threadIdx.x),
              edge = thread < head ? thread : thread + 16 * words;
    const std::byte loose = edge < run ? src[edge] : std::byte{};
    for (int word = thread; word < words; word += threads) {
        const Wide a = from[word], b = from[word + 1];
        const auto joined = [&](unsigned p, unsigned q, unsigned r, unsigned s, unsigned t) {
            return Wide{__funnelshift_r(p, q, bits), __funnelshift_r(q, r, bits),
                        __funnelshift_r(r, s, bits), __funnelshift_r(s, t, bits)};
        };
        reinterpret_cast<Wide *>(dst + head)[word] = skip < 4    ? joined(a.x, a.y, a.z, a.w, b.x)
                                                     : skip < 8  ? joined(a.y, a.z, a.w, b.x, b.y)
                                                     : skip < 12 ? joined(a.z, a.w, b.x, b.y, b.z)
                                                                 : joined(a.w, b.x, b.y, b.z, b.w);
    }
    if (edge < run)
        dst[edge] = loose;
}

// n is a multiple of 32.
__global__ void transpose_kernel(double *__restrict__ dst, const double *__restrict__ src,
                                 int64_t n) {
    __shared__ double tile[32][33];
    const unsigned x = threadIdx.x % 32, y = threadIdx.x / 32;
#pragma unroll
    for (unsigned row = 0; row < 32; row += threads / 32)
        tile[row + y][x] = src[(blockIdx.x * 32 + row + y) * n + blockIdx.y * 32 + x];
    __syncthreads(); // rows become columns
#pragma unroll
    for (unsigned row = 0; row < 32; row += threads / 32)
        dst[(blockIdx.y * 32 + row + y) * n + blockIdx.x * 32 + x] = tile[x][row + y];
}

// A block for each row, the longest first.
template <bool packing>
__global__ void triangle_kernel(std::byte *array, double *packed, int64_t n) {
    const int64_t row = n - 1 - blockIdx.x;
    for (uint32_t first = 0; first <= row; first += 8 * threads)
        move_words<double, 8, packing>(array + 8 * row * n, packed + row * (row + 1) / 2, first,
                                       static_cast<uint32_t>(row + 1),
                                       [](uint32_t word) { return 8 * word; });
}

// A thread for each record, whose number is a multiple of the block's size.
template <bool packing>
__global__ void records_kernel(std::byte *array, Wide *packed) {
    struct Record {
        uint64_t position[3], unused[3];
        uint32_t id, gap;
        uint8_t flag;
    };
    constexpr int size = 29, words = size * threads / 16;
    __shared__ Wide staged[words];
    Record &record = reinterpret_cast<Record *>(array)[blockIdx.x * threads + threadIdx.x];
    uint8_t *own = reinterpret_cast<uint8_t *>(staged) + size * threadIdx.x;
    packed += blockIdx.x * words;
    uint64_t fields[4] = {};
    if constexpr (packing) {
        for (int i = 0; i < 3; ++i)
            fields[i] = record.position[i];
        fields[3] = record.id | uint64_t{record.flag} << 32;
#pragma unroll
        for (int byte = 0; byte < size; ++byte)
            own[byte] = static_cast<uint8_t>(fields[byte / 8] >> (byte % 8 * 8));
        __syncthreads(); // a word holds several records
        for (unsigned word = threadIdx.x; word < words; word += threads)
            packed[word] = staged[word];
    } else {
        for (unsigned word = threadIdx.x; word < words; word += threads)
            staged[word] = packed[word];
        __syncthreads(); // a record lies in several words
#pragma unroll
        for (int byte = 0; byte < size; ++byte)
            fields[byte / 8] |= uint64_t{own[byte]} << (byte % 8 * 8);
        for (int i = 0; i < 3; ++i)
            record.position[i] = fields[i];
        record.id = static_cast<uint32_t>(fields[3]);
        record.flag = static_cast<uint8_t>(fields[3] >> 32);
    }
}

// One block's share of one box.
struct Share {
    std::byte *array, *packed;
    Nest<2> nest;
    uint32_t first, words;
};
constexpr int fused_loads = 4;

template <bool packing>
__global__ void fused_kernel(const Share *shares) {
    const Share share = shares[blockIdx.x];
    if (share.nest.strides[0] == 8)
        move_words<double, fused_loads, packing>(share.array,
                                                 reinterpret_cast<double *>(share.packed),
                                                 share.first, share.words, share.nest);
    else
        move_words<float, fused_loads, packing>(share.array,
                                                reinterpret_cast<float *>(share.packed),
                                                share.first, share.words, share.nest);
}

template <class Kernel, class... Arguments>
Launcher launcher(Kernel kernel, dim3 blocks, Arguments... arguments) {
    return [=](cudaStream_t stream) {
        kernel<<<blocks, threads, 0, stream>>>(arguments...);
        check_cuda(cudaGetLastError());
    };
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function

// Keeps a table on the GPU for as long as the launcher that reads it.
template <class Entry, class Make>
Launcher with_table(const std::vector<Entry> &entries, Make make) {
    const auto table = std::make_shared<Buffer<Entry>>(entries.size(), SHEAF_MEMORY_DEVICE);
    check_cuda(cudaMemcpy(table->data(), entries.data(), entries.size() * sizeof(Entry),
                          cudaMemcpyHostToDevice));
    return [table, launch = make(table->data())](cudaStream_t stream) { launch(stream); };
}

template <class Word, class Offset>
Launcher words_launcher(bool packing, std::byte *array, std::byte *packed, int64_t bytes,
                        Offset offset) {
    const auto words = static_cast<uint32_t>(bytes / static_cast<int64_t>(sizeof(Word)));
    return launcher(packing ? words_kernel<Word, true, Offset> : words_kernel<Word, false, Offset>,
                    blocks_for(words, threads * loads_of<Word>), array,
                    reinterpret_cast<Word *>(packed), words, offset);
}

template <class Word>
Launcher nest_launcher(const Strides &nest, bool packing, std::byte *array, std::byte *packed) {
    switch (nest.axes.size()) {
    case 1:
        return words_launcher<Word>(packing, array, packed, nest.size(),
                                    Nest<1>(nest, sizeof(Word)));
    case 2:
        return words_launcher<Word>(packing, array, packed, nest.size(),
                                    Nest<2>(nest, sizeof(Word)));
    case 4:
        return words_launcher<Word>(packing, array, packed, nest.size(),
                                    Nest<4>(nest, sizeof(Word)));
    default:
        return words_launcher<Word>(packing, array, packed, nest.size(),
                                    Nest<5>(nest, sizeof(Word)));
    }
}

int64_t alignment_of(const Strides &nest, const std::byte *array) {
    int64_t all = 16 | nest.offset | nest.run | reinterpret_cast<intptr_t>(array);
    for (const Stride &axis : nest.axes)
        all |= axis.bytes;
    return all & -all;
}

Launcher hand_nest(const Strides &nest, bool packing, std::byte *array, std::byte *packed) {
    const int64_t width = alignment_of(nest, array);
    array += nest.offset;
    if (width >= 8)
        return width == 16 ? nest_launcher<Wide>(nest, packing, array, packed)
                           : nest_launcher<double>(nest, packing, array, packed);
    if (nest.run < 1024)
        return nest_launcher<uint8_t>(nest, packing, array, packed);
    const auto rows = static_cast<unsigned>(nest.axes[0].count);
    const auto run = static_cast<int>(nest.run);
    return packing
               ? launcher(misaligned_rows, rows, packed, nest.run, array, nest.axes[0].bytes, run)
               : launcher(misaligned_rows, rows, array, nest.axes[0].bytes, packed, nest.run, run);
}

} // namespace

Launcher hand_fused(const std::vector<Strides> &boxes, bool packing, std::byte *array,
                    std::byte *packed) {
    std::vector<Share> shares;
    for (const Strides &box : boxes) {
        const int64_t width = std::min<int64_t>(alignment_of(box, array), 8);
        const auto words = static_cast<uint32_t>(box.size() / width);
        for (uint32_t first = 0; first < words; first += threads * fused_loads)
            shares.push_back({array + box.offset, packed, Nest<2>(box, width), first, words});
        packed += box.size();
    }
    return with_table(shares, [&](const Share *table) {
        return launcher(packing ? fused_kernel<true> : fused_kernel<false>,
                        static_cast<unsigned>(shares.size()), table);
    });
}

Launcher hand_triples(const int32_t *indices, int64_t count, bool packing, std::byte *array,
                      std::byte *packed) {
    return words_launcher<double>(packing, array, packed, 24 * count, Triples{indices});
}

Launcher hand_kernel(const Layout &layout, bool packing, std::byte *array, std::byte *packed) {
    array += layout.base;
    const auto n = static_cast<unsigned>(layout.n);
    switch (layout.peer) {
    case Layout::Peer::transpose:
        return launcher(transpose_kernel, {n / 32, n / 32},
                        reinterpret_cast<double *>(packing ? packed : array),
                        reinterpret_cast<double *>(packing ? array : packed), layout.n);
    case Layout::Peer::atoms:
        return with_table(layout.chosen, [&](const int32_t *table) {
            return hand_triples(table, std::ssize(layout.chosen), packing, array, packed);
        });
    case Layout::Peer::triangle:
        return launcher(packing ? triangle_kernel<true> : triangle_kernel<false>, n, array,
                        reinterpret_cast<double *>(packed), layout.n);
    case Layout::Peer::records:
        return launcher(packing ? records_kernel<true> : records_kernel<false>, n / threads, array,
                        reinterpret_cast<Wide *>(packed));
    default:
        return layout.nests.size() == 1 ? hand_nest(layout.nests[0], packing, array, packed)
                                        : hand_fused(layout.nests, packing, array, packed);
    }
}

// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

} // namespace sheaf::bench
