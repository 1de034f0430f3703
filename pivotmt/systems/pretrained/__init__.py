"""Pretrained sequence-to-sequence models as legs."""
