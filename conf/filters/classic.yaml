# The classic recipe for Europarl, and nothing else.
defaults: [none, _self_]
beads: [1-1, 1-2]
max_tokens: 40
min_ratio: 0.2
ratio_from_tokens: 1
