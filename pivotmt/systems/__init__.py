"""The kinds of leg: phrase-based, factored, pretrained and text-only."""
