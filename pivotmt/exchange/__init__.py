"""Moses systems into and out of pivotmt."""
