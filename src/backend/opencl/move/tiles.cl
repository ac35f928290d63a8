// The kernel of a move or a plan. A work-group runs one tile.
//
// KERNELS has a bit for each Kernel that a job may name. WIDTH is the width of all their words, or
// 0 for any. With ALONE the one job is an argument, of JOB_WORDS words. With GLOBAL_JOBS the tiles
// of a target table come first.

#define HOLDS(name) ((KERNELS >> kernel_##name & 1) != 0)
#define IS(name) (HOLDS(name) && (KERNELS == 1 << kernel_##name || kind == kernel_##name))

typedef struct {
    ulong2 words[JOB_WORDS];
} JobArgument;

// A tile has at most one barrier. This is what comes before it.
INLINE void begin_tile(JOB Job *job, Buffers buffers, uint tile, int kind, int width,
                       local uchar *scratch, local uint *counter) {
    JOB MapJob *const maps = &job->as.maps;
    JOB ViewJob *const views = &job->as.elements.views;
    const bool accumulates = IS(accumulate_listed) || IS(extended_accumulate);
    const bool nests_only = KERNELS == 1 << kernel_strided;
    if (IS(strided) || IS(listed) || IS(extended_listed) || accumulates) {
        move_mapped(&maps->src, &maps->dst, maps->length, buffers, tile, width,
                    words_of_thread(width), nests_only ? lookups_none : lookups_any,
                    accumulates ? maps->operation : 0);
    } else if (IS(general) || IS(accumulate_general)) {
        move_viewed(views, buffers, tile, width, IS(accumulate_general) ? views->operation : 0);
    } else if (IS(accumulate_elements) || IS(extended_elements)) {
        move_elements(&job->as.elements, buffers, tile);
#if DOUBLES
    } else if (IS(transform) || IS(accumulate_transform)) {
        transform_words(&job->as.transform, buffers, tile, width,
                        IS(accumulate_transform) ? maps->operation : 0);
#endif
    } else if (IS(gather)) {
        gather_layout(&job->as.narrow, buffers,
                      narrow_tile(&job->as.narrow, buffers.dst, tile, width), scratch,
                      width == 1 ? 1 : 2);
    } else if (IS(scatter)) {
        copy_dense(narrow_tile(&job->as.narrow, buffers.src, tile, width), scratch, width, false);
    } else if (IS(realign)) {
        move_whole_chunks(views, buffers, tile, counter, (local ushort *)scratch);
    } else if (IS(transpose)) {
        read_transposed(&job->as.transpose, transpose_tile(&job->as.transpose, buffers, tile),
                        scratch, width);
    }
}

INLINE void end_tile(JOB Job *job, Buffers buffers, uint tile, int kind, int width,
                     local uchar *scratch, local const uint *counter) {
    if (IS(gather))
        copy_dense(narrow_tile(&job->as.narrow, buffers.dst, tile, width), scratch, width, true);
    else if (IS(scatter))
        scatter_layout(&job->as.narrow, buffers,
                       narrow_tile(&job->as.narrow, buffers.src, tile, width), scratch,
                       width == 1 ? 1 : 2);
    else if (IS(realign))
        move_chunks_left(&job->as.elements.views, buffers, tile, *counter,
                         (local const ushort *)scratch);
    else if (IS(transpose))
        write_transposed(&job->as.transpose, transpose_tile(&job->as.transpose, buffers, tile),
                         scratch, width);
}

#if ALONE
kernel BLOCK void run_tiles(BUFFER_PARAMETERS, const PlanTile given, const JobArgument argument) {
#else
// The tiles and the jobs lie at these offsets in the plan's tables.
kernel BLOCK void run_tiles(BUFFER_PARAMETERS, const ulong tiles_at, const ulong jobs_at,
                            const Table table) {
#endif
    local ulong2 scratch[SCRATCH_BYTES / 16 + 1];
    local uint counter;
#if !GLOBAL_JOBS
    local ulong2 copied[JOB_WORDS];
    JOB PlanJob *const planned = (JOB PlanJob *)copied;
#endif
    LIST_BUFFERS
    if (HOLDS(realign) && get_local_id(0) == 0)
        counter = 0;

    bool runs = true;
#if ALONE
    PlanTile tile = given;
    tile.tile = get_group_id(0);
    // An argument that is indexed at run time would first be copied for each work-item.
    enum { parts = block_threads / lanes };
#pragma unroll
    for (uint part = 0; part < parts; ++part)
        if (get_local_id(0) == part * lanes) {
#pragma unroll
            for (uint word = part; word < JOB_WORDS; word += parts)
                copied[word] = argument.words[word];
        }
#else
    const uint table_tiles = GLOBAL_JOBS ? table.tile_count : 0;
    runs = get_group_id(0) >= table_tiles;
    PlanTile tile = {0, 0, 0, 0, 0, 0};
    if (runs)
        tile = ((global const PlanTile *)(buffer_3 + tiles_at))[get_group_id(0) - table_tiles];
    global const PlanJob *const stored = (global const PlanJob *)(buffer_3 + jobs_at) + tile.job;
#if GLOBAL_JOBS
    JOB PlanJob *const planned = stored;
#else
    if (get_local_id(0) < JOB_WORDS)
        copied[get_local_id(0)] = ((global const Bytes16 *)stored)[get_local_id(0)];
#endif
#endif
    barrier(CLK_LOCAL_MEM_FENCE); // every work-item reads the job and the list of buffers

#if GLOBAL_JOBS
    if (!runs)
        run_table_tile(bases, table, get_group_id(0));
#endif
    Buffers buffers = {bases, bases[tile.src_argument] + tile.src,
                       bases[tile.dst_argument] + tile.dst};
    runs = runs && (ALONE || select_buffers(&buffers, &planned->selector));
    const int variant = runs ? planned->job.variant : 0;
    const int kind = variant / variant_widths;
    const int width = WIDTH != 0 ? WIDTH : 1 << variant % variant_widths;
    if (runs)
        begin_tile(&planned->job, buffers, tile.tile, kind, width, (local uchar *)scratch,
                   &counter);
#if SCRATCH_BYTES > 0
    barrier(CLK_LOCAL_MEM_FENCE); // a work-item stores what others have loaded
    if (runs)
        end_tile(&planned->job, buffers, tile.tile, kind, width, (local uchar *)scratch, &counter);
#endif
}
