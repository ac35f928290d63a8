ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(top_srcdir)/include -I$(top_srcdir)/src $(OPENCL_CPPFLAGS) $(CUDA_CPPFLAGS) $(HWLOC_CFLAGS)
AM_CXXFLAGS = $(CXX20_FLAG) $(SHEAF_WARNINGS) $(HOST_BACKEND_CXXFLAGS) -pthread
AM_CFLAGS = $(SHEAF_WARNINGS)

EXTRA_DIST = autogen.sh maint src/api/libsheaf.map
CLEANFILES =
generated_headers =

## Unity builds. A file's own lines take far less time to compile than the standard headers and
## templates that it uses, so the C++ files in a target's EXTRA_*_SOURCES are compiled as one. Their
## private names must differ. Kernels and tuned loops are in plain *_SOURCES, and compile alone.
unity/%.cpp: Makefile
	$(AM_V_GEN)$(MKDIR_P) unity && { \
		printf '%s\n' '#ifndef __clang__' '#pragma GCC diagnostic ignored "-Wsubobject-linkage"' '#endif'; \
		printf '#include "%s"\n' $(filter %.cpp,$(EXTRA_$*_SOURCES)); } >$@.new
	@cmp -s $@.new $@ || cp $@.new $@; rm $@.new
.PRECIOUS: unity/%.cpp
CLEANFILES += $(wildcard unity/*.cpp)
unity/libextras_la.cpp: | $(generated_headers)
generated-headers: $(generated_headers)
.PHONY: generated-headers

include_HEADERS = include/sheaf.h include/sheaf.hpp
pkginclude_HEADERS = \
	include/sheaf/gemm.h \
	include/sheaf/info.h \
	include/sheaf/memory.h \
	include/sheaf/move.h \
	include/sheaf/opencl.h \
	include/sheaf/plan.h \
	include/sheaf/pool.h \
	include/sheaf/queue.h \
	include/sheaf/status.h \
	include/sheaf/type.h

## All objects are built once, as PIC, into convenience libraries. The shared and the static library
## are made of them, and tests of internals link them directly. libcore has types and moves, and is
## all that libyaksa needs. libextras has what would make it larger or load other libraries.
noinst_LTLIBRARIES = libcore.la libextras.la
libcore_la_LIBTOOLFLAGS = --tag=disable-static
## The version script hides the internals, so the compiler may inline them.
libcore_la_CXXFLAGS = $(AM_CXXFLAGS) $(UNITY_CXXFLAGS) -fPIC -fno-semantic-interposition
nodist_libcore_la_SOURCES = unity/libcore_la.cpp
libcore_la_SOURCES =
EXTRA_libcore_la_SOURCES = \
	src/api/boundary.cpp \
	src/api/boundary.hpp \
	src/api/constructors.cpp \
	src/api/handles.hpp \
	src/api/memory.cpp \
	src/api/moves.cpp \
	src/api/operands.hpp \
	src/api/queues.cpp \
	src/api/sized.hpp \
	src/api/type_queries.cpp \
	src/backend/interface/arithmetic.hpp \
	src/backend/interface/floats.hpp \
	src/backend/interface/allocation.hpp \
	src/backend/interface/backend.cpp \
	src/backend/interface/backend.hpp \
	src/backend/interface/device.hpp \
	src/backend/interface/flags.hpp \
	src/backend/interface/nccl.hpp \
	src/backend/interface/pool.cpp \
	src/backend/interface/pool.hpp \
	src/backend/interface/stream.hpp \
	src/backend/interface/uploads.cpp \
	src/backend/interface/uploads.hpp \
	src/backend/interface/waits.cpp \
	src/backend/interface/waits.hpp \
	src/backend/interface/product.hpp \
	src/backend/interface/index_list.hpp \
	src/backend/interface/target_table.hpp \
	src/backend/interface/transfer.cpp \
	src/backend/interface/transfer.hpp \
	src/engine/execute.cpp \
	src/engine/execute.hpp \
	src/engine/indices.cpp \
	src/engine/move.cpp \
	src/engine/move.hpp \
	src/engine/plan.cpp \
	src/engine/plan.hpp \
	src/engine/queue.cpp \
	src/engine/queue.hpp \
	src/engine/route.cpp \
	src/engine/route.hpp \
	src/engine/host_fallback.cpp \
	src/engine/staging/bounce.cpp \
	src/engine/staging/bounce.hpp \
	src/engine/staging/copy_engine.cpp \
	src/engine/staging/copy_engine.hpp \
	src/engine/staging/ring.hpp \
	src/engine/staging/staged_copy.cpp \
	src/engine/staging/staged_copy.hpp \
	src/engine/pointer_query.cpp \
	src/engine/pointer_query.hpp \
	src/engine/transform.cpp \
	src/engine/overlaps/cells.cpp \
	src/engine/overlaps/cells.hpp \
	src/engine/overlaps/elements.cpp \
	src/engine/overlaps/elements.hpp \
	src/engine/overlaps/order.cpp \
	src/engine/overlaps/order.hpp \
	src/engine/overlaps/waves.cpp \
	src/engine/overlaps/waves.hpp \
	src/layout/column.hpp \
	src/layout/cyclic.cpp \
	src/layout/cyclic.hpp \
	src/layout/describe.cpp \
	src/layout/describe.hpp \
	src/layout/digest.cpp \
	src/layout/digest.hpp \
	src/layout/kind.cpp \
	src/layout/kind.hpp \
	src/layout/nest.cpp \
	src/layout/nest.hpp \
	src/layout/node.cpp \
	src/layout/node.hpp \
	src/layout/normal.cpp \
	src/layout/normal.hpp \
	src/layout/overlap.cpp \
	src/layout/overlap.hpp \
	src/layout/serialize.cpp \
	src/layout/serialize.hpp \
	src/layout/signature.cpp \
	src/layout/signature.hpp \
	src/layout/type.cpp \
	src/layout/type.hpp \
	src/layout/walk.hpp \
	src/support/checked.hpp \
	src/support/divider.hpp \
	src/support/error.hpp \
	src/support/floating_point.hpp \
	src/support/huge_pages.hpp \
	src/support/interface.hpp \
	src/support/portable.hpp \
	src/support/settings.cpp \
	src/support/settings.hpp \
	src/support/spelling.cpp \
	src/support/spelling.hpp

libextras_la_LIBTOOLFLAGS = $(libcore_la_LIBTOOLFLAGS)
libextras_la_CXXFLAGS = $(libcore_la_CXXFLAGS)
libextras_la_LIBADD =
nodist_libextras_la_SOURCES = unity/libextras_la.cpp
libextras_la_SOURCES =
EXTRA_libextras_la_SOURCES = \
	src/api/gemm.cpp \
	src/api/info.cpp \
	src/api/opencl.cpp \
	src/api/products.hpp \
	src/backend/builtin.cpp \
	src/backend/interface/workspace.hpp \
	src/gemm/tile_copy.cpp \
	src/gemm/tile_copy.hpp \
	src/gemm/multiply.cpp \
	src/gemm/multiply.hpp \
	src/gemm/operand.cpp \
	src/gemm/operand.hpp \
	src/gemm/streaming.cpp \
	src/gemm/streaming.hpp \
	src/gemm/tiling.cpp \
	src/gemm/tiling.hpp

lib_LTLIBRARIES = libsheaf.la
libsheaf_la_SOURCES =
## Never compiled: it only makes Automake link with CXX.
nodist_EXTRA_libsheaf_la_SOURCES = link_with.cpp
libsheaf_la_LIBADD = libcore.la libextras.la
## A release that adds functions raises the first and the last number. None is ever removed.
libsheaf_la_LDFLAGS = -version-info 3:0:3 -no-undefined $(CUDA_HIDDEN_LIBS) \
	-Wl,--version-script=$(top_srcdir)/src/api/libsheaf.map
EXTRA_libsheaf_la_DEPENDENCIES = src/api/libsheaf.map

include src/backend/host/Makefile.mk
include src/backend/simt/Makefile.mk
include src/backend/cuda/Makefile.mk
include src/backend/opencl/Makefile.mk
include src/topology/Makefile.mk
include src/mpi/Makefile.mk
include src/packaging/Makefile.mk
include src/fortran/Makefile.mk
include src/compat/pmpi/Makefile.mk
include src/compat/scalapack/Makefile.mk
include src/compat/yaksa/Makefile.mk
include src/tools/Makefile.mk
include examples/Makefile.mk
include python/Makefile.mk
include test/Makefile.mk
include test/pmpi/Makefile.mk
include test/yaksa/Makefile.mk
