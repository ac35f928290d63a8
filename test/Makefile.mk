## Every test speaks TAP, so that each case counts, and one that cannot run counts as a skip.
tap_driver = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(tap_driver)
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = $(tap_driver)
LOG_COMPILER = $(SHELL) $(top_srcdir)/test/support/run.sh
SH_LOG_COMPILER = $(LOG_COMPILER)
## Gives each variable to the shell as the text that it is.
exported = export $(foreach name,$(1),$(name)='$(subst ','\'',$($(name)))');
AM_TESTS_ENVIRONMENT = export SHEAF_TEST_DATA='$(abs_top_srcdir)/test/data'; \
	export MPIFORT='$(PACKAGED_MPIFORT)$(PACKAGED_MPI_OPTIONS)'; \
	$(call exported,AWK CC CXX FC MPI_CPPFLAGS MPIEXEC MPIEXEC_FLAGS TEST_LAUNCHER)
AM_TESTSUITE_SUMMARY_HEADER = ": $$($(SHELL) $(top_srcdir)/test/support/summary.sh $(TEST_LOGS))"

opencl_tests = test/opencl.sh
shell_tests = test/blas.sh test/docs.sh test/harness.sh test/library.sh test/mpi.sh \
	$(opencl_tests) test/releases.sh test/scalapack.sh test/tools.sh
TESTS = $(shell_tests)
EXTRA_DIST += $(shell_tests) test/abi test/blas/guest.c test/blas/plugin.c \
	test/data/import.c test/data/makers.cpp test/data/type-v1.hex test/data/release-0.3.0/include \
	test/snippets test/fortran/CMakeLists.txt \
	test/fortran/ranks.f90 test/installed.sh test/missing.sh test/support/cray.sh \
	test/support/mpi.sh test/support/run.sh test/support/summary.sh test/support/tap.sh test/toolchains

installcheck-local:
	$(call exported,AWK CC MPIEXEC MPIEXEC_FLAGS TEST_LAUNCHER) \
	PKG_CONFIG_PATH='$(pkgconfigdir)' BINDIR='$(bindir)' DOCDIR='$(docdir)' MANDIR='$(mandir)' \
	$(SHELL) $(top_srcdir)/test/support/run.sh $(top_srcdir)/test/installed.sh

## For tests of the internals. The two parts call each other, so they become one archive.
check_LTLIBRARIES = test/libinternals.la
test_libinternals_la_SOURCES =
test_libinternals_la_LIBTOOLFLAGS = $(libcore_la_LIBTOOLFLAGS)
test_libinternals_la_LIBADD = libcore.la libextras.la
core_libs = test/libinternals.la $(BLAS_LIBS) $(HWLOC_LIBS) $(CUDA_LIBS)

if HAVE_FORTRAN
check_PROGRAMS += test/fortran-test
TESTS += test/fortran-test
test_fortran_test_SOURCES = test/fortran/module.f90
test_fortran_test_LDADD = libsheaf_fortran.la libsheaf.la $(CUDA_LIBS) -lstdc++
test/fortran/module.$(OBJEXT): libsheaf_fortran.la
endif

check_PROGRAMS += test/client-0.3.0
test_client_0_3_0_SOURCES = test/data/release-0.3.0/client.cpp
test_client_0_3_0_CPPFLAGS = -I$(top_srcdir)/test/data/release-0.3.0/include
test_client_0_3_0_LDADD = libsheaf.la $(CUDA_LIBS) $(MPI_LIBS)
if HAVE_MPI
test_client_0_3_0_CPPFLAGS += -DCLIENT_HAS_MPI $(MPI_CPPFLAGS)
endif

## It is never installed. The -rpath only makes Libtool build it shared.
check_LTLIBRARIES += test/blas/adapter.la
test_blas_adapter_la_SOURCES = test/blas/adapter.cpp
test_blas_adapter_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
test_blas_adapter_la_LIBADD = libsheaf.la

## One unchanged program, alone and with libsheaf_scalapack linked before ScaLAPACK.
if HAVE_SCALAPACK
check_PROGRAMS += test/scalapack/alone test/scalapack/devices test/scalapack/linked
EXTRA_PROGRAMS = test/scalapack/timings
test_scalapack_timings_SOURCES = test/scalapack/timings.cpp
test_scalapack_timings_CPPFLAGS = $(test_scalapack_alone_CPPFLAGS)
test_scalapack_timings_LDADD = $(test_scalapack_alone_LDADD)
CLEANFILES += test/scalapack/timings
test_scalapack_alone_SOURCES = test/scalapack/residuals.cpp
test_scalapack_alone_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
test_scalapack_alone_LDADD = $(SCALAPACK_LIBS) $(MPI_LIBS)
test_scalapack_linked_SOURCES = $(test_scalapack_alone_SOURCES)
test_scalapack_linked_CPPFLAGS = $(test_scalapack_alone_CPPFLAGS)
test_scalapack_linked_LDADD = libsheaf_scalapack.la libsheaf.la $(test_scalapack_alone_LDADD) $(CUDA_LIBS)
test_scalapack_devices_SOURCES = test/scalapack/devices.cpp
test_scalapack_devices_CPPFLAGS = $(test_scalapack_alone_CPPFLAGS)
test_scalapack_devices_LDADD = $(test_scalapack_linked_LDADD)
endif

if HAVE_GTEST
test_flags = $(AM_CPPFLAGS) -I$(top_srcdir)/test $(GTEST_CFLAGS)

check_LIBRARIES = test/libsupport.a
test_libsupport_a_CPPFLAGS = $(test_flags)
nodist_test_libsupport_a_SOURCES = unity/test_libsupport_a.cpp
test_libsupport_a_SOURCES = test/support/main.cpp
EXTRA_test_libsupport_a_SOURCES = \
	test/support/large_layouts.cpp \
	test/support/model.cpp \
	test/support/model.hpp \
	test/support/opencl.hpp \
	test/support/place.cpp \
	test/support/place.hpp \
	test/support/plans.cpp \
	test/support/plans.hpp \
	test/support/products.cpp \
	test/support/products.hpp \
	test/support/properties.cpp \
	test/support/random.cpp \
	test/support/random.hpp \
	test/support/reference.cpp \
	test/support/reference.hpp \
	test/support/scenario.cpp \
	test/support/scenario.hpp \
	test/support/tap.hpp \
	test/support/vast.hpp

check_LIBRARIES += test/libmock.a
test_libmock_a_CPPFLAGS = $(test_flags)
nodist_test_libmock_a_SOURCES = unity/test_libmock_a.cpp
test_libmock_a_SOURCES =
EXTRA_test_libmock_a_SOURCES = \
	test/mock/backend.cpp \
	test/mock/memory.cpp \
	test/mock/mock.hpp \
	test/mock/nccl.cpp \
	test/mock/services.hpp \
	test/mock/streams.cpp \
	test/mock/work_list.cpp \
	test/mock/work_list.hpp

check_PROGRAMS += test/api-test test/devices-test test/tiles-test test/faults-test
TESTS += test/api-test test/devices-test test/tiles-test test/faults-test

test_api_test_CPPFLAGS = $(test_flags) $(MPI_CPPFLAGS)
test_api_test_LDADD = test/libsupport.a libsheaf.la $(GTEST_LIBS) $(CUDA_LIBS)
nodist_test_api_test_SOURCES = unity/test_api_test.cpp
test_api_test_SOURCES =
EXTRA_test_api_test_SOURCES = \
	test/api/abi.cpp \
	test/api/floating_point.cpp \
	test/api/gemm.cpp \
	test/api/gemm_math.cpp \
	test/api/gemm_refusals.cpp \
	test/api/large.cpp \
	test/api/memories.cpp \
	test/api/moves.cpp \
	test/api/plans.cpp \
	test/api/refusals.cpp \
	test/api/serialization.cpp \
	test/api/settings.cpp \
	test/api/sums.cpp \
	test/api/transforms.cpp \
	test/api/types.cpp \
	test/api/wrapper.cpp

test_devices_test_CPPFLAGS = $(test_flags)
test_devices_test_LDADD = test/libmock.a $(test_tiles_test_LDADD)
nodist_test_devices_test_SOURCES = unity/test_devices_test.cpp
test_devices_test_SOURCES =
EXTRA_test_devices_test_SOURCES = \
	src/compat/scalapack/gpu_claim.cpp \
	test/devices/backends.cpp \
	test/devices/machine.cpp \
	test/devices/machine.hpp \
	test/devices/peers.cpp \
	test/devices/pools.cpp

test_tiles_test_CPPFLAGS = $(test_flags)
test_tiles_test_LDADD = test/libsupport.a $(core_libs) $(GTEST_LIBS)
nodist_test_tiles_test_SOURCES = unity/test_tiles_test.cpp
test_tiles_test_SOURCES = test/internal/emulator.cpp test/internal/emulator.hpp
EXTRA_test_tiles_test_SOURCES =

test_faults_test_CPPFLAGS = $(test_flags)
test_faults_test_LDADD = $(test_tiles_test_LDADD)
test_faults_test_SOURCES = test/internal/faults.cpp

if HAVE_CUDA
test_api_test_SOURCES += test/gpu/kernels.cu
EXTRA_test_api_test_SOURCES += \
	test/gpu/access.cpp \
	test/gpu/fixture.hpp \
	test/gpu/gemm.cpp \
	test/gpu/lifetimes.cpp \
	test/gpu/plans.cpp \
	test/gpu/streams.cpp
test_tiles_test_SOURCES += test/internal/no_pools.cpp
EXTRA_test_tiles_test_SOURCES += \
	test/internal/compatibility.cpp \
	test/internal/gemm_architectures.cpp \
	test/internal/gemm_emulation.cpp \
	test/internal/gemm_emulation_model.cpp \
	test/internal/gemm_emulation_model.hpp \
	test/internal/gemm_kernels.cpp \
	test/internal/gemm_mixed.cpp \
	test/internal/product.hpp
test_tiles_test_LDFLAGS = -Wl,--wrap=cudaDeviceGetAttribute,--wrap=cudaMemPoolCreate
test_faults_test_LDFLAGS = \
	-Wl,--wrap=cudaMallocFromPoolAsync,--wrap=cudaFreeAsync,--wrap=cudaHostAlloc \
	-Wl,--wrap=cudaEventCreateWithFlags,--wrap=cudaEventDestroy,--wrap=cudaMemPoolCreate \
	-Wl,--wrap=cudaStreamCreateWithFlags,--wrap=cudaStreamDestroy
endif
if !HAVE_SIMT
test_tiles_test_SOURCES += $(simt_sources)
endif
## Last, since the internal headers must come before sheaf.hpp, which has some of their names.
EXTRA_test_tiles_test_SOURCES += \
	test/internal/gemm_tiling.cpp \
	test/internal/spelling.cpp \
	test/internal/tiles.cpp

if HAVE_OPENCL
check_PROGRAMS += test/opencl-test
TESTS += test/opencl-test
test_opencl_test_CPPFLAGS = $(test_flags)
test_opencl_test_LDADD = $(test_tiles_test_LDADD)
nodist_test_opencl_test_SOURCES = unity/test_opencl_test.cpp
test_opencl_test_SOURCES =
EXTRA_test_opencl_test_SOURCES = \
	test/opencl/fixture.hpp \
	test/opencl/imports.cpp \
	test/opencl/kernels.cpp \
	test/opencl/launches.cpp \
	test/opencl/limits.cpp
endif

if HAVE_MPI
check_PROGRAMS += test/mpi-test
test_mpi_test_CPPFLAGS = $(test_flags) $(MPI_CPPFLAGS)
test_mpi_test_LDADD = test/libsupport.a test/libmock.a libranks.la $(core_libs) $(SCALAPACK_LIBS) $(GTEST_LIBS) $(MPI_LIBS)
test_mpi_test_LDFLAGS = \
	-Wl,--wrap=dlsym,--wrap=PMPI_T_init_thread,--wrap=PMPI_T_cvar_read,--wrap=PMPI_Comm_get_errhandler \
	-Wl,--wrap=PMPI_Get_processor_name,--wrap=PMPI_Comm_split_type \
	-Wl,--wrap=_ZN5sheaf4Pool7acquireENS0_3UseEmm,--wrap=cudaLaunchKernel,--wrap=cudaIpcOpenMemHandle
nodist_test_mpi_test_SOURCES = unity/test_mpi_test.cpp
test_mpi_test_SOURCES = test/mpi/rig.cpp test/mpi/rig.hpp test/mpi/rig_mpi.cpp
EXTRA_test_mpi_test_SOURCES = \
	test/mpi/access.cpp \
	test/mpi/binding.cpp \
	test/mpi/clusters.cpp \
	test/mpi/deadlocks.cpp \
	test/mpi/distributed.cpp \
	test/mpi/distributed.hpp \
	test/mpi/enqueued.cpp \
	test/mpi/exchanges.cpp \
	test/mpi/forests.cpp \
	test/mpi/forests.hpp \
	test/mpi/graphs.cpp \
	test/mpi/grid_products.cpp \
	test/mpi/grid_refusals.cpp \
	test/mpi/halos.cpp \
	test/mpi/import.cpp \
	test/mpi/main.cpp \
	test/mpi/memory.cpp \
	test/mpi/messages.cpp \
	test/mpi/patterns.cpp \
	test/mpi/products.cpp \
	test/mpi/refusals.cpp \
	test/mpi/replays.cpp \
	test/mpi/streams.cpp \
	test/mpi/transforms.cpp \
	test/mpi/varying.cpp \
	test/mpi/world.hpp
if HAVE_CUDA
test_mpi_test_SOURCES += test/gpu/kernels.cu
EXTRA_test_mpi_test_SOURCES += test/mpi/cuda.cpp
endif
endif

else
TESTS += test/missing.sh
endif
