libcore_la_SOURCES += \
	src/backend/host/move/loop_nest.cpp \
	src/backend/host/move/loop_nest.hpp \
	src/backend/host/move/bulk.cpp \
	src/backend/host/move/combine.cpp \
	src/backend/host/move/combine.hpp \
	src/backend/host/move/copiers.hpp \
	src/backend/host/move/isa.hpp \
	src/backend/host/move/listed.hpp \
	src/backend/host/move/pack.cpp \
	src/backend/host/move/pack.hpp \
	src/backend/host/move/run.cpp \
	src/backend/host/move/transform.cpp \
	src/backend/host/move/transform.hpp
EXTRA_libcore_la_SOURCES += src/backend/host/host.hpp
libextras_la_SOURCES += \
	src/backend/host/gemm/kernels.hpp \
	src/backend/host/gemm/multiply.cpp \
	src/backend/host/gemm/plain.cpp \
	src/backend/host/gemm/widen.cpp
if HAVE_BLAS
libextras_la_SOURCES += src/backend/host/gemm/blas.cpp src/backend/host/gemm/blas.hpp
if BUILD_SHARED
## The shared library reaches the BLAS through a module: see blas_loader.cpp.
libextras_la_SOURCES += src/backend/host/gemm/blas_loader.cpp
libextras_la_LIBADD += -ldl
libsheaf_la_LDFLAGS += -Wl,--wrap=sgemm_,--wrap=dgemm_,--wrap=cgemm_,--wrap=zgemm_
EXTRA_libsheaf_la_DEPENDENCIES += libsheaf_blas.la
lib_LTLIBRARIES += libsheaf_blas.la
libsheaf_blas_la_SOURCES = src/backend/host/gemm/blas_module.cpp
libsheaf_blas_la_LIBTOOLFLAGS = --tag=disable-static
libsheaf_blas_la_LDFLAGS = -module -version-info 0:0:0
libsheaf_blas_la_LIBADD = $(BLAS_LIBS)
else
libsheaf_la_LIBADD += $(BLAS_LIBS)
endif
endif
