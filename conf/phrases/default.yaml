link_threshold: 0.2 # replaces aligner.threshold: more links give half the table, and the same BLEU
longest: 5 # the most words on either side of a phrase pair, at most 7
smoothing: kneser-ney # how phrase probabilities are smoothed; or none
reordering: msd-bidirectional-fe # the reordering model: msd|monotonicity - backward|forward|bidirectional - f|fe, or none
reordering_smoothing: 0.5 # added to the count of each orientation
keep: 40 # the most targets for each source phrase; null keeps all
prune_from: 1500000 # source tokens from which a corpus loses its rare long pairs; null is never
prune_count: 1 # a pair is rare if it was seen at most so often
prune_words: 6 # a pair is long if its two sides together have at least so many words
lexical_fallback: 3 # translations for a word that has links but no phrase of its own; 0 leaves it unknown
