"""The `Translator` protocol, and the phrase-based pair with its training and tuning."""
