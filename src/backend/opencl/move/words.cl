// The tiles that move aligned words straight from one layout to another.

INLINE int words_of_thread(int width) {
    return width == 16 ? 4 : 8;
}

INLINE void load_walked(const Walk *from, int width, Word *words) {
    EACH_WALKED (i)
        words[i] = WANTS(*from, i) ? load(from->address[i], width) : (Word)(0);
}

// An `operation` of 0 replaces.
INLINE void store_walked(const Walk *to, int width, Word *words, int operation) {
    if (operation != 0) {
        Word targets[walked];
        load_walked(to, width, targets);
        EACH_WALKED (i)
            words[i] = combine_lanes(targets[i], words[i], operation, width);
    }
    EACH_WALKED (i)
        if (WANTS(*to, i))
            store(to->address[i], width, words[i]);
}

// A bit for each of the next `count` words of a work-item that lies within the job.
INLINE uint words_within(uint first, uint length, int count) {
    return (2U << min((length - 1 - first) / lanes, (uint)count - 1)) - 1;
}

// `n` words for each work-item. The two maps may be small ones.
INLINE void move_mapped(JOB IndexMap *from, JOB IndexMap *to, uint length, Buffers buffers,
                        uint tile, int width, int n, enum Lookups tables, int operation) {
    uint first = tile * (block_threads * n) + first_of_thread(n);
#pragma unroll 1
    for (int done = 0; done < n && first < length; done += walked, first += walked * lanes) {
        Walk src = walk_map(buffers.bases, from, buffers.src, first, length, tables);
        src.wanted &= words_within(first, length, min(n, walked));
        Word words[walked];
        load_walked(&src, width, words);
        Walk dst = walk_map(buffers.bases, to, buffers.dst, first, length, tables);
        dst.wanted &= src.wanted;
        store_walked(&dst, width, words, operation);
    }
}

INLINE void move_viewed(JOB ViewJob *job, Buffers buffers, uint tile, int width, int operation) {
    const int n = words_of_thread(width), spacing = lanes * width;
    long first = ((long)tile * (block_threads * n) + first_of_thread(n)) * width;
    Run from = {0, 0, 0}, to = from;
#pragma unroll 1
    for (int done = 0; done < n && first < job->length; done += walked, first += walked * spacing) {
        const Walk src =
            walk_view(buffers.bases, &job->src, buffers.src, first, job->length, spacing, &from);
        Word words[walked];
        load_walked(&src, width, words);
        Walk dst =
            walk_view(buffers.bases, &job->dst, buffers.dst, first, job->length, spacing, &to);
        dst.wanted &= src.wanted;
        store_walked(&dst, width, words, operation);
    }
}

#if DOUBLES
INLINE Word transform_word(Bases bases, JOB TransformJob *job, Word word, uint number, int reals) {
    JOB Conversion *const conversion = &job->conversion;
    Word result = 0;
#pragma unroll 1
    for (int lane = 0; lane < reals; ++lane) {
        const uint real = job->first + number * reals + lane;
        const uint entry = real - quotient32(&job->period, real) * job->period.divisor;
        const Word bits = low_bytes(bytes_down(word, lane << conversion->from_shift),
                                    1 << conversion->from_shift);
        result |= bytes_up((Word)(transform_real(bases, conversion, entry, bits.x), 0),
                           lane << conversion->to_shift);
    }
    return result;
}

// A word holds so many reals.
INLINE void transform_words(JOB TransformJob *job, Buffers buffers, uint tile, int reals,
                            int operation) {
    const int n = reals == 1 ? 8 : 4;
    const uint length = job->maps.length;
    uint first = tile * (block_threads * n) + first_of_thread(n);
#pragma unroll 1
    for (int done = 0; done < n && first < length; done += walked, first += walked * lanes) {
        Walk src = walk_map(buffers.bases, &job->maps.src, buffers.src, first, length, lookups_any);
        src.wanted &= words_within(first, length, walked);
        Word words[walked];
        load_walked(&src, reals << job->conversion.from_shift, words);
        Walk dst = walk_map(buffers.bases, &job->maps.dst, buffers.dst, first, length, lookups_any);
        dst.wanted &= src.wanted;
        EACH_WALKED (i)
            words[i] = transform_word(buffers.bases, job, words[i], first + i * lanes, reals);
        store_walked(&dst, reals << job->conversion.to_shift, words, operation);
    }
}
#endif
