beads: [] # the types of aligned sentences to keep, as in [1-1, 1-2]; [] keeps all
min_confidence: 0.5 # drop sentences that were aligned with less confidence
min_tokens: 1 # the fewest tokens on each side
max_tokens: 250 # the most tokens on each side; null sets no limit
min_ratio: 0.15 # the least ratio of the shorter side's tokens to the longer side's
ratio_from_tokens: 12 # shorter pairs may have any ratio, as a term and its gloss do
copies_from_words: 3 # drop a pair with equal sides, unless it is shorter than this, as a name is; null keeps all
duplicates: true # drop repeats of a pair, whatever their case and spacing
mismatches: 0.0 # the share of mismatched pairs to catch by their word-alignment score; 0 skips this
