method: expected-bleu
metric: bleu # or chrf, which gives credit for a word with the wrong ending; the length is held to 1.05 times the references'
rounds: 6 # at most; each decodes the dev set once
patience: 3 # stop after this many rounds that gain nothing
settled: 0.1 # or, from the third on and once the score has risen, after one that ends so near the best before it
nbest: 40
beam: default # a name in conf/decoder
marked_words: 8 # at most; target words that the dev set uses far more or less often get a feature each
sharpness: 8.0 # expected BLEU: scales scores into probabilities over an n-best list
restraint: 0.005 # expected BLEU: the price in log BLEU of moving those probabilities by one nat
random_directions: 8 # MERT: lines searched besides those of the single features
largest_step: 0.5 # MERT: how far a round may move along one line, in spreads of the model score
