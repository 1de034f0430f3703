"""Ragged arrays, segment reductions, hashing, batching and workers."""
