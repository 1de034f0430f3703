# An experiment: the defaults of config.yaml, and what only `pivotmt run` needs.
defaults:
  - config
  - _self_
  - data: folder
  - preset: default
  - experiment: null
  - override decoder: best # the beam for the test set
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

source: ???
target: ???
pivots: [] # an entry is a language, or a list of them for a path of several hops; or pivots=auto
ready: {} # legs that need no training: a saved model, or a pretrained name or folder, as in +ready.en-de=NAME
train_beside_ready: true # a ready leg's pair is trained too if it has a corpus, and the strategy gets both
out: ???
cache: null # the folder of finished stages; null is <out>/cache
domain: false # true learns the source-target dev set after it has set the weights, as --domain does
lowercase: true # scores ignore case

auto: # how pivots=auto chooses. A path's strength is the harmonic mean of its legs' sizes.
  paths: 3 # at most
  hops: 3 # at most
  hop_penalty: 4 # divides the strength of a path of three hops
  least_share: 0.2 # of the best path's strength

data: # what holds for every choice of data
  encoding: utf-8
  joint_dev: true # false keeps the source-target dev set from the strategies, which then make one from the legs'
  leg_pairs: null # cut each leg to so many pairs
  direct_pairs: null # the same for the direct corpus
  sample: first # which pairs a cut keeps; or random, by the seed
  disjoint: false # a pair without a corpus gets its own share of train.fr, train.en and the like
  other: null # a second folder, for the legs below
  other_legs: none # or first (those from the source), last (those into the target), all
  direct: null # a folder to take the direct corpus from
  direct_use: input # of the strategies; or reference: only to compare with, and unseen by every other system

hydra: # nothing is written outside `out`
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  job:
    chdir: false
