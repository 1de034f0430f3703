"""Small neural models that rescore n-best lists."""
