// C = alpha A B + beta C, for any strides. A work-group computes one tile of C. It keeps two panels
// of each operand in local memory, and loads the next while it multiplies one.
//
// REAL is float or double, and PARTS is 2 for complex numbers. INPUT is 1 for FP16 operands and 2
// for BF16 ones. A work-group has THREADS_M x THREADS_N work-items, each with OWN_M x OWN_N
// elements. DEPTH is the k of a panel. With CLAMPS the matrices may be smaller than a tile.
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define VECTOR_OF(Type, count) PASTE(Type, count)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

typedef REAL Real;
typedef VECTOR_OF(REAL, 2) Scalar;
#if PARTS == 2
typedef Scalar Element;
#else
typedef Real Element;
#endif

enum {
    threads = THREADS_M * THREADS_N,
    tile_m = THREADS_M * OWN_M,
    tile_n = THREADS_N * OWN_N,
    // A work-item's rows and columns come in groups of up to 16 bytes, which it reads at once.
    widest = 16 / sizeof(Element),
    group_m = OWN_M < widest ? OWN_M : widest,
    group_n = OWN_N < widest ? OWN_N : widest,
    // Keeps the stores of a K-major operand in different banks.
    pitch_m = tile_m + widest,
    pitch_n = tile_n + widest,
    loads_m = tile_m * DEPTH / threads,
    loads_n = tile_n * DEPTH / threads
};

// In bytes. `mn` steps along the rows of A or C, or the columns of B. `k` steps along the other
// way.
typedef struct {
    long offset, mn, k, batch;
    int k_major, conjugate;
} Operand;

// k is cut into slices of `slice_k`. Each slice of each product writes a C of its own.
typedef struct {
    long m, n, k, slice_k;
    uint tiles_m, tiles_n, batches;
    int alpha_is_real, beta_is_real, beta_is_zero;
} Sizes;

// A complex number has only its parts' alignment.
INLINE Element load_input(global const uchar *at) {
#if INPUT == 1
    return vload_half(0, (global const half *)at);
#elif INPUT == 2
    return as_float((uint) * (global const ushort *)at << 16);
#elif PARTS == 2
    return vload2(0, (global const Real *)at);
#else
    return *(global const Real *)at;
#endif
}

// A work-item's share of a panel: `count` elements, each a fixed step after the one before.
typedef struct {
    global const uchar *next;
    long step, panel_step;
    int mn, k, mn_step, k_step, rows_left;
    Real sign; // of the imaginary parts
} Loader;

INLINE Loader make_loader(global const uchar *buffer, Operand operand, long batch, long first,
                          long count, int tile) {
    const int thread = get_local_id(0);
    Loader own;
    own.mn = operand.k_major ? thread / DEPTH : thread % tile;
    own.k = operand.k_major ? thread % DEPTH : thread / tile;
    own.mn_step = operand.k_major ? threads / DEPTH : 0;
    own.k_step = operand.k_major ? 0 : threads / tile;
    own.next = buffer + operand.offset + batch * operand.batch + (first + own.mn) * operand.mn +
               own.k * operand.k;
    own.step = own.mn_step * operand.mn + own.k_step * operand.k;
    own.panel_step = DEPTH * operand.k;
    own.rows_left = min(count - first, (long)tile) - own.mn;
    own.sign = operand.conjugate ? -1 : 1;
    return own;
}

// Only the first `depth` values of k exist.
INLINE void fetch(const Loader *own, Element *fetched, int count, int depth) {
    UNROLLED
    for (int i = 0; i < count; ++i) {
        const bool present = (depth == DEPTH || own->k + i * own->k_step < depth) &&
                             (!CLAMPS || i * own->mn_step < own->rows_left);
        fetched[i] = present ? load_input(own->next + i * own->step) : (Element)(0);
    }
}

INLINE void deposit(const Loader *own, const Element *fetched, int count, local Element *panel,
                    int pitch) {
    local Element *const first = panel + own->k * pitch + own->mn;
    const int step = own->k_step * pitch + own->mn_step;
    UNROLLED
    for (int i = 0; i < count; ++i) {
#if PARTS == 2
        first[i * step] = (Element)(fetched[i].x, own->sign * fetched[i].y);
#else
        first[i * step] = fetched[i];
#endif
    }
}

// Row or column `own` of a work-item.
INLINE int place_in_tile(int own, int thread, int thread_count, int group) {
    return (own / group * thread_count + thread) * group + own % group;
}

INLINE void read_own(local const Element *line, Element *own, int count, int thread,
                     int thread_count, int group) {
    UNROLLED
    for (int first = 0; first < count; first += group) {
        local const Element *const at = line + place_in_tile(first, thread, thread_count, group);
        if (group == widest) {
            const union {
                uint4 bits;
                Element elements[widest];
            } vector = {*(local const uint4 *)at};
            UNROLLED
            for (int i = 0; i < widest; ++i)
                own[first + i] = vector.elements[i];
        } else {
            UNROLLED
            for (int i = 0; i < group; ++i)
                own[first + i] = at[i];
        }
    }
}

// A device without fused multiply-adds would emulate them slowly.
#if FUSES
#define MULTIPLY_ADD(a, b, sum) fma(a, b, sum)
#else
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

// A real factor skips the cross terms, where 0 times infinity would give NaN.
INLINE Element add_product(Element sum, Element a, Scalar b, bool is_real) {
    sum = MULTIPLY_ADD(a, (Element)(b.x), sum);
#if PARTS == 2
    if (!is_real)
        sum = MULTIPLY_ADD((Element)(-a.y, a.x), (Element)(b.y), sum);
#endif
    return sum;
}

INLINE void store_result(global uchar *c, Operand of_c, long batch, long row, long column,
                         Element sum, Sizes sizes, Scalar alpha, Scalar beta) {
    global Real *const at =
        (global Real *)(c + of_c.offset + batch * of_c.batch + row * of_c.mn + column * of_c.k);
    Element result = add_product((Element)(0), sum, alpha, sizes.alpha_is_real);
#if PARTS == 2
    if (!sizes.beta_is_zero)
        result = add_product(result, vload2(0, at), beta, sizes.beta_is_real);
    vstore2(result, 0, at);
#else
    *at = sizes.beta_is_zero ? result : add_product(result, *at, beta, true);
#endif
}

// One work-item for each element of C. The slices' sums are dense and column-major.
kernel void add_slices(global const uchar *workspace, const long offset, global uchar *c,
                       const Operand of_c, const Sizes sizes, const Scalar alpha,
                       const Scalar beta) {
    const long index = get_global_id(0), count = sizes.m * sizes.n * sizes.batches;
    if (index >= count)
        return;
    global const Element *slice = (global const Element *)(workspace + offset) + index;
    Element sum = 0;
    for (long k = 0; k < sizes.k; k += sizes.slice_k, slice += count)
        sum += *slice;
    store_result(c, of_c, index / sizes.m / sizes.n, index % sizes.m, index / sizes.m % sizes.n,
                 sum, sizes, alpha, beta);
}

kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
multiply(global const uchar *a, global const uchar *b, global uchar *c, const Operand of_a,
         const Operand of_b, const Operand of_c, const Sizes sizes, const Scalar alpha,
         const Scalar beta) {
    local Element panels_a[2][DEPTH * pitch_m] __attribute__((aligned(16)));
    local Element panels_b[2][DEPTH * pitch_n] __attribute__((aligned(16)));

    // Tiles go in bands of rows, so that those which run together share their reads.
    const uint band = 8, tiles = sizes.tiles_m * sizes.tiles_n;
    const uint batch_of_c = get_group_id(0) / tiles, number = get_group_id(0) % tiles;
    const uint batch = batch_of_c % sizes.batches;
    const long first_k = batch_of_c / sizes.batches * sizes.slice_k;
    const int own_k = min(sizes.slice_k, sizes.k - first_k);
    const uint band_first = number / (band * sizes.tiles_n) * band;
    const uint band_rows = min(band, sizes.tiles_m - band_first);
    const uint in_band = number - band_first * sizes.tiles_n;
    const long own_row = (long)(band_first + in_band % band_rows) * tile_m;
    const long own_column = (long)(in_band / band_rows) * tile_n;
    // A tile at the edge moves inwards, and so needs no checks. It stores only its own part.
    const long row = CLAMPS ? own_row : min(own_row, sizes.m - tile_m);
    const long column = CLAMPS ? own_column : min(own_column, sizes.n - tile_n);

    // 32 consecutive work-items cover a patch of 8 x 4, and each four of them a square. Neighbours
    // then share their reads of both panels.
    const int thread = get_local_id(0), patch = thread / 32;
    const int thread_m = patch % (THREADS_M / 8) * 8 + thread / 2 % 8;
    const int thread_n = patch / (THREADS_M / 8) * 4 + thread / 16 % 2 * 2 + thread % 2;

    Loader from_a = make_loader(a + first_k * of_a.k, of_a, batch, row, sizes.m, tile_m);
    Loader from_b = make_loader(b + first_k * of_b.k, of_b, batch, column, sizes.n, tile_n);
    Element sums[OWN_N][OWN_M], fetched_a[loads_m], fetched_b[loads_n];
    UNROLLED
    for (int j = 0; j < OWN_N; ++j)
        UNROLLED
    for (int i = 0; i < OWN_M; ++i)
        sums[j][i] = 0;

    // The first panel is the short one.
    const int panels = (own_k + DEPTH - 1) / DEPTH;
    const int first_depth = own_k == 0 ? 0 : own_k - (panels - 1) * DEPTH;
    fetch(&from_a, fetched_a, loads_m, first_depth);
    fetch(&from_b, fetched_b, loads_n, first_depth);
    from_a.next += first_depth * of_a.k;
    from_b.next += first_depth * of_b.k;
#pragma unroll 2
    for (int panel = 0; panel < panels; ++panel) {
        local Element *const panel_a = panels_a[panel % 2], *const panel_b = panels_b[panel % 2];
        deposit(&from_a, fetched_a, loads_m, panel_a, pitch_m);
        deposit(&from_b, fetched_b, loads_n, panel_b, pitch_n);
        // After the barrier, a compiler would put these loads off until the sums are done.
        if (panel + 1 < panels) {
            fetch(&from_a, fetched_a, loads_m, DEPTH);
            fetch(&from_b, fetched_b, loads_n, DEPTH);
            from_a.next += from_a.panel_step;
            from_b.next += from_b.panel_step;
        }
        barrier(CLK_LOCAL_MEM_FENCE); // and nobody still reads the other panel
        UNROLLED
        for (int k = 0; k < DEPTH; ++k) {
            Element own_a[OWN_M], own_b[OWN_N];
            read_own(panel_a + k * pitch_m, own_a, OWN_M, thread_m, THREADS_M, group_m);
            read_own(panel_b + k * pitch_n, own_b, OWN_N, thread_n, THREADS_N, group_n);
            UNROLLED
            for (int j = 0; j < OWN_N; ++j)
                UNROLLED
            for (int i = 0; i < OWN_M; ++i)
                sums[j][i] = add_product(sums[j][i], own_a[i], (Scalar)(own_b[j]), false);
        }
    }

    UNROLLED
    for (int j = 0; j < OWN_N; ++j) {
        const long in_n = column + place_in_tile(j, thread_n, THREADS_N, group_n);
        UNROLLED
        for (int i = 0; i < OWN_M; ++i) {
            const long in_m = row + place_in_tile(i, thread_m, THREADS_M, group_m);
            if (CLAMPS ? in_m < sizes.m && in_n < sizes.n : in_m >= own_row && in_n >= own_column)
                store_result(c, of_c, batch_of_c, in_m, in_n, sums[j][i], sizes, alpha, beta);
        }
    }
}
