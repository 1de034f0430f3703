# The jobs of hydra/launcher=slurm on this machine, to try a sweep without a cluster.
defaults:
  - submitit_local
  - submitit/job@_here_
