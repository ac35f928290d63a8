! sheaf.h for Fortran. Each function has the name, the arguments and the contract that it has in C, and
! returns its status.
!
! - Sizes and offsets are integer(c_int64_t), and offsets and indices count from 0.
! - A buffer is a contiguous array of any type and rank, or an element of one. Never pass a section
!   with gaps: the compiler would pass a copy, which queued work outlives.
! - For memory from sheaf_alloc, pass a contiguous pointer that c_f_pointer made.
! - A struct's members have defaults, its size among them. Its pointers come from c_loc.
module sheaf
    use sheaf_definitions
    use sheaf_moves
    use sheaf_products
    use sheaf_queues
    use sheaf_types
    implicit none
    private :: text_at

contains

    function sheaf_last_error() result(text)
        use, intrinsic :: iso_c_binding, only: c_ptr
        character(:), allocatable :: text
        interface
            type(c_ptr) function last_error() bind(c, name="sheaf_last_error")
                import
            end function
        end interface
        text = text_at(last_error())
    end function

    function sheaf_status_name(status) result(text)
        use, intrinsic :: iso_c_binding, only: c_int, c_ptr
        integer(c_int), intent(in) :: status
        character(:), allocatable :: text
        interface
            type(c_ptr) function status_name(status) bind(c, name="sheaf_status_name")
                import
                integer(c_int), value :: status
            end function
        end interface
        text = text_at(status_name(status))
    end function

    function text_at(address) result(text)
        use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_ptr, c_size_t
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        interface
            integer(c_size_t) function strlen(address) bind(c)
                import
                type(c_ptr), value :: address
            end function
        end interface
        call c_f_pointer(address, letters, [strlen(address)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end function
end module
