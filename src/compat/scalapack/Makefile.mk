## ScaLAPACK's p?gemm.
