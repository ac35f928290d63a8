/* Tells a program that is linked with libsheaf_pmpi that its MPI is CUDA-aware. The flags of
 * sheaf-pmpi.pc put this header before the MPI's own, which may say otherwise or be missing. */
#ifndef SHEAF_MPI_EXT_H
#define SHEAF_MPI_EXT_H
#pragma GCC system_header

#include <mpi.h>

#undef MPIX_CUDA_AWARE_SUPPORT
#if __has_include_next(<mpi-ext.h>)
#include_next <mpi-ext.h>
#endif
#undef MPIX_CUDA_AWARE_SUPPORT
#define MPIX_CUDA_AWARE_SUPPORT 1

#ifdef __cplusplus
extern "C"
#endif
    int MPIX_Query_cuda_support(void);

#endif
