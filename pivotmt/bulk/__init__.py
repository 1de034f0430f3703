"""Translating folders of documents, and streams."""
