! The handles, constants and structs of sheaf.h.
module sheaf_definitions
    use, intrinsic :: iso_c_binding, only: c_int, c_int32_t, c_int64_t, c_intptr_t, c_null_ptr, &
        c_ptr, c_signed_char, c_size_t
    implicit none
    private :: c_int, c_int32_t, c_int64_t, c_intptr_t, c_null_ptr, c_ptr, c_signed_char, c_size_t

    ! A struct of one word is passed as a pointer is, and unlike a c_ptr it can be a named constant.
    type, bind(c) :: sheaf_type
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_queue
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_event
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_block
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_ipc_handle
        integer(c_signed_char) :: bytes(96)
    end type

    type, bind(c) :: sheaf_plan
        integer(c_intptr_t) :: handle = 0
    end type

    type(sheaf_queue), parameter :: SHEAF_QUEUE_NULL = sheaf_queue(0)
    type(sheaf_type), parameter :: SHEAF_TYPE_NULL = sheaf_type(0), SHEAF_BYTE = sheaf_type(1), &
        SHEAF_BOOL = sheaf_type(2), SHEAF_INT8 = sheaf_type(3), SHEAF_INT16 = sheaf_type(4), &
        SHEAF_INT32 = sheaf_type(5), SHEAF_INT64 = sheaf_type(6), SHEAF_INT128 = sheaf_type(7), &
        SHEAF_UINT8 = sheaf_type(8), SHEAF_UINT16 = sheaf_type(9), &
        SHEAF_UINT32 = sheaf_type(10), SHEAF_UINT64 = sheaf_type(11), &
        SHEAF_FLOAT16 = sheaf_type(12), SHEAF_BFLOAT16 = sheaf_type(13), &
        SHEAF_FLOAT = sheaf_type(14), SHEAF_DOUBLE = sheaf_type(15), &
        SHEAF_LONG_DOUBLE = sheaf_type(16), SHEAF_FLOAT128 = sheaf_type(17), &
        SHEAF_COMPLEX_FLOAT = sheaf_type(18), SHEAF_COMPLEX_DOUBLE = sheaf_type(19), &
        SHEAF_COMPLEX_LONG_DOUBLE = sheaf_type(20), SHEAF_COMPLEX_FLOAT128 = sheaf_type(21), &
        SHEAF_FLOAT_INT = sheaf_type(22), SHEAF_DOUBLE_INT = sheaf_type(23), &
        SHEAF_LONG_INT = sheaf_type(24), SHEAF_2INT = sheaf_type(25), &
        SHEAF_SHORT_INT = sheaf_type(26), SHEAF_LONG_DOUBLE_INT = sheaf_type(27), &
        SHEAF_2FLOAT = sheaf_type(28), SHEAF_2DOUBLE = sheaf_type(29), &
        SHEAF_PACKED = sheaf_type(255)

    integer(c_int), parameter :: SHEAF_SUCCESS = 0, SHEAF_ERR_ARGUMENT = 1, &
        SHEAF_ERR_OVERFLOW = 2, SHEAF_ERR_LIMIT = 3, SHEAF_ERR_NO_MEMORY = 4, &
        SHEAF_ERR_UNSUPPORTED = 5, SHEAF_ERR_DEVICE = 6, SHEAF_ERR_MPI = 7, &
        SHEAF_ERR_TRUNCATED = 8, SHEAF_ERR_FORMAT = 9, SHEAF_ERR_INTERNAL = 10, SHEAF_ERR_TIMEOUT = 11
    integer(c_int), parameter :: SHEAF_REPLACE = 0, SHEAF_SUM = 1, SHEAF_PROD = 2, &
        SHEAF_MIN = 3, SHEAF_MAX = 4, SHEAF_LAND = 5, SHEAF_LOR = 6, SHEAF_LXOR = 7, &
        SHEAF_BAND = 8, SHEAF_BOR = 9, SHEAF_BXOR = 10, SHEAF_MINLOC = 11, SHEAF_MAXLOC = 12
    integer(c_int), parameter :: SHEAF_MATH_DEFAULT = 0, SHEAF_MATH_PLAIN = 1, &
        SHEAF_MATH_SPLIT = 2, SHEAF_MATH_TF32 = 3, SHEAF_MATH_EMULATED = 4
    integer(c_int), parameter :: SHEAF_ORDER_C = 0, SHEAF_ORDER_FORTRAN = 1, &
        SHEAF_DISTRIBUTE_BLOCK = 0, SHEAF_DISTRIBUTE_CYCLIC = 1, SHEAF_DISTRIBUTE_NONE = 2, &
        SHEAF_DISTRIBUTE_DEFAULT = -1
    integer(c_int), parameter :: SHEAF_MEMORY_PAGEABLE = 0, SHEAF_MEMORY_PINNED = 1, &
        SHEAF_MEMORY_DEVICE = 2, SHEAF_MEMORY_MANAGED = 3
    integer(c_int), parameter :: SHEAF_QUEUE_ORDER_PAGEABLE = 0, SHEAF_QUEUE_ASYNC_PEER = 1
    integer(c_int), parameter :: SHEAF_STREAM_BLOCKING = 0, SHEAF_STREAM_NON_BLOCKING = 1, &
        SHEAF_STREAM_DEFAULT = 2
    integer(c_int), parameter :: SHEAF_FEATURE_CUDA = 0, SHEAF_FEATURE_AVX2 = 1, &
        SHEAF_FEATURE_MPI = 2, SHEAF_FEATURE_HWLOC = 3, SHEAF_FEATURE_BLAS = 4, &
        SHEAF_FEATURE_NCCL = 5, SHEAF_FEATURE_OPENCL = 6
    integer(c_int), parameter :: SHEAF_DEVICE_HOST = -1, SHEAF_MAX_DEPTH = 256, SHEAF_MAX_DIMS = 64
    integer(c_int64_t), parameter :: SHEAF_ALL_BYTES = -1, SHEAF_MOVE_UNORDERED = 1

    type, bind(c) :: sheaf_segment
        integer(c_int64_t) :: offset, bytes
    end type

    type, bind(c) :: sheaf_indices
        integer(c_size_t) :: struct_size = 64
        type(c_ptr) :: values = c_null_ptr, count = c_null_ptr
        integer(c_int64_t) :: bound = 0
        type(sheaf_type) :: type = SHEAF_INT32
        integer(c_int64_t) :: unique = 0
        type(c_ptr) :: first = c_null_ptr
        integer(c_int64_t) :: constant = 0
    end type

    type, bind(c) :: sheaf_transform
        integer(c_size_t) :: struct_size = 40
        integer(c_int64_t) :: period = 1
        type(c_ptr) :: scale = c_null_ptr, shift = c_null_ptr
        type(sheaf_type) :: wire = SHEAF_TYPE_NULL
    end type

    type, bind(c) :: sheaf_move
        integer(c_size_t) :: struct_size = 120
        type(c_ptr) :: src = c_null_ptr
        integer(c_int64_t) :: src_count = 0
        type(sheaf_type) :: src_type = SHEAF_TYPE_NULL
        integer(c_int64_t) :: src_offset = 0
        type(c_ptr) :: src_indices = c_null_ptr, dst = c_null_ptr
        integer(c_int64_t) :: dst_count = 0
        type(sheaf_type) :: dst_type = SHEAF_TYPE_NULL
        integer(c_int64_t) :: dst_offset = 0
        type(c_ptr) :: dst_indices = c_null_ptr
        integer(c_int64_t) :: bytes = SHEAF_ALL_BYTES
        integer(c_int) :: op = SHEAF_REPLACE
        integer(c_int32_t) :: reserved = 0
        type(c_ptr) :: transform = c_null_ptr
        integer(c_int64_t) :: flags = 0
    end type

    type, bind(c) :: sheaf_strides
        integer(c_int64_t) :: row = 0, column = 0, batch = 0
    end type

    type, bind(c) :: sheaf_gemm
        integer(c_size_t) :: struct_size = 192
        type(sheaf_type) :: type = SHEAF_TYPE_NULL
        integer(c_int64_t) :: m = 0, n = 0, k = 0, batch_count = 1
        type(c_ptr) :: alpha = c_null_ptr, beta = c_null_ptr, a = c_null_ptr
        type(sheaf_strides) :: a_strides = sheaf_strides()
        type(c_ptr) :: b = c_null_ptr
        type(sheaf_strides) :: b_strides = sheaf_strides()
        type(c_ptr) :: c = c_null_ptr
        type(sheaf_strides) :: c_strides = sheaf_strides()
        integer(c_int32_t) :: conjugate_a = 0, conjugate_b = 0
        integer(c_int64_t) :: workspace_bytes = 0
        type(sheaf_type) :: input_type = SHEAF_TYPE_NULL
        integer(c_int) :: math = SHEAF_MATH_DEFAULT
        integer(c_int32_t) :: reserved = 0
    end type
end module
