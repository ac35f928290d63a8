// The kernel of a lone move between two nests. It reads its job from its arguments, and so needs
// neither local memory nor a barrier. WIDTH is as in tiles.cl.

typedef struct __attribute__((aligned(16))) {
    int variant;
#if SMALL
    SmallMapJob maps;
#else
    MapJob maps;
#endif
} NestJob;

// Each offset is that of a side in its buffer.
kernel BLOCK void move_nests(global uchar *src, global uchar *dst, const ulong2 offsets,
                             const NestJob job) {
    const int width = WIDTH != 0 ? WIDTH : 1 << job.variant % variant_widths;
    const Buffers buffers = {0, (uintptr_t)src + offsets.x, (uintptr_t)dst + offsets.y};
    move_mapped((JOB IndexMap *)&job.maps.src, (JOB IndexMap *)&job.maps.dst, job.maps.length,
                buffers, get_group_id(0), width, words_of_thread(width) / (SMALL ? 2 : 1),
                lookups_none, 0);
}
