# A Slurm job for each job of a sweep. `out` and the data must be on a shared file system.
defaults:
  - submitit_slurm
  - submitit/job@_here_
  - _self_

partition: null # the cluster's default
array_parallelism: 16 # jobs at once
max_num_timeout: 3 # a job that runs out of time is queued again, and resumes from the stage cache
