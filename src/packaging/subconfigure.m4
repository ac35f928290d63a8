dnl What pkg-config and CMake tell a client.

dnl Where there is only a static library, its needs are everyone's.
PACKAGED_PRIVATE_LIBS="$CUDA_LIBS $MPI_LIBS $HWLOC_LIBS $BLAS_LIBS -lstdc++ -lm -pthread"
PACKAGED_PUBLIC_LIBS=
AS_IF([test "$enable_shared" = no], [PACKAGED_PUBLIC_LIBS=$PACKAGED_PRIVATE_LIBS PACKAGED_PRIVATE_LIBS=])
AS_IF([test "$have_cuda" = yes], [PACKAGED_CUDA_COMPILE="$CUDA_COMPILER $cuda_arch_flags"])
AS_IF([test "$have_mpi" = yes], [
  PACKAGED_MPIEXEC=$MPIEXEC
  dnl CMake does not see the standard ABI in what a wrapper shows.
  AS_CASE([$mpi_has_wrappers:$mpi_in_cxx:$sheaf_mpi_name], [no:no:*|*:no:*ABI*], [PACKAGED_MPI_BY_FLAGS=yes])
  AS_IF([test "$mpi_has_wrappers" = yes], [
    PACKAGED_MPICC=$mpi_cc PACKAGED_MPICXX=$mpi_cxx PACKAGED_MPIFORT=$mpi_fc
    PACKAGED_MPI_OPTIONS=$mpi_shared_options], [
    dnl The plain compilers stand in, and sheaf's own flags bring the MPI's.
    PACKAGED_MPICC=$CC PACKAGED_MPICXX=$CXX PACKAGED_CFLAGS=$MPI_CPPFLAGS
    AS_IF([test "$enable_shared" = yes], [PACKAGED_PUBLIC_LIBS=$MPI_LIBS])])])

m4_foreach_w([name], [CFLAGS PRIVATE_LIBS PUBLIC_LIBS CUDA_COMPILE MPICC MPICXX MPIFORT MPIEXEC
  MPI_BY_FLAGS MPI_OPTIONS],
  [AC_SUBST([PACKAGED_]name)])
AC_SUBST([have_cuda])
AC_SUBST([have_mpi])
AC_SUBST([enable_shared])
AC_CONFIG_FILES([
  sheaf.pc:src/packaging/sheaf.pc.in
  sheaf-fortran.pc:src/packaging/sheaf-fortran.pc.in
  sheaf-pmpi.pc:src/compat/pmpi/sheaf-pmpi.pc.in
  sheaf-config.cmake:src/packaging/sheaf-config.cmake.in
  sheaf-config-version.cmake:src/packaging/sheaf-config-version.cmake.in])
