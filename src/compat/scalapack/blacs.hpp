// What sheaf's library, tests and benchmark use of the BLACS and the PBLAS, which ship no header.
#pragma once

#include <mpi.h>

// ScaLAPACK ignores the lengths that Fortran passes for the two texts.
using Pgemm = void(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                   const void *alpha, const void *a, const int *ia, const int *ja, const int *desca,
                   const void *b, const int *ib, const int *jb, const int *descb, const void *beta,
                   void *c, const int *ic, const int *jc, const int *descc);

extern "C" {
Pgemm psgemm_, pdgemm_, pcgemm_, pzgemm_;

int Csys2blacs_handle(MPI_Comm comm);
MPI_Comm Cblacs2sys_handle(int handle);
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridmap(int *context, int *ranks, int leading, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
void Cblacs_exit(int keep_mpi);
}
