"""Fast log densities with no compiling for each model.

A NumPy function is run once on a stand-in for its argument, which records what is done to it (`tracing`).
The record is differentiated (`derivatives`), laid out as a list of vector instructions (`program`), and
run by one interpreter that numba compiles once and caches (`machine`). Importing any of these loads numba.
"""
