// From a position in a move to an address: through index lists, index maps and views.

INLINE bool claim(global long *flag) {
    return atomic_cmpxchg((volatile global int *)flag, 0, 1) == 0;
}

INLINE long read_count(Bases bases, ListCount count) {
    if (count.value == 0)
        return count.capacity;
    const bool shifted = count.phase != 0 && AT(uint, address_of(bases, count.phase)) != 0;
    return entry_at(address_of(bases, count.value) + (shifted ? count.shift : 0), count.width, 0);
}

INLINE long entries_in_use(Bases bases, JOB ListCount *count) {
    const long used = read_count(bases, *count);
    if (used >= 0 && used <= count->capacity)
        return used;
    global IndexReport *const report = &AT(IndexReport, bases[report_argument]);
    if (count->of == 0) {
        if (claim(&report->has_bad_count))
            report->bad_count = used;
    } else if (claim(&report->has_bad_message)) {
        report->message_count = used;
        report->message.capacity = count->capacity;
        report->message.of = count->of;
        report->message.peer = count->peer;
        report->message.tag = count->tag;
    }
    return 0;
}

// What is added to each value of a list.
INLINE ulong first_index(Bases bases, JOB ListRules *list) {
    ulong sum = list->first != 0 ? entry_at(address_of(bases, list->first), list->width, 0) : 0;
    for (int index = 0; index < list->appended; ++index) {
        const ListCount before = (&AT(ListCount, address_of(bases, list->before)))[index];
        const long copies = read_count(bases, before);
        sum += copies >= 0 && copies <= before.capacity ? copies : 0;
    }
    return sum;
}

INLINE bool accepts(Bases bases, JOB ListRules *list, ulong index) {
    if (index < (ulong)list->bound)
        return true;
    global IndexReport *const report = &AT(IndexReport, bases[report_argument]);
    if (claim(&report->has_bad_index))
        report->bad_index = index;
    return false;
}

// A thread walks so many words at a time, and issues their loads together.
enum { walked = WALKED };

typedef struct {
    Address address[walked];
    uint wanted; // a bit for each word that an index list does not leave out
} Walk;

#define EACH_WALKED(i) _Pragma("unroll") for (int i = 0; i < walked; ++i)
#define WANTS(walk, i) (((walk).wanted >> (i) & 1) != 0)

INLINE void add_entries(Bases bases, JOB Lookup *table, const uint *entry, ulong *sum) {
    const Address values = address_of(bases, table->values.values);
    const uint pitch = table->step * table->values.width;
    if (table->values.width == 4) {
        EACH_WALKED (i)
            sum[i] += AT(int, values + (ulong)entry[i] * pitch);
    } else {
        EACH_WALKED (i)
            sum[i] += AT(long, values + (ulong)entry[i] * pitch);
    }
}

INLINE void add_checked(Bases bases, JOB Lookup *table, JOB ListRules *list, const uint *entry,
                        Walk *walk) {
    walk->wanted = 0;
    const bool consecutive = table->values.values == 0;
    const ulong first = first_index(bases, list);
    const uint used = entries_in_use(bases, &list->count);
    if (used <= entry[0])
        return;
    uint clamped[walked];
    ulong index[walked];
    EACH_WALKED (i) {
        clamped[i] = min(entry[i], used - 1);
        index[i] = first + (consecutive ? clamped[i] : 0);
    }
    if (!consecutive)
        add_entries(bases, table, clamped, index);
    EACH_WALKED (i) {
        if (entry[i] < used && accepts(bases, list, index[i]))
            walk->wanted |= 1U << i;
        walk->address[i] += index[i] * list->scale;
    }
}

// From 2 on, a level's lookup names the level that holds its cycle.
INLINE void follow(Bases bases, JOB IndexMap *map, int lookup, const uint *counter, ulong *sum) {
    if (lookup < 2) {
        add_entries(bases, &map->lookups[lookup], counter, sum);
        return;
    }
    const IndexMapLevel cycle = map->levels[lookup];
    EACH_WALKED (i)
        sum[i] += (mul_hi(counter[i], cycle.count.multiplier) >> cycle.count.shift) * cycle.weight;
}

// The tables that a walk may meet.
enum Lookups { lookups_none, lookups_own, lookups_any };

// The words from `first` on, `lanes` apart. Those at or past `length` take the last word's address.
INLINE Walk walk_map(Bases bases, JOB IndexMap *map, Address base, uint first, uint length,
                     enum Lookups tables) {
    Walk walk;
    walk.wanted = ~0U;
    uint index[walked];
    EACH_WALKED (i) {
        index[i] = map->first + min(first + i * lanes, length - 1);
        walk.address[i] = base + index[i] * map->levels[0].weight;
    }
    const int rank = map->rank;
#ifdef SMALL // an argument that is indexed at run time would first be copied for each work-item
#pragma unroll
    for (int depth = 1; depth < (SMALL ? 4 : 8); ++depth) {
        if (depth == rank)
            break;
#else
#pragma unroll 1
    for (int depth = 1; depth < rank; ++depth) {
#endif
        const IndexMapLevel inner = map->levels[depth - 1];
        const ulong weight = map->levels[depth].weight;
        uint entry[walked];
        EACH_WALKED (i) {
            const uint outer = mul_hi(index[i], inner.count.multiplier) >> inner.count.shift;
            entry[i] = index[i] - outer * inner.count.divisor;
            index[i] = outer;
            walk.address[i] += outer * weight;
        }
        if (tables != lookups_none && inner.lookup >= 0)
            follow(bases, map, inner.lookup, entry, walk.address);
    }
    const int last = tables != lookups_none ? map->levels[rank - 1].lookup : -1;
    if (last >= 0 && tables == lookups_any && map->list.width != 0)
        add_checked(bases, &map->lookups[last], &map->list, index, &walk);
    else if (last >= 0)
        follow(bases, map, last, index, walk.address);
    return walk;
}

// A packed byte's offset, and the bytes of its run before it and from it on.
typedef struct {
    long offset, before, left;
} Found;

INLINE Found descend(Address descriptor, long position) {
    long offset = 0;
    global const DescriptorLevel *level = &AT(DescriptorLevel, descriptor);
    for (;;) {
        if (level->shape == shape_sequence) {
            const Address starts = descriptor + level->starts;
            const long near = position >> level->search_shift;
            long block = entry_at(descriptor + level->search_index, level->search_width, near);
            long last = entry_at(descriptor + level->search_index, level->search_width, near + 1);
            while (block < last) {
                const long middle = (block + last + 1) >> 1;
                if (entry_at(starts, level->starts_width, middle) <= position)
                    block = middle;
                else
                    last = middle - 1;
            }
            const long left = entry_at(starts, level->starts_width, block + 1) - position;
            position -= entry_at(starts, level->starts_width, block);
            offset += entry_at(descriptor + level->offsets, level->offsets_width, block);
            const Found in_run = {offset + position, position, left};
            if (level->next == 0)
                return in_run;
            const long part = level->part_of_width == 0 ? 0
                                                        : entry_at(descriptor + level->part_of,
                                                                   level->part_of_width, block);
            level = &AT(DescriptorLevel, descriptor + level->next) + part;
            if (level->shape == shape_run)
                return in_run;
        }
        const long size = level->child_size.divisor;
        const long copy = quotient64(
            (Divider64){0, level->child_size.multiplier, level->child_size.shift}, position);
        position -= copy * size;
        offset += level->shape == shape_list
                      ? entry_at(descriptor + level->offsets, level->offsets_width, copy)
                      : copy * level->stride;
        if (level->next == 0)
            return (Found){offset + position, position, size - position};
        level = &AT(DescriptorLevel, descriptor + level->next);
    }
}

// A run, as a range of the move's bytes: byte p lies at origin + p. It ends at 0 if an index list
// leaves it out.
typedef struct {
    long begin, end;
    Address origin;
} Run;

INLINE Run run_at(Bases bases, JOB View *view, Address base, long position) {
    const Run left_out = {0, 0, 0};
    long rest = view->first + position;
#pragma unroll 1
    for (int depth = 0; depth < view->rank; ++depth) {
        const ViewLevel level = view->levels[depth];
        ulong copy = quotient64(level.size, rest);
        rest -= copy * level.size.divisor;
        if (depth < view->indexed) {
            if ((long)copy >= entries_in_use(bases, &view->list.count))
                return left_out;
            if (view->indices.values != 0)
                copy = entry_at(address_of(bases, view->indices.values), view->indices.width, copy);
            copy += first_index(bases, &view->list);
            if (!accepts(bases, &view->list, copy))
                return left_out;
        }
        base += copy * level.stride;
    }
    Found found = {rest, rest, view->core_size - rest};
    if (view->core != 0)
        found = descend(address_of(bases, view->core), rest);
    return (Run){position - found.before, position + found.left, base + found.offset - position};
}

// One copy of the code, for the kernels that would otherwise hold many.
NOINLINE Run call_run_at(Bases bases, JOB View *view, Address base, long position) {
    return run_at(bases, view, base, position);
}

// As walk_map, for words `spacing` bytes apart. `run` is the thread's last, and may serve again.
INLINE Walk walk_view(Bases bases, JOB View *view, Address base, long first, long length,
                      int spacing, Run *run) {
    Walk walk = {{0}, 0};
    const int reach = min(length - first, (long)(walked * spacing));
#pragma unroll 1
    for (int next = 0; next * spacing < reach;) {
        if (first + next * spacing >= run->end)
            *run = run_at(bases, view, base, first + next * spacing);
        const int within = clamp(run->end - first, 0L, (long)reach);
        int end = next + 1;
        EACH_WALKED (i)
            if (i >= next && i * spacing < within) {
                walk.address[i] = run->origin + first + i * spacing;
                walk.wanted |= 1U << i;
                end = i + 1;
            }
        next = end;
    }
    return walk;
}
