! Calls MPI through the module that MODULE names, or else mpif.h. Its arrays are in the kind of memory that its
! argument numbers, and it stops with an error if a result is wrong.
program bindings
    use, intrinsic :: iso_c_binding
#ifdef MODULE
    use MODULE
#endif
    implicit none
#ifndef MODULE
    include 'mpif.h'
#endif
    interface
        integer(c_int) function sheaf_alloc(bytes, kind, device, out) bind(c)
            import
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: kind, device
            type(c_ptr) :: out
        end function
        integer(c_int) function sheaf_pack(src, count, type, offset, bytes, packed, queue) bind(c)
            import
            type(c_ptr), value :: src, packed
            integer(c_int64_t), value :: count, offset, bytes
            integer(c_intptr_t), value :: type, queue
        end function
    end interface
    integer, parameter :: n = 20000
    integer(c_int64_t), parameter :: bytes = 4 * n
    integer, pointer, contiguous, asynchronous :: sent(:), received(:)
    integer, target :: host(n)
    integer :: error, rank, ranks, kind, round
    character(1) :: argument
    REQUEST :: requests(2)

    call get_command_argument(1, argument)
    read (argument, *) kind
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    sent => array()
    received => array()
    do round = 1, 3
        host = round + rank
        call copy(c_loc(host), c_loc(sent))
        call MPI_Irecv(received, n, MPI_INTEGER, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, requests(1), error)
        call MPI_Isend(sent, n, MPI_INTEGER, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, requests(2), error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        call expect(round + mod(rank + 1, ranks))
        call MPI_Allreduce(sent, received, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        call expect(ranks * round + ranks * (ranks - 1) / 2)
    end do
    call MPI_Finalize(error)

contains
    function array()
        integer, pointer, contiguous :: array(:)
        type(c_ptr) :: memory
        if (sheaf_alloc(bytes, kind, 0, memory) /= 0) error stop "no memory"
        call c_f_pointer(memory, array, [n])
    end function

    subroutine copy(from, to)
        type(c_ptr), intent(in) :: from, to
        if (sheaf_pack(from, bytes, 1_c_intptr_t, 0_c_int64_t, bytes, to, 0_c_intptr_t) /= 0) error stop "no copy"
    end subroutine

    subroutine expect(number)
        integer, intent(in) :: number
        call copy(c_loc(received), c_loc(host))
        if (any(host /= number)) error stop "a wrong result"
    end subroutine
end program
