noinst_PROGRAMS = examples/faces
examples_faces_SOURCES = examples/faces.c
## A static libsheaf needs the C++ library.
nodist_EXTRA_examples_faces_SOURCES = examples/link_with.cpp
examples_faces_LDADD = libsheaf.la $(CUDA_LIBS)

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

demo-program: examples/heat/heat$(EXEEXT)
demo: demo-program
	@MPIEXEC='$(MPIEXEC)' MPIEXEC_FLAGS='$(MPIEXEC_FLAGS)'; . '$(top_srcdir)/test/support/mpi.sh'; \
	launch 2 examples/heat/heat --picture "$$PWD/heat.bmp"
else
demo-program: examples/faces$(EXEEXT)
demo: demo-program
	@examples/faces
endif

.PHONY: demo demo-program
mostlyclean-local:
	rm -f heat.bmp
