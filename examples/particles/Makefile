# "make check" builds with CMake and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
MPIEXEC ?= $(shell pkg-config --variable=mpiexec sheaf)

all:
	cmake -S . -B cmake-build -Dsheaf_DIR='$(shell pkg-config --variable=libdir sheaf)/cmake/sheaf'
	+cmake --build cmake-build

check: all
	$(MPIEXEC) $(MPIEXEC_FLAGS) -n 2 cmake-build/particles

clean:
	rm -rf cmake-build

.PHONY: all check clean
