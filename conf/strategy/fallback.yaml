name: fallback # the first path translates; the others are tried after an unknown word or a low score
share: 0.28 # of dev sentences that the threshold reroutes, those with unknown words first
