// The tile for long misaligned runs: aligned 16-byte stores, each built from two aligned loads.
// backend/simt/realign.hpp says what a chunk is. Those near the end of a run are listed in local
// memory, and then moved by bytes.

INLINE Run run_within_move(JOB ViewJob *job, Bases bases, JOB View *view, Address base,
                           long position) {
    const Run run = run_at(bases, view, base, position);
    return (Run){max(run.begin, 0L), min(run.end, job->length), run.origin};
}

INLINE long to_aligned(Address address) {
    return -address % 16;
}

// The addresses of a work-item's whole chunks. It lists the others.
INLINE void find_chunks(JOB ViewJob *job, Buffers buffers, uint tile, local uint *left_count,
                        local ushort *left, Walk *from, Walk *to) {
    Run src = {0, 0, 0}, dst = src;
#pragma unroll 1
    for (int next = 0; next < chunks_of_thread; ++next) {
        const uint chunk = first_of_thread(chunks_of_thread) + next * lanes;
        const long nominal = ((long)tile * chunks_of_tile + chunk) * 16;
        if (nominal >= job->length)
            return;
        if (nominal >= dst.end)
            dst = run_within_move(job, buffers.bases, &job->dst, buffers.dst, nominal);
        const long position = nominal + to_aligned(dst.origin + nominal);
        bool whole = position + 16 < dst.end && (nominal > 0 || position == 0);
        if (whole && position >= src.end)
            src = run_within_move(job, buffers.bases, &job->src, buffers.src, position);
        const int skip = (src.origin + position) % 16;
        if (!whole || position - skip < src.begin || position - skip + 32 > src.end) {
            left[atomic_inc(left_count)] = chunk;
            continue;
        }
        from->wanted |= 1U << next;
        EACH_WALKED (i) { // an index that is not constant would put them in memory
            from->address[i] = i >= next ? src.origin + position : from->address[i];
            to->address[i] = i >= next ? dst.origin + position : to->address[i];
        }
    }
}

// The 16 bytes that begin `skip` bytes into two words. A GPU shifts 32 bits faster than 64.
INLINE Word straddling(Word low, Word high, uint skip) {
    const uint8 both = (uint8)(as_uint4(low), as_uint4(high));
    const uint8 by_eight = (skip & 8) != 0 ? both.s23456777 : both;
    const uint8 by_four = (skip & 4) != 0 ? by_eight.s12345677 : by_eight;
    return as_ulong2(convert_uint4(upsample(by_four.s1234, by_four.s0123) >> (skip % 4 * 8)));
}

INLINE void move_whole_chunks(JOB ViewJob *job, Buffers buffers, uint tile, local uint *left_count,
                              local ushort *left) {
    Walk from = {{0}, 0}, to = from;
    find_chunks(job, buffers, tile, left_count, left, &from, &to);
    Word low[walked], high[walked];
    EACH_WALKED (i) {
        low[i] = WANTS(from, i) ? load(from.address[i] / 16 * 16, 16) : (Word)(0);
        high[i] = WANTS(from, i) ? load(from.address[i] / 16 * 16 + 16, 16) : (Word)(0);
    }
    EACH_WALKED (i)
        if (WANTS(from, i))
            store(to.address[i], 16, straddling(low[i], high[i], from.address[i] % 16));
}

// The address of a byte. `run` is the last one found on that side, and usually serves again.
INLINE Address address_in(JOB View *view, Bases bases, Address base, long position, Run *run) {
    if (position < run->begin || position >= run->end)
        *run = call_run_at(bases, view, base, position);
    return run->origin + position;
}

INLINE long chunk_begin(JOB ViewJob *job, Buffers buffers, long nominal, Run *dst) {
    if (nominal == 0 || nominal >= job->length)
        return min(nominal, job->length);
    const long aligned =
        nominal + to_aligned(address_in(&job->dst, buffers.bases, buffers.dst, nominal, dst));
    return aligned < min(dst->end, job->length) ? aligned : nominal;
}

// A chunk has at most 31 bytes, one for each lane.
INLINE void move_chunks_left(JOB ViewJob *job, Buffers buffers, uint tile, uint count,
                             local const ushort *left) {
    const uint thread = get_local_id(0);
    Run src = {0, 0, 0}, dst = src;
    for (uint item = thread / lanes; item < count; item += block_threads / lanes) {
        const long nominal = ((long)tile * chunks_of_tile + left[item]) * 16;
        const long at = chunk_begin(job, buffers, nominal, &dst) + thread % lanes;
        if (at < chunk_begin(job, buffers, nominal + 16, &dst)) {
            const Word byte = load(address_in(&job->src, buffers.bases, buffers.src, at, &src), 1);
            store(address_in(&job->dst, buffers.bases, buffers.dst, at, &dst), 1, byte);
        }
    }
}
