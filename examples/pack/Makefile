# "make check" builds and runs. If need be, set PKG_CONFIG_PATH to sheaf's lib/pkgconfig.
CFLAGS ?= -O2
sheaf = $(shell pkg-config $(1) sheaf)

faces: faces.c
	$(CC) $(CFLAGS) $(call sheaf,--cflags) -o $@ $< $(LDFLAGS) $(call sheaf,--libs) \
		-Wl,-rpath,$(call sheaf,--variable=libdir)

check: faces
	$(TEST_LAUNCHER) ./faces

clean:
	rm -f faces

.PHONY: check clean
