# An experiment: the defaults of config.yaml, and what only `pivotmt run` needs.
defaults:
  - config
  - data: folder
  - _self_
  - preset: default
  - experiment: null
  - override decoder: best # the beam for the test set
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

source: ???
target: ???
pivots: [] # an entry is a language, or a list of them for a path of several hops
out: ???
cache: null # the folder of finished stages; null is <out>/cache
lowercase: true # scores ignore case

hydra: # nothing is written outside `out`
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  job:
    chdir: false
