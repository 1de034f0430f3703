"""Experiments: their data, stages and cache, results and report."""
