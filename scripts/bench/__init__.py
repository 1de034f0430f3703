"""The parts of benchmark.py. Only probe.py imports torch: a child process starts with its parent's peak memory."""
