"""Models into and out of pivotmt: Moses systems, and lean copies for sharing."""
