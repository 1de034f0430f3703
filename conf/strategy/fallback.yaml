name: fallback # the first path translates; the others are tried after an unknown word or a low score
share: 0.28 # the share of dev sentences that the threshold reroutes, those with unknown words first

# A rerouted sentence gets the consensus of all paths' lists; the strategies nbest and consensus explain these keys.
size: 64
pivot_texts: 8
beam: default
sharpness: 0.8
neural_pivot_texts: 2
neural_beam: 2
neural_scored: 1
