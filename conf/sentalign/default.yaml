passes: 4 # the most passes; the first knows lengths and spelling, and each later one learns from the one before
largest_bead: 6 # sentences of both sides together: 2 allows only 1-1, 4 up to 2-2 and 1-3, 6 up to 3-3 and 1-5
band: 2 # sentences of room on each side, around the beads that an earlier pass was sure of
widest_band: 64 # the same around the diagonal, where nothing is sure
prefix: 5 # words count as their first letters, so that cognates and inflected forms meet
word_weight: 0.6 # the weight of the words' evidence in each direction, against that of the lengths
lexicon_pairs: 10000 # the most sentence pairs to learn the lexicon from
