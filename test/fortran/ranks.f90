! The module sheaf_mpi, with the handles of both of MPI's modules. It needs the MPI's own compiler, so
! "make installcheck" builds it. It stops with an error at the first wrong result.
module shared
    use, intrinsic :: iso_c_binding
    use sheaf_mpi
    implicit none
    integer(c_int64_t), parameter :: one = 1, two = 2

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= SHEAF_SUCCESS) error stop sheaf_last_error()
    end subroutine

    ! Each rank holds one row of A, which is (rank + 1, 1), and rank 0 gets A^T A and its transpose.
    subroutine square(comm, rank, ranks)
        type(*), intent(in) :: comm
        integer, intent(in) :: rank, ranks
        type(sheaf_grid) :: grid
        type(sheaf_grid_info) :: info
        integer(c_int) :: tall(9), small(9), n
        integer(c_int64_t) :: k, rows, columns, bytes
        real(c_double) :: a(2), c(4), wanted(4)
        real(c_float) :: single(4)
        complex(c_float_complex) :: light(4)
        complex(c_double_complex) :: z(4), turned(4)
        if (info%struct_size /= c_sizeof(info)) error stop 'a struct does not begin with its size'
        n = ranks
        k = n
        tall = [1, 0, n, 2, 1, 2, 0, 0, 1]
        small = [1, 0, 2, 2, 2, 2, 0, 0, 2]
        a = [rank + 1, 1]
        wanted = [n*(n + 1)*(2*n + 1), 3*n*(n + 1), 3*n*(n + 1), 6*n]/6d0
        call check(sheaf_grid_create(comm, n, 1, 'C', grid))
        call check(sheaf_grid_local_size(grid, tall, rows, columns))
        call check(sheaf_pgemm_workspace(grid, SHEAF_DOUBLE, 'T', 'N', two, two, k, one, one, tall, &
            one, one, tall, one, one, small, SHEAF_MEMORY_PAGEABLE, SHEAF_QUEUE_NULL, bytes))
        call check(sheaf_pdgemm(grid, 'T', 'N', two, two, k, 1d0, a, one, one, tall, a, one, one, &
            tall, 0d0, c, one, one, small, SHEAF_QUEUE_NULL))
        call check(sheaf_grid_query(grid, info))
        if (rows /= 1 .or. columns /= 2 .or. info%row /= rank .or. info%workspace_bytes /= bytes) &
            error stop 'the grid is not as it was asked for'
        call check(sheaf_psgemm(grid, 'T', 'N', two, two, k, 2.0, real(a), one, one, tall, real(a), &
            one, one, tall, 0.0, single, one, one, small, SHEAF_QUEUE_NULL))
        call check(sheaf_pcgemm(grid, 'C', 'N', two, two, k, (3.0, 0.0), (0, 1)*real(a), one, one, &
            tall, (0, 1)*real(a), one, one, tall, (0.0, 0.0), light, one, one, small, SHEAF_QUEUE_NULL))
        call check(sheaf_pzgemm(grid, 'T', 'N', two, two, k, (0d0, 1d0), (1, 0)*a, one, one, tall, &
            (1, 0)*a, one, one, tall, (0d0, 0d0), z, one, one, small, SHEAF_QUEUE_NULL))
        call check(sheaf_redistribute(SHEAF_COMPLEX_DOUBLE, 'C', two, two, grid, z, one, one, small, &
            grid, turned, one, one, small, SHEAF_QUEUE_NULL))
        call check(sheaf_grid_free(grid))
        if (rank /= 0) return
        if (.not. all(abs(c - wanted) + abs(single - 2*wanted) + abs(light - 3*wanted) + &
            abs(turned + (0, 1)*wanted) < 1d-9)) error stop 'a distributed product is wrong'
    end subroutine

    ! Each rank gives its neighbour every other one of four integers, in each of three ways.
    subroutine shift(comm, datatype, rank, ranks)
        type(*), intent(in) :: comm, datatype
        integer, intent(in) :: rank, ranks
        integer(c_int32_t), target, asynchronous :: sent(4), got(2)
        integer :: left, right
        type(sheaf_type) :: alternate
        type(sheaf_exchange) :: exchange
        type(sheaf_exchange_info) :: info
        type(sheaf_request) :: request
        type(sheaf_envelope) :: envelope
        type(sheaf_message) :: message
        type(sheaf_field) :: field
        if (message%struct_size /= c_sizeof(message) .or. field%struct_size /= c_sizeof(field)) &
            error stop 'a struct does not begin with its size'
        left = modulo(rank - 1, ranks)
        right = modulo(rank + 1, ranks)
        sent = [1, 2, 3, 4] + 10*rank
        call check(sheaf_type_from_mpi(datatype, alternate))

        call check(sheaf_exchange_create(comm, &
            one, [sheaf_message(buffer=c_loc(sent), count=1, type=alternate, peer=right, tag=5)], &
            one, [sheaf_message(buffer=c_loc(got), count=2, type=SHEAF_INT32, peer=left, tag=5)], &
            SHEAF_QUEUE_NULL, exchange))
        call check(sheaf_exchange_start(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_finish(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_free(exchange))
        call take()

        call check(sheaf_exchange_create_with(comm, &
            one, [sheaf_message(buffer=c_loc(sent), count=1, type=alternate, peer=right, tag=5)], &
            one, [sheaf_message(buffer=c_loc(got), count=2, type=SHEAF_INT32, peer=left, tag=5)], &
            sheaf_exchange_options(flags=SHEAF_EXCHANGE_ENQUEUED), SHEAF_QUEUE_NULL, exchange))
        call check(sheaf_exchange_query(exchange, info))
        if (info%can_enqueue /= 1 .or. info%host_bytes < 8) error stop 'a wrong answer to a query'
        call check(sheaf_exchange_enqueue_start(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_enqueue_finish(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_free(exchange))
        call take()

        call check(sheaf_isend(sent, one, alternate, right, 6, comm, SHEAF_QUEUE_NULL, request))
        call check(sheaf_recv(got, two, SHEAF_INT32, left, 6, comm, SHEAF_QUEUE_NULL, envelope))
        call check(sheaf_request_finish(request))
        if (envelope%peer /= left .or. envelope%tag /= 6 .or. envelope%bytes /= 8) &
            error stop 'a wrong envelope'
        call take()

        call check(sheaf_irecv(got, two, SHEAF_INT32, left, 7, comm, SHEAF_QUEUE_NULL, request))
        call check(sheaf_send(sent, one, alternate, right, 7, comm, SHEAF_QUEUE_NULL))
        call check(sheaf_request_finish(request))
        call take()
        call check(sheaf_type_free(alternate))

    contains

        subroutine take()
            if (any(got /= [1, 3] + 10*left)) error stop 'wrong data'
            got = 0
        end subroutine
    end subroutine

    ! Two messages to the rank itself outgrow their capacities. The second is appended to the first.
    subroutine grow(comm, rank)
        type(*), intent(in) :: comm
        integer, intent(in) :: rank
        real(c_double), target :: sent(2), got(5), offset(1)
        integer(c_int32_t), target :: picks(2) = [1, 0], used = 2, first = 1
        type(sheaf_indices), target :: list, tail
        type(sheaf_transform), target :: transform
        type(sheaf_message) :: sends(2), receives(2)
        type(sheaf_exchange) :: exchange
        sent = [1, 2]
        got = 0
        offset = 10
        list = sheaf_indices(count=c_loc(used), bound=2)
        tail = sheaf_indices(first=c_loc(first), bound=5)
        transform = sheaf_transform(shift=c_loc(offset))
        sends = sheaf_message(buffer=c_loc(sent), count=1, type=SHEAF_DOUBLE, indices=c_loc(list), &
            peer=rank)
        sends(2)%transform = c_loc(transform)
        receives = sheaf_message(buffer=c_loc(got), count=1, type=SHEAF_DOUBLE, peer=rank)
        receives(1)%indices = c_loc(tail)
        receives(2)%flags = SHEAF_MESSAGE_APPEND
        call check(sheaf_exchange_create(comm, two, sends, two, receives, SHEAF_QUEUE_NULL, exchange))
        list%values = c_loc(picks)
        call check(sheaf_exchange_rebind_with(exchange, two, send_indices=[c_loc(list), c_null_ptr], &
            receive_count=two, queue=SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_resize(exchange, two, [two, two], two, [two, two]))
        call check(sheaf_exchange_start(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_finish(exchange, SHEAF_QUEUE_NULL))
        call check(sheaf_exchange_free(exchange))
        if (any(nint(got) /= [0, 2, 1, 11, 12])) error stop 'wrong data after a resize'
    end subroutine

    ! Each rank's two leaves mirror the next rank's second root, which is found by its id the second time.
    subroutine mirror(comm, rank, ranks)
        type(*), intent(in) :: comm
        integer, intent(in) :: rank, ranks
        integer(c_int32_t), target :: owners(2)
        integer(c_int64_t), target :: picks(2), owned(2)
        real(c_double), target, asynchronous :: roots(2), leaves(2)
        type(sheaf_pattern) :: pattern
        type(sheaf_pattern_info) :: info
        type(sheaf_request) :: request
        type(sheaf_graph) :: graph
        type(sheaf_ids) :: ids
        type(sheaf_array) :: arrays(1)
        if (graph%struct_size /= c_sizeof(graph) .or. ids%struct_size /= c_sizeof(ids) .or. &
            arrays(1)%struct_size /= c_sizeof(arrays) .or. info%struct_size /= c_sizeof(info)) &
            error stop 'a struct does not begin with its size'
        owners = modulo(rank + 1, ranks)
        picks = 1
        roots = [1, 2] + 10*rank
        leaves = 0
        graph = sheaf_graph(root_count=2, leaf_count=2, owners=c_loc(owners), roots=c_loc(picks))
        call check(sheaf_pattern_create(comm, graph, SHEAF_QUEUE_NULL, pattern))
        call check(sheaf_pattern_broadcast(pattern, SHEAF_DOUBLE, roots, leaves, SHEAF_REPLACE, &
            SHEAF_QUEUE_NULL, request))
        call check(sheaf_request_finish(request))
        if (any(nint(leaves) /= 2 + 10*owners)) error stop 'a wrong broadcast'
        call check(sheaf_pattern_reduce(pattern, SHEAF_DOUBLE, leaves, roots, SHEAF_SUM, &
            SHEAF_QUEUE_NULL, request))
        call check(sheaf_request_finish(request))
        call check(sheaf_pattern_free(pattern))

        owned = [100, 200] + rank
        picks = 200 + owners
        ids = sheaf_ids(root_count=2, root_ids=c_loc(owned), leaf_count=2, leaf_ids=c_loc(picks))
        call check(sheaf_pattern_create_from_ids(comm, ids, SHEAF_QUEUE_NULL, pattern))
        call check(sheaf_pattern_reserve(pattern, 8*one, 0, SHEAF_EXCHANGE_ENQUEUED, SHEAF_QUEUE_NULL))
        arrays = sheaf_array(roots=c_loc(roots), leaves=c_loc(leaves), type=SHEAF_DOUBLE, op=SHEAF_SUM)
        call check(sheaf_pattern_start(pattern, SHEAF_REDUCE, one, arrays, SHEAF_QUEUE_NULL, request))
        call check(sheaf_request_finish(request))
        call check(sheaf_pattern_enqueue_start(pattern, SHEAF_BROADCAST, one, arrays, SHEAF_QUEUE_NULL))
        call check(sheaf_pattern_enqueue_finish(pattern, SHEAF_QUEUE_NULL))
        call check(sheaf_pattern_query(pattern, info))
        call check(sheaf_pattern_free(pattern))
        if (any(nint(leaves) /= 6*(2 + 10*owners)) .or. info%peers /= min(ranks - 1, 2)) &
            error stop 'wrong data over a pattern from ids'
    end subroutine

    subroutine with_integers(rank, ranks)
        use mpi
        integer, intent(in) :: rank, ranks
        integer :: datatype, error
        call MPI_Type_vector(2, 1, 2, MPI_INTEGER, datatype, error)
        call shift(MPI_COMM_WORLD, datatype, rank, ranks)
        call MPI_Type_free(datatype, error)
    end subroutine
end module

program ranks_test
    use mpi_f08
    use shared
    implicit none
    integer :: rank, ranks
    type(MPI_Datatype) :: datatype

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Type_vector(2, 1, 2, MPI_INTEGER, datatype)
    call shift(MPI_COMM_WORLD, datatype, rank, ranks)
    call MPI_Type_free(datatype)
    call square(MPI_COMM_WORLD, rank, ranks)
    call grow(MPI_COMM_WORLD, rank)
    call mirror(MPI_COMM_WORLD, rank, ranks)
    call with_integers(rank, ranks)
    call MPI_Finalize()
    print '(a)', 'Both kinds of handle work: 0 wrong.'
end program
