"""From documents to a corpus: formats, sentence alignment and filters."""
