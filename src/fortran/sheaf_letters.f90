! Letters reach C as integers. Given a dummy argument or a substring for a character by value, gfortran
! 12 passes its address.
module sheaf_letters
    use, intrinsic :: iso_c_binding, only: c_signed_char
    implicit none
    private
    public :: letter_of

contains

    ! As in the BLAS, only the first counts.
    integer(c_signed_char) function letter_of(text)
        character(len=*), intent(in) :: text
        character :: first
        first = text
        letter_of = transfer(first, letter_of)
    end function
end module
