dnl What pkg-config and CMake tell a client.

dnl Where there is only a static library, its needs are everyone's.
PACKAGED_PRIVATE_LIBS="$CUDA_LIBS $MPI_LIBS $HWLOC_LIBS $BLAS_LIBS -lstdc++ -lm -pthread"
PACKAGED_PUBLIC_LIBS=
AS_IF([test "$enable_shared" = no], [PACKAGED_PUBLIC_LIBS=$PACKAGED_PRIVATE_LIBS PACKAGED_PRIVATE_LIBS=])
AS_IF([test "$have_cuda" = yes], [PACKAGED_CUDA_COMPILE="$CUDA_COMPILER $cuda_arch_flags"])
AS_IF([test "$have_mpi" = yes], [
  PACKAGED_MPICC=$(sheaf_beside_wrapper mpicc)
  PACKAGED_MPICXX=$(sheaf_beside_wrapper mpicxx)
  PACKAGED_MPIFORT=$(sheaf_beside_wrapper mpifort)
  PACKAGED_MPIEXEC=$MPIEXEC])

m4_foreach_w([name], [PRIVATE_LIBS PUBLIC_LIBS CUDA_COMPILE MPICC MPICXX MPIFORT MPIEXEC],
  [AC_SUBST([PACKAGED_]name)])
AC_SUBST([have_cuda])
AC_SUBST([have_mpi])
AC_SUBST([enable_shared])
AC_CONFIG_FILES([
  sheaf.pc:src/packaging/sheaf.pc.in
  sheaf-fortran.pc:src/packaging/sheaf-fortran.pc.in
  sheaf-config.cmake:src/packaging/sheaf-config.cmake.in
  sheaf-config-version.cmake:src/packaging/sheaf-config-version.cmake.in])
