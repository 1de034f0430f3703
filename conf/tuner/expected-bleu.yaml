method: expected-bleu
metric: bleu # or chrf or chrf++, which give credit for a word with the wrong ending; the length is held to 1.05 times the references'
rounds: 6 # the most rounds; each decodes the dev set once
patience: 3 # stop after this many rounds that gain nothing
settled: 0.1 # from the third round on, once the score has risen, also stop when a round ends this near the best so far
nbest: 40 # translations listed for each dev line in a round
beam: default # the search while tuning: fast, default or best
marked_words: 8 # up to so many target words, which the dev set uses far more or less often, get a feature each
sharpness: 8.0 # expected BLEU: scales scores into probabilities over an n-best list
restraint: 0.005 # expected BLEU: the price in log BLEU of moving those probabilities by one nat
random_directions: 8 # MERT: lines searched besides those of the single features
largest_step: 0.5 # MERT: how far a round may move along one line, in spreads of the model score
