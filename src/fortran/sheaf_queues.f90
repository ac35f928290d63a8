! The functions of sheaf/queue.h, memory.h and opencl.h, and what sheaf/info.h says in numbers.
module sheaf_queues
    use, intrinsic :: iso_c_binding
    use sheaf_definitions
    implicit none
    private
    public :: sheaf_pool_acquire, sheaf_block_data, sheaf_pool_release, sheaf_pool_trim
    public :: sheaf_pool_acquire_shared, sheaf_block_open, sheaf_queue_create_with
    public :: sheaf_queue_from_cuda_stream, sheaf_queue_create, sheaf_queue_device, &
        sheaf_queue_cuda_stream, sheaf_queue_wait, sheaf_queue_test, sheaf_queue_free, &
        sheaf_event_record, sheaf_event_wait, sheaf_event_test, sheaf_event_free, &
        sheaf_queue_wait_event, sheaf_pointer_query, sheaf_alloc, sheaf_free, sheaf_version, &
        sheaf_has_feature, sheaf_device_count, sheaf_queue_set_option, sheaf_queue_get_option, &
        sheaf_setting_warnings
    public :: sheaf_queue_from_opencl_queue, sheaf_queue_opencl_queue, &
        sheaf_memory_from_opencl_buffer, sheaf_memory_opencl_buffer

    interface
        integer(c_int) function sheaf_queue_from_opencl_queue(command_queue, out) bind(c)
            import
            type(c_ptr), value :: command_queue
            type(sheaf_queue), intent(out) :: out
        end function

        integer(c_int) function sheaf_queue_opencl_queue(queue, command_queue) bind(c)
            import
            type(sheaf_queue), value :: queue
            type(c_ptr), intent(out) :: command_queue
        end function

        integer(c_int) function sheaf_memory_from_opencl_buffer(buffer, pointer) bind(c)
            import
            type(c_ptr), value :: buffer
            type(c_ptr), intent(out) :: pointer
        end function

        integer(c_int) function sheaf_memory_opencl_buffer(pointer, buffer, offset) bind(c)
            import
            type(c_ptr), value :: pointer
            type(c_ptr), intent(out) :: buffer
            integer(c_int64_t), intent(out) :: offset
        end function

        integer(c_int) function sheaf_queue_from_cuda_stream(stream, out) bind(c)
            import
            type(c_ptr), value :: stream
            type(sheaf_queue), intent(out) :: out
        end function

        integer(c_int) function sheaf_queue_create(device, out) bind(c)
            import
            integer(c_int), value :: device
            type(sheaf_queue), intent(out) :: out
        end function

        integer(c_int) function sheaf_queue_create_with(device, kind, out) bind(c)
            import
            integer(c_int), value :: device, kind
            type(sheaf_queue), intent(out) :: out
        end function

        integer(c_int) function sheaf_queue_device(queue, device) bind(c)
            import
            type(sheaf_queue), value :: queue
            integer(c_int), intent(out) :: device
        end function

        integer(c_int) function sheaf_queue_set_option(queue, option, value) bind(c)
            import
            type(sheaf_queue), value :: queue
            integer(c_int), value :: option, value
        end function

        integer(c_int) function sheaf_queue_get_option(queue, option, value) bind(c)
            import
            type(sheaf_queue), value :: queue
            integer(c_int), value :: option
            integer(c_int), intent(out) :: value
        end function

        integer(c_int) function sheaf_queue_cuda_stream(queue, stream) bind(c)
            import
            type(sheaf_queue), value :: queue
            type(c_ptr), intent(out) :: stream
        end function

        integer(c_int) function sheaf_queue_wait(queue) bind(c)
            import
            type(sheaf_queue), value :: queue
        end function

        integer(c_int) function sheaf_queue_test(queue, done) bind(c)
            import
            type(sheaf_queue), value :: queue
            integer(c_int), intent(out) :: done
        end function

        integer(c_int) function sheaf_queue_free(queue) bind(c)
            import
            type(sheaf_queue), intent(inout) :: queue
        end function

        integer(c_int) function sheaf_event_record(queue, out) bind(c)
            import
            type(sheaf_queue), value :: queue
            type(sheaf_event), intent(out) :: out
        end function

        integer(c_int) function sheaf_event_wait(event) bind(c)
            import
            type(sheaf_event), value :: event
        end function

        integer(c_int) function sheaf_event_test(event, done) bind(c)
            import
            type(sheaf_event), value :: event
            integer(c_int), intent(out) :: done
        end function

        integer(c_int) function sheaf_event_free(event) bind(c)
            import
            type(sheaf_event), intent(inout) :: event
        end function

        integer(c_int) function sheaf_queue_wait_event(queue, event) bind(c)
            import
            type(sheaf_queue), value :: queue
            type(sheaf_event), value :: event
        end function

        integer(c_int) function sheaf_pointer_query(pointer, kind, device) bind(c)
            import
            type(*), intent(in) :: pointer(*)
            integer(c_int), intent(out) :: kind, device
        end function

        integer(c_int) function sheaf_alloc(bytes, kind, device, out) bind(c)
            import
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: kind, device
            type(c_ptr), intent(out) :: out
        end function

        integer(c_int) function sheaf_free(pointer) bind(c)
            import
            type(c_ptr), value :: pointer
        end function

        integer(c_int) function sheaf_pool_acquire(bytes, kind, device, out) bind(c)
            import
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: kind, device
            type(sheaf_block), intent(out) :: out
        end function

        integer(c_int) function sheaf_pool_acquire_shared(bytes, device, handle, out) bind(c)
            import
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: device
            type(sheaf_ipc_handle), intent(out) :: handle
            type(sheaf_block), intent(out) :: out
        end function

        integer(c_int) function sheaf_block_open(handle, device, out) bind(c)
            import
            type(sheaf_ipc_handle), intent(in) :: handle
            integer(c_int), value :: device
            type(sheaf_block), intent(out) :: out
        end function

        integer(c_int) function sheaf_block_data(block, pointer) bind(c)
            import
            type(sheaf_block), value :: block
            type(c_ptr), intent(out) :: pointer
        end function

        integer(c_int) function sheaf_pool_release(block) bind(c)
            import
            type(sheaf_block), intent(inout) :: block
        end function

        integer(c_int) function sheaf_pool_trim() bind(c)
            import
        end function

        integer(c_int) function sheaf_version(major, minor, patch) bind(c)
            import
            integer(c_int), intent(out) :: major, minor, patch
        end function

        integer(c_int) function sheaf_has_feature(feature, present) bind(c)
            import
            integer(c_int), value :: feature
            integer(c_int), intent(out) :: present
        end function

        integer(c_int) function sheaf_device_count(count, why_none) bind(c)
            import
            integer(c_int), intent(out) :: count
            type(c_ptr), optional, intent(out) :: why_none
        end function

        integer(c_int) function sheaf_setting_warnings(text) bind(c)
            import
            type(c_ptr), intent(out) :: text
        end function
    end interface
end module
