"""Tuning a linear model's weights for BLEU or chrF on n-best lists."""
