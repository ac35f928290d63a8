/* Packs the six faces of a 3-D field, on the GPU if there is one, and checks every value. */
#define _POSIX_C_SOURCE 199309L /* NOLINT(bugprone-reserved-identifier): for clock_gettime */
#include <sheaf.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { inner = 256, ghost = 3, side = inner + 2 * ghost, faces = 6, repeats = 100 };
static const int64_t cells = (int64_t)side * side * side;
static const int64_t face_cells = (int64_t)ghost * inner * inner;

static void check(sheaf_status status) {
    if (status != SHEAF_SUCCESS) {
        fprintf(stderr, "%s\n", sheaf_last_error());
        exit(EXIT_FAILURE);
    }
}

static double *allocate(int64_t count, sheaf_memory kind) {
    void *memory = NULL;
    check(sheaf_alloc(count * (int64_t)sizeof(double), kind, 0, &memory));
    return memory;
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* The layers of the interior that a neighbour needs: two faces across each axis. */
static void face_window(int face, int64_t shape[3], int64_t starts[3]) {
    for (int axis = 0; axis < 3; ++axis) {
        shape[axis] = axis == face / 2 ? ghost : inner;
        starts[axis] = axis == face / 2 && face % 2 == 1 ? inner : ghost;
    }
}

/* Each cell of the field holds its own number. */
static int64_t count_wrong(const double *packed) {
    int64_t wrong = 0;
    for (int face = 0; face < faces; ++face) {
        int64_t shape[3], starts[3];
        face_window(face, shape, starts);
        for (int64_t z = starts[0]; z < starts[0] + shape[0]; ++z)
            for (int64_t y = starts[1]; y < starts[1] + shape[1]; ++y)
                for (int64_t x = starts[2]; x < starts[2] + shape[2]; ++x)
                    wrong += *packed++ != (double)((z * side + y) * side + x);
    }
    return wrong;
}

int main(void) {
    int gpus = 0;
    const char *why_none = NULL;
    check(sheaf_device_count(&gpus, &why_none));
    if (gpus > 0) {
        sheaf_device_info gpu = {.struct_size = sizeof gpu};
        check(sheaf_device_query(0, &gpu));
        printf("Running on the GPU: %s.\n", gpu.name);
    } else {
        printf("Running on the host: %s.\n", why_none);
    }
    const sheaf_memory kind = gpus > 0 ? SHEAF_MEMORY_DEVICE : SHEAF_MEMORY_PAGEABLE;
    sheaf_queue queue = NULL;
    check(sheaf_queue_create(gpus > 0 ? 0 : SHEAF_DEVICE_HOST, &queue));

    double *host = allocate(cells, SHEAF_MEMORY_PAGEABLE);
    double *field = allocate(cells, kind);
    double *packed = allocate(faces * face_cells, kind);
    for (int64_t cell = 0; cell < cells; ++cell)
        host[cell] = (double)cell;
    check(sheaf_copy(host, cells, SHEAF_DOUBLE, field, cells, SHEAF_DOUBLE, SHEAF_REPLACE, queue));

    const int64_t sizes[3] = {side, side, side};
    sheaf_move moves[faces];
    for (int face = 0; face < faces; ++face) {
        int64_t shape[3], starts[3];
        face_window(face, shape, starts);
        moves[face] = (sheaf_move){.struct_size = sizeof(sheaf_move),
                                   .src = field,
                                   .src_count = 1,
                                   .dst = packed + face * face_cells,
                                   .dst_count = face_cells,
                                   .dst_type = SHEAF_DOUBLE,
                                   .bytes = SHEAF_ALL_BYTES};
        check(sheaf_type_subarray(3, sizes, shape, starts, SHEAF_ORDER_C, SHEAF_DOUBLE,
                                  &moves[face].src_type));
    }
    sheaf_plan plan = NULL;
    check(sheaf_plan_create(faces, moves, queue, &plan));
    for (int face = 0; face < faces; ++face)
        check(sheaf_type_free(&moves[face].src_type));

    const double start = microseconds();
    for (int step = 0; step < repeats; ++step) {
        check(sheaf_plan_run(plan, queue));
        check(sheaf_queue_wait(queue));
    }
    const double each = (microseconds() - start) / (double)repeats;

    check(sheaf_copy(packed, faces * face_cells, SHEAF_DOUBLE, host, cells, SHEAF_DOUBLE,
                     SHEAF_REPLACE, queue));
    const int64_t wrong = count_wrong(host);
    printf("Packed the %d faces of a %d^3 field, %d layers each, in %.1f us: %lld values, %lld "
           "wrong.\n",
           faces, inner, ghost, each, (long long)face_cells * faces, (long long)wrong);

    check(sheaf_plan_free(&plan));
    check(sheaf_queue_free(&queue));
    check(sheaf_free(packed));
    check(sheaf_free(field));
    check(sheaf_free(host));
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
