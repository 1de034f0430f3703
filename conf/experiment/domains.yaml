# @package _global_
# Legs from different domains: data.root is that of the dev and test sets, and data.other is another.
defaults:
  - override /data: disjoint

data:
  other: ???
  sample: random
  leg_pairs: 10000 # the same everywhere, so that only the domain differs

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.other_legs: none,first,last
