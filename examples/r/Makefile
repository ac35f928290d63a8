# "make check" installs the package in a library of its own here, and runs it. If need be, set
# PKG_CONFIG_PATH to sheaf's lib/pkgconfig. To install it for good: R CMD INSTALL sheafr
all:
	mkdir -p r-library
	R CMD INSTALL --clean --library=r-library sheafr

check: all
	R_LIBS=r-library $(TEST_LAUNCHER) Rscript check.R

clean:
	rm -rf r-library

.PHONY: all check clean
