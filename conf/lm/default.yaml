order: 5 # the longest n-gram, from 1 to 6
prune: [0, 0, 0, 2] # by order, drop the n-grams seen at most so often; the last number holds for higher orders
prune_from: 1500000 # a text of fewer tokens keeps every n-gram
quantize: true # round the scores to a codebook, which halves the size; false keeps them exact
