/* A program that asks whether its MPI is CUDA-aware, at compile time and at run time. */
#include <mpi.h>

#include <stdio.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(NEEDS_CUDA_AWARE_MPI) && !MPIX_CUDA_AWARE_SUPPORT
#error "this MPI is not CUDA-aware"
#endif

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    printf("the MPI says %d\n", MPIX_Query_cuda_support());
    return MPI_Finalize();
}
