# @package _global_
# What a small direct corpus adds: the strategy without it and with it, beside the system trained on it alone.
data:
  sample: random
  direct_pairs: 5000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.direct_use: reference,input
