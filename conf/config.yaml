defaults:
  - _self_
  - tokenizer: default
  - aligner: hmm
  - sentalign: default
  - corpus: default
  - filters: default
  - lm: default
  - phrases: default
  - model: default
  - factors: default
  - neural: default
  - decoder: default
  - tuner: expected-bleu
  - strategy: auto
  - server: default

device: auto # or cpu, cuda or cuda:N; auto takes a GPU for large work
threads: null # CPU threads; null is every core. The output does not depend on it
memory: null # gigabytes that training may use, on the host and on the device; null is what they have
seed: 0 # the seed of every random choice
