"""Hydra's part: composing a config, and starting one job or a sweep."""
