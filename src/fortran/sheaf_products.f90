! The functions of sheaf/gemm.h.
module sheaf_products
    use, intrinsic :: iso_c_binding
    use sheaf_definitions
    use sheaf_letters
    implicit none
    private
    public :: sheaf_sgemm, sheaf_dgemm, sheaf_cgemm, sheaf_zgemm, sheaf_gemm_run

    interface
        integer(c_int) function c_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
            c, ldc, queue) bind(c, name='sheaf_sgemm')
            import
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
            real(c_float), value :: alpha, beta
            real(c_float), intent(in) :: a(*), b(*)
            real(c_float), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_dgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
            c, ldc, queue) bind(c, name='sheaf_dgemm')
            import
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
            real(c_double), value :: alpha, beta
            real(c_double), intent(in) :: a(*), b(*)
            real(c_double), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_cgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
            c, ldc, queue) bind(c, name='sheaf_cgemm')
            import
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
            complex(c_float_complex), intent(in) :: alpha, a(*), b(*), beta
            complex(c_float_complex), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function c_zgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
            c, ldc, queue) bind(c, name='sheaf_zgemm')
            import
            integer(c_signed_char), value :: transa, transb
            integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
            complex(c_double_complex), intent(in) :: alpha, a(*), b(*), beta
            complex(c_double_complex), intent(inout) :: c(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_gemm_run(gemm, queue) bind(c)
            import
            type(sheaf_gemm), target, intent(in) :: gemm
            type(sheaf_queue), value :: queue
        end function
    end interface

contains

    integer(c_int) function sheaf_sgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
        c, ldc, queue) result(status)
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, lda, ldb, ldc
        real(c_float), intent(in) :: alpha, beta
        real(c_float), intent(in) :: a(*), b(*)
        real(c_float), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_sgemm(letter_of(transa), letter_of(transb), m, n, k, alpha, a, lda, b, ldb, &
            beta, c, ldc, queue)
    end function

    integer(c_int) function sheaf_dgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
        c, ldc, queue) result(status)
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, lda, ldb, ldc
        real(c_double), intent(in) :: alpha, beta
        real(c_double), intent(in) :: a(*), b(*)
        real(c_double), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_dgemm(letter_of(transa), letter_of(transb), m, n, k, alpha, a, lda, b, ldb, &
            beta, c, ldc, queue)
    end function

    integer(c_int) function sheaf_cgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
        c, ldc, queue) result(status)
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, lda, ldb, ldc
        complex(c_float_complex), intent(in) :: alpha, a(*), b(*), beta
        complex(c_float_complex), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_cgemm(letter_of(transa), letter_of(transb), m, n, k, alpha, a, lda, b, ldb, &
            beta, c, ldc, queue)
    end function

    integer(c_int) function sheaf_zgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
        c, ldc, queue) result(status)
        character(len=*), intent(in) :: transa, transb
        integer(c_int64_t), intent(in) :: m, n, k, lda, ldb, ldc
        complex(c_double_complex), intent(in) :: alpha, a(*), b(*), beta
        complex(c_double_complex), intent(inout) :: c(*)
        type(sheaf_queue), intent(in) :: queue
        status = c_zgemm(letter_of(transa), letter_of(transb), m, n, k, alpha, a, lda, b, ldb, &
            beta, c, ldc, queue)
    end function
end module
