! The module sheaf, on the host. It speaks TAP.
program module_test
    use, intrinsic :: iso_c_binding
    use sheaf
    implicit none

    integer(c_int64_t), parameter :: zero = 0, one = 1, two = 2, three = 3
    integer :: tests = 0

    call structs()
    call types_and_moves()
    call plans_and_queues()
    call transforms()
    call local_arrays()
    call products()
    call halves()
    call errors()
    print '(a, i0)', '1..', tests

contains

    subroutine expect(name, holds)
        character(*), intent(in) :: name
        logical, intent(in) :: holds
        tests = tests + 1
        print '(a, i0, 1x, a)', trim(merge('ok    ', 'not ok', holds))//' ', tests, name
    end subroutine

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= SHEAF_SUCCESS) error stop sheaf_last_error()
    end subroutine

    subroutine structs()
        type(sheaf_move) :: move
        type(sheaf_indices) :: indices
        type(sheaf_transform) :: transform
        type(sheaf_gemm) :: gemm
        call expect('each struct begins with its size', move%struct_size == c_sizeof(move) .and. &
            indices%struct_size == c_sizeof(indices) .and. gemm%struct_size == c_sizeof(gemm) .and. &
            transform%struct_size == c_sizeof(transform))
    end subroutine

    subroutine types_and_moves()
        integer(c_int32_t) :: field(4, 3), packed(4), i
        integer(c_int8_t) :: stored(200)
        integer(c_int64_t) :: bytes, lb, extent
        type(sheaf_type) :: window, loaded
        field = reshape([(i, i=1, 12)], [4, 3])
        call check(sheaf_type_subarray(2, [4*one, three], [two, two], [one, one], &
            SHEAF_ORDER_FORTRAN, SHEAF_INT32, window))
        call check(sheaf_type_serialize(window, stored, size(stored, kind=c_int64_t), bytes))
        call check(sheaf_type_deserialize(stored, bytes, loaded))
        call check(sheaf_type_size(loaded, bytes))
        call check(sheaf_type_extent(loaded, lb, extent))
        call expect('a type has its size and bounds', all([bytes, lb, extent] == [16, 0, 48]))
        call check(sheaf_pack(field, one, loaded, zero, bytes, packed, SHEAF_QUEUE_NULL))
        call expect('a window is packed', all(packed == [6, 7, 10, 11]))
        call check(sheaf_unpack(packed, field, one, window, zero, bytes, SHEAF_SUM, SHEAF_QUEUE_NULL))
        call expect('an unpack adds', all(field(:, 3) == [9, 20, 22, 12]))
        call check(sheaf_type_free(loaded))
        call check(sheaf_type_free(window))
        call expect('a freed type is null', window%handle == SHEAF_TYPE_NULL%handle)
    end subroutine

    subroutine plans_and_queues()
        integer(c_int64_t), target :: from(3), other(3)
        integer(c_int64_t), pointer, contiguous :: to(:)
        integer(c_int32_t), target :: picks(2)
        type(sheaf_indices), target :: indices
        type(sheaf_queue) :: queue
        type(sheaf_plan) :: plan
        type(c_ptr) :: memory
        integer(c_int) :: ordered
        from = [10, 20, 30]
        other = -from
        picks = [2, 0]
        indices = sheaf_indices(values=c_loc(picks), bound=3)
        call check(sheaf_queue_create(SHEAF_DEVICE_HOST, queue))
        call check(sheaf_queue_set_option(queue, SHEAF_QUEUE_ORDER_PAGEABLE, 1))
        call check(sheaf_queue_get_option(queue, SHEAF_QUEUE_ORDER_PAGEABLE, ordered))
        call expect('a queue keeps its option', ordered == 1)
        block
            type(sheaf_block) :: lent
            call check(sheaf_pool_acquire(one, SHEAF_MEMORY_PAGEABLE, 0, lent))
            call check(sheaf_block_data(lent, memory))
            call check(sheaf_pool_release(lent))
            call check(sheaf_pool_trim())
            call expect('the pool lends memory', c_associated(memory) .and. lent%handle == 0)
        end block
        call check(sheaf_alloc(16*one, SHEAF_MEMORY_PAGEABLE, 0, memory))
        call c_f_pointer(memory, to, [2])
        call check(sheaf_plan_create(one, [sheaf_move(src=c_loc(from), src_count=2, &
            src_type=SHEAF_INT64, src_indices=c_loc(indices), dst=memory, dst_count=2, &
            dst_type=SHEAF_INT64)], queue, plan))
        call check(sheaf_plan_run(plan, queue))
        call check(sheaf_queue_wait(queue))
        call expect('a plan gathers', all(to == [30, 10]))
        call check(sheaf_plan_rebind(plan, one, src=[c_loc(other)]))
        call check(sheaf_plan_run(plan, queue))
        call expect('one side of a plan is bound anew', all(to == [-30, -10]))
        call check(sheaf_plan_free(plan))
        call check(sheaf_free(memory))
        call check(sheaf_queue_free(queue))
    end subroutine

    subroutine transforms()
        real(c_double), target :: from(2) = [1, 2], factor(1) = [10], shift(1) = [3]
        real(c_float), target :: to(3)
        integer(c_int32_t), target :: twice(2) = [0, 0], first = 1
        type(sheaf_transform), target :: transform
        type(sheaf_indices), target :: indices
        type(sheaf_plan) :: plan
        to = 0
        transform = sheaf_transform(scale=c_loc(factor), shift=c_loc(shift))
        indices = sheaf_indices(values=c_loc(twice), bound=3, constant=1)
        call check(sheaf_plan_create(one, [sheaf_move(src=c_loc(from), src_count=2, &
            src_type=SHEAF_DOUBLE, dst=c_loc(to), dst_count=2, dst_type=SHEAF_FLOAT, &
            dst_indices=c_loc(indices), op=SHEAF_SUM, transform=c_loc(transform), &
            flags=SHEAF_MOVE_UNORDERED)], SHEAF_QUEUE_NULL, plan))
        call check(sheaf_plan_run(plan, SHEAF_QUEUE_NULL))
        call expect('a sum converts, scales and shifts', all(nint(to) == [36, 0, 0]))
        indices = sheaf_indices(first=c_loc(first), bound=3)
        call check(sheaf_plan_rebind_with(plan, one, dst_indices=[c_loc(indices)], &
            queue=SHEAF_QUEUE_NULL))
        call check(sheaf_plan_run(plan, SHEAF_QUEUE_NULL))
        call expect('a list is bound anew', all(nint(to) == [36, 13, 23]))
        call check(sheaf_plan_free(plan))
    end subroutine

    ! The optimiser must not take these for unchanged, though no call names them.
    subroutine local_arrays()
        real(c_double), target :: from, moved, planned, rebound, product, factor
        type(sheaf_move) :: move
        type(sheaf_plan) :: plan
        from = 3
        moved = 0
        move = sheaf_move(src=c_loc(from), src_count=1, src_type=SHEAF_DOUBLE, dst=c_loc(moved), &
            dst_count=1, dst_type=SHEAF_DOUBLE)
        call check(sheaf_move_run(move, SHEAF_QUEUE_NULL))
        call expect('a move writes a local variable', nint(moved) == 3)
        call check(sheaf_plan_create(one, [sheaf_move(src=c_loc(from), src_count=1, &
            src_type=SHEAF_DOUBLE, dst=c_loc(planned), dst_count=1, dst_type=SHEAF_DOUBLE)], &
            SHEAF_QUEUE_NULL, plan))
        planned = 0
        call check(sheaf_plan_run(plan, SHEAF_QUEUE_NULL))
        call expect('a plan writes a local variable', nint(planned) == 3)
        call check(sheaf_plan_rebind(plan, one, dst=[c_loc(rebound)]))
        rebound = 0
        call check(sheaf_plan_run(plan, SHEAF_QUEUE_NULL))
        call expect('a rebound plan writes a local variable', nint(rebound) == 3)
        call check(sheaf_plan_free(plan))
        factor = 2
        product = 1
        call check(sheaf_gemm_run(sheaf_gemm(type=SHEAF_DOUBLE, m=1, n=1, k=1, alpha=c_loc(factor), &
            beta=c_loc(factor), a=c_loc(factor), b=c_loc(factor), c=c_loc(product)), SHEAF_QUEUE_NULL))
        call expect('the general GEMM writes a local variable', nint(product) == 10)
    end subroutine

    subroutine products()
        complex(c_double_complex), target :: a(2, 3), c(2, 2), alpha, beta
        complex(c_float_complex) :: single(2, 2)
        real(c_double) :: x(2, 3), y(2, 2)
        real(c_float) :: z(2, 2)
        character(len=10) :: words
        integer :: i
        a = reshape([(cmplx(i, 7 - 2*i, c_double), i=1, 6)], [2, 3])
        x = a%re
        y = 1
        call check(sheaf_dgemm('N', 'T', two, two, two, 2d0, x(1, 2), two, x, two, 3d0, y, two, &
            SHEAF_QUEUE_NULL))
        call expect('dgemm takes an element for a submatrix', &
            all(nint(y) == nint(2*matmul(x(:, 2:), transpose(x(:, :2))) + 3)))
        words = 'ntranspose'
        call check(sheaf_sgemm(words(1:1), words(2:), two, two, three, 2.0, real(x), two, real(x), two, &
            0.0, z, two, SHEAF_QUEUE_NULL))
        call expect('sgemm takes its letters from variables', all(nint(z) == nint(2*matmul(x, transpose(x)))))
        alpha = (0, 2)
        beta = 0
        call check(sheaf_zgemm('N', 'C', two, two, three, alpha, a, two, a, two, beta, c, two, &
            SHEAF_QUEUE_NULL))
        call expect('zgemm', all(abs(c - alpha*matmul(a, conjg(transpose(a)))) < 0.5))
        call check(sheaf_cgemm('N', 'C', two, two, three, (0.0, 2.0), cmplx(a, kind=c_float), two, &
            cmplx(a, kind=c_float), two, (0.0, 0.0), single, two, SHEAF_QUEUE_NULL))
        call expect('cgemm', all(abs(single - c) < 0.5))
        call check(sheaf_gemm_run(sheaf_gemm(type=SHEAF_COMPLEX_DOUBLE, m=2, n=2, k=3, &
            alpha=c_loc(alpha), beta=c_loc(beta), a=c_loc(a), a_strides=sheaf_strides(1, 2), &
            b=c_loc(a), b_strides=sheaf_strides(2, 1), conjugate_b=1, c=c_loc(c), &
            c_strides=sheaf_strides(2, 1)), SHEAF_QUEUE_NULL))
        call expect('the general GEMM writes a row-major C', all(abs(transpose(c) - single) < 0.5))
    end subroutine

    subroutine halves()
        integer(c_int16_t), target :: factor(2) = [int(z'3C00', c_int16_t), int(z'4000', c_int16_t)]
        real(c_float), target :: one = 1, total = 1
        call check(sheaf_gemm_run(sheaf_gemm(type=SHEAF_FLOAT, input_type=SHEAF_FLOAT16, &
            math=SHEAF_MATH_PLAIN, m=1, n=1, k=2, alpha=c_loc(one), beta=c_loc(one), &
            a=c_loc(factor), a_strides=sheaf_strides(0, 1), b=c_loc(factor), &
            b_strides=sheaf_strides(1, 0), c=c_loc(total)), SHEAF_QUEUE_NULL))
        call expect('the general GEMM takes halves', nint(total) == 6)
    end subroutine

    subroutine errors()
        type(sheaf_type) :: refused
        integer(c_int) :: status
        status = sheaf_type_contiguous(-one, SHEAF_DOUBLE, refused)
        call expect('a status has a name', sheaf_status_name(status) == 'SHEAF_ERR_ARGUMENT')
        call expect('a failure has a text', &
            sheaf_last_error() == 'sheaf_type_contiguous: count is -1, and must not be negative')
    end subroutine
end program
