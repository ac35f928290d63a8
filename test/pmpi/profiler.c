/* A second tool. It counts the sends that reach it, and says so at the end. */
#include <mpi.h>

#include <stdio.h>

static int starts, sends;

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    ++starts;
    return PMPI_Init_thread(count, arguments, required, provided);
}

int MPI_Send(const void *buffer, int count, MPI_Datatype datatype, int destination, int tag,
             MPI_Comm comm) {
    ++sends;
    return PMPI_Send(buffer, count, datatype, destination, tag, comm);
}

int MPI_Finalize(void) {
    printf("the profiler saw %d start and %d sends\n", starts, sends);
    return PMPI_Finalize();
}
