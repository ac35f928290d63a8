## Each folder builds alone, from its own Makefile. Most are also built here, for the demo and the tests.
nobase_dist_doc_DATA += \
	examples/cg/Makefile \
	examples/cg/cg.cpp \
	examples/cg/kernels.cu \
	examples/cg/kernels.hpp \
	examples/cg/mesh.hpp \
	examples/halo/Makefile \
	examples/halo/halo.f90 \
	examples/heat/Makefile \
	examples/heat/heat.cpp \
	examples/heat/picture.hpp \
	examples/heat/stencil.cu \
	examples/heat/stencil.hpp \
	examples/md/CMakeLists.txt \
	examples/md/Makefile \
	examples/md/atoms.cu \
	examples/md/atoms.hpp \
	examples/md/domain.hpp \
	examples/md/md.cpp \
	examples/md/swap.hpp \
	examples/ocean/Makefile \
	examples/ocean/ocean.cpp \
	examples/opencl/Makefile \
	examples/opencl/ghosts.c \
	examples/pack/Makefile \
	examples/pack/faces.c \
	examples/pencil/Makefile \
	examples/pencil/pencil.cpp \
	examples/python/heat.py \
	examples/r/Makefile \
	examples/r/check.R \
	examples/r/sheafr/DESCRIPTION \
	examples/r/sheafr/NAMESPACE \
	examples/r/sheafr/R/device_matrix.R \
	examples/r/sheafr/R/multiply.R \
	examples/r/sheafr/src/Makevars \
	examples/r/sheafr/src/device_matrix.c \
	examples/r/sheafr/src/multiply.c \
	examples/r/sheafr/src/session.c \
	examples/r/sheafr/src/session.h

check_PROGRAMS =
noinst_PROGRAMS = examples/pack/faces
examples_pack_faces_SOURCES = examples/pack/faces.c
## A static libsheaf needs the C++ library.
nodist_EXTRA_examples_pack_faces_SOURCES = examples/link_with.cpp
examples_pack_faces_LDADD = libsheaf.la $(CUDA_LIBS)

if HAVE_MPI
noinst_PROGRAMS += examples/heat/heat
examples_heat_heat_SOURCES = \
	examples/heat/heat.cpp \
	examples/heat/picture.hpp \
	examples/heat/stencil.hpp
examples_heat_heat_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_heat_heat_CXXFLAGS = $(AM_CXXFLAGS) -ffp-contract=off
examples_heat_heat_LDADD = libsheaf.la $(CUDA_LIBS) $(MPI_LIBS)
if HAVE_CUDA
examples_heat_heat_SOURCES += examples/heat/stencil.cu
examples_heat_heat_CPPFLAGS += -DHEAT_WITH_CUDA
endif

check_PROGRAMS += examples/md/md
examples_md_md_SOURCES = \
	examples/md/atoms.hpp \
	examples/md/domain.hpp \
	examples/md/md.cpp \
	examples/md/swap.hpp
examples_md_md_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_md_md_LDADD = $(examples_heat_heat_LDADD)
if HAVE_CUDA
examples_md_md_SOURCES += examples/md/atoms.cu
examples_md_md_CPPFLAGS += -DMD_WITH_CUDA
endif

check_PROGRAMS += examples/cg/cg
examples_cg_cg_SOURCES = examples/cg/cg.cpp examples/cg/kernels.hpp examples/cg/mesh.hpp
examples_cg_cg_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_cg_cg_CXXFLAGS = $(examples_heat_heat_CXXFLAGS)
examples_cg_cg_LDADD = $(examples_heat_heat_LDADD)
if HAVE_CUDA
examples_cg_cg_SOURCES += examples/cg/kernels.cu
examples_cg_cg_CPPFLAGS += -DCG_WITH_CUDA
endif

check_PROGRAMS += examples/ocean/ocean
examples_ocean_ocean_SOURCES = examples/ocean/ocean.cpp
examples_ocean_ocean_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_ocean_ocean_LDADD = $(examples_heat_heat_LDADD)

check_PROGRAMS += examples/pencil/pencil
examples_pencil_pencil_SOURCES = examples/pencil/pencil.cpp
examples_pencil_pencil_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
examples_pencil_pencil_LDADD = $(examples_heat_heat_LDADD)

demo-program: examples/heat/heat$(EXEEXT)
demo: demo-program
	@MPIEXEC='$(MPIEXEC)' MPIEXEC_FLAGS='$(MPIEXEC_FLAGS)'; . '$(top_srcdir)/test/support/mpi.sh'; \
	launch 2 examples/heat/heat --picture "$$PWD/heat.bmp"
else
demo-program: examples/pack/faces$(EXEEXT)
demo: demo-program
	@examples/pack/faces
endif

.PHONY: demo demo-program
mostlyclean-local:
	rm -f heat.bmp
