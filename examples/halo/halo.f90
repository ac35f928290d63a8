! Fills the ghosts of a periodic 2-D field, corners included, on the GPU if there is one. Each cell
! holds its number in the whole field, so every ghost can be checked.
program halo
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mpi_f08
    use sheaf_mpi
    implicit none

    integer, parameter :: side = 100, layers = 2, first = 1 - layers, last = side + layers
    integer(c_int64_t), target :: sizes(2) = side + 2*layers, ghosts(2) = layers
    real(c_double) :: host(first:last, first:last), expected(first:last, first:last)
    real(c_double), pointer, contiguous :: field(:, :)
    integer :: ranks, rank, grid(2) = 0, place(2), device, i, j, wrong
    type(MPI_Comm) :: comm
    type(c_ptr) :: memory
    type(sheaf_queue) :: queue
    type(sheaf_exchange) :: exchange

    ! MPI's default handler ends the program on an error.
    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Dims_create(ranks, 2, grid)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, grid, [.true., .true.], .true., comm)
    call MPI_Comm_rank(comm, rank)
    call MPI_Cart_coords(comm, rank, 2, place)

    do concurrent(i=first:last, j=first:last)
        expected(i, j) = modulo(place(1)*side + i - 1, grid(1)*side) &
            + modulo(place(2)*side + j - 1, grid(2)*side)*grid(1)*side
    end do
    host = -1
    host(1:side, 1:side) = expected(1:side, 1:side)

    call check(sheaf_bind_device(comm, device))
    call check(sheaf_queue_create(device, queue))
    call check(sheaf_alloc(c_sizeof(host), &
        merge(SHEAF_MEMORY_PAGEABLE, SHEAF_MEMORY_DEVICE, device == SHEAF_DEVICE_HOST), device, memory))
    call c_f_pointer(memory, field, sizes)
    call copy(host, field)

    call check(sheaf_halo_create(comm, 1_c_int64_t, &
        [sheaf_field(buffer=memory, type=SHEAF_DOUBLE, sizes=c_loc(sizes), ghosts=c_loc(ghosts))], &
        SHEAF_ORDER_FORTRAN, SHEAF_HALO_CORNERS, queue, exchange))
    call check(sheaf_exchange_start(exchange, queue))
    call check(sheaf_exchange_finish(exchange, queue))

    call copy(field, host)
    wrong = count(abs(host - expected) > 0)
    call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, comm)
    if (rank == 0) print '(a, i0, a, i0, 3a, i0, a)', 'Filled the halos of ', grid(1), ' x ', grid(2), &
        ' ranks on the ', trim(merge('host', 'GPU ', device == SHEAF_DEVICE_HOST)), ': ', wrong, ' wrong.'

    call check(sheaf_exchange_free(exchange))
    call check(sheaf_free(memory))
    call check(sheaf_queue_free(queue))
    call MPI_Finalize()
    if (wrong > 0) error stop

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status == SHEAF_SUCCESS) return
        write (error_unit, '(a)') sheaf_last_error()
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end subroutine

    subroutine copy(from, to)
        real(c_double), intent(in) :: from(*)
        real(c_double), intent(inout) :: to(*)
        call check(sheaf_copy(from, product(sizes), SHEAF_DOUBLE, to, product(sizes), SHEAF_DOUBLE, &
            SHEAF_REPLACE, SHEAF_QUEUE_NULL))
    end subroutine
end program
