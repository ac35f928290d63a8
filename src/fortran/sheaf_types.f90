! The functions of sheaf/type.h.
module sheaf_types
    use, intrinsic :: iso_c_binding
    use sheaf_definitions
    implicit none
    private
    public :: sheaf_type_contiguous, sheaf_type_vector, sheaf_type_indexed, &
        sheaf_type_indexed_block, sheaf_type_hvector, sheaf_type_hindexed, &
        sheaf_type_hindexed_block, sheaf_type_struct, sheaf_type_subarray, sheaf_type_darray, &
        sheaf_type_strided, sheaf_type_resized, sheaf_type_dup, sheaf_type_free, &
        sheaf_type_size, sheaf_type_extent, sheaf_type_true_extent, sheaf_type_whole_elements, &
        sheaf_type_segment_count, sheaf_type_segments, sheaf_type_describe, &
        sheaf_type_serialize, sheaf_type_deserialize

    interface
        integer(c_int) function sheaf_type_contiguous(count, old, out) bind(c)
            import
            integer(c_int64_t), value :: count
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_vector(count, length, stride, old, out) bind(c)
            import
            integer(c_int64_t), value :: count, length, stride
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_indexed(count, lengths, offsets, old, out) bind(c)
            import
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: lengths(*), offsets(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_indexed_block(count, length, offsets, old, out) &
            bind(c)
            import
            integer(c_int64_t), value :: count, length
            integer(c_int64_t), intent(in) :: offsets(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_hvector(count, length, stride, old, out) bind(c)
            import
            integer(c_int64_t), value :: count, length, stride
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_hindexed(count, lengths, offsets, old, out) bind(c)
            import
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: lengths(*), offsets(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_hindexed_block(count, length, offsets, old, out) &
            bind(c)
            import
            integer(c_int64_t), value :: count, length
            integer(c_int64_t), intent(in) :: offsets(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_struct(count, lengths, offsets, types, out) bind(c)
            import
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: lengths(*), offsets(*)
            type(sheaf_type), intent(in) :: types(*)
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_subarray(ndims, sizes, subsizes, starts, order, old, &
            out) bind(c)
            import
            integer(c_int), value :: ndims, order
            integer(c_int64_t), intent(in) :: sizes(*), subsizes(*), starts(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_darray(size, rank, ndims, sizes, distributions, &
            blocks, grid, order, old, out) bind(c)
            import
            integer(c_int), value :: size, rank, ndims, order
            integer(c_int64_t), intent(in) :: sizes(*), blocks(*)
            integer(c_int), intent(in) :: distributions(*), grid(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_strided(ndims, shape, byte_strides, old, out) bind(c)
            import
            integer(c_int), value :: ndims
            integer(c_int64_t), intent(in) :: shape(*), byte_strides(*)
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_resized(old, lb, extent, out) bind(c)
            import
            type(sheaf_type), value :: old
            integer(c_int64_t), value :: lb, extent
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_dup(old, out) bind(c)
            import
            type(sheaf_type), value :: old
            type(sheaf_type), intent(out) :: out
        end function

        integer(c_int) function sheaf_type_free(type) bind(c)
            import
            type(sheaf_type), intent(inout) :: type
        end function

        integer(c_int) function sheaf_type_size(type, size) bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), intent(out) :: size
        end function

        integer(c_int) function sheaf_type_extent(type, lb, extent) bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), intent(out) :: lb, extent
        end function

        integer(c_int) function sheaf_type_true_extent(type, lb, extent) bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), intent(out) :: lb, extent
        end function

        integer(c_int) function sheaf_type_whole_elements(type, count, offset, bytes, &
            whole_bytes) bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), value :: count, offset, bytes
            integer(c_int64_t), intent(out) :: whole_bytes
        end function

        integer(c_int) function sheaf_type_segment_count(type, count, offset, bytes, segments) &
            bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), value :: count, offset, bytes
            integer(c_int64_t), intent(out) :: segments
        end function

        integer(c_int) function sheaf_type_segments(type, count, offset, bytes, segments, &
            capacity, written, covered_bytes) bind(c)
            import
            type(sheaf_type), value :: type
            integer(c_int64_t), value :: count, offset, bytes, capacity
            type(sheaf_segment), intent(out) :: segments(*)
            integer(c_int64_t), intent(out) :: written, covered_bytes
        end function

        integer(c_int) function sheaf_type_describe(type, text, capacity, needed) bind(c)
            import
            type(sheaf_type), value :: type
            character(kind=c_char), intent(out) :: text(*)
            integer(c_int64_t), value :: capacity
            integer(c_int64_t), intent(out) :: needed
        end function

        integer(c_int) function sheaf_type_serialize(type, bytes, capacity, needed) bind(c)
            import
            type(sheaf_type), value :: type
            type(*), intent(inout) :: bytes(*)
            integer(c_int64_t), value :: capacity
            integer(c_int64_t), intent(out) :: needed
        end function

        integer(c_int) function sheaf_type_deserialize(bytes, size, out) bind(c)
            import
            type(*), intent(in) :: bytes(*)
            integer(c_int64_t), value :: size
            type(sheaf_type), intent(out) :: out
        end function
    end interface
end module
