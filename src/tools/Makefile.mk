bin_PROGRAMS = sheaf-info sheaf-bench

sheaf_info_SOURCES = src/tools/command_line.hpp src/tools/info.cpp
sheaf_info_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
sheaf_info_LDADD = libsheaf.la $(CUDA_LIBS) $(MPI_LIBS)

if HAVE_MPI
if BUILD_SHARED
bin_PROGRAMS += sheaf-run
sheaf_run_SOURCES = src/tools/run.cpp
sheaf_run_LDADD = libsheaf.la -ldl
endif
endif

sheaf_bench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(PETSC_CFLAGS)
sheaf_bench_LDADD = libsheaf.la $(SCALAPACK_LIBS) $(PETSC_LIBS) $(CUDA_LIBS) $(MPI_LIBS)
nodist_sheaf_bench_SOURCES = unity/sheaf_bench.cpp
sheaf_bench_SOURCES = src/tools/bench/hand_loops.cpp src/tools/bench/hand_loops.hpp
EXTRA_sheaf_bench_SOURCES = \
	src/tools/bench/host_lists.cpp \
	src/tools/bench/host_suite.cpp \
	src/tools/bench/layouts.cpp \
	src/tools/bench/layouts.hpp \
	src/tools/bench/main.cpp \
	src/tools/bench/mpi_peer.hpp \
	src/tools/bench/report.cpp \
	src/tools/bench/report.hpp
if HAVE_CUDA
sheaf_bench_SOURCES += \
	src/tools/bench/gpu_helpers.cu \
	src/tools/bench/hand_kernels.cu \
	src/tools/bench/list_kernels.cu \
	src/tools/bench/sweep_kernels.cu
EXTRA_sheaf_bench_SOURCES += \
	src/tools/bench/gpu_rig.hpp \
	src/tools/bench/gpu_suite.cpp \
	src/tools/bench/gpu_sums.cpp \
	src/tools/bench/gpu_transforms.cpp \
	src/tools/bench/hand_kernels.hpp \
	src/tools/bench/layout_sweep.cpp \
	src/tools/bench/list_kernels.hpp \
	src/tools/bench/random_layouts.cpp \
	src/tools/bench/random_layouts.hpp \
	src/tools/bench/sweep.cpp \
	src/tools/bench/sweep.hpp \
	src/tools/bench/sweep_kernels.hpp
endif
if HAVE_OPENCL
EXTRA_sheaf_bench_SOURCES += \
	src/tools/bench/opencl_peer.cpp \
	src/tools/bench/opencl_peer.hpp \
	src/tools/bench/opencl_suite.cpp
endif
if HAVE_CUBLAS
sheaf_bench_LDFLAGS = -R $(CUDA_LIBDIR)
sheaf_bench_SOURCES += src/tools/bench/gemm_data.cu src/tools/bench/mma_rate.cu
EXTRA_sheaf_bench_SOURCES += \
	src/tools/bench/cublas_peer.cpp \
	src/tools/bench/cublas_peer.hpp \
	src/tools/bench/emulated_suite.cpp \
	src/tools/bench/gemm_data.hpp \
	src/tools/bench/gemm_errors.cpp \
	src/tools/bench/gemm_operands.hpp \
	src/tools/bench/gemm_products.hpp \
	src/tools/bench/gemm_suite.cpp \
	src/tools/bench/mma_rate.hpp \
	src/tools/bench/product_sweep.cpp
endif
if HAVE_MPI
EXTRA_sheaf_bench_SOURCES += \
	src/tools/bench/exchange_suite.cpp \
	src/tools/bench/grid_suite.cpp \
	src/tools/bench/hand_exchange.hpp \
	src/tools/bench/interposer_suite.cpp \
	src/tools/bench/mpi_peer.cpp \
	src/tools/bench/mpi_types.cpp \
	src/tools/bench/mpi_types.hpp \
	src/tools/bench/pattern_suite.cpp \
	src/tools/bench/petsc_peer.hpp
if HAVE_PETSC
sheaf_bench_SOURCES += src/tools/bench/petsc_peer.cpp
endif
if HAVE_CUDA
sheaf_bench_SOURCES += src/tools/bench/stencil_kernels.cu
EXTRA_sheaf_bench_SOURCES += \
	src/tools/bench/hand_exchange.cpp \
	src/tools/bench/stream_boxes.cpp \
	src/tools/bench/stream_lists.hpp \
	src/tools/bench/stream_md.cpp \
	src/tools/bench/stream_mesh.cpp \
	src/tools/bench/stream_peer.cpp \
	src/tools/bench/stream_peer.hpp \
	src/tools/bench/stream_suite.cpp
endif
endif
