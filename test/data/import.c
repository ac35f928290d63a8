/* A client of the installed library, for maint/check-install to compile with each MPI. */
#include <sheaf_mpi.h>

#include <stdio.h>

int main(void) {
    MPI_Datatype theirs = MPI_DATATYPE_NULL;
    sheaf_type ours = NULL;
    int64_t bytes = 0;
    MPI_Init(NULL, NULL);
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &theirs);
    if (sheaf_type_from_mpi(theirs, &ours) == SHEAF_SUCCESS &&
        sheaf_type_size(ours, &bytes) == SHEAF_SUCCESS && sheaf_type_free(&ours) == SHEAF_SUCCESS)
        printf("The type has %d bytes.\n", (int)bytes);
    else
        puts(sheaf_last_error());
    MPI_Type_free(&theirs);
    return MPI_Finalize();
}
