# @package _global_
# Costlier models. A setting that is given by name still wins.
phrases:
  longest: 7
tuner:
  rounds: 14
  patience: 4
  nbest: 100
