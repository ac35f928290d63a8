// The jobs and tables of backend/simt, in OpenCL C. move/programs.cpp has the compiler check that
// both languages lay them out alike.
//
// An OpenCL buffer has an address only while a kernel runs. So a job refers to memory by a Place:
// the number of a kernel argument above bit 48, and an offset in that buffer.

// A pointer of the device, as a number.
typedef ulong Address;
typedef ulong Place;

// A tile's job is copied to local memory. The moves of a target table or a sort stay where they
// are, and so does the argument of nests.cl, which alone defines SMALL.
#ifdef SMALL
#define JOB                                                                                        \
private                                                                                            \
    const
#elif GLOBAL_JOBS
#define JOB global const
#else
#define JOB local const
#endif

enum { block_threads = 128, max_axes = 6, max_rank = 6, max_outer = 5 };
enum { narrow_rows = 32, chunks_of_thread = 4, chunks_of_tile = block_threads * chunks_of_thread };

// Consecutive work-items take so many consecutive words. Nothing relies on their running together.
enum { lanes = 32 };

enum Kernel {
    kernel_strided,
    kernel_small_strided,
    kernel_listed,
    kernel_general,
    kernel_gather,
    kernel_scatter,
    kernel_realign,
    kernel_transpose,
    kernel_permute,
    kernel_segmented,
    kernel_accumulate_listed,
    kernel_accumulate_general,
    kernel_accumulate_permute,
    kernel_accumulate_segmented,
    kernel_accumulate_elements,
    kernel_extended_listed,
    kernel_extended_accumulate,
    kernel_transform,
    kernel_accumulate_transform,
    kernel_atomic,
    kernel_extended_elements
};
enum { variant_widths = 5 };

typedef struct {
    uint divisor, multiplier, shift;
} Divider32;

typedef struct {
    ulong divisor, multiplier, shift;
} Divider64;

typedef struct {
    Place values;
    long width;
} Column;

typedef struct {
    Column values;
    long step;
} Lookup;

typedef struct {
    Place value;
    long capacity;
    Place phase;
    long shift;
    int width, of, peer, tag;
} ListCount;

typedef struct {
    ListCount count;
    long scale, bound;
    Place first, before;
    int appended, width;
} ListRules;

typedef struct {
    long has_bad_index, bad_index, has_bad_count, bad_count, has_bad_message, message_count;
    ListCount message;
} IndexReport;

typedef struct {
    Divider32 count;
    int lookup;
    ulong weight;
} IndexMapLevel;

typedef struct {
    uint first;
    int rank;
    IndexMapLevel levels[8];
    Lookup lookups[2];
    ListRules list;
} IndexMap;

// It begins as an IndexMap does.
typedef struct {
    uint first;
    int rank;
    IndexMapLevel levels[4];
} SmallIndexMap;

typedef struct {
    Divider64 size;
    long stride;
} ViewLevel;

typedef struct {
    long first;
    int rank, indexed;
    long core_size;
    Place core;
    ViewLevel levels[max_axes];
    Column indices;
    ListRules list;
} View;

typedef struct {
    uint length;
    int operation;
    uchar prefetch;
    IndexMap src, dst;
} MapJob;

typedef struct {
    uint length;
    int operation;
    uchar prefetch;
    SmallIndexMap src, dst;
} SmallMapJob;

typedef struct {
    long length;
    int operation;
    uchar prefetch;
    View src, dst;
} ViewJob;

typedef struct {
    MapJob maps;
    uint row_words;
    uchar periodic;
    long row_stride;
} NarrowJob;

typedef struct {
    uchar only;
    int op;
    long step, first;
    Divider64 period;
    Place kind_map;
    long origin;
} Kinds;

typedef struct {
    uchar from, to, from_shift, to_shift;
    Place scale, shift;
} Conversion;

typedef struct {
    MapJob maps;
    Conversion conversion;
    uint first;
    Divider32 period;
} TransformJob;

typedef struct {
    ViewJob views;
    Kinds kinds;
    Conversion conversion;
    ulong first;
    Divider64 period;
    uchar atomic;
} ElementJob;

typedef struct {
    long count, src_stride, dst_stride;
    Divider32 tiles;
    uint shift;
} TiledAxis;

typedef struct {
    Divider32 count;
    long src_stride, dst_stride;
} OuterAxis;

typedef struct {
    TiledAxis along_src, along_dst;
    int rank;
    OuterAxis outer[max_outer];
} TransposeJob;

typedef struct __attribute__((aligned(16))) {
    int variant;
    union {
        MapJob maps;
        SmallMapJob small_maps;
        NarrowJob narrow;
        ElementJob elements;
        TransposeJob transpose;
        TransformJob transform;
    } as;
} Job;

typedef struct {
    Place cancelled, phase;
    long src_shift, dst_shift;
} Selector;

typedef struct {
    Job job;
    Selector selector;
    ulong unused_loop[10];
} PlanJob;

// Each side is an offset in the buffer of an argument.
typedef struct {
    ulong src, dst;
    uint job, tile;
    int src_argument, dst_argument;
} PlanTile;

typedef struct {
    ElementJob job;
    ulong src, dst;
    Selector selector;
    int src_argument, dst_argument;
} TableMove;

typedef struct {
    long move, position;
    long strides[max_rank];
} CellMember;

typedef struct {
    Place members;
    Divider32 member_count;
    int width, rank;
    Divider64 counts[max_rank];
} Cell;

typedef struct __attribute__((aligned(16))) {
    Place cell;
    long first;
    uint sources;
    uchar same_operation, may_omit_sources;
} TableTile;

typedef struct {
    Place moves, sources, tiles;
    uint tile_count, move_count;
} Table;

typedef struct {
    long low;
    ulong no_key;
    int key_shift, value_width;
    uchar may_straddle;
} Ordering;

enum Shape { shape_run, shape_repeat, shape_list, shape_sequence };

typedef struct __attribute__((aligned(16))) {
    uchar shape, offsets_width, starts_width, search_width, part_of_width, search_shift;
    long next, offsets, starts, search_index, part_of;
    Divider64 child_size;
    long stride;
} DescriptorLevel;
