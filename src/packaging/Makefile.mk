pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = sheaf.pc

cmakedir = $(libdir)/cmake/sheaf
nodist_cmake_DATA = sheaf-config.cmake sheaf-config-version.cmake

## The library, its headers and sheaf.pc, and no more: what the Python package carries.
install-library:
	$(MAKE) $(AM_MAKEFLAGS) lib_LTLIBRARIES='$(filter libsheaf.la libsheaf_blas.la,$(lib_LTLIBRARIES))' \
		install-libLTLIBRARIES install-includeHEADERS install-pkgincludeHEADERS install-mpiincludeHEADERS \
		install-nodist_pkgconfigDATA
.PHONY: install-library

dist_man_MANS = doc/sheaf-bench.1 doc/sheaf-info.1 doc/sheaf-run.1
nobase_dist_doc_DATA = \
	LICENSE \
	NEWS \
	README \
	doc/architecture.md \
	doc/clusters.md \
	doc/distributed.md \
	doc/exchanges.md \
	doc/format.md \
	doc/gemm.md \
	doc/installing.md \
	doc/interposer.md \
	doc/languages.md \
	doc/opencl.md \
	doc/patterns.md \
	doc/performance.md \
	doc/python.md \
	doc/speed.svg \
	doc/testing.md \
	doc/tutorial.md \
	doc/using.md \
	doc/yaksa.md
