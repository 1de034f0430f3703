"""Translators: the phrase-based pair, its training, and the pivot strategies."""
