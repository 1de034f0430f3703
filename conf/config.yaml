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

device: auto
threads: null # every core
memory: null # gigabytes that training may use, on the host and on the device; null is what they have
seed: 0
