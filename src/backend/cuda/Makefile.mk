EXTRA_DIST += src/backend/cuda/probe.sh

if HAVE_CUDA
include src/backend/cuda/gemm/Makefile.mk

libcore_la_SOURCES += \
	src/backend/cuda/move/extended_kernels.cu \
	src/backend/cuda/move/move_kernels.cu \
	src/backend/cuda/move/ordered.cu \
	src/backend/cuda/move/plan_kernels.cu \
	src/backend/cuda/runtime/signal.cu
EXTRA_libcore_la_SOURCES += \
	src/backend/cuda/backend.cpp \
	src/backend/cuda/backend.hpp \
	src/backend/cuda/device.cpp \
	src/backend/cuda/move/access.cuh \
	src/backend/cuda/move/batch.cpp \
	src/backend/cuda/move/batch.hpp \
	src/backend/cuda/move/block.cuh \
	src/backend/cuda/move/kernels.hpp \
	src/backend/cuda/move/mover.cpp \
	src/backend/cuda/move/ordered.hpp \
	src/backend/cuda/move/plan_block.cuh \
	src/backend/cuda/move/radix_sort.cuh \
	src/backend/cuda/move/tables.cpp \
	src/backend/cuda/move/tables.hpp \
	src/backend/cuda/nccl/nccl.cpp \
	src/backend/cuda/runtime/buffer.cpp \
	src/backend/cuda/runtime/buffer.hpp \
	src/backend/cuda/runtime/compatibility.cpp \
	src/backend/cuda/runtime/compatibility.hpp \
	src/backend/cuda/runtime/context.cpp \
	src/backend/cuda/runtime/context.hpp \
	src/backend/cuda/runtime/driver.cpp \
	src/backend/cuda/runtime/driver.hpp \
	src/backend/cuda/runtime/ipc.cpp \
	src/backend/cuda/runtime/pointers.cpp \
	src/backend/cuda/runtime/pointers.hpp \
	src/backend/cuda/runtime/reports.cpp \
	src/backend/cuda/runtime/reports.hpp \
	src/backend/cuda/runtime/signal.hpp \
	src/backend/cuda/runtime/stream.cpp \
	src/backend/cuda/runtime/stream.hpp \
	src/backend/cuda/runtime/stream_pool.cpp \
	src/backend/cuda/runtime/stream_pool.hpp
endif

## PIC without a shared library too, since the static one may go into a client's.
CUDA_COMPILE = $(CUDA_COMPILER) $(CUDA_ARCH_FLAGS) $(CUDA_WERROR) -fPIC \
	-I. -I$(top_srcdir)/include -I$(top_srcdir)/src -MD -MP -MT $@ -MF $@.d
sheaf_v_CUDA = $(sheaf_v_CUDA_@AM_V@)
sheaf_v_CUDA_ = $(sheaf_v_CUDA_@AM_DEFAULT_V@)
sheaf_v_CUDA_0 = @echo "  CUDA    " $@;

SUFFIXES = .cu
.cu.lo:
	$(sheaf_v_CUDA)$(LIBTOOL) $(AM_V_lt) --tag=CXX --tag=disable-static --mode=compile $(CUDA_COMPILE) -c -o $@ $<
.cu.o:
	$(sheaf_v_CUDA)$(CUDA_COMPILE) -c -o $@ $<

cuda_dependencies = $(wildcard src/backend/cuda/*/*o.d src/backend/cuda/*/*/*o.d src/backend/cuda/*/*/*/*o.d \
	src/tools/*/*o.d test/*/*o.d examples/*/*o.d)
CLEANFILES += $(cuda_dependencies)
-include $(cuda_dependencies)
