"""Documents: files as segments to translate, and as the same files again."""
