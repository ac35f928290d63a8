opencl_kernels = \
	src/backend/opencl/gemm/gemm.cl \
	src/backend/opencl/move/access.cl \
	src/backend/opencl/move/addresses.cl \
	src/backend/opencl/move/arithmetic.cl \
	src/backend/opencl/move/elements.cl \
	src/backend/opencl/move/jobs.cl \
	src/backend/opencl/move/narrow.cl \
	src/backend/opencl/move/nests.cl \
	src/backend/opencl/move/ordered.cl \
	src/backend/opencl/move/realign.cl \
	src/backend/opencl/move/tiles.cl \
	src/backend/opencl/move/transpose.cl \
	src/backend/opencl/move/words.cl
EXTRA_DIST += $(opencl_kernels)

if HAVE_OPENCL
## libyaksa has no way to take an OpenCL buffer, so all of this is in libextras.
EXTRA_libextras_la_SOURCES += \
	src/backend/opencl/backend.cpp \
	src/backend/opencl/backend.hpp \
	src/backend/opencl/device.cpp \
	src/backend/opencl/device.hpp \
	src/backend/opencl/gemm/multiplier.cpp \
	src/backend/opencl/move/arguments.cpp \
	src/backend/opencl/move/arguments.hpp \
	src/backend/opencl/move/batch.cpp \
	src/backend/opencl/move/batch.hpp \
	src/backend/opencl/move/mover.cpp \
	src/backend/opencl/move/programs.cpp \
	src/backend/opencl/move/programs.hpp \
	src/backend/opencl/runtime/buffers.cpp \
	src/backend/opencl/runtime/buffers.hpp \
	src/backend/opencl/runtime/context.cpp \
	src/backend/opencl/runtime/context.hpp \
	src/backend/opencl/runtime/limits.cpp \
	src/backend/opencl/runtime/limits.hpp \
	src/backend/opencl/runtime/loader.cpp \
	src/backend/opencl/runtime/loader.hpp \
	src/backend/opencl/runtime/platforms.cpp \
	src/backend/opencl/runtime/platforms.hpp \
	src/backend/opencl/runtime/stream.cpp \
	src/backend/opencl/runtime/stream.hpp \
	src/backend/opencl/sources.hpp

## Each kernel file becomes a string, so that the library needs no file at run time.
opencl_sources.inc: $(opencl_kernels)
	$(AM_V_GEN)for file in $(opencl_kernels); do \
		printf 'constexpr const char *%s = R"cl(#line 1 "%s"\n' "$$(basename $$file .cl)" "$$file" && \
		cat '$(top_srcdir)'/$$file && echo ')cl";' || exit; done >$@.new && mv $@.new $@
CLEANFILES += opencl_sources.inc
generated_headers += opencl_sources.inc
endif
