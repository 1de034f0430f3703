# @package _global_
# The gain of pivoting against the size of the legs. A direct corpus is cut alike, and only compared with.
data:
  sample: random
  direct_pairs: ${data.leg_pairs}
  direct_use: reference

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.leg_pairs: 2500,5000,10000,20000
