# An experiment has all the other settings too, and translates its test set with `decoder=best`.
defaults:
  - config
  - _self_
  - data: folder
  - preset: default
  - experiment: null
  - override decoder: best # the beam for the test set
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

source: ??? # the source language, as it stands in the file names
target: ??? # the target language
pivots: [] # an entry is a language, or a list of them for a path of several hops; or pivots=auto
ready: {} # legs that need no training: a saved model, or a pretrained name or folder, as in +ready.en-de=NAME
train_beside_ready: true # a ready leg's pair is trained too if it has a corpus, and the strategy gets both
out: ??? # the folder to write to
cache: null # the folder of finished stages; null is <out>/cache
domain: false # true learns the source-target dev set after it has set the weights, as --domain does
lowercase: true # scores ignore case

# How pivots=auto chooses. A path's strength is the harmonic mean of its legs' sizes.
auto:
  paths: 3 # the most paths to use
  hops: 3 # the most hops in a path
  hop_penalty: 4 # divides the strength of a path of three hops
  least_share: 0.2 # drop a path with less than this share of the best one's strength

# These hold for every choice of `data`.
data:
  encoding: utf-8 # the encoding of the files
  joint_dev: true # false keeps the source-target dev set from the strategies, which then make one from the legs'
  leg_pairs: null # cut each leg to so many pairs
  direct_pairs: null # cut the direct corpus to so many pairs
  sample: first # which pairs a cut keeps; or random, by the seed
  disjoint: false # a pair without a corpus gets its own share of train.fr, train.en and the like
  other: null # a second folder of corpora
  other_legs: none # the legs to take from that folder: none, first (those from the source), last (those into the target), all
  direct: null # a folder to take the direct corpus from
  direct_use: input # input gives the direct corpus to the strategies; reference only compares with it

hydra: # nothing is written outside `out`
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  job:
    chdir: false
