"""Strings in and out: files, tokens, vocabularies, case and spacing."""
