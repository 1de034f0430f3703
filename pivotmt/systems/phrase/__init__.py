"""The phrase-based pair, and its training and tuning."""
