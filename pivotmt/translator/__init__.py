"""What every model takes and gives. Nothing here imports a kernel, or torch."""
