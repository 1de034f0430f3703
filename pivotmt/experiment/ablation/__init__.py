"""One pair from several resources, and which of them mattered."""
