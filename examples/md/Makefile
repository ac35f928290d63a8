# "make check" builds with CMake and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
sheaf = $(shell pkg-config --variable=$(1) sheaf)
MPIEXEC ?= $(call sheaf,mpiexec)
# For the example's own kernels. If this is empty, it runs on the host only.
CUDA_COMPILE ?= $(call sheaf,cuda_compile)

all:
	cmake -S . -B cmake-build -DCMAKE_BUILD_TYPE=Release -Dsheaf_DIR='$(call sheaf,libdir)/cmake/sheaf' \
		-DCUDA_COMPILE='$(CUDA_COMPILE)' -DCUDA_LIBS='$(call sheaf,cuda_libs)'
	+cmake --build cmake-build

check: all
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 cmake-build/md

clean:
	rm -rf cmake-build

.PHONY: all check clean
