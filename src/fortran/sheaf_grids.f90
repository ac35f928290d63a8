! The functions of sheaf/mpi/grid.h, which the module sheaf_mpi passes on.
module sheaf_grids
    use, intrinsic :: iso_c_binding
    use sheaf_definitions
    use sheaf_letters
    implicit none
    private
    public :: sheaf_grid, sheaf_grid_info, sheaf_grid_create_f, sheaf_grid_free, sheaf_grid_query, &
        sheaf_grid_local_size, sheaf_psgemm, sheaf_pdgemm, sheaf_pcgemm, sheaf_pzgemm, &
        sheaf_pgemm_workspace, sheaf_redistribute

    type, bind(c) :: sheaf_grid
        integer(c_intptr_t) :: handle = 0
    end type

    type, bind(c) :: sheaf_grid_info
        integer(c_size_t) :: struct_size = 48
        integer(c_int32_t) :: rows = 0, columns = 0, row = 0, column = 0
        integer(c_int64_t) :: workspace_bytes = 0, bytes_sent = 0, set_ups = 0
    end type

    interface
        integer(c_int) function c_grid_create_f(comm, rows, columns, order, out) &
            bind(c, name='sheaf_grid_create_f')
            import
            integer(c_int), value :: comm, rows, columns
            integer(c_signed_char), value :: order
            type(sheaf_grid), intent(out) :: out
        end function

        integer(c_int) function sheaf_grid_free(grid) bind(c)
            import
            type(sheaf_grid), intent(inout) :: grid
        end function

        integer(c_int) function sheaf_grid_query(grid, info) bind(c)
            import
            type(sheaf_grid), value :: grid
            type(sheaf_grid_info), intent(inout) :: info
        end function

        integer(c_int) function sheaf_grid_local_size(grid, desc, rows, columns) bind(c)
            import
            type(sheaf_grid), value :: grid
            integer(c_int), intent(in) :: desc(*)
            integer(c_int64_t), intent(out) :: rows, columns
        end function

        integer(c_int) function c_psgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
            desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) bind(c, name='sheaf_psgemm')
            import
            type(sheaf_grid), value :: grid
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, ia, ja, ib, jb, ic, jc
            integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
            real(c_float), value :: alpha, beta
            real(c_float), intent(in) :: a(*), b(*)
            real(c_float), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_pdgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
            desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) bind(c, name='sheaf_pdgemm')
            import
            type(sheaf_grid), value :: grid
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, ia, ja, ib, jb, ic, jc
            integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
            real(c_double), value :: alpha, beta
            real(c_double), intent(in) :: a(*), b(*)
            real(c_double), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_pcgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
            desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) bind(c, name='sheaf_pcgemm')
            import
            type(sheaf_grid), value :: grid
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, ia, ja, ib, jb, ic, jc
            integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
            complex(c_float_complex), intent(in) :: alpha, a(*), b(*), beta
            complex(c_float_complex), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_pzgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
            desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) bind(c, name='sheaf_pzgemm')
            import
            type(sheaf_grid), value :: grid
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, ia, ja, ib, jb, ic, jc
            integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
            complex(c_double_complex), intent(in) :: alpha, a(*), b(*), beta
            complex(c_double_complex), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_pgemm_workspace(grid, type, transa, transb, m, n, k, ia, ja, &
            desca, ib, jb, descb, ic, jc, descc, kind, queue, bytes) &
            bind(c, name='sheaf_pgemm_workspace')
            import
            type(sheaf_grid), value :: grid
            type(sheaf_type), value :: type
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, ia, ja, ib, jb, ic, jc
            integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
            integer(c_int), value :: kind
            type(sheaf_queue), value :: queue
            integer(c_int64_t), intent(out) :: bytes
        end function

        integer(c_int) function c_redistribute(type, trans, m, n, grid_a, a, ia, ja, desca, &
            grid_b, b, ib, jb, descb, queue) bind(c, name='sheaf_redistribute')
            import
            type(sheaf_type), value :: type
            integer(c_signed_char), value :: trans
            integer(c_int64_t), value :: m, n, ia, ja, ib, jb
            type(sheaf_grid), value :: grid_a, grid_b
            type(*), intent(in) :: a(*)
            type(*), intent(inout) :: b(*)
            integer(c_int), intent(in) :: desca(*), descb(*)
            type(sheaf_queue), value :: queue
        end function
    end interface

contains

    integer(c_int) function sheaf_grid_create_f(comm, rows, columns, order, out) &
        result(status)
        integer(c_int), intent(in) :: comm, rows, columns
        character(len=*), intent(in) :: order
        type(sheaf_grid), intent(out) :: out
        status = c_grid_create_f(comm, rows, columns, letter_of(order), out)
    end function

    integer(c_int) function sheaf_psgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
        desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) result(status)
        type(sheaf_grid), intent(in) :: grid
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, ia, ja, ib, jb, ic, jc
        integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
        real(c_float), intent(in) :: alpha, beta
        real(c_float), intent(in) :: a(*), b(*)
        real(c_float), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_psgemm(grid, letter_of(transa), letter_of(transb), m, n, k, alpha, a, ia, &
            ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue)
    end function

    integer(c_int) function sheaf_pdgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
        desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) result(status)
        type(sheaf_grid), intent(in) :: grid
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, ia, ja, ib, jb, ic, jc
        integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
        real(c_double), intent(in) :: alpha, beta
        real(c_double), intent(in) :: a(*), b(*)
        real(c_double), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_pdgemm(grid, letter_of(transa), letter_of(transb), m, n, k, alpha, a, ia, &
            ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue)
    end function

    integer(c_int) function sheaf_pcgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
        desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) result(status)
        type(sheaf_grid), intent(in) :: grid
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, ia, ja, ib, jb, ic, jc
        integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
        complex(c_float_complex), intent(in) :: alpha, a(*), b(*), beta
        complex(c_float_complex), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_pcgemm(grid, letter_of(transa), letter_of(transb), m, n, k, alpha, a, ia, &
            ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue)
    end function

    integer(c_int) function sheaf_pzgemm(grid, transa, transb, m, n, k, alpha, a, ia, ja, &
        desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue) result(status)
        type(sheaf_grid), intent(in) :: grid
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, ia, ja, ib, jb, ic, jc
        integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
        complex(c_double_complex), intent(in) :: alpha, a(*), b(*), beta
        complex(c_double_complex), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_pzgemm(grid, letter_of(transa), letter_of(transb), m, n, k, alpha, a, ia, &
            ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc, queue)
    end function

    integer(c_int) function sheaf_pgemm_workspace(grid, type, transa, transb, m, n, k, ia, ja, &
        desca, ib, jb, descb, ic, jc, descc, kind, queue, bytes) result(status)
        type(sheaf_grid), intent(in) :: grid
        type(sheaf_type), intent(in) :: type
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, ia, ja, ib, jb, ic, jc
        integer(c_int), intent(in) :: desca(*), descb(*), descc(*)
        integer(c_int), intent(in) :: kind
        type(sheaf_queue), intent(in) :: queue
        integer(c_int64_t), intent(out) :: bytes
        status = c_pgemm_workspace(grid, type, letter_of(transa), letter_of(transb), m, n, k, &
            ia, ja, desca, ib, jb, descb, ic, jc, descc, kind, queue, bytes)
    end function

    integer(c_int) function sheaf_redistribute(type, trans, m, n, grid_a, a, ia, ja, desca, &
        grid_b, b, ib, jb, descb, queue) result(status)
        type(sheaf_type), intent(in) :: type
        character(len=*), intent(in) :: trans
        integer(c_int64_t), intent(in) :: m, n, ia, ja, ib, jb
        type(sheaf_grid), intent(in) :: grid_a, grid_b
        type(*), intent(in) :: a(*)
        type(*), intent(inout) :: b(*)
        integer(c_int), intent(in) :: desca(*), descb(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_redistribute(type, letter_of(trans), m, n, grid_a, a, ia, ja, desca, &
            grid_b, b, ib, jb, descb, queue)
    end function
end module
