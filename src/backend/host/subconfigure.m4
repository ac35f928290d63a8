dnl The host backend. Its vector paths are chosen at run time, so nothing here depends on the processor.

sheaf_host_compiler=$($CXX --version 2>/dev/null | sed -e 's/@<:@"\\@:>@//g' -e 1q)
AC_DEFINE_UNQUOTED([SHEAF_HOST_COMPILER], ["$sheaf_host_compiler"], [The compiler of the host code.])
SHEAF_SUMMARY([Host compiler], [$sheaf_host_compiler])

dnl The first keeps arithmetic equal to the GPU's. The second needs no OpenMP library.
AC_SUBST([HOST_BACKEND_CXXFLAGS], ["-ffp-contract=off -fopenmp-simd"])
