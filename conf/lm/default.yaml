order: 5 # the longest n-gram, from 1 to 6
prune: [] # by order, drop the n-grams seen at most so often, as in [0, 0, 1]; the last number holds for higher orders
