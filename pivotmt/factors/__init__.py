"""Factored translation (Koehn and Hoang 2007): factors are translated apart, and words are generated from them."""
