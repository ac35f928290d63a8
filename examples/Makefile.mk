noinst_PROGRAMS = examples/faces
examples_faces_SOURCES = examples/faces.c
## A static libsheaf needs the C++ library.
nodist_EXTRA_examples_faces_SOURCES = examples/link_with.cpp
examples_faces_LDADD = libsheaf.la $(CUDA_LIBS)
