EXTRA_DIST += src/backend/cuda/probe.sh

if HAVE_CUDA
libcore_la_SOURCES += $(simt_sources) \
	src/backend/cuda/backend.cpp \
	src/backend/cuda/backend.hpp \
	src/backend/cuda/gemm/cgemm.cu \
	src/backend/cuda/gemm/choose.cpp \
	src/backend/cuda/gemm/choose.hpp \
	src/backend/cuda/gemm/dgemm.cu \
	src/backend/cuda/gemm/epilogue.cuh \
	src/backend/cuda/gemm/fanned.cuh \
	src/backend/cuda/gemm/fma_math.cuh \
	src/backend/cuda/gemm/gate.hpp \
	src/backend/cuda/gemm/job.hpp \
	src/backend/cuda/gemm/jobs.cpp \
	src/backend/cuda/gemm/jobs.hpp \
	src/backend/cuda/gemm/kernels.hpp \
	src/backend/cuda/gemm/launch.cpp \
	src/backend/cuda/gemm/launch.hpp \
	src/backend/cuda/gemm/multiplier.cpp \
	src/backend/cuda/gemm/panel.cuh \
	src/backend/cuda/gemm/pipeline.cuh \
	src/backend/cuda/gemm/portable.cuh \
	src/backend/cuda/gemm/ptx.cuh \
	src/backend/cuda/gemm/reduce.cuh \
	src/backend/cuda/gemm/ring.cuh \
	src/backend/cuda/gemm/sgemm.cu \
	src/backend/cuda/gemm/table.cuh \
	src/backend/cuda/gemm/tensor_math.cuh \
	src/backend/cuda/gemm/tiles.hpp \
	src/backend/cuda/gemm/wgmma/bulk.cuh \
	src/backend/cuda/gemm/wgmma/convert.cu \
	src/backend/cuda/gemm/wgmma/epilogue.cuh \
	src/backend/cuda/gemm/wgmma/factors.cpp \
	src/backend/cuda/gemm/wgmma/factors.hpp \
	src/backend/cuda/gemm/wgmma/job.hpp \
	src/backend/cuda/gemm/wgmma/launch.cpp \
	src/backend/cuda/gemm/wgmma/launch.hpp \
	src/backend/cuda/gemm/wgmma/main_loop.cu \
	src/backend/cuda/gemm/wgmma/mma.cuh \
	src/backend/cuda/gemm/wgmma/plan.cpp \
	src/backend/cuda/gemm/wgmma/plan.hpp \
	src/backend/cuda/gemm/wgmma/split.hpp \
	src/backend/cuda/gemm/wgmma/sums.cuh \
	src/backend/cuda/gemm/wgmma/tiles.hpp \
	src/backend/cuda/gemm/zgemm.cu \
	src/backend/cuda/move/batch.cpp \
	src/backend/cuda/move/batch.hpp \
	src/backend/cuda/move/block.cuh \
	src/backend/cuda/move/kernels.hpp \
	src/backend/cuda/move/move_kernels.cu \
	src/backend/cuda/move/mover.cpp \
	src/backend/cuda/move/ordered.cu \
	src/backend/cuda/move/ordered.hpp \
	src/backend/cuda/move/plan_kernels.cu \
	src/backend/cuda/move/tables.cpp \
	src/backend/cuda/move/tables.hpp \
	src/backend/cuda/runtime/buffer.cpp \
	src/backend/cuda/runtime/buffer.hpp \
	src/backend/cuda/runtime/compatibility.cpp \
	src/backend/cuda/runtime/compatibility.hpp \
	src/backend/cuda/runtime/context.cpp \
	src/backend/cuda/runtime/context.hpp \
	src/backend/cuda/runtime/pool.cpp \
	src/backend/cuda/runtime/pool.hpp \
	src/backend/cuda/runtime/devices.cpp \
	src/backend/cuda/runtime/driver.cpp \
	src/backend/cuda/runtime/driver.hpp \
	src/backend/cuda/runtime/memory.cpp \
	src/backend/cuda/runtime/pinned.cpp \
	src/backend/cuda/runtime/pinned.hpp \
	src/backend/cuda/runtime/pointers.cpp \
	src/backend/cuda/runtime/pointers.hpp \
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

cuda_dependencies = $(wildcard src/backend/cuda/*/*o.d src/backend/cuda/*/*/*o.d \
	src/tools/*/*o.d test/*/*o.d examples/*/*o.d)
CLEANFILES += $(cuda_dependencies)
-include $(cuda_dependencies)
