libcore_la_SOURCES += \
	src/backend/host/gemm/kernels.hpp \
	src/backend/host/gemm/multiply.cpp \
	src/backend/host/gemm/plain.cpp \
	src/backend/host/gemm/widen.cpp \
	src/backend/host/host.hpp \
	src/backend/host/move/box.cpp \
	src/backend/host/move/box.hpp \
	src/backend/host/move/bulk.cpp \
	src/backend/host/move/combine.cpp \
	src/backend/host/move/combine.hpp \
	src/backend/host/move/copiers.hpp \
	src/backend/host/move/isa.hpp \
	src/backend/host/move/pack.cpp \
	src/backend/host/move/pack.hpp \
	src/backend/host/move/run.cpp
if HAVE_BLAS
libcore_la_SOURCES += src/backend/host/gemm/blas.cpp
libcore_la_LIBADD += $(BLAS_LIBS)
endif
