## The MPI interposer.
