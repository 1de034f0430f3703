# Each stack narrows in two steps, and each number is a limit for one sentence.
edges: 20 # (hypothesis, source span) pairs whose options are looked at
candidates: 20 # extensions that every feature scores in full; recombined, they are the stack
threshold: 6.5 # drop what trails the stack's best by more, in nats of a typical weighted feature
table_scan: 16 # pairs read for each source span; a table holds the more promising ones first
table_limit: 12 # those kept as options, once the weights and the LM have scored them
rerank: 0 # translations that a model's neural networks rescore, if it has any
distortion_limit: null # the longest jump; null is the model's own, and 0 keeps the source's order
longest_piece: 200 # longer lines are translated in pieces of at most this many tokens
longest_part: 60 # longer sentences are searched as parts of at most this many tokens, side by side
unknown: copy # what becomes of a word that is left untranslated: copy, mark (as *word) or drop
guards: true # keep numbers, names, placeholders, quotes and negations; false decodes as Moses does, to compare searches
memory: true # a line that a person has translated comes back as they wrote it
