! sheaf_mpi.h for Fortran, with all of the module sheaf. A communicator or datatype is an integer of
! mpif.h or the module mpi, or a handle of mpi_f08, so this module needs none of an MPI's own.
module sheaf_mpi
    use, intrinsic :: iso_c_binding, only: c_funptr, c_char, c_f_pointer, c_int, c_int32_t, c_int64_t, c_loc, &
        c_intptr_t, c_null_ptr, c_ptr, c_size_t
    use sheaf
    use sheaf_grids
    use sheaf_patterns
    implicit none
    private :: c_char, c_f_pointer, c_int, c_int32_t, c_int64_t, c_loc, c_intptr_t, c_null_ptr, &
        c_ptr, c_size_t
    private :: number_of

    type, bind(c) :: sheaf_exchange
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_request
        integer(c_intptr_t) :: handle = 0
    end type

    integer(c_int), parameter :: SHEAF_TRANSPORT_IPC = 0, SHEAF_TRANSPORT_CUDA_AWARE = 1, &
        SHEAF_TRANSPORT_STAGED = 2, SHEAF_TRANSPORT_SELF = 3, SHEAF_TRANSPORT_NCCL = 4
    integer(c_int), parameter :: SHEAF_EXCHANGE_ENQUEUED = 1, SHEAF_EXCHANGE_PROGRESS_THREAD = 2, &
        SHEAF_EXCHANGE_DIRECT_COPY = 4
    integer(c_int), parameter :: SHEAF_HALO_FACES = 0, SHEAF_HALO_CORNERS = 1, SHEAF_HALO_REVERSE = 2
    integer(c_int64_t), parameter :: SHEAF_MESSAGE_UNORDERED = 1, SHEAF_MESSAGE_APPEND = 2

    type, bind(c) :: sheaf_message
        integer(c_size_t) :: struct_size = 80
        type(c_ptr) :: buffer = c_null_ptr
        integer(c_int64_t) :: count = 0
        type(sheaf_type) :: type = SHEAF_TYPE_NULL
        type(c_ptr) :: indices = c_null_ptr, received = c_null_ptr
        integer(c_int32_t) :: peer = 0, tag = 0
        integer(c_int) :: op = SHEAF_REPLACE
        integer(c_int32_t) :: reserved = 0
        type(c_ptr) :: transform = c_null_ptr
        integer(c_int64_t) :: flags = 0
    end type

    type, bind(c) :: sheaf_field
        integer(c_size_t) :: struct_size = 104
        type(c_ptr) :: buffer = c_null_ptr
        type(sheaf_type) :: type = SHEAF_TYPE_NULL
        type(c_ptr) :: sizes = c_null_ptr, ghosts = c_null_ptr, ghosts_high = c_null_ptr
        type(sheaf_type) :: wire = SHEAF_TYPE_NULL
        integer(c_int32_t) :: ndims = 0, reserved = 0
        type(c_ptr) :: axes = c_null_ptr, strides = c_null_ptr, staggered = c_null_ptr
        integer(c_int64_t) :: direction_count = 0
        type(c_ptr) :: directions = c_null_ptr
    end type

    type, bind(c) :: sheaf_exchange_options
        integer(c_size_t) :: struct_size = 24
        type(sheaf_exchange) :: share_with = sheaf_exchange(0)
        integer(c_int32_t) :: flags = 0, reserved = 0
    end type

    type, bind(c) :: sheaf_exchange_info
        integer(c_size_t) :: struct_size = 40
        integer(c_int64_t) :: device_bytes = 0, host_bytes = 0
        type(c_ptr) :: why_not_enqueued = c_null_ptr
        integer(c_int32_t) :: can_enqueue = 0, reserved = 0
    end type

    type, bind(c) :: sheaf_envelope
        integer(c_int32_t) :: peer, tag
        integer(c_int64_t) :: bytes
    end type

    interface
        integer(c_int) function sheaf_mpi_is_cuda_aware(aware) bind(c)
            import
            integer(c_int), intent(out) :: aware
        end function

        integer(c_int) function sheaf_set_interrupt_check(interrupted, data) bind(c)
            import
            type(c_funptr), value :: interrupted
            type(c_ptr), value :: data
        end function

        integer(c_int) function sheaf_exchange_start(exchange, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_finish(exchange, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_start_and_post(exchange, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_enqueue_start(exchange, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_enqueue_finish(exchange, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_query(exchange, info) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_exchange_info), intent(inout) :: info
        end function

        integer(c_int) function sheaf_exchange_test(exchange, queue, done) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            type(sheaf_queue), value :: queue
            integer(c_int), intent(out) :: done
        end function

        integer(c_int) function sheaf_exchange_rebind(exchange, send_count, sends, &
            receive_count, receives) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            integer(c_int64_t), value :: send_count, receive_count
            type(c_ptr), optional, target, intent(in) :: sends(*), receives(*)
        end function

        integer(c_int) function sheaf_exchange_rebind_with(exchange, send_count, sends, &
            send_indices, receive_count, receives, receive_indices, queue) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            integer(c_int64_t), value :: send_count, receive_count
            type(c_ptr), optional, target, intent(in) :: sends(*), send_indices(*), receives(*), &
                receive_indices(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_exchange_resize(exchange, send_count, sends, &
            receive_count, receives) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            integer(c_int64_t), value :: send_count, receive_count
            integer(c_int64_t), optional, intent(in) :: sends(*), receives(*)
        end function

        integer(c_int) function sheaf_exchange_transport(exchange, peer, out) bind(c)
            import
            type(sheaf_exchange), value :: exchange
            integer(c_int), value :: peer
            integer(c_int), intent(out) :: out
        end function

        integer(c_int) function sheaf_exchange_free(exchange) bind(c)
            import
            type(sheaf_exchange), intent(inout) :: exchange
        end function

        integer(c_int) function sheaf_request_finish(request, envelope) bind(c)
            import
            type(sheaf_request), intent(inout) :: request
            type(sheaf_envelope), optional, intent(out) :: envelope
        end function

        integer(c_int) function sheaf_request_test(request, done, envelope) bind(c)
            import
            type(sheaf_request), intent(inout) :: request
            integer(c_int), intent(out) :: done
            type(sheaf_envelope), optional, intent(out) :: envelope
        end function

        integer(c_int) function sheaf_type_from_mpi_f(datatype, out) bind(c)
            import
            integer(c_int), value :: datatype
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_exchange_create_f(comm, send_count, sends, receive_count, &
            receives, queue, out) bind(c)
            import
            integer(c_int), value :: comm
            integer(c_int64_t), value :: send_count, receive_count
            type(sheaf_message), target, intent(in) :: sends(*), receives(*)
            type(sheaf_queue), value :: queue
            type(sheaf_exchange), intent(out) :: out
        end function

        integer(c_int) function sheaf_halo_create_f(comm, count, fields, order, flags, queue, &
            out) bind(c)
            import
            integer(c_int), value :: comm, order, flags
            integer(c_int64_t), value :: count
            type(sheaf_field), target, intent(in) :: fields(*)
            type(sheaf_queue), value :: queue
            type(sheaf_exchange), intent(out) :: out
        end function

        integer(c_int) function sheaf_exchange_create_with_f(comm, send_count, sends, &
            receive_count, receives, options, queue, out) bind(c)
            import
            integer(c_int), value :: comm
            integer(c_int64_t), value :: send_count, receive_count
            type(sheaf_message), target, intent(in) :: sends(*), receives(*)
            type(sheaf_exchange_options), intent(in) :: options
            type(sheaf_queue), value :: queue
            type(sheaf_exchange), intent(out) :: out
        end function

        integer(c_int) function sheaf_halo_create_with_f(comm, count, fields, order, flags, &
            options, queue, out) bind(c)
            import
            integer(c_int), value :: comm, order, flags
            integer(c_int64_t), value :: count
            type(sheaf_field), target, intent(in) :: fields(*)
            type(sheaf_exchange_options), intent(in) :: options
            type(sheaf_queue), value :: queue
            type(sheaf_exchange), intent(out) :: out
        end function

        integer(c_int) function sheaf_isend_f(buffer, count, type, peer, tag, comm, queue, out) &
            bind(c)
            import
            type(*), target, intent(in) :: buffer(*)
            integer(c_int64_t), value :: count
            type(sheaf_type), value :: type
            integer(c_int), value :: peer, tag, comm
            type(sheaf_queue), value :: queue
            type(sheaf_request), intent(out) :: out
        end function

        integer(c_int) function sheaf_irecv_f(buffer, count, type, peer, tag, comm, queue, out) &
            bind(c)
            import
            type(*), target, intent(inout) :: buffer(*)
            integer(c_int64_t), value :: count
            type(sheaf_type), value :: type
            integer(c_int), value :: peer, tag, comm
            type(sheaf_queue), value :: queue
            type(sheaf_request), intent(out) :: out
        end function

        integer(c_int) function sheaf_send_f(buffer, count, type, peer, tag, comm, queue) &
            bind(c)
            import
            type(*), intent(in) :: buffer(*)
            integer(c_int64_t), value :: count
            type(sheaf_type), value :: type
            integer(c_int), value :: peer, tag, comm
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_recv_f(buffer, count, type, peer, tag, comm, queue, &
            envelope) bind(c)
            import
            type(*), intent(inout) :: buffer(*)
            integer(c_int64_t), value :: count
            type(sheaf_type), value :: type
            integer(c_int), value :: peer, tag, comm
            type(sheaf_queue), value :: queue
            type(sheaf_envelope), optional, intent(out) :: envelope
        end function

        integer(c_int) function sheaf_pattern_broadcast(pattern, type, roots, leaves, op, queue, &
            out) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            type(sheaf_type), value :: type
            type(*), target, intent(in) :: roots(*)
            type(*), target, intent(inout) :: leaves(*)
            integer(c_int), value :: op
            type(sheaf_queue), value :: queue
            type(sheaf_request), intent(out) :: out
        end function

        integer(c_int) function sheaf_pattern_reduce(pattern, type, leaves, roots, op, queue, &
            out) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            type(sheaf_type), value :: type
            type(*), target, intent(in) :: leaves(*)
            type(*), target, intent(inout) :: roots(*)
            integer(c_int), value :: op
            type(sheaf_queue), value :: queue
            type(sheaf_request), intent(out) :: out
        end function

        integer(c_int) function sheaf_pattern_start(pattern, direction, count, arrays, queue, &
            out) bind(c)
            import
            type(sheaf_pattern), value :: pattern
            integer(c_int), value :: direction
            integer(c_int64_t), value :: count
            type(sheaf_array), target, intent(in) :: arrays(*)
            type(sheaf_queue), value :: queue
            type(sheaf_request), intent(out) :: out
        end function

        integer(c_int) function sheaf_bind_device_f(comm, device) bind(c)
            import
            integer(c_int), value :: comm
            integer(c_int), intent(out) :: device
        end function
    end interface

contains

    ! The MPI standard makes a handle of mpi_f08 one integer, the same as the module mpi's.
    integer(c_int) function number_of(handle)
        type(*), target, intent(in) :: handle
        integer(c_int), pointer :: number
        call c_f_pointer(c_loc(handle), number)
        number_of = number
    end function

    integer(c_int) function sheaf_type_from_mpi(datatype, out) result(status)
        type(*), target, intent(in) :: datatype
        type(sheaf_type), intent(out) :: out
        status = sheaf_type_from_mpi_f(number_of(datatype), out)
    end function

    integer(c_int) function sheaf_exchange_create(comm, send_count, sends, receive_count, &
        receives, queue, out) result(status)
        type(*), target, intent(in) :: comm
        integer(c_int64_t), value :: send_count, receive_count
        type(sheaf_message), target, intent(in) :: sends(*), receives(*)
        type(sheaf_queue), value :: queue
        type(sheaf_exchange), intent(out) :: out
        status = sheaf_exchange_create_f(number_of(comm), send_count, sends, receive_count, &
            receives, queue, out)
    end function

    integer(c_int) function sheaf_halo_create(comm, count, fields, order, flags, queue, out) &
        result(status)
        type(*), target, intent(in) :: comm
        integer(c_int64_t), value :: count
        type(sheaf_field), target, intent(in) :: fields(*)
        integer(c_int), value :: order, flags
        type(sheaf_queue), value :: queue
        type(sheaf_exchange), intent(out) :: out
        status = sheaf_halo_create_f(number_of(comm), count, fields, order, flags, queue, out)
    end function

    integer(c_int) function sheaf_exchange_create_with(comm, send_count, sends, receive_count, &
        receives, options, queue, out) result(status)
        type(*), target, intent(in) :: comm
        integer(c_int64_t), value :: send_count, receive_count
        type(sheaf_message), target, intent(in) :: sends(*), receives(*)
        type(sheaf_exchange_options), intent(in) :: options
        type(sheaf_queue), value :: queue
        type(sheaf_exchange), intent(out) :: out
        status = sheaf_exchange_create_with_f(number_of(comm), send_count, sends, receive_count, &
            receives, options, queue, out)
    end function

    integer(c_int) function sheaf_halo_create_with(comm, count, fields, order, flags, options, &
        queue, out) result(status)
        type(*), target, intent(in) :: comm
        integer(c_int64_t), value :: count
        type(sheaf_field), target, intent(in) :: fields(*)
        integer(c_int), value :: order, flags
        type(sheaf_exchange_options), intent(in) :: options
        type(sheaf_queue), value :: queue
        type(sheaf_exchange), intent(out) :: out
        status = sheaf_halo_create_with_f(number_of(comm), count, fields, order, flags, options, &
            queue, out)
    end function

    integer(c_int) function sheaf_isend(buffer, count, type, peer, tag, comm, queue, out) &
        result(status)
        type(*), target, intent(in) :: buffer(*)
        integer(c_int64_t), value :: count
        type(sheaf_type), value :: type
        integer(c_int), value :: peer, tag
        type(*), target, intent(in) :: comm
        type(sheaf_queue), value :: queue
        type(sheaf_request), intent(out) :: out
        status = sheaf_isend_f(buffer, count, type, peer, tag, number_of(comm), queue, out)
    end function

    integer(c_int) function sheaf_irecv(buffer, count, type, peer, tag, comm, queue, out) &
        result(status)
        type(*), target, intent(inout) :: buffer(*)
        integer(c_int64_t), value :: count
        type(sheaf_type), value :: type
        integer(c_int), value :: peer, tag
        type(*), target, intent(in) :: comm
        type(sheaf_queue), value :: queue
        type(sheaf_request), intent(out) :: out
        status = sheaf_irecv_f(buffer, count, type, peer, tag, number_of(comm), queue, out)
    end function

    integer(c_int) function sheaf_send(buffer, count, type, peer, tag, comm, queue) &
        result(status)
        type(*), intent(in) :: buffer(*)
        integer(c_int64_t), value :: count
        type(sheaf_type), value :: type
        integer(c_int), value :: peer, tag
        type(*), target, intent(in) :: comm
        type(sheaf_queue), value :: queue
        status = sheaf_send_f(buffer, count, type, peer, tag, number_of(comm), queue)
    end function

    integer(c_int) function sheaf_recv(buffer, count, type, peer, tag, comm, queue, envelope) &
        result(status)
        type(*), intent(inout) :: buffer(*)
        integer(c_int64_t), value :: count
        type(sheaf_type), value :: type
        integer(c_int), value :: peer, tag
        type(*), target, intent(in) :: comm
        type(sheaf_queue), value :: queue
        type(sheaf_envelope), optional, intent(out) :: envelope
        status = sheaf_recv_f(buffer, count, type, peer, tag, number_of(comm), queue, envelope)
    end function

    integer(c_int) function sheaf_bind_device(comm, device) result(status)
        type(*), target, intent(in) :: comm
        integer(c_int), intent(out) :: device
        status = sheaf_bind_device_f(number_of(comm), device)
    end function

    integer(c_int) function sheaf_pattern_create(comm, graph, queue, out) result(status)
        type(*), target, intent(in) :: comm
        type(sheaf_graph), target, intent(in) :: graph
        type(sheaf_queue), value :: queue
        type(sheaf_pattern), intent(out) :: out
        status = sheaf_pattern_create_f(number_of(comm), graph, queue, out)
    end function

    integer(c_int) function sheaf_pattern_create_from_ids(comm, ids, queue, out) result(status)
        type(*), target, intent(in) :: comm
        type(sheaf_ids), target, intent(in) :: ids
        type(sheaf_queue), value :: queue
        type(sheaf_pattern), intent(out) :: out
        status = sheaf_pattern_create_from_ids_f(number_of(comm), ids, queue, out)
    end function

    integer(c_int) function sheaf_grid_create(comm, rows, columns, order, out) result(status)
        type(*), target, intent(in) :: comm
        integer(c_int), intent(in) :: rows, columns
        character(len=*), intent(in) :: order
        type(sheaf_grid), intent(out) :: out
        status = sheaf_grid_create_f(number_of(comm), rows, columns, order, out)
    end function
end module
