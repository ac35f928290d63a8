/* An OpenCL program fills the periodic ghosts of a field in its own buffer, on its own queue. One
 * plan does the work of eight calls of clEnqueueCopyBufferRect. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <sheaf.h>

#include <stdio.h>
#include <stdlib.h>

enum { inner = 100, ghosts = 2, side = inner + 2 * ghosts };

static void check(sheaf_status status) {
    if (status != SHEAF_SUCCESS) {
        (void)fprintf(stderr, "%s\n", sheaf_last_error());
        exit(1);
    }
}

static void check_opencl(cl_int error, const char *call) {
    if (error != CL_SUCCESS) {
        (void)fprintf(stderr, "%s failed with %d. sheaf-info lists the devices.\n", call, error);
        exit(1);
    }
}

/* A GPU if there is one. */
static cl_device_id find_device(void) {
    enum { most = 16 };
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[most];
    cl_device_id device = NULL;
    cl_uint count = 0;
    check_opencl(clGetPlatformIDs(most, platforms, &count), "clGetPlatformIDs");
    for (int type = 0; type < 2; ++type)
        for (cl_uint index = 0; index < count && index < most; ++index)
            if (clGetDeviceIDs(platforms[index], types[type], 1, &device, NULL) == CL_SUCCESS)
                return device;
    check_opencl(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
    return NULL;
}

/* The ghosts in each direction get the opposite edge of the interior. */
static sheaf_plan plan_ghosts(void *field, sheaf_queue queue) {
    const int64_t sizes[] = {side, side};
    sheaf_move moves[8];
    int count = 0;
    for (int direction = 0; direction < 9; ++direction) {
        const int steps[] = {direction / 3 - 1, direction % 3 - 1};
        int64_t shape[2], from[2], to[2];
        if (steps[0] == 0 && steps[1] == 0)
            continue;
        for (int axis = 0; axis < 2; ++axis) {
            shape[axis] = steps[axis] == 0 ? inner : ghosts;
            from[axis] = steps[axis] < 0 ? inner : ghosts;
            to[axis] = from[axis] + (int64_t)steps[axis] * inner;
        }
        sheaf_move move = {.struct_size = sizeof move,
                           .src = field,
                           .src_count = 1,
                           .dst = field,
                           .dst_count = 1,
                           .bytes = SHEAF_ALL_BYTES};
        check(
            sheaf_type_subarray(2, sizes, shape, from, SHEAF_ORDER_C, SHEAF_INT32, &move.src_type));
        check(sheaf_type_subarray(2, sizes, shape, to, SHEAF_ORDER_C, SHEAF_INT32, &move.dst_type));
        moves[count++] = move;
    }
    sheaf_plan plan = NULL;
    check(sheaf_plan_create(count, moves, queue, &plan));
    for (int index = 0; index < count; ++index) {
        check(sheaf_type_free(&moves[index].src_type));
        check(sheaf_type_free(&moves[index].dst_type));
    }
    return plan;
}

static int wrapped(int index) {
    return (index - ghosts + inner) % inner + ghosts;
}

int main(void) {
    static cl_int cells[side * side];
    for (int cell = 0; cell < side * side; ++cell)
        cells[cell] = cell;

    cl_int error = CL_SUCCESS;
    cl_device_id device = find_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check_opencl(error, "clCreateContext");
    cl_command_queue commands = clCreateCommandQueue(context, device, 0, &error);
    check_opencl(error, "clCreateCommandQueue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, &error);
    check_opencl(error, "clCreateBuffer");

    sheaf_queue queue = NULL;
    void *field = NULL;
    check(sheaf_queue_from_opencl_queue(commands, &queue));
    check(sheaf_memory_from_opencl_buffer(buffer, &field));
    sheaf_plan plan = plan_ghosts(field, queue);
    check(sheaf_plan_run(plan, queue));
    /* The program's own commands follow sheaf's. */
    check_opencl(
        clEnqueueReadBuffer(commands, buffer, CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL),
        "clEnqueueReadBuffer");

    int wrong = 0;
    for (int cell = 0; cell < side * side; ++cell)
        wrong += cells[cell] != wrapped(cell / side) * side + wrapped(cell % side);
    printf("Filled %d ghosts in one launch: %d wrong.\n", side * side - inner * inner, wrong);

    check(sheaf_plan_free(&plan));
    check(sheaf_free(field));
    check(sheaf_queue_free(&queue));
    check_opencl(clReleaseMemObject(buffer), "clReleaseMemObject");
    check_opencl(clReleaseCommandQueue(commands), "clReleaseCommandQueue");
    check_opencl(clReleaseContext(context), "clReleaseContext");
    return wrong != 0;
}
