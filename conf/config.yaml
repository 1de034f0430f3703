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
  - strategy: combined

device: auto
threads: null # every core
seed: 0
