! The functions of sheaf/move.h and sheaf/plan.h.
!
! In all modules, an argument has the TARGET attribute if it holds addresses, or if sheaf uses it
! after the call. Otherwise gfortran assumes that the caller's arrays stay as they were.
module sheaf_moves
    use, intrinsic :: iso_c_binding
    use sheaf_definitions
    implicit none
    private
    public :: sheaf_pack, sheaf_unpack, sheaf_copy, sheaf_move_run, sheaf_plan_create, &
        sheaf_plan_run, sheaf_plan_rebind, sheaf_plan_rebind_with, sheaf_plan_free

    interface
        integer(c_int) function sheaf_pack(src, count, type, offset, bytes, packed, queue) &
            bind(c)
            import
            type(*), intent(in) :: src(*)
            integer(c_int64_t), value :: count, offset, bytes
            type(sheaf_type), value :: type
            type(*), intent(inout) :: packed(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_unpack(packed, dst, count, type, offset, bytes, op, queue) &
            bind(c)
            import
            type(*), intent(in) :: packed(*)
            type(*), intent(inout) :: dst(*)
            integer(c_int64_t), value :: count, offset, bytes
            type(sheaf_type), value :: type
            integer(c_int), value :: op
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_copy(src, src_count, src_type, dst, dst_count, dst_type, &
            op, queue) bind(c)
            import
            type(*), intent(in) :: src(*)
            integer(c_int64_t), value :: src_count, dst_count
            type(sheaf_type), value :: src_type, dst_type
            type(*), intent(inout) :: dst(*)
            integer(c_int), value :: op
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_move_run(move, queue) bind(c)
            import
            type(sheaf_move), target, intent(in) :: move
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_plan_create(count, moves, queue, out) bind(c)
            import
            integer(c_int64_t), value :: count
            type(sheaf_move), target, intent(in) :: moves(*)
            type(sheaf_queue), value :: queue
            type(sheaf_plan), intent(out) :: out
        end function

        integer(c_int) function sheaf_plan_run(plan, queue) bind(c)
            import
            type(sheaf_plan), value :: plan
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_plan_rebind(plan, count, src, dst) bind(c)
            import
            type(sheaf_plan), value :: plan
            integer(c_int64_t), value :: count
            type(c_ptr), optional, target, intent(in) :: src(*), dst(*)
        end function

        integer(c_int) function sheaf_plan_rebind_with(plan, count, src, dst, src_indices, &
            dst_indices, queue) bind(c)
            import
            type(sheaf_plan), value :: plan
            integer(c_int64_t), value :: count
            type(c_ptr), optional, target, intent(in) :: src(*), dst(*), src_indices(*), &
                dst_indices(*)
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_plan_free(plan) bind(c)
            import
            type(sheaf_plan), intent(inout) :: plan
        end function
    end interface
end module
