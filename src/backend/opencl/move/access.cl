// How a kernel reaches its buffers.

// Argument 0 stands for a null pointer. EACH_BUFFER counts from 1 to BUFFERS.
enum { report_argument = 1, numbers_argument = 2 };

// What a run adds to each buffer's address, if it relocates a plan.
typedef struct {
    long of[BUFFERS];
} Shifts;

#define BUFFER_PARAMETER(number) global uchar *buffer_##number,
#define BUFFER_PARAMETERS EACH_BUFFER(BUFFER_PARAMETER) const Shifts shifts

// Arguments cannot be indexed, so one work-item lists them in local memory. A barrier must follow.
#define LIST_BUFFER(number) bases[number] = (uintptr_t)buffer_##number + shifts.of[(number) - 1];
#define LIST_BUFFERS                                                                               \
    local Address bases[BUFFERS + 1];                                                              \
    if (get_local_id(0) == 0) {                                                                    \
        bases[0] = 0;                                                                              \
        EACH_BUFFER(LIST_BUFFER)                                                                   \
    }

// A required size makes NVIDIA's compiler spill registers.
#define BLOCK __attribute__((work_group_size_hint(block_threads, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
// Not static: PoCL 3.1 miscompiles a static function that is always given the same local array.
#define NOINLINE __attribute__((noinline))
#define AT(Type, address) (*(global Type *)(uintptr_t)(address))

typedef local const Address *Bases;

typedef struct {
    Bases bases;
    Address src, dst;
} Buffers;

INLINE Address address_of(Bases bases, Place place) {
    return bases[place >> 48] + (place & ((1UL << 48) - 1));
}

// False if the move is cancelled.
INLINE bool select_buffers(Buffers *buffers, JOB Selector *selector) {
    if (selector->phase != 0 && AT(uint, address_of(buffers->bases, selector->phase)) != 0) {
        buffers->src += selector->src_shift;
        buffers->dst += selector->dst_shift;
    }
    return selector->cancelled == 0 ||
           AT(uint, address_of(buffers->bases, selector->cancelled)) == 0;
}

// Up to 16 bytes, from the lowest. One thread may touch the same bytes in words of several widths.
typedef ulong2 Word;
typedef ushort __attribute__((may_alias)) Bytes2;
typedef uint __attribute__((may_alias)) Bytes4;
typedef ulong __attribute__((may_alias)) Bytes8;
typedef ulong2 __attribute__((may_alias)) Bytes16;

#define DEFINE_ACCESS(space)                                                                       \
    INLINE Word load_##space(space const uchar *at, int width) {                                   \
        if (width == 16)                                                                           \
            return *(space const Bytes16 *)at;                                                     \
        return (Word)(width == 8   ? *(space const Bytes8 *)at                                     \
                      : width == 4 ? *(space const Bytes4 *)at                                     \
                      : width == 2 ? *(space const Bytes2 *)at                                     \
                                   : *at,                                                          \
                      0);                                                                          \
    }                                                                                              \
    INLINE void store_##space(space uchar *at, int width, Word word) {                             \
        if (width == 16)                                                                           \
            *(space Bytes16 *)at = word;                                                           \
        else if (width == 8)                                                                       \
            *(space Bytes8 *)at = word.x;                                                          \
        else if (width == 4)                                                                       \
            *(space Bytes4 *)at = (uint)word.x;                                                    \
        else if (width == 2)                                                                       \
            *(space Bytes2 *)at = (ushort)word.x;                                                  \
        else                                                                                       \
            *at = (uchar)word.x;                                                                   \
    }
DEFINE_ACCESS(global)
DEFINE_ACCESS(local)

INLINE Word load(Address at, int width) {
    return load_global(&AT(uchar, at), width);
}

INLINE void store(Address at, int width, Word word) {
    store_global(&AT(uchar, at), width, word);
}

// By 0 to 15 bytes. A shift takes its count modulo 64, so none here is by 64.
INLINE Word bytes_down(Word word, int bytes) {
    const int bits = 8 * bytes;
    return bytes >= 8 ? (Word)(word.y >> bits, 0)
                      : (Word)(word.x >> bits | word.y << 1 << (63 - bits), word.y >> bits);
}

INLINE Word bytes_up(Word word, int bytes) {
    const int bits = 8 * bytes;
    return bytes >= 8 ? (Word)(0, word.x << bits)
                      : (Word)(word.x << bits, word.y << bits | word.x >> 1 >> (63 - bits));
}

// Of 1 to 16 bytes.
INLINE Word low_bytes(Word word, int bytes) {
    return bytes == 16 ? word : word & ~bytes_up((Word)(ULONG_MAX), bytes);
}

INLINE long entry_at(Address column, long width, long index) {
    return width == 4 ? AT(int, column + 4 * index) : AT(long, column + 8 * index);
}

INLINE uint quotient32(JOB Divider32 *by, uint dividend) {
    return by->multiplier == 0 ? dividend : mul_hi(dividend, by->multiplier) >> by->shift;
}

INLINE ulong quotient64(Divider64 by, ulong dividend) {
    return by.multiplier == 0 ? dividend : mul_hi(dividend, by.multiplier) >> by.shift;
}

INLINE uint first_of_thread(uint words_of_thread) {
    const uint thread = get_local_id(0);
    return thread / lanes * (lanes * words_of_thread) + thread % lanes;
}
