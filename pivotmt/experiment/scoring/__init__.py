"""Systems on the test set: their translations, scores and comparisons."""
