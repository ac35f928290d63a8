EXTRA_DIST += src/compat/yaksa/libyaksa.map

if YAKSA_COMPAT
## A prefix of its own, so that no real yaksa is shadowed.
yaksaincludedir = $(libdir)/sheaf/yaksa/include
yaksalibdir = $(libdir)/sheaf/yaksa/lib
yaksapkgconfigdir = $(yaksalibdir)/pkgconfig

yaksainclude_HEADERS = src/compat/yaksa/yaksa.h
nodist_yaksapkgconfig_DATA = src/compat/yaksa/yaksa.pc
yaksalib_LTLIBRARIES = src/compat/yaksa/libyaksa.la

src_compat_yaksa_libyaksa_la_CPPFLAGS = $(AM_CPPFLAGS) -DSHEAF_WITHOUT_GEMM
src_compat_yaksa_libyaksa_la_CXXFLAGS = $(libcore_la_CXXFLAGS)
src_compat_yaksa_libyaksa_la_LIBADD = libcore.la
EXTRA_src_compat_yaksa_libyaksa_la_DEPENDENCIES = src/compat/yaksa/libyaksa.map
src_compat_yaksa_libyaksa_la_LDFLAGS = -version-info 0:0:0 -no-undefined $(CUDA_HIDDEN_LIBS) \
	-Wl,--version-script=$(top_srcdir)/src/compat/yaksa/libyaksa.map
nodist_src_compat_yaksa_libyaksa_la_SOURCES = unity/src_compat_yaksa_libyaksa_la.cpp
src_compat_yaksa_libyaksa_la_SOURCES = src/backend/builtin.cpp
EXTRA_src_compat_yaksa_libyaksa_la_SOURCES = \
	src/compat/yaksa/boundary.hpp \
	src/compat/yaksa/constructors.cpp \
	src/compat/yaksa/layout.cpp \
	src/compat/yaksa/layout.hpp \
	src/compat/yaksa/moves.cpp \
	src/compat/yaksa/segments.cpp \
	src/compat/yaksa/session.cpp \
	src/compat/yaksa/session.hpp
endif
