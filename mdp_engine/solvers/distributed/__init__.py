"""Solve a model whose states are shared among the ranks of an MPI job, on PETSc."""
