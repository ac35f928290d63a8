# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
CFLAGS ?= -O2
OPENCL_LIBS ?= -lOpenCL
sheaf = $(shell pkg-config $(1) sheaf)

ghosts: ghosts.c
	$(CC) $(CPPFLAGS) $(CFLAGS) $(call sheaf,--cflags) -o $@ $< $(LDFLAGS) $(call sheaf,--libs) \
		$(OPENCL_LIBS) -Wl,-rpath,$(call sheaf,--variable=libdir)

check: ghosts
	$(TEST_LAUNCHER) ./ghosts

clean:
	rm -f ghosts

.PHONY: check clean
