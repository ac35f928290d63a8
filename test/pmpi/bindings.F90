! Sends to itself through the module that BINDING names, and stops with an error if nothing arrives.
program bindings
    use BINDING
    implicit none
    integer, asynchronous :: sent(4), received(4)
    integer :: error
    REQUEST :: request

    call MPI_Init(error)
    sent = 7
    received = 0
    call MPI_Irecv(received, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, error)
    call MPI_Send(sent, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (any(received /= 7)) error stop "nothing arrived"
    call MPI_Finalize(error)
    print '(a)', "it arrived"
end program
