"""A CUDA device simulated on a CPU build of torch, for the tests and the benchmark.

Its tensors say `cuda:0`, hold their data on the host, and refuse what CUDA refuses. It runs the CPU's kernels, so it
shows nothing about speed, rounding or NCCL.
"""
