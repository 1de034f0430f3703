# What each job asks of submitit.
name: pivotmt
submitit_folder: ${hydra.sweep.dir}/logs/%j
stderr_to_stdout: true
timeout_min: 240
cpus_per_task: 4
mem_gb: 16 # the job reads this limit, and takes it for its memory budget
gpus_per_node: null # 1 for a GPU
