// Arithmetic where targets may repeat. Each element gets its target's address as a key. After a
// stable merge sort, one work-item applies all the sources of a target, in the packed order.

// A key, and the element's bits or its position.
typedef ulong2 Slot;

enum { merged_of_thread = 8 };

// A round sorts `count` of the move's slots from `first` on. The slots lie at an offset in the
// workspace, which begins with a flag: whether two targets share some bytes but not all.
#define ROUND_PARAMETERS                                                                           \
    BUFFER_PARAMETERS, const Place move_at, const Ordering order, const long first,                \
        const uint count, global uchar *workspace, const ulong slots_at
#define BEGIN_ROUND                                                                                \
    LIST_BUFFERS                                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    JOB TableMove *const move = &AT(TableMove, address_of(bases, move_at));                        \
    JOB ElementJob *const job = &move->job;                                                        \
    global Slot *const slots = (global Slot *)(workspace + slots_at);                              \
    global int *const straddled = (global int *)workspace;                                         \
    const uint slot = get_global_id(0);                                                            \
    Buffers buffers;                                                                               \
    const bool runs = buffers_of_move(bases, move, &buffers)

INLINE bool folds_by_value(Ordering order) {
    return order.value_width != 0 && !order.may_straddle;
}

kernel BLOCK void make_keys(ROUND_PARAMETERS) {
    BEGIN_ROUND;
    if (slot == 0)
        *straddled = 0;
    if (slot >= count)
        return;
    const long position = (first + slot) * job->kinds.step;
    Slot made = (Slot)(order.no_key, position);
    if (runs && element_byte(bases, &job->kinds, position).phase == 0) {
        // A count or a bad index leaves out whole elements, so their first byte tells.
        Word value = (Word)(position, 0);
        const bool given =
            folds_by_value(order)
                ? load_source(job, buffers, position, order.value_width, &value)
                : call_run_at(bases, &job->views.src, 0,
                              position >> job->conversion.to_shift << job->conversion.from_shift)
                          .end != 0;
        const Run dst = call_run_at(bases, &job->views.dst, 0, position);
        if (given && dst.end != 0)
            made = (Slot)((dst.origin + position - order.low) >> order.key_shift, value.x);
    }
    slots[slot] = made;
}

// The first pass: a work-item sorts a few slots in place, by insertion.
kernel BLOCK void sort_few(global uchar *workspace, const ulong slots_at, const uint count) {
    global Slot *const slots = (global Slot *)(workspace + slots_at);
    const uint begin = get_global_id(0) * merged_of_thread;
    for (uint next = begin + 1; next < min(begin + merged_of_thread, count); ++next) {
        const Slot moved = slots[next];
        uint at = next;
        for (; at > begin && slots[at - 1].x > moved.x; --at)
            slots[at] = slots[at - 1];
        slots[at] = moved;
    }
}

// Merges pairs of sorted ranges of `sorted` slots. A work-item finds by bisection where its part of
// the output begins in each.
kernel BLOCK void merge(global uchar *workspace, const ulong from_at, const ulong to_at,
                        const uint count, const uint sorted) {
    global const Slot *const from = (global const Slot *)(workspace + from_at);
    global Slot *const to = (global Slot *)(workspace + to_at);
    const uint out = get_global_id(0) * merged_of_thread;
    if (out >= count)
        return;
    const uint begin = out & ~(2 * sorted - 1), middle = min(begin + sorted, count),
               end = min(middle + sorted, count);
    uint left = max(begin, sub_sat(out + middle, end)), last = min(out, middle);
    while (left < last) {
        const uint tried = (left + last) / 2;
        if (from[tried].x <= from[middle + out - tried - 1].x)
            left = tried + 1;
        else
            last = tried;
    }
    uint right = middle + out - left;
    for (uint at = out; at < min(out + merged_of_thread, end); ++at)
        to[at] = right == end || (left < middle && from[left].x <= from[right].x) ? from[left++]
                                                                                  : from[right++];
}

// SHORT_INT alone has a gap within.
INLINE int reach_at(Bases bases, JOB ElementJob *job, long position) {
    const int kind = element_byte(bases, &job->kinds, position).kind;
    return kind == kind_short_int ? 8 : kind_sizes[kind];
}

kernel BLOCK void find_straddles(ROUND_PARAMETERS) {
    BEGIN_ROUND;
    if (!runs || slot + 1 >= count || slots[slot + 1].x == order.no_key)
        return;
    const int reach = reach_at(bases, job, slots[slot].y);
    const ulong distance = (slots[slot + 1].x - slots[slot].x) << order.key_shift;
    // Of two elements at one address only the later meets the next address, so they must be alike.
    if (distance == 0 ? reach != reach_at(bases, job, slots[slot + 1].y) : distance < (ulong)reach)
        atomic_or(straddled, 1);
}

kernel BLOCK void fold(ROUND_PARAMETERS) {
    BEGIN_ROUND;
    if (!runs || slot >= count)
        return;
    // Targets that half overlap have no parallel order, so one work-item goes through them all.
    if (*straddled != 0) {
        for (uint each = 0; slot == 0 && each < count; ++each)
            update_element(job, bases, buffers.src, buffers.dst, (first + each) * job->kinds.step,
                           0);
        return;
    }
    const ulong key = slots[slot].x;
    if (key == order.no_key || (slot > 0 && slots[slot - 1].x == key))
        return;
    if (!folds_by_value(order)) {
        for (uint next = slot; next < count && slots[next].x == key; ++next)
            update_element(job, bases, buffers.src, buffers.dst, slots[next].y, 0);
        return;
    }
    const Address target = buffers.dst + order.low + (key << order.key_shift);
    const int operation = job->views.operation;
    Word sum = load(target, order.value_width);
    for (uint next = slot; next < count && slots[next].x == key; ++next)
        sum = combine_lanes(sum, (Word)(slots[next].y, 0), operation, order.value_width);
    store(target, order.value_width, sum);
}
