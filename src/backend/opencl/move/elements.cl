// Single elements of any layout and alignment, with or without a transform.

typedef struct {
    int kind, phase; // the byte's place in its element
} ElementByte;

INLINE ElementByte element_byte(Bases bases, JOB Kinds *kinds, long position) {
    if (kinds->kind_map == 0 && kinds->step == kind_sizes[kinds->only])
        return (ElementByte){kinds->only, 0};
    const ulong whole = kinds->first + position;
    const long rest = whole - quotient64(kinds->period, whole) * kinds->period.divisor;
    if (kinds->kind_map == 0)
        return (ElementByte){kinds->only, rest};
    const long address = kinds->origin + descend(address_of(bases, kinds->kind_map), rest).offset;
    return (ElementByte){address / kind_spacing, address % kind_spacing};
}

// The widest word, up to 16 bytes, that is aligned and holds no more than so many bytes.
INLINE int widest_word(Address at, long bytes) {
    const uint allowed = (uint)at | 1U << (31 - clz((uint)min(bytes, 16L)));
    return allowed & -allowed;
}

// Reads or writes up to 16 bytes, even across two runs. False if an index list leaves them out.
NOINLINE bool touch_element(Bases bases, JOB View *view, Address base, long position, int size,
                            Word *bits, bool writing) {
    Run run = {0, 0, 0};
    Word found = 0;
#pragma unroll 1
    for (int done = 0; done < size;) {
        const long at = position + done;
        if (at >= run.end)
            run = call_run_at(bases, view, base, at);
        if (run.end == 0)
            return false;
        const int width = widest_word(run.origin + at, min(run.end - at, (long)(size - done)));
        if (writing)
            store(run.origin + at, width, bytes_down(*bits, done));
        else
            found |= bytes_up(load(run.origin + at, width), done);
        done += width;
    }
    *bits = found;
    return true;
}

// What the source gives to the `size` bytes of target at `position`.
INLINE bool load_source(JOB ElementJob *job, Buffers buffers, long position, int size, Word *bits) {
#if DOUBLES
    JOB Conversion *const conversion = &job->conversion;
    if (conversion->from != kind_none) {
        *bits = 0;
#pragma unroll 1
        for (int done = 0; done < size; done += 1 << conversion->to_shift) {
            const long real = (position + done) >> conversion->to_shift;
            const ulong number = job->first + real;
            Word given = 0;
            if (!touch_element(buffers.bases, &job->views.src, buffers.src,
                               real << conversion->from_shift, 1 << conversion->from_shift, &given,
                               false))
                return false;
            const ulong entry = number - quotient64(job->period, number) * job->period.divisor;
            *bits |= bytes_up((Word)(transform_real(buffers.bases, conversion, entry, given.x), 0),
                              done);
        }
        return true;
    }
#endif
    return touch_element(buffers.bases, &job->views.src, buffers.src, position, size, bits, false);
}

// Updates the element that begins at `position`, if one does. With a `width`, it updates all the
// elements of a word that wide.
NOINLINE void update_element(JOB ElementJob *job, Bases bases, Address src, Address dst,
                             long position, int width) {
    const ElementByte element = element_byte(bases, &job->kinds, position);
    const int size = width != 0 ? width : kind_sizes[element.kind];
    if (element.phase != 0 || size > 16 || size > job->views.length - position)
        return;
    Word bits = 0, target = 0;
    if (!load_source(job, (Buffers){bases, src, dst}, position, size, &bits))
        return;
    if (job->kinds.op != op_replace) {
        if (!touch_element(bases, &job->views.dst, dst, position, size, &target, false))
            return;
        bits = combine_lanes(target, bits, element.kind * op_count + job->kinds.op, size);
    }
    touch_element(bases, &job->views.dst, dst, position, size, &bits, true);
}

INLINE void move_elements(JOB ElementJob *job, Buffers buffers, uint tile) {
    enum { of_thread = 2 };
#pragma unroll 1
    for (int i = 0; i < of_thread; ++i) {
        const long position =
            (((long)tile * of_thread + i) * block_threads + get_local_id(0)) * job->kinds.step;
        if (position < job->views.length)
            update_element(job, buffers.bases, buffers.src, buffers.dst, position, 0);
    }
}

#if GLOBAL_JOBS
// False if the move is cancelled.
INLINE bool buffers_of_move(Bases bases, JOB TableMove *move, Buffers *buffers) {
    *buffers = (Buffers){bases, bases[move->src_argument] + move->src,
                         bases[move->dst_argument] + move->dst};
    return select_buffers(buffers, &move->selector);
}

INLINE void apply_source(Bases bases, JOB TableMove *move, long position, int width) {
    Buffers buffers;
    if (buffers_of_move(bases, move, &buffers))
        update_element(&move->job, bases, buffers.src, buffers.dst, position, width);
}

// A tile of a target table. One work-item applies all the sources of a target, in their order.
INLINE void run_table_tile(Bases bases, Table table, uint number) {
    const TableTile tile = (&AT(TableTile, address_of(bases, table.tiles)))[number];
    JOB TableMove *const moves = &AT(TableMove, address_of(bases, table.moves));
    if (tile.cell == 0) {
        // As in TargetTable::Source.
        enum { length_bits = 10, length_mask = (1 << length_bits) - 1 };
        global const ulong *const sources =
            &AT(ulong, address_of(bases, table.sources)) + tile.first;
        for (uint first = get_local_id(0); first < tile.sources; first += block_threads)
            for (uint at = first;
                 at < tile.sources && ((sources[at] & length_mask) != 0) == (at == first); ++at)
                apply_source(bases, moves + ((uint)sources[at] >> length_bits), sources[at] >> 32,
                             0);
        return;
    }
    global const Cell *const cell = &AT(Cell, address_of(bases, tile.cell));
    global const CellMember *const members = &AT(CellMember, address_of(bases, cell->members));
    const uint targets = quotient32(&cell->member_count, tile.sources);
    for (uint target = get_local_id(0); target < targets; target += block_threads)
        for (uint own = 0; own < cell->member_count.divisor; ++own) {
            long position = members[own].position;
            ulong rest = tile.first + target;
            for (int axis = 0; axis < cell->rank; ++axis) {
                const ulong outer = quotient64(cell->counts[axis], rest);
                position +=
                    (rest - outer * cell->counts[axis].divisor) * members[own].strides[axis];
                rest = outer;
            }
            apply_source(bases, moves + members[own].move, position, cell->width);
        }
}
#endif
