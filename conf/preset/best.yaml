# @package _global_
# Costlier models. A setting that is given by name still wins.
model:
  unknown_words: cautious
  class_lms: [100, 500]
  bilingual_lms: [0, 100]
neural:
  models: [forward, inverse]
tuner:
  rounds: 8
