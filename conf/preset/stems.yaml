# @package _global_
# For a small corpus and a target with many forms of each word. A setting that is given by name still wins.
model:
  unknown_words: eager
  pooled_prefixes: [4]
tuner:
  metric: chrf
  marked_words: 30
  restraint: 0.003
