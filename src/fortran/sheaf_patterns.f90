! sheaf/mpi/pattern.h, which the module sheaf_mpi passes on, and to which it adds the calls that return a
! request. Entries count from 0, as in C.
module sheaf_patterns
    use, intrinsic :: iso_c_binding, only: c_int, c_int32_t, c_int64_t, c_intptr_t, c_null_ptr, &
        c_ptr, c_size_t
    use sheaf_definitions
    implicit none
    private :: c_int, c_int32_t, c_int64_t, c_intptr_t, c_null_ptr, c_ptr, c_size_t

    type, bind(c) :: sheaf_pattern
        integer(c_intptr_t) :: handle = 0
    end type

    integer(c_int), parameter :: SHEAF_BROADCAST = 0, SHEAF_REDUCE = 1

    type, bind(c) :: sheaf_graph
        integer(c_size_t) :: struct_size = 48
        integer(c_int64_t) :: root_count = 0, leaf_count = 0
        type(c_ptr) :: owners = c_null_ptr, roots = c_null_ptr, leaves = c_null_ptr
    end type

    type, bind(c) :: sheaf_ids
        integer(c_size_t) :: struct_size = 56
        integer(c_int64_t) :: root_count = 0
        type(c_ptr) :: root_ids = c_null_ptr, roots = c_null_ptr
        integer(c_int64_t) :: leaf_count = 0
        type(c_ptr) :: leaf_ids = c_null_ptr, leaves = c_null_ptr
    end type

    type, bind(c) :: sheaf_array
        integer(c_size_t) :: struct_size = 56
        type(c_ptr) :: roots = c_null_ptr, leaves = c_null_ptr
        type(sheaf_type) :: type = SHEAF_TYPE_NULL, leaf_type = SHEAF_TYPE_NULL
        type(c_ptr) :: transform = c_null_ptr
        integer(c_int) :: op = SHEAF_REPLACE
        integer(c_int32_t) :: flags = 0
    end type

    type, bind(c) :: sheaf_pattern_info
        integer(c_size_t) :: struct_size = 32
        integer(c_int64_t) :: peers = 0, device_bytes = 0, host_bytes = 0
    end type

    interface
        integer(c_int) function sheaf_pattern_create_f(comm, graph, queue, out) bind(c)
            import
            integer(c_int), value :: comm
            type(sheaf_graph), target, intent(in) :: graph
            type(sheaf_queue), value :: queue
            type(sheaf_pattern), intent(out) :: out
        end function

        integer(c_int) function sheaf_pattern_create_from_ids_f(comm, ids, queue, out) bind(c)
            import
            integer(c_int), value :: comm
            type(sheaf_ids), target, intent(in) :: ids
            type(sheaf_queue), value :: queue
            type(sheaf_pattern), intent(out) :: out
        end function

        integer(c_int) function sheaf_pattern_enqueue_start(pattern, direction, count, arrays, &
            queue) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            integer(c_int), value :: direction
            integer(c_int64_t), value :: count
            type(sheaf_array), target, intent(in) :: arrays(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_pattern_enqueue_finish(pattern, queue) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_pattern_reserve(pattern, entry_bytes, calls, flags, queue) &
            bind(c)
            import
            type(sheaf_pattern), value :: pattern
            integer(c_int64_t), value :: entry_bytes
            integer(c_int), value :: calls, flags
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_pattern_query(pattern, info) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            type(sheaf_pattern_info), intent(inout) :: info
        end function

        integer(c_int) function sheaf_pattern_free(pattern) bind(c)
            import
            type(sheaf_pattern), intent(inout) :: pattern
        end function
    end interface
end module
